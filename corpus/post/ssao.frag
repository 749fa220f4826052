// Screen-space ambient occlusion from a hemisphere of samples, with normals rebuilt from depth.
#version 450
layout(std140, binding = 0) uniform Occlusion { vec2 focal; float radius, bias; vec4 kernel[16]; };
layout(binding = 1) uniform sampler2D linearDepth;
layout(binding = 2) uniform sampler2D rotations;

layout(location = 0) in vec2 uv;
layout(location = 0) out float openness;

void main() {
    vec3 p = vec3((uv - 0.5) / focal, 1.0) * texture(linearDepth, uv).r;
    vec3 n = normalize(cross(dFdy(p), dFdx(p)));
    vec3 twist = vec3(texelFetch(rotations, ivec2(gl_FragCoord.xy) & 3, 0).xy, 0.0);
    vec3 t = normalize(twist - n * dot(twist, n));
    mat3 hemisphere = mat3(t, cross(n, t), n) * radius;

    float blocked = 0.0;
    for (int i = 0; i < 16; i++) {
        vec3 probe = p + hemisphere * kernel[i].xyz;
        float surface = textureLod(linearDepth, probe.xy / probe.z * focal + 0.5, 0.0).r;
        blocked += step(surface + bias, probe.z) * smoothstep(0.0, 1.0, radius / abs(p.z - surface));
    }
    openness = 1.0 - blocked / 16.0;
}
