// Softened gravity between all pairs of bodies: four bodies per invocation, sources tiled in shared memory.
#version 450
layout(local_size_x = 64) in;

layout(std430, binding = 0) readonly buffer Before { vec4 bodies[]; }; // position, mass
layout(std430, binding = 1) writeonly buffer After { vec4 moved[]; };
layout(std430, binding = 2) buffer Motion { vec4 velocities[]; };
layout(push_constant) uniform Step { uint count; float dt, softening, gravity; };

shared vec4 sources[64];

void main() {
    uint first = gl_GlobalInvocationID.x * 4u;
    vec4 own[4];
    vec3 pull[4];
    for (int i = 0; i < 4; i++) {
        own[i] = bodies[first + i];
        pull[i] = vec3(0.0);
    }
    for (uint tile = 0u; tile < count; tile += 64u) {
        sources[gl_LocalInvocationIndex] = bodies[tile + gl_LocalInvocationIndex];
        barrier();
        for (int j = 0; j < 64; j++) {
            vec4 other = sources[j];
            for (int i = 0; i < 4; i++) {
                vec3 toward = other.xyz - own[i].xyz;
                float closeness = inversesqrt(dot(toward, toward) + softening);
                pull[i] += toward * (other.w * closeness * closeness * closeness);
            }
        }
        barrier();
    }
    for (int i = 0; i < 4; i++) {
        vec3 velocity = velocities[first + i].xyz + pull[i] * (gravity * dt);
        velocities[first + i].xyz = velocity;
        moved[first + i] = vec4(own[i].xyz + velocity * dt, own[i].w);
    }
}
