// A 5x5 median of each colour channel by forgetful selection: of any 14 samples, neither
// extreme can be the median of 25.
#version 450
layout(binding = 0) uniform sampler2D noisy;
layout(location = 0) out vec4 filtered;

vec3 kept[14];

vec3 tap(int i) { return texelFetch(noisy, ivec2(gl_FragCoord.xy) + ivec2(i % 5 - 2, i / 5 - 2), 0).rgb; }

void order(int a, int b) {
    vec3 low = min(kept[a], kept[b]);
    kept[b] = max(kept[a], kept[b]);
    kept[a] = low;
}

// Moves the least of kept[0..=last] to the front and the greatest to the back.
void extremes(int last) {
    for (int i = 0; i < (last + 1) / 2; i++) order(i, last - i);
    for (int i = 1; i <= last / 2; i++) order(0, i);
    for (int i = (last + 1) / 2; i < last; i++) order(i, last);
}

void admit(int i) {
    extremes(27 - i);
    kept[0] = tap(i);
}

void main() {
    for (int i = 0; i < 14; i++) kept[i] = tap(i);
    admit(14); admit(15); admit(16); admit(17); admit(18); admit(19);
    admit(20); admit(21); admit(22); admit(23); admit(24);
    extremes(2);
    filtered = vec4(kept[1], 1.0);
}
