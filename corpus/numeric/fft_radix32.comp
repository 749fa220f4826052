// A batch of 32-point complex FFTs, one per invocation, decimated in frequency in registers.
#version 450
layout(local_size_x = 32) in;

layout(std430, binding = 0) readonly buffer Signal { vec2 samples[]; };
layout(std430, binding = 1) writeonly buffer Spectrum { vec2 bins[]; };

const float PI = 3.14159265358979;
vec2 v[32];

void butterflies(uint span) {
    for (uint i = 0u; i < 16u; i++) {
        uint k = i & (span - 1u), top = 2u * i - k;
        float angle = -PI * float(k) / float(span);
        vec2 w = vec2(cos(angle), sin(angle));
        vec2 upper = v[top], lower = v[top + span], d = upper - lower;
        v[top] = upper + lower;
        v[top + span] = k == 0u ? d : vec2(d.x * w.x - d.y * w.y, d.x * w.y + d.y * w.x);
    }
}

void main() {
    uint first = gl_GlobalInvocationID.x * 32u;
    for (uint i = 0u; i < 32u; i++) v[i] = samples[first + i];
    butterflies(16u);
    butterflies(8u);
    butterflies(4u);
    butterflies(2u);
    butterflies(1u);
    for (uint i = 0u; i < 32u; i++) bins[first + i] = v[bitfieldReverse(i) >> 27];
}
