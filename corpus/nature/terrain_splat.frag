// Four terrain materials, each projected along three axes and blended by height, into a G-buffer.
#version 450
layout(std140, binding = 0) uniform Layers { vec4 tiling; float worldSize, blendDepth; };
layout(binding = 1) uniform sampler2D splat;
layout(binding = 2) uniform sampler2DArray albedoHeight;
layout(binding = 3) uniform sampler2DArray slopeRoughness;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 normalRoughness;

void main() {
    vec3 n = normalize(normal), share = pow(abs(n), vec3(4.0));
    share /= share.x + share.y + share.z;
    vec4 cover = texture(splat, position.xz / worldSize), tops;

    mat4 colours, bumps;
    for (int i = 0; i < 4; i++) {
        vec3 p = position * tiling[i];
        vec3 side = vec3(p.zy, i), top = vec3(p.xz, i), front = vec3(p.xy, i);
        colours[i] = texture(albedoHeight, side) * share.x + texture(albedoHeight, top) * share.y
                   + texture(albedoHeight, front) * share.z;
        vec3 x = texture(slopeRoughness, side).xyz, y = texture(slopeRoughness, top).xyz, z = texture(slopeRoughness, front).xyz;
        bumps[i] = vec4(0.0, x.yxz) * share.x + vec4(y.x, 0.0, y.yz) * share.y + vec4(z.xy, 0.0, z.z) * share.z;
        tops[i] = colours[i].a + cover[i];
    }
    vec4 weights = max(tops - max(max(tops.x, tops.y), max(tops.z, tops.w)) + blendDepth, 0.0);
    weights /= dot(weights, vec4(1.0));
    vec4 bump = bumps * weights;
    albedo = vec4((colours * weights).rgb, 1.0);
    normalRoughness = vec4(normalize(n + bump.xyz) * 0.5 + 0.5, bump.w);
}
