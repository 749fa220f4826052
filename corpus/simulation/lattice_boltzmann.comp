// One stream-and-collide step of a D3Q27 lattice Boltzmann fluid on a periodic grid.
#version 450
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;

layout(std430, binding = 0) readonly buffer Before { float before[]; };
layout(std430, binding = 1) writeonly buffer After { float after[]; };
layout(binding = 2, rgba16f) writeonly uniform image3D flow;
layout(push_constant) uniform Fluid { vec3 force; float relaxation; int sizeLog2; };

ivec3 direction(int q) { return ivec3(q % 3, q / 3 % 3, q / 9) - 1; }

int slot(ivec3 cell, int q) {
    cell &= (1 << sizeLog2) - 1;
    return (((((q << sizeLog2) + cell.z) << sizeLog2) + cell.y) << sizeLog2) + cell.x;
}

void main() {
    ivec3 cell = ivec3(gl_GlobalInvocationID);
    float f[27], density = 0.0;
    vec3 momentum = force;
    for (int q = 0; q < 27; q++) f[q] = before[slot(cell - direction(q), q)];
    for (int q = 0; q < 27; q++) {
        density += f[q];
        momentum += f[q] * vec3(direction(q));
    }
    vec3 u = momentum / density;
    float rest = 1.0 - 1.5 * dot(u, u);
    for (int q = 0; q < 27; q++) {
        vec3 e = vec3(direction(q));
        float along = dot(e, u), weight = 8.0 / 27.0 * exp2(-2.0 * dot(e, e));
        f[q] = mix(f[q], weight * density * (rest + along * (3.0 + 4.5 * along)), relaxation);
    }
    for (int q = 0; q < 27; q++) after[slot(cell, q)] = f[q];
    imageStore(flow, cell, vec4(u, density));
}
