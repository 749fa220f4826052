// Outlined glyphs from a multi-channel distance field atlas.
#version 450
layout(binding = 0) uniform texture2D atlas;
layout(binding = 1) uniform sampler bilinear;
layout(push_constant) uniform Style { vec4 outlineColour; float fieldRange, outlineWidth; };

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 ink;
layout(location = 0) out vec4 colour;

void main() {
    vec3 field = texture(sampler2D(atlas, bilinear), uv).rgb;
    float inside = clamp(field.b, min(field.r, field.g), max(field.r, field.g)) - 0.5;
    vec2 texelsPerPixel = fwidth(uv) * vec2(textureSize(sampler2D(atlas, bilinear), 0));
    float pixels = inside * max(2.0 * fieldRange / (texelsPerPixel.x + texelsPerPixel.y), 1.0);
    colour = mix(outlineColour, ink, clamp(pixels + 0.5, 0.0, 1.0)) * clamp(pixels + outlineWidth + 0.5, 0.0, 1.0);
}
