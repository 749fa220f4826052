// Solves a batch of symmetric positive-definite 8x8 systems, as when fitting homographies.
#version 450
layout(local_size_x = 64) in;

struct System { float lower[36]; float rhs[8]; };
layout(std430, binding = 0) buffer Systems { System systems[]; };
layout(push_constant) uniform Solver { float damping; };

int at(int row, int column) { return row * (row + 1) / 2 + column; }

float l[36];

// Leaves the reciprocal on the diagonal, which is what both substitutions need.
void eliminate(int k) {
    float pivot = inversesqrt(max(l[at(k, k)] + damping, 1e-12));
    l[at(k, k)] = pivot;
    for (int i = k + 1; i < 8; i++) {
        l[at(i, k)] *= pivot;
        for (int j = k + 1; j <= i; j++) l[at(i, j)] -= l[at(i, k)] * l[at(j, k)];
    }
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    for (int i = 0; i < 8; i++)
        for (int j = 0; j <= i; j++) l[at(i, j)] = systems[id].lower[at(i, j)];
    for (int k = 0; k < 8; k++) eliminate(k);

    float x[8];
    for (int i = 0; i < 8; i++) {
        float sum = systems[id].rhs[i];
        for (int j = 0; j < i; j++) sum -= l[at(i, j)] * x[j];
        x[i] = sum * l[at(i, i)];
    }
    for (int i = 7; i >= 0; i--) {
        for (int j = i + 1; j < 8; j++) x[i] -= l[at(j, i)] * x[j];
        x[i] *= l[at(i, i)];
        systems[id].rhs[i] = x[i];
    }
}
