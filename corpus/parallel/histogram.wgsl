// A log-luminance histogram for auto-exposure, gathered per workgroup with atomics.
struct Range { lowest: f32, bins_per_stop: f32 }

@group(0) @binding(0) var scene: texture_2d<f32>;
@group(0) @binding(1) var<uniform> range: Range;
@group(0) @binding(2) var<storage, read_write> histogram: array<atomic<u32>, 64>;

var<workgroup> bins: array<atomic<u32>, 64>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let size = textureDimensions(scene);
    if all(id.xy < size) {
        let luminance = dot(textureLoad(scene, id.xy, 0).rgb, vec3f(0.2126, 0.7152, 0.0722));
        let bin = clamp((log2(max(luminance, 1e-6)) - range.lowest) * range.bins_per_stop, 0.0, 63.0);
        // The middle of the picture counts for more.
        let off_centre = length(vec2f(id.xy) / vec2f(size) - 0.5);
        atomicAdd(&bins[u32(bin)], u32(mix(8.0, 1.0, saturate(off_centre * 2.0))));
    }
    workgroupBarrier();
    let count = atomicLoad(&bins[lane]);
    if count != 0u { atomicAdd(&histogram[lane], count); }
}
