// Temporal anti-aliasing: Catmull-Rom history along the nearest motion, clipped to the local variance.
#version 450
layout(binding = 0) uniform sampler2D current;
layout(binding = 1) uniform sampler2D history;
layout(binding = 2) uniform sampler2D motion;
layout(binding = 3) uniform sampler2D depth;
layout(push_constant) uniform Resolve { vec2 size, jitter; float feedback, tolerance; };
layout(location = 0) out vec4 resolved;

vec3 toYCoCg(vec3 c) { return vec3(c.r + 2.0 * c.g + c.b, 2.0 * (c.r - c.b), 2.0 * c.g - c.r - c.b) * 0.25; }
vec3 toRgb(vec3 c) { return vec3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z); }

// The two middle taps of each axis share one bilinear fetch.
vec3 sharpHistory(vec2 point) {
    vec2 centre = floor(point - 0.5) + 0.5, f = point - centre, g = 1.0 - f;
    vec2 before = -0.5 * f * g * g, after = -0.5 * f * f * g, middle = 1.0 - before - after;
    vec2 weights[3] = vec2[3](before, middle, after);
    vec2 taps[3] = vec2[3](centre - 1.0, centre + f * (0.5 + f * (2.0 - 1.5 * f)) / middle, centre + 2.0);
    vec3 sum = vec3(0.0);
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            sum += textureLod(history, vec2(taps[x].x, taps[y].y) / size, 0.0).rgb * (weights[x].x * weights[y].y);
    return max(sum, 0.0);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy), closest = pixel;
    float nearest = 1.0;
    vec3 mean = vec3(0.0), meanSquare = vec3(0.0);
    vec4 filtered = vec4(0.0);
    for (int i = 0; i < 9; i++) {
        ivec2 offset = ivec2(i % 3, i / 3) - 1;
        vec3 c = toYCoCg(texelFetch(current, pixel + offset, 0).rgb);
        vec2 away = vec2(offset) - jitter;
        filtered += vec4(c, 1.0) * exp(-2.3 * dot(away, away));
        mean += c / 9.0;
        meanSquare += c * c / 9.0;
        float z = texelFetch(depth, pixel + offset, 0).r;
        if (z < nearest) {
            nearest = z;
            closest = pixel + offset;
        }
    }
    vec3 now = filtered.rgb / filtered.a;
    vec2 was = gl_FragCoord.xy - texelFetch(motion, closest, 0).xy * size;
    if (was == clamp(was, vec2(0.0), size)) {
        vec3 stray = toYCoCg(sharpHistory(was)) - mean;
        vec3 excess = abs(stray) / (tolerance * sqrt(max(meanSquare - mean * mean, 1e-8)));
        vec3 past = mean + stray / max(max(excess.x, excess.y), max(excess.z, 1.0));
        float old = feedback / (1.0 + past.x), fresh = (1.0 - feedback) / (1.0 + now.x);
        now = mix(now, past, old / (old + fresh));
    }
    resolved = vec4(toRgb(now), 1.0);
}
