// A lake: scrolling ripples, refraction with absorption, a planar reflection and shoreline foam.
#version 450
layout(std140, binding = 0) uniform Lake { vec4 drift; vec3 eye; float time; vec3 toSun; float near; vec3 absorption; float distortion; vec3 deepColour; };
layout(binding = 1) uniform sampler2D ripples;
layout(binding = 2) uniform sampler2D sceneColour;
layout(binding = 3) uniform sampler2D sceneDepth;
layout(binding = 4) uniform sampler2D reflection;

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 screen;
layout(location = 0) out vec4 colour;

float thickness(vec2 uv) { return near / texture(sceneDepth, uv).r - screen.w; }

void main() {
    vec3 broad = texture(ripples, position.xz * 0.05 + drift.xy * time).xyz;
    vec3 fine = texture(ripples, position.xz * 0.23 + drift.zw * time, -0.5).xyz;
    vec2 slope = broad.xy + fine.xy - 1.0;
    vec3 n = normalize(vec3(slope.x, 2.0, slope.y)), view = normalize(position - eye);

    vec2 straight = screen.xy / screen.w, bent = straight + (refract(view, n, 0.75) - view).xz * distortion / screen.w;
    float shore = thickness(straight), depth = thickness(bent);
    // What stands in front of the water must not show through it.
    if (depth < 0.0) {
        bent = straight;
        depth = shore;
    }
    vec3 below = mix(deepColour, texture(sceneColour, bent).rgb, exp(-absorption * depth));
    vec3 above = textureProj(reflection, screen + vec4(slope * distortion, 0.0, 0.0)).rgb
               + 20.0 * pow(max(dot(reflect(view, n), toSun), 0.0), 400.0);
    vec3 surface = mix(below, above, 0.02 + 0.98 * pow(1.0 - max(dot(n, -view), 0.0), 5.0));
    colour = vec4(mix(surface, vec3(0.9), smoothstep(0.0, 0.3, broad.z * fine.z - shore)), clamp(shore * 8.0, 0.0, 1.0));
}
