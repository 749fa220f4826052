// Fast approximate anti-aliasing: finds each edge's ends and resamples across it. Alpha holds luma.
#version 450
layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Quality { vec2 texel; float threshold, subpixel; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

#define LUMA(x, y) textureLodOffset(picture, uv, 0.0, ivec2(x, y)).a

// How far the edge runs, and how luma changes at its end.
vec2 follow(vec2 start, vec2 along, float level, float limit) {
    float reach = 0.0, change = 0.0;
    for (int i = 0; i < 10 && abs(change) < limit; i++) {
        reach += 1.0 + float(i / 3);
        change = textureLod(picture, start + along * reach, 0.0).a - level;
    }
    return vec2(reach, change);
}

void main() {
    colour = textureLod(picture, uv, 0.0);
    float m = colour.a, n = LUMA(0, -1), s = LUMA(0, 1), w = LUMA(-1, 0), e = LUMA(1, 0);
    float brightest = max(m, max(max(n, s), max(w, e))), contrast = brightest - min(m, min(min(n, s), min(w, e)));
    if (contrast < max(0.03, brightest * threshold)) return;

    vec3 top = vec3(LUMA(-1, -1), n, LUMA(1, -1)), middle = vec3(w, m, e), bottom = vec3(LUMA(-1, 1), s, LUMA(1, 1));
    const vec3 tent = vec3(1.0, 2.0, 1.0), bend = vec3(1.0, -2.0, 1.0);
    mat3 rows = mat3(top, middle, bottom);
    bool level = dot(abs(rows * bend), tent) >= dot(abs(bend * rows), tent);

    vec2 steps = (level ? vec2(n, s) : vec2(w, e)) - m, along = level ? vec2(texel.x, 0.0) : vec2(0.0, texel.y);
    bool backward = abs(steps.x) > abs(steps.y);
    float rise = backward ? steps.x : steps.y;
    vec2 across = (texel - along) * (backward ? -1.0 : 1.0);

    vec2 ahead = follow(uv + 0.5 * across, along, m + 0.5 * rise, 0.25 * abs(rise));
    vec2 behind = follow(uv + 0.5 * across, -along, m + 0.5 * rise, 0.25 * abs(rise));
    vec2 end = ahead.x < behind.x ? ahead : behind;
    float shift = end.y * rise > 0.0 ? 0.5 - end.x / (ahead.x + behind.x) : 0.0;
    float speck = smoothstep(0.0, 1.0, abs(dot(rows * tent, tent) - 16.0 * m) / (12.0 * contrast));
    colour = textureLod(picture, uv + across * max(shift, speck * speck * subpixel), 0.0);
}
