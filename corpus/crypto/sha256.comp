// SHA-256 of one padded message per invocation, with a rolling 16-word schedule.
#version 450
layout(local_size_x = 64) in;

layout(std430, binding = 0) readonly buffer Messages { uint blocksEach; uint words[]; };
layout(std430, binding = 1) writeonly buffer Digests { uint digests[]; };
// The 64 round constants: the fractions of the cube roots of the first primes.
layout(std140, binding = 2) uniform Rounds { uvec4 roundConstants[16]; };

uint rotr(uint x, uint n) { return (x >> n) | (x << (32u - n)); }

void compress(inout uint s[8], uint addend) {
    uint choice = (s[4] & s[5]) ^ (~s[4] & s[6]);
    uint majority = (s[0] & s[1]) ^ (s[2] & (s[0] ^ s[1]));
    uint t1 = s[7] + (rotr(s[4], 6u) ^ rotr(s[4], 11u) ^ rotr(s[4], 25u)) + choice + addend;
    uint t2 = (rotr(s[0], 2u) ^ rotr(s[0], 13u) ^ rotr(s[0], 22u)) + majority;
    s = uint[8](t1 + t2, s[0], s[1], s[2], s[3] + t1, s[4], s[5], s[6]);
}

void main() {
    uint message = gl_GlobalInvocationID.x;
    uint hash[8] = uint[8](0x6a09e667u, 0xbb67ae85u, 0x3c6ef372u, 0xa54ff53au,
                           0x510e527fu, 0x9b05688cu, 0x1f83d9abu, 0x5be0cd19u);
    for (uint block = 0u; block < blocksEach; block++) {
        uint first = (message * blocksEach + block) * 16u;
        uint w[16];
        for (int i = 0; i < 16; i++) w[i] = words[first + i];

        uint s[8] = hash;
        for (int quarter = 0; quarter < 4; quarter++) {
            for (int i = 0; i < 16; i++) compress(s, w[i] + roundConstants[quarter * 4 + i / 4][i % 4]);
            if (quarter == 3) break;
            for (int i = 0; i < 16; i++) {
                uint far = w[(i + 1) & 15], near = w[(i + 14) & 15];
                w[i] += (rotr(far, 7u) ^ rotr(far, 18u) ^ (far >> 3)) + w[(i + 9) & 15]
                      + (rotr(near, 17u) ^ rotr(near, 19u) ^ (near >> 10));
            }
        }
        for (int i = 0; i < 8; i++) hash[i] += s[i];
    }
    for (int i = 0; i < 8; i++) digests[message * 8u + i] = hash[i];
}
