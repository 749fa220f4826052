// A painterly filter: eight soft sectors around the pixel, of which the most uniform count most.
struct Brush { radius: i32, sharpness: f32, overlap: f32 }

@group(0) @binding(0) var<uniform> brush: Brush;
@group(0) @binding(1) var photo: texture_2d<f32>;
@group(0) @binding(2) var painting: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let last = vec2i(textureDimensions(photo)) - 1;
    var sums: array<vec4f, 8>;
    var squares: array<vec3f, 8>;
    for (var y = -brush.radius; y <= brush.radius; y++) {
        for (var x = -brush.radius; x <= brush.radius; x++) {
            let c = textureLoad(photo, clamp(vec2i(id.xy) + vec2i(x, y), vec2i(), last), 0).rgb;
            let v = vec2f(vec2i(x, y)) / f32(brush.radius);
            let falloff = exp(-3.0 * dot(v, v));
            for (var k = 0; k < 8; k++) {
                let axis = vec2f(cos(f32(k) * 0.7853982), sin(f32(k) * 0.7853982));
                let aside = v.x * axis.y - v.y * axis.x;
                let inside = max(dot(v, axis) + brush.overlap - 3.8 * aside * aside, 0.0);
                let weighted = vec4f(c, 1.0) * (inside * inside * falloff);
                sums[k] += weighted;
                squares[k] += weighted.rgb * c;
            }
        }
    }
    var total = vec4f();
    for (var k = 0; k < 8; k++) {
        let mean = sums[k].rgb / sums[k].a;
        let variance = dot(abs(squares[k] / sums[k].a - mean * mean), vec3f(255.0));
        total += vec4f(mean, 1.0) / (1.0 + pow(variance, brush.sharpness));
    }
    textureStore(painting, id.xy, total / total.a);
}
