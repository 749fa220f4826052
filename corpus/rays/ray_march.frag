// Sphere tracing of a distance field: a ring melting into a pierced block, with soft shadows and occlusion.
#version 450
layout(push_constant) uniform View { mat3 camera; vec3 eye; float time; vec2 resolution; };
layout(location = 0) out vec4 colour;

const vec3 SUN = vec3(0.48, 0.8, 0.36);

float melt(float a, float b, float k) {
    float overlap = max(k - abs(a - b), 0.0);
    return min(a, b) - overlap * overlap / (4.0 * k);
}

float scene(vec3 p) {
    vec3 q = vec3(mod(p.x + 3.0, 6.0) - 3.0, p.y - 1.0, mod(p.z + 3.0, 6.0) - 3.0);
    float block = max(length(max(abs(q) - 0.7, 0.0)) - 0.05, 0.9 - length(q));
    q.xy *= mat2(cos(time), sin(time), -sin(time), cos(time));
    float ring = length(vec2(length(q.xz) - 1.2, q.y)) - 0.12;
    return min(melt(block, ring, 0.4), p.y);
}

float sunlight(vec3 p) {
    float open = 1.0;
    for (float t = 0.03; t < 12.0 && open > 0.01;) {
        float clearance = scene(p + SUN * t);
        open = min(open, 10.0 * clearance / t);
        t += max(clearance, 0.05);
    }
    return max(open, 0.0);
}

void main() {
    vec3 ray = camera * normalize(vec3((2.0 * gl_FragCoord.xy - resolution) / resolution.y, 1.8));
    vec3 sky = mix(vec3(0.8, 0.85, 0.9), vec3(0.25, 0.45, 0.85), abs(ray.y)), seen = sky;
    float t = 0.0;
    for (int i = 0; i < 96 && t < 50.0; i++) {
        float clearance = scene(eye + ray * t);
        if (clearance < 0.001 * t) break;
        t += clearance;
    }
    if (t < 50.0) {
        const vec2 e = vec2(0.002, 0.0);
        vec3 p = eye + ray * t;
        vec3 n = normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p));
        float open = 1.0;
        for (int i = 1; i <= 4; i++) open -= (0.1 * float(i) - scene(p + n * 0.1 * float(i))) / float(i);
        vec3 albedo = p.y < 0.05 ? vec3(0.3 + 0.2 * mod(floor(p.x) + floor(p.z), 2.0)) : vec3(0.7, 0.3, 0.15);
        seen = mix(sky, albedo * (max(dot(n, SUN), 0.0) * sunlight(p) + 0.3 * sky * open), exp(-0.002 * t * t));
    }
    colour = vec4(pow(seen, vec3(1.0 / 2.2)), 1.0);
}
