// A height-mapped terrain patch whose odd vertices slide onto the coarser grid with distance.
#version 450
layout(std140, binding = 0) uniform Terrain { mat4 viewProjection; vec3 eye; float heightScale, worldSize, gridSize; };
layout(binding = 1) uniform sampler2D heights;

layout(location = 0) in vec2 gridPoint;
layout(location = 1) in vec4 tile; // corner, size, level
layout(location = 2) in vec2 morphRange;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;

vec3 place(vec2 grid) {
    vec2 ground = tile.xy + grid / gridSize * tile.z;
    return vec3(ground.x, textureLod(heights, ground / worldSize, tile.w).r * heightScale, ground.y);
}

void main() {
    float morph = smoothstep(morphRange.x, morphRange.y, distance(eye, place(gridPoint)));
    position = place(gridPoint - mod(gridPoint, 2.0) * morph);

    vec2 uv = position.xz / worldSize;
    float west = textureLodOffset(heights, uv, 0.0, ivec2(-1, 0)).r, east = textureLodOffset(heights, uv, 0.0, ivec2(1, 0)).r;
    float south = textureLodOffset(heights, uv, 0.0, ivec2(0, -1)).r, north = textureLodOffset(heights, uv, 0.0, ivec2(0, 1)).r;
    float spacing = worldSize / float(textureSize(heights, 0).x);
    normal = normalize(vec3(west - east, 2.0 * spacing / heightScale, south - north));
    gl_Position = viewProjection * vec4(position, 1.0);
}
