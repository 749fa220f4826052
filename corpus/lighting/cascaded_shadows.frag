// Sunlight through four shadow cascades, filtered over a rotated spiral and blended at the seams.
#version 450
layout(std140, binding = 0) uniform Sun { mat4 toCascade[4]; vec4 farPlanes, texelSizes; vec3 toSun; float radius; vec3 sunlight, ambient; };
layout(binding = 1) uniform sampler2DArrayShadow cascades;
layout(binding = 2) uniform sampler2D albedoMap;

layout(location = 0) in vec4 positionAndDepth;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 colour;

float visibility(int cascade, vec3 n, mat2 spin) {
    vec3 p = (toCascade[cascade] * vec4(positionAndDepth.xyz + n * texelSizes[cascade], 1.0)).xyz;
    float sum = 0.0;
    for (int i = 0; i < 12; i++) {
        float angle = 2.399963 * float(i);
        vec2 offset = sqrt((float(i) + 0.5) / 12.0) * vec2(cos(angle), sin(angle));
        sum += texture(cascades, vec4(p.xy + spin * offset, cascade, p.z));
    }
    return sum / 12.0;
}

void main() {
    vec3 n = normalize(normal);
    float depth = positionAndDepth.w, facing = max(dot(n, toSun), 0.0);
    int cascade = int(dot(step(farPlanes, vec4(depth)), vec4(1.0)));
    if (facing > 0.0 && cascade < 4) {
        float turn = 6.2831853 * fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403)));
        mat2 spin = radius * mat2(cos(turn), sin(turn), -sin(turn), cos(turn));
        float lit = visibility(cascade, n, spin);
        float seam = smoothstep(0.9, 1.0, depth / farPlanes[cascade]);
        if (seam > 0.0) lit = mix(lit, cascade < 3 ? visibility(cascade + 1, n, spin) : 1.0, seam);
        facing *= lit;
    }
    colour = vec4(texture(albedoMap, uv).rgb * (ambient + sunlight * facing), 1.0);
}
