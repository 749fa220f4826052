// One pass of a radix sort: each key's place in its workgroup by a 4-bit digit, from ballots and scans.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 64) in;

layout(std430, binding = 0) readonly buffer Keys { uint keys[]; };
layout(std430, binding = 1) writeonly buffer Sorted { uint sorted[]; };
layout(push_constant) uniform Pass { uint shift; };

const uint DIGITS = 16, MOST_SUBGROUPS = 16;
shared uint starts[DIGITS * MOST_SUBGROUPS];

void main() {
    uint key = keys[gl_GlobalInvocationID.x], digit = key >> shift & DIGITS - 1;
    uint slots = DIGITS * gl_NumSubgroups;
    for (uint slot = gl_LocalInvocationIndex; slot < slots; slot += 64) starts[slot] = 0;
    barrier();

    // The lanes with this digit are those that agree in every bit of it.
    uvec4 peers = subgroupBallot(true);
    for (uint bit = 1; bit < DIGITS; bit *= 2) {
        uvec4 ones = subgroupBallot((digit & bit) != 0);
        peers &= (digit & bit) != 0 ? ones : ~ones;
    }
    uint rank = subgroupBallotExclusiveBitCount(peers), own = digit * gl_NumSubgroups + gl_SubgroupID;
    if (rank == 0) starts[own] = subgroupBallotBitCount(peers);
    barrier();

    if (gl_SubgroupID == 0) {
        uint before = 0;
        for (uint slot = gl_SubgroupInvocationID; slot < slots; slot += gl_SubgroupSize) {
            uint count = starts[slot];
            starts[slot] = before + subgroupExclusiveAdd(count);
            before += subgroupAdd(count);
        }
    }
    barrier();
    sorted[gl_WorkGroupID.x * 64 + starts[own] + rank] = key;
}
