// Sorts runs of 256 (depth, index) pairs back to front in shared memory, for blended particles.
#version 450
layout(local_size_x = 128) in;

struct Entry { float depth; uint index; };
layout(std430, binding = 0) buffer Entries { Entry entries[]; };
layout(push_constant) uniform Run { uint count; };

shared Entry run[256];

void main() {
    uint lane = gl_LocalInvocationIndex, first = gl_WorkGroupID.x * 256u;
    for (uint i = lane; i < 256u; i += 128u)
        run[i] = first + i < count ? entries[first + i] : Entry(-1e30, 0u);
    barrier();

    for (uint size = 2u; size <= 256u; size <<= 1) {
        for (uint gap = size >> 1; gap > 0u; gap >>= 1) {
            uint left = 2u * lane - (lane & (gap - 1u));
            Entry a = run[left], b = run[left + gap];
            if ((a.depth < b.depth) == ((left & size) == 0u)) {
                run[left] = b;
                run[left + gap] = a;
            }
            barrier();
        }
    }
    for (uint i = lane; i < 256u && first + i < count; i += 128u) entries[first + i] = run[i];
}
