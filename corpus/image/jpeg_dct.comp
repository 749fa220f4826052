// The forward 8x8 cosine transform and quantisation of a JPEG encoder, a block per invocation.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D luma;
layout(std140, binding = 1) uniform Quantiser { vec4 reciprocalSteps[16]; uint blocksAcross; };
layout(std430, binding = 2) writeonly buffer Coefficients { ivec4 packedColumns[]; };

// Half the cosines of k * pi / 16.
const float C1 = 0.49039264, C2 = 0.46193977, C3 = 0.41573481, C4 = 0.35355339;
const float C5 = 0.27778512, C6 = 0.19134172, C7 = 0.09754516;

float block[64];

void transform(int first, int stride) {
    vec4 sums, differences;
    for (int i = 0; i < 4; i++) {
        float front = block[first + i * stride], back = block[first + (7 - i) * stride];
        sums[i] = front + back;
        differences[i] = front - back;
    }
    vec2 outer = sums.xy + sums.wz, inner = sums.xy - sums.wz;
    vec4 even = vec4(C4 * (outer.x + outer.y), dot(inner, vec2(C2, C6)),
                     C4 * (outer.x - outer.y), dot(inner, vec2(C6, -C2)));
    vec4 odd = differences * mat4(C1, C3, C5, C7, C3, -C7, -C1, -C5, C5, -C1, C7, C3, C7, -C5, C3, -C1);
    for (int i = 0; i < 4; i++) {
        block[first + 2 * i * stride] = even[i];
        block[first + (2 * i + 1) * stride] = odd[i];
    }
}

void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    vec2 texel = 1.0 / vec2(textureSize(luma, 0));
    for (int i = 0; i < 16; i++) {
        ivec2 at = ivec2(i & 3, i >> 2) * 2;
        vec4 quad = textureGather(luma, vec2(ivec2(id) * 8 + at + 1) * texel) * 255.0 - 128.0;
        int corner = at.y * 8 + at.x;
        block[corner] = quad.w;
        block[corner + 1] = quad.z;
        block[corner + 8] = quad.x;
        block[corner + 9] = quad.y;
    }
    for (int y = 0; y < 8; y++) transform(y * 8, 1);
    for (int x = 0; x < 8; x++) transform(x, 8);
    for (int x = 0; x < 8; x++) {
        vec4 even = vec4(block[x], block[x + 16], block[x + 32], block[x + 48]) * reciprocalSteps[2 * x];
        vec4 odd = vec4(block[x + 8], block[x + 24], block[x + 40], block[x + 56]) * reciprocalSteps[2 * x + 1];
        packedColumns[(id.y * blocksAcross + id.x) * 8u + x] =
            (ivec4(roundEven(even)) & 0xffff) | ivec4(roundEven(odd)) << 16;
    }
}
