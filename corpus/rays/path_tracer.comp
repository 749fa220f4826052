// A diffuse path tracer over a bounding-volume hierarchy of triangles, walked with a local stack.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

// An inner node has no triangles, and its children are at `first` and `first + 1`.
struct Node { vec3 low; uint first; vec3 high; uint count; };
struct Triangle { vec3 corner; uint albedo; vec3 edge1; float emission; vec3 edge2; };
layout(std430, binding = 0) readonly buffer Tree { Node nodes[]; };
layout(std430, binding = 1) readonly buffer Mesh { Triangle triangles[]; };
layout(binding = 2, rgba32f) uniform image2D film;
layout(binding = 3) uniform samplerCube sky;
layout(push_constant) uniform View { mat3 camera; vec3 eye; uint frame; uint bounces; };

uint seed;

float random() {
    seed = seed * 1664525u + 1013904223u;
    return uintBitsToFloat(0x3f800000u | (seed ^ seed << 13) >> 9) - 1.0;
}

int trace(vec3 origin, vec3 ray, out float nearest) {
    uint stack[24], pending = 1u;
    stack[0] = 0u;
    vec3 slowness = 1.0 / ray;
    int hit = -1;
    nearest = 1e30;
    // The budget bounds the time that one ray can hold up its warp.
    for (int visits = 0; pending > 0u && visits < 128; visits++) {
        Node node = nodes[stack[--pending]];
        vec3 a = (node.low - origin) * slowness, b = (node.high - origin) * slowness, enter = min(a, b), leave = max(a, b);
        if (max(max(enter.x, enter.y), max(enter.z, 0.0)) > min(min(leave.x, leave.y), min(leave.z, nearest))) continue;
        if (node.count == 0u && pending < 23u) {
            stack[pending++] = node.first;
            stack[pending++] = node.first + 1u;
        }
        for (uint i = 0u; i < min(node.count, 4u); i++) {
            Triangle face = triangles[node.first + i];
            vec3 offset = origin - face.corner, p = cross(ray, face.edge2), q = cross(offset, face.edge1);
            vec3 uvt = vec3(dot(offset, p), dot(ray, q), dot(face.edge2, q)) / dot(face.edge1, p);
            if (all(greaterThan(uvt, vec3(0.0))) && uvt.x + uvt.y <= 1.0 && uvt.z < nearest) {
                nearest = uvt.z;
                hit = int(node.first + i);
            }
        }
    }
    return hit;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    seed = uint(pixel.x) * 0x9e3779b1u ^ uint(pixel.y) * 0x85ebca77u ^ frame * 0xc2b2ae3du;
    vec2 size = vec2(imageSize(film)), point = vec2(pixel) + vec2(random(), random());
    vec3 origin = eye, ray = normalize(camera * vec3((2.0 * point - size) / size.y, 1.5));
    vec3 light = vec3(0.0), carried = vec3(1.0);
    for (uint bounce = 0u; bounce <= bounces; bounce++) {
        float t;
        int hit = trace(origin, ray, t);
        if (hit < 0) {
            light += carried * textureLod(sky, ray, 0.0).rgb;
            break;
        }
        Triangle face = triangles[hit];
        vec3 n = normalize(cross(face.edge1, face.edge2));
        n = faceforward(n, ray, n);
        carried *= unpackUnorm4x8(face.albedo).rgb;
        light += carried * face.emission;
        origin += ray * t + n * 1e-3;
        float z = 2.0 * random() - 1.0, azimuth = 6.2831853 * random();
        ray = normalize(n + vec3(sqrt(1.0 - z * z) * vec2(cos(azimuth), sin(azimuth)), z));
    }
    imageStore(film, pixel, imageLoad(film, pixel) + vec4(light, 1.0));
}
