// The Keccak-f[1600] permutation behind SHA-3, with each 64-bit lane held as (low, high).
#version 450
layout(local_size_x = 64) in;

layout(std430, binding = 0) buffer States { uvec2 lanes[]; };
layout(std430, binding = 1) readonly buffer Rounds { uint roundCount; uvec2 roundConstants[]; };

uvec2 rotl(uvec2 lane, uint n) {
    uvec2 v = n >= 32u ? lane.yx : lane;
    n &= 31u;
    return n == 0u ? v : (v << n) | (v.yx >> (32u - n));
}

void main() {
    uint first = gl_GlobalInvocationID.x * 25u;
    uvec2 a[25];
    for (int i = 0; i < 25; i++) a[i] = lanes[first + i];

    for (uint r = 0u; r < roundCount; r++) {
        uvec2 parity[5], d[5], b[25];
        for (int x = 0; x < 5; x++) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        for (int x = 0; x < 5; x++) d[x] = parity[(x + 4) % 5] ^ rotl(parity[(x + 1) % 5], 1u);

        // Rho and pi follow one walk over the lanes, rotating by the triangular numbers.
        b[0] = a[0] ^ d[0];
        uint x = 1u, y = 0u, angle = 0u;
        for (uint t = 1u; t <= 24u; t++) {
            uint row = (2u * x + 3u * y) % 5u;
            angle += t;
            b[y + 5u * row] = rotl(a[x + 5u * y] ^ d[x], angle & 63u);
            x = y;
            y = row;
        }

        for (uint i = 0u; i < 25u; i++) {
            uint row = i - i % 5u;
            a[i] = b[i] ^ (~b[row + (i + 1u) % 5u] & b[row + (i + 2u) % 5u]);
        }
        a[0] ^= roundConstants[r];
    }
    for (int i = 0; i < 25; i++) lanes[first + i] = a[i];
}
