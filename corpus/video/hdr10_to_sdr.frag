// Converts two-plane HDR10 video (limited-range BT.2020, PQ) for a BT.709 display.
#version 450
layout(binding = 0) uniform sampler2D lumaPlane;
layout(binding = 1) uniform sampler2D chromaPlane;
layout(push_constant) uniform Mastering { vec2 chromaSiting; float whiteNits, peakNits; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

const mat3 TO_RGB = mat3(1.0, 1.0, 1.0, 0.0, -0.16455, 1.8814, 1.4746, -0.57135, 0.0);
const mat3 TO_709 = mat3(1.6605, -0.1246, -0.0182, -0.5876, 1.1329, -0.1006, -0.0728, -0.0083, 1.1187);

vec3 nits(vec3 signal) {
    vec3 p = pow(clamp(signal, 0.0, 1.0), vec3(1.0 / 78.84375));
    return 10000.0 * pow(max(p - 0.8359375, 0.0) / (18.8515625 - 18.6875 * p), vec3(1.0 / 0.15930176));
}

void main() {
    vec3 codes = 1023.0 * vec3(texture(lumaPlane, uv).r, texture(chromaPlane, uv + chromaSiting).rg);
    vec3 light = TO_709 * nits(TO_RGB * ((codes - vec3(64.0, 512.0, 512.0)) / vec3(876.0, 896.0, 896.0))) / whiteNits;
    float y = dot(light, vec3(0.2126, 0.7152, 0.0722)), peak = peakNits / whiteNits;
    light *= (1.0 + y / (peak * peak)) / (1.0 + y);
    colour = vec4(pow(clamp(light, 0.0, 1.0), vec3(1.0 / 2.4)), 1.0);
}
