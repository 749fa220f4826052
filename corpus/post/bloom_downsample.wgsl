// The first level of a bloom pyramid: five overlapping boxes from 13 taps, each weighed against fireflies.
struct Bloom { threshold: f32, knee: f32 }

@group(0) @binding(0) var<uniform> bloom: Bloom;
@group(0) @binding(1) var scene: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;

fn tap(uv: vec2f, x: f32, y: f32) -> vec3f {
    return textureSample(scene, bilinear, uv + vec2f(x, y) / vec2f(textureDimensions(scene))).rgb;
}

fn tamed(sum: vec3f) -> vec4f {
    return vec4f(sum * 0.25, 1.0) / (1.0 + 0.25 * dot(sum, vec3f(0.2126, 0.7152, 0.0722)));
}

@fragment
fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
    var grid: array<vec3f, 9>;
    for (var i = 0; i < 9; i++) { grid[i] = tap(uv, f32(i % 3 * 2 - 2), f32(i / 3 * 2 - 2)); }
    var total = 4.0 * tamed(tap(uv, -1.0, -1.0) + tap(uv, 1.0, -1.0) + tap(uv, -1.0, 1.0) + tap(uv, 1.0, 1.0));
    for (var i = 0; i < 4; i++) {
        let corner = i + i / 2;
        total += tamed(grid[corner] + grid[corner + 1] + grid[corner + 3] + grid[corner + 4]);
    }
    let colour = total.rgb / total.a;
    let peak = max(max(colour.r, colour.g), max(colour.b, 1e-4));
    let soft = clamp(peak - bloom.threshold + bloom.knee, 0.0, 2.0 * bloom.knee);
    return vec4f(colour * max(soft * soft / (4.0 * bloom.knee), peak - bloom.threshold) / peak, 1.0);
}
