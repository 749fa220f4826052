// Eight rows of 4-bit weights times a vector of bytes. Each block of 32 numbers has a half-precision scale.
#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_shader_subgroup_clustered : require
layout(local_size_x = 4) in;

// A word of weights has those for one word of the vector in its low nibbles, and for the next in its high ones.
layout(std430, binding = 0) readonly buffer Weights { uvec4 weights[]; };
layout(std430, binding = 1) readonly buffer WeightScales { float16_t weight_scales[]; };
layout(std430, binding = 2) readonly buffer Vector { ivec4 vector[]; };
layout(std430, binding = 3) readonly buffer VectorScales { float16_t vector_scales[]; };
layout(std430, binding = 4) writeonly buffer Product { float product[]; };
layout(push_constant) uniform Shape { uint blocks; };

const uint ROWS = 8;

void main() {
    uint first = gl_WorkGroupID.x * ROWS;
    float sums[ROWS];
    [[unroll]] for (uint row = 0; row < ROWS; row++) sums[row] = 0.0;

    for (uint block = gl_LocalInvocationID.x; block < blocks; block += 4) {
        ivec4 bytes[2] = ivec4[](vector[2 * block], vector[2 * block + 1]);
        // A weight is its nibble less 8.
        int bias = 0;
        [[unroll]] for (uint word = 0; word < 8; word++)
            bias -= dotPacked4x8EXT(bytes[word / 4][word % 4], 0x08080808);
        [[unroll]] for (uint row = 0; row < ROWS; row++) {
            uint at = (first + row) * blocks + block;
            uvec4 nibbles = weights[at];
            int sum = bias;
            [[unroll]] for (uint word = 0; word < 8; word++)
                sum += dotPacked4x8EXT(bytes[word / 4][word % 4], int(nibbles[word / 2] >> word % 2 * 4 & 0x0f0f0f0f));
            sums[row] += float(sum) * float(weight_scales[at]) * float(vector_scales[block]);
        }
    }
    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        float total = subgroupClusteredAdd(sums[row], 4);
        if (gl_LocalInvocationID.x == 0) product[first + row] = total;
    }
}
