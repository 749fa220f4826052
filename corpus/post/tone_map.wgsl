// From HDR to the display: exposure, bloom, vignette, a filmic curve, a grading table and dither.
struct Look { white_balance: mat3x3f, bloom: f32, vignette: f32, contrast: f32, shoulder: f32 }

@group(0) @binding(0) var<uniform> look: Look;
@group(0) @binding(1) var<storage> average_luminance: f32;
@group(0) @binding(2) var scene: texture_2d<f32>;
@group(0) @binding(3) var glow: texture_2d<f32>;
@group(0) @binding(4) var grading: texture_3d<f32>;
@group(0) @binding(5) var bilinear: sampler;

fn to_srgb(c: vec3f) -> vec3f {
    return select(1.055 * pow(c, vec3f(1.0 / 2.4)) - 0.055, 12.92 * c, c < vec3f(0.0031308));
}

@fragment
fn main(@builtin(position) pixel: vec4f, @location(0) uv: vec2f) -> @location(0) vec4f {
    var c = mix(textureSample(scene, bilinear, uv).rgb, textureSample(glow, bilinear, uv).rgb, look.bloom);
    let falloff = 1.0 / (1.0 + look.vignette * dot(uv - 0.5, uv - 0.5));
    c = max(look.white_balance * c * (0.18 / average_luminance * falloff * falloff), vec3f(1e-6));

    // The curve acts on the strongest channel, which keeps the hue; highlights then fade to white.
    let peak = max(c.r, max(c.g, c.b));
    let steep = pow(peak, look.contrast);
    let mapped = steep / (steep + look.shoulder);
    c = mapped * mix(c / peak, vec3f(1.0), pow(mapped, 4.0));

    let cells = f32(textureDimensions(grading).x);
    let graded = textureSampleLevel(grading, bilinear, (to_srgb(c) * (cells - 1.0) + 0.5) / cells, 0.0).rgb;
    let noise = fract(dot(pixel.xy, vec2f(0.7548777, 0.5698403))) - 0.5;
    return vec4f(graded + noise / 255.0, 1.0);
}
