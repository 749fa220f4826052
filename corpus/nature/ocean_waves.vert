// An ocean surface as a sum of Gerstner waves, with analytic tangents and foam where crests pinch.
#version 450
struct Wave { vec2 heading; float amplitude, wavelength; };
layout(std140, binding = 0) uniform Sea { mat4 viewProjection; vec3 eye; float time, choppiness; Wave waves[8]; };

layout(location = 0) in vec2 gridPoint;
layout(location = 0) out vec3 position;
layout(location = 1) out vec4 normalFoam;

void main() {
    vec2 rest = gridPoint + floor(eye.xz);
    vec3 p = vec3(rest.x, 0.0, rest.y), alongX = vec3(1.0, 0.0, 0.0), alongZ = vec3(0.0, 0.0, 1.0);
    for (int i = 0; i < 8; i++) {
        Wave wave = waves[i];
        float k = 6.2831853 / wave.wavelength, phase = k * dot(wave.heading, rest) - sqrt(9.81 * k) * time;
        float size = wave.amplitude * clamp(2.0 - length(gridPoint) / (40.0 * wave.wavelength), 0.0, 1.0);
        vec3 orbit = size * vec3(wave.heading.x * choppiness, 1.0, wave.heading.y * choppiness);
        float s = sin(phase), c = cos(phase);
        p += orbit * vec3(c, s, c);
        vec3 slope = k * orbit * vec3(-s, c, -s);
        alongX += slope * wave.heading.x;
        alongZ += slope * wave.heading.y;
    }
    vec3 up = cross(alongZ, alongX);
    position = p;
    normalFoam = vec4(normalize(up), clamp(1.0 - up.y, 0.0, 1.0));
    gl_Position = viewProjection * vec4(p, 1.0);
}
