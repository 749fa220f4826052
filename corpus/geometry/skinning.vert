// Morph targets, then four-bone matrix skinning of this frame and the last for motion vectors.
#version 450
layout(std140, binding = 0) uniform Camera { mat4 viewProjection, lastViewProjection; };
layout(std430, binding = 1) readonly buffer Pose { mat3x4 bones[]; };
layout(std430, binding = 2) readonly buffer Morphs { vec4 deltas[]; };
layout(push_constant) uniform Mesh { vec4 morphWeights; uint vertexCount, pose, lastPose; };

layout(location = 0) in vec3 restPosition;
layout(location = 1) in vec3 restNormal;
layout(location = 2) in vec4 restTangent;
layout(location = 3) in vec2 restUv;
layout(location = 4) in uvec4 joints;
layout(location = 5) in vec4 weights;

layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec4 tangent;
layout(location = 3) out vec2 uv;
layout(location = 4) out vec4 lastClip;

mat3x4 blend(uint first) {
    return bones[first + joints.x] * weights.x + bones[first + joints.y] * weights.y
         + bones[first + joints.z] * weights.z + bones[first + joints.w] * weights.w;
}

void main() {
    vec3 p = restPosition, n = restNormal;
    for (uint i = 0u; i < 4u; i++) {
        if (morphWeights[i] == 0.0) continue;
        uint at = 2u * (i * vertexCount + uint(gl_VertexIndex));
        p += deltas[at].xyz * morphWeights[i];
        n += deltas[at + 1u].xyz * morphWeights[i];
    }
    mat3x4 skin = blend(pose);
    position = vec4(p, 1.0) * skin;
    normal = normalize(vec4(n, 0.0) * skin);
    tangent = vec4(normalize(vec4(restTangent.xyz, 0.0) * skin), restTangent.w);
    uv = restUv;
    lastClip = lastViewProjection * vec4(vec4(p, 1.0) * blend(lastPose), 1.0);
    gl_Position = viewProjection * vec4(position, 1.0);
}
