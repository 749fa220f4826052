// A half-precision 3x3 convolution with ReLU6: four pixels by eight channels per invocation.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2DArray features;
layout(binding = 1, rgba16f) writeonly uniform image2DArray activations;
layout(std430, binding = 2) readonly buffer Weights { uvec4 weights[]; };
layout(std430, binding = 3) readonly buffer Biases { uvec4 biases[]; };
layout(push_constant) uniform Layer { int slices; };

f16vec4 halves(uvec2 bits) { return f16vec4(unpackFloat2x16(bits.x), unpackFloat2x16(bits.y)); }

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID) * ivec3(4, 1, 1);
    f16vec4 low[4], high[4];
    for (int p = 0; p < 4; p++) {
        low[p] = halves(biases[id.z].xy);
        high[p] = halves(biases[id.z].zw);
    }

    int next = id.z * slices * 36;
    for (int line = 0; line < slices * 3; line++) {
        // The input has a border of one texel.
        f16vec4 window[6];
        for (int x = 0; x < 6; x++)
            window[x] = f16vec4(texelFetch(features, ivec3(id.x + x, id.y + line % 3, line / 3), 0));
        for (int tap = 0; tap < 3; tap++) {
            for (int channel = 0; channel < 4; channel++) {
                uvec4 w = weights[next++];
                for (int p = 0; p < 4; p++) {
                    low[p] += window[p + tap][channel] * halves(w.xy);
                    high[p] += window[p + tap][channel] * halves(w.zw);
                }
            }
        }
    }
    for (int p = 0; p < 4; p++) {
        imageStore(activations, ivec3(id.x + p, id.y, id.z * 2), vec4(clamp(low[p], 0.0hf, 6.0hf)));
        imageStore(activations, ivec3(id.x + p, id.y, id.z * 2 + 1), vec4(clamp(high[p], 0.0hf, 6.0hf)));
    }
}
