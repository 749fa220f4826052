// Expands one instance into a rotated quad that shows a frame of a sprite sheet.
#version 450
layout(push_constant) uniform Canvas { mat3x2 toClip; uvec2 sheet; };

layout(location = 0) in vec4 rectangle; // centre, size
layout(location = 1) in float angle;
layout(location = 2) in uvec2 frameAndTint;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    vec2 point = rectangle.xy + mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * ((corner - 0.5) * rectangle.zw);
    uv = (vec2(frameAndTint.x % sheet.x, frameAndTint.x / sheet.x) + corner) / vec2(sheet);
    tint = unpackUnorm4x8(frameAndTint.y);
    gl_Position = vec4(toClip * vec3(point, 1.0), 0.0, 1.0);
}
