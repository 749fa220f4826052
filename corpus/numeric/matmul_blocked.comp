// C = A * B, row-major, with an 8x8 tile of C kept in each invocation's registers.
// A has `depth` columns, B and C have `columns`; all sizes are multiples of 8.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(std430, binding = 0) readonly buffer Left { float a[]; };
layout(std430, binding = 1) readonly buffer Right { vec4 b[]; };
layout(std430, binding = 2) writeonly buffer Product { vec4 c[]; };
layout(std140, binding = 3) uniform Shape { uint rows, columns, depth; };

void main() {
    uint row = gl_GlobalInvocationID.y * 8u, quad = gl_GlobalInvocationID.x * 2u;
    uint pitch = columns / 4u;
    if (row >= rows || quad >= pitch) return;

    vec4 west[8], east[8];
    for (int i = 0; i < 8; i++) west[i] = east[i] = vec4(0.0);

    for (uint k = 0u; k < depth; k++) {
        vec4 b0 = b[k * pitch + quad], b1 = b[k * pitch + quad + 1u];
        for (int i = 0; i < 8; i++) {
            float scale = a[(row + i) * depth + k];
            west[i] += scale * b0;
            east[i] += scale * b1;
        }
    }
    for (int i = 0; i < 8; i++) {
        c[(row + i) * pitch + quad] = west[i];
        c[(row + i) * pitch + quad + 1u] = east[i];
    }
}
