// Packs a frame for a video encoder: each invocation turns 4x2 pixels into limited-range BT.709 NV12.
struct Planes { words_per_row: u32, chroma_start: u32 }

@group(0) @binding(0) var<uniform> planes: Planes;
@group(0) @binding(1) var frame: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> nv12: array<u32>;

const LUMA = vec3f(0.2126, 0.7152, 0.0722);

fn chroma(c: vec3f) -> vec2f {
    return (c.br - dot(c, LUMA)) / vec2f(1.8556, 1.5748) * (224.0 / 255.0) + 128.0 / 255.0;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let corner = id.xy * vec2u(4u, 2u);
    if any(corner >= textureDimensions(frame)) { return; }
    var left = vec3f();
    var right = vec3f();
    for (var y = 0u; y < 2u; y++) {
        var row: mat4x3f;
        for (var x = 0u; x < 4u; x++) { row[x] = textureLoad(frame, corner + vec2u(x, y), 0).rgb; }
        nv12[(corner.y + y) * planes.words_per_row + id.x] = pack4x8unorm((LUMA * row * 219.0 + 16.0) / 255.0);
        left += row[0] + row[1];
        right += row[2] + row[3];
    }
    nv12[planes.chroma_start + id.y * planes.words_per_row + id.x] = pack4x8unorm(vec4f(chroma(left / 4.0), chroma(right / 4.0)));
}
