// One material for everything, steered by flags: parallax, cut-outs, anisotropy, clear coat,
// sheen, translucency, three kinds of light, shadows and fog.
#version 450
const uint PARALLAX = 1u, CUT_OUT = 2u, NORMAL_MAP = 4u, COAT = 8u, SHEEN = 16u, THIN = 32u, EMISSIVE = 64u, FOG = 128u;
const int SUN = 0, POINT = 1, SPOT = 2;

struct Light { mat4 toShadow; vec3 position; int kind; vec3 colour; int shadowLayer; vec3 axis; float cosCone; };
layout(std140, binding = 0) uniform Frame { vec3 eye; int lightCount; vec4 fog; Light lights[8]; };
layout(binding = 1) uniform sampler2DArrayShadow shadows;
layout(binding = 2) uniform samplerCube sky;
layout(std140, set = 1, binding = 0) uniform Material { vec4 tint; vec3 glow; uint flags; float relief, cutoff; };
// Layers: albedo, normal and height, surface, coat, sheen, translucency, emission.
layout(set = 1, binding = 1) uniform sampler2DArray maps;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 meshUv;
layout(location = 4) in vec4 vertexColour;
layout(location = 0) out vec4 colour;

struct Surface { vec3 n, t, b, coatNormal, diffuse, f0, sheen, through; vec2 alpha; float coat, coatAlpha; };

bool has(uint feature) { return (flags & feature) != 0u; }
float schlick(float cosine) { return pow(1.0 - clamp(cosine, 0.0, 1.0), 5.0); }

vec2 parallax(vec2 uv, vec3 view) {
    vec2 dx = dFdx(uv), dy = dFdy(uv), stride = view.xy / view.z * relief / 24.0;
    float ray = 1.0, above = 0.0;
    while (ray > 0.0) {
        float gap = ray - textureGrad(maps, vec3(uv, 1.0), dx, dy).a;
        if (gap < 0.0) return uv + stride * gap / (gap - above);
        above = gap;
        ray -= 1.0 / 24.0;
        uv -= stride;
    }
    return uv;
}

vec3 shade(Surface s, vec3 v, vec3 l) {
    vec3 h = normalize(v + l);
    float nl = dot(s.n, l), nv = abs(dot(s.n, v)) + 1e-4, nh = dot(s.n, h), lh = dot(l, h);
    if (nl <= 0.0) return s.through * -nl;

    vec3 stretched = vec3(dot(s.t, h) / s.alpha.x, dot(s.b, h) / s.alpha.y, nh);
    float spread = dot(stretched, stretched);
    float masking = nl * length(vec3(s.alpha * vec2(dot(s.t, v), dot(s.b, v)), nv))
                  + nv * length(vec3(s.alpha * vec2(dot(s.t, l), dot(s.b, l)), nl));
    vec3 result = s.diffuse + mix(s.f0, vec3(1.0), schlick(lh)) * 0.5 / (s.alpha.x * s.alpha.y * spread * spread * masking);
    if (has(SHEEN)) result += s.sheen * (1.0 - nh * nh) / (2.0 * (nl + nv - nl * nv));
    if (has(COAT)) {
        float ch = dot(s.coatNormal, h), peak = s.coatAlpha / (ch * ch * (s.coatAlpha * s.coatAlpha - 1.0) + 1.0);
        result = mix(result, vec3(peak * peak / (4.0 * lh * lh)), s.coat * mix(0.04, 1.0, schlick(lh)));
    }
    return result * nl;
}

void main() {
    vec3 v = normalize(eye - position), flatNormal = normalize(gl_FrontFacing ? normal : -normal);
    mat3 frame = mat3(tangent.xyz, cross(flatNormal, tangent.xyz) * tangent.w, flatNormal);
    vec2 uv = has(PARALLAX) ? parallax(meshUv, v * frame) : meshUv;
    vec4 albedo = texture(maps, vec3(uv, 0.0)) * tint * vertexColour;
    if (has(CUT_OUT) && albedo.a < cutoff) discard;

    vec4 finish = texture(maps, vec3(uv, 2.0)); // occlusion, roughness, metal, anisotropy
    vec2 coat = has(COAT) ? texture(maps, vec3(uv, 3.0)).rg : vec2(0.0);
    Surface s;
    s.n = has(NORMAL_MAP) ? normalize(frame * (texture(maps, vec3(uv, 1.0)).xyz * 2.0 - 1.0)) : flatNormal;
    s.b = normalize(cross(s.n, tangent.xyz));
    s.t = cross(s.b, s.n);
    s.diffuse = albedo.rgb * (1.0 - finish.b);
    s.f0 = mix(vec3(0.04), albedo.rgb, finish.b);
    s.alpha = max(finish.g * finish.g * vec2(1.0 + finish.a, 1.0 - finish.a), 0.002);
    s.coatNormal = flatNormal;
    s.coat = coat.x;
    s.coatAlpha = max(coat.y * coat.y, 0.002);
    s.sheen = has(SHEEN) ? texture(maps, vec3(uv, 4.0)).rgb : vec3(0.0);
    s.through = has(THIN) ? texture(maps, vec3(uv, 5.0)).rgb : vec3(0.0);

    vec3 lit = finish.r * (s.diffuse * textureLod(sky, s.n, 8.0).rgb + s.f0 * textureLod(sky, reflect(-v, s.n), finish.g * 8.0).rgb);
    for (int i = 0; i < lightCount; i++) {
        vec3 l = lights[i].position - position;
        float strength = 1.0 / dot(l, l);
        l *= sqrt(strength);
        switch (lights[i].kind) {
        case SUN: l = -lights[i].axis; strength = 1.0; break;
        case SPOT: strength *= smoothstep(lights[i].cosCone, 1.0, dot(-l, lights[i].axis)); break;
        case POINT: break;
        }
        if (lights[i].shadowLayer >= 0) {
            vec4 p = lights[i].toShadow * vec4(position, 1.0);
            strength *= texture(shadows, vec4(p.xy / p.w, lights[i].shadowLayer, p.z / p.w));
        }
        if (strength > 1e-4) lit += lights[i].colour * strength * shade(s, v, l);
    }
    if (has(EMISSIVE)) lit += glow * texture(maps, vec3(uv, 6.0)).rgb;
    if (has(FOG)) lit = mix(fog.rgb, lit, exp2(-fog.a * distance(eye, position)));
    colour = vec4(lit, albedo.a);
}
