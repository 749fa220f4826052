// Forward metallic-roughness shading: normal mapping, point and spot lights, image-based ambient.
#version 450
struct Light { vec3 position; float range; vec3 colour; float coneScale; vec3 axis; float coneOffset; };

layout(std140, binding = 0) uniform Frame { vec3 eye; int lightCount; float environmentLevels; Light lights[16]; };
layout(binding = 1) uniform samplerCube irradiance;
layout(binding = 2) uniform samplerCube environment;
layout(binding = 3) uniform sampler2D splitSum;
layout(set = 1, binding = 0) uniform sampler2D albedoMap;
layout(set = 1, binding = 1) uniform sampler2D normalMap;
layout(set = 1, binding = 2) uniform sampler2D occlusionRoughnessMetal;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 colour;

const float PI = 3.14159265;

vec3 brdf(vec3 n, vec3 v, vec3 l, vec3 diffuse, vec3 f0, float alpha) {
    vec3 h = normalize(v + l);
    float nl = max(dot(n, l), 0.0), nv = max(dot(n, v), 1e-4), nh = max(dot(n, h), 0.0);
    float a2 = alpha * alpha, spread = nh * nh * (a2 - 1.0) + 1.0;
    float visibility = 0.5 / (nl * sqrt(mix(nv * nv, 1.0, a2)) + nv * sqrt(mix(nl * nl, 1.0, a2)));
    vec3 fresnel = mix(f0, vec3(1.0), pow(1.0 - clamp(dot(v, h), 0.0, 1.0), 5.0));
    return mix(diffuse, vec3(a2 / (spread * spread) * visibility), fresnel) * (nl / PI);
}

void main() {
    vec4 albedo = texture(albedoMap, uv);
    vec3 orm = texture(occlusionRoughnessMetal, uv).rgb;
    mat3 frame = mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
    vec3 n = normalize(frame * (texture(normalMap, uv).xyz * 2.0 - 1.0));
    vec3 v = normalize(eye - position);
    vec3 diffuse = albedo.rgb * (1.0 - orm.b), f0 = mix(vec3(0.04), albedo.rgb, orm.b);

    vec3 lit = vec3(0.0);
    for (int i = 0; i < lightCount; i++) {
        Light light = lights[i];
        vec3 toLight = light.position - position;
        float d2 = dot(toLight, toLight), reach = d2 / (light.range * light.range);
        if (reach >= 1.0) continue;
        vec3 l = toLight * inversesqrt(d2);
        float fade = (1.0 - reach * reach) * clamp(dot(light.axis, -l) * light.coneScale + light.coneOffset, 0.0, 1.0);
        lit += light.colour * (fade * fade / d2) * brdf(n, v, l, diffuse, f0, max(orm.g * orm.g, 0.002));
    }
    vec2 response = texture(splitSum, vec2(max(dot(n, v), 0.0), orm.g)).rg;
    vec3 mirrored = textureLod(environment, reflect(-v, n), orm.g * environmentLevels).rgb;
    lit += orm.r * (diffuse * texture(irradiance, n).rgb + mirrored * (f0 * response.x + response.y));
    colour = vec4(lit, albedo.a);
}
