// The forward 8x8 cosine transform and quantisation of a JPEG encoder, a block per invocation.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D luma;
layout(std140, binding = 1) uniform Quantiser { vec4 reciprocalSteps[16]; uint blocksAcross; };
layout(std430, binding = 2) writeonly buffer Coefficients { ivec4 packedColumns[]; };

// Half the cosines of k * pi / 16.
const float C1 = 0.49039264, C2 = 0.46193977, C3 = 0.41573481, C4 = 0.35355339;
const float C5 = 0.27778512, C6 = 0.19134172, C7 = 0.09754516;

// Transforms four columns at once. Eight rows go in; the even and the odd frequencies come out.
void transform(mat4 top, mat4 bottom, out mat4 even, out mat4 odd) {
    mat4 mirrored = mat4(bottom[3], bottom[2], bottom[1], bottom[0]), sums = top + mirrored;
    vec4 rim = sums[0] + sums[3], core = sums[1] + sums[2];
    mat2x4 slopes = mat2x4(sums[0] - sums[3], sums[1] - sums[2]);
    even = mat4(C4 * (rim + core), slopes * vec2(C2, C6), C4 * (rim - core), slopes * vec2(C6, -C2));
    odd = (top - mirrored) * mat4(C1, C3, C5, C7, C3, -C7, -C1, -C5, C5, -C1, C7, C3, C7, -C5, C3, -C1);
}

mat4 quadrant(ivec2 offset) {
    vec2 texel = 1.0 / vec2(textureSize(luma, 0));
    vec2 uv = vec2(ivec2(gl_GlobalInvocationID.xy) * 8 + offset + 1) * texel;
    vec4 nw = textureGather(luma, uv), ne = textureGatherOffset(luma, uv, ivec2(2, 0));
    vec4 sw = textureGatherOffset(luma, uv, ivec2(0, 2)), se = textureGatherOffset(luma, uv, ivec2(2, 2));
    return mat4(nw.wz, ne.wz, nw.xy, ne.xy, sw.wz, se.wz, sw.xy, se.xy) * 255.0 - 128.0;
}

// The second pass, over the even or the odd vertical frequencies.
void finish(mat4 west, mat4 east, uint first) {
    mat4 even, odd;
    transform(transpose(west), transpose(east), even, odd);
    uint block = gl_GlobalInvocationID.y * blocksAcross + gl_GlobalInvocationID.x;
    for (uint i = 0u; i < 4u; i++) {
        ivec4 low = ivec4(roundEven(even[i] * reciprocalSteps[2u * (first + i)]));
        ivec4 high = ivec4(roundEven(odd[i] * reciprocalSteps[2u * (first + i) + 1u]));
        packedColumns[block * 8u + first + i] = (low & 0xffff) | high << 16;
    }
}

void main() {
    mat4 westEven, westOdd, eastEven, eastOdd;
    transform(quadrant(ivec2(0, 0)), quadrant(ivec2(0, 4)), westEven, westOdd);
    transform(quadrant(ivec2(4, 0)), quadrant(ivec2(4, 4)), eastEven, eastOdd);
    finish(westEven, eastEven, 0u);
    finish(westOdd, eastOdd, 4u);
}
