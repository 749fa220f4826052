// Gathered bokeh in rings, with near and far fields kept apart. Alpha holds the signed blur radius.
struct Lens { texel: vec2f, largest: f32, blades: f32, rings: i32 }
struct Fields { @location(0) near: vec4f, @location(1) far: vec4f }

@group(0) @binding(0) var<uniform> lens: Lens;
@group(0) @binding(1) var scene: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;

const TAU = 6.2831853;

// The distance to the edge of the iris, a regular polygon.
fn iris(angle: f32) -> f32 {
    let wedge = TAU / lens.blades;
    return cos(0.5 * wedge) / cos(angle % wedge - 0.5 * wedge);
}

@fragment
fn main(@location(0) uv: vec2f) -> Fields {
    let centre = textureSampleLevel(scene, bilinear, uv, 0.0);
    var far = vec4f(centre.rgb, 1.0);
    var near = far * 1e-4;
    var taps = 1.0;
    for (var ring = 1; ring <= lens.rings; ring++) {
        let radius = lens.largest * f32(ring) / f32(lens.rings);
        for (var i = 0; i < ring * 6; i++) {
            let angle = TAU * f32(i) / f32(ring * 6);
            let offset = vec2f(cos(angle), sin(angle)) * radius * iris(angle);
            let other = textureSampleLevel(scene, bilinear, uv + offset * lens.texel, 0.0);
            far += vec4f(other.rgb, 1.0) * saturate(min(other.a, centre.a) - radius + 1.0);
            near += vec4f(other.rgb, 1.0) * saturate(-other.a - radius + 1.0);
            taps += 1.0;
        }
    }
    return Fields(vec4f(near.rgb / near.a, saturate(2.0 * near.a / taps)), vec4f(far.rgb / far.a, centre.a));
}
