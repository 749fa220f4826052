// Tests each object's box against the frustum and a depth pyramid, and appends indirect draws.
#version 450
layout(local_size_x = 64) in;

struct Object { mat4 toWorld; vec3 low; uint firstIndex; vec3 high; uint indexCount; };
struct Draw { uint indexCount, instanceCount, firstIndex; int vertexOffset; uint firstInstance; };
layout(std140, binding = 0) uniform Camera { mat4 viewProjection; uint objectCount; };
layout(std430, binding = 1) readonly buffer Objects { Object objects[]; };
layout(std430, binding = 2) buffer Draws { uint drawCount; Draw draws[]; };
layout(binding = 3) uniform sampler2D farthestDepth;

void main() {
    uint id = gl_GlobalInvocationID.x;
    if (id >= objectCount) return;
    Object object = objects[id];
    mat4 toClip = viewProjection * object.toWorld;

    vec3 low = vec3(1e9), high = vec3(-1e9);
    bool touchesEye = false;
    for (int i = 0; i < 8; i++) {
        vec4 corner = toClip * vec4(mix(object.low, object.high, bvec3(i & 1, i & 2, i & 4)), 1.0);
        touchesEye = touchesEye || corner.w <= 0.0;
        low = min(low, corner.xyz / corner.w);
        high = max(high, corner.xyz / corner.w);
    }
    if (!touchesEye) {
        if (any(greaterThan(low, vec3(1.0))) || any(lessThan(high.xy, vec2(-1.0)))) return;
        vec4 box = clamp(vec4(low.xy, high.xy) * 0.5 + 0.5, 0.0, 1.0);
        vec2 extent = (box.zw - box.xy) * vec2(textureSize(farthestDepth, 0));
        float level = ceil(log2(max(max(extent.x, extent.y), 1.0)));
        float wall = max(max(textureLod(farthestDepth, box.xy, level).r, textureLod(farthestDepth, box.zy, level).r),
                         max(textureLod(farthestDepth, box.xw, level).r, textureLod(farthestDepth, box.zw, level).r));
        if (low.z > wall) return;
    }
    draws[atomicAdd(drawCount, 1u)] = Draw(object.indexCount, 1u, object.firstIndex, 0, id);
}
