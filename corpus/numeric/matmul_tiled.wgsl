// C = A * B of any size, row-major, staged through 8x8 tiles of workgroup memory.
struct Shape { rows: u32, columns: u32, depth: u32 }

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> shape: Shape;

const TILE = 8u;
var<workgroup> tile_a: array<array<f32, TILE>, TILE>;
var<workgroup> tile_b: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) cell: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < shape.depth; k += TILE) {
        var from_a = 0.0;
        var from_b = 0.0;
        if cell.y < shape.rows && k + lane.x < shape.depth {
            from_a = a[cell.y * shape.depth + k + lane.x];
        }
        if cell.x < shape.columns && k + lane.y < shape.depth {
            from_b = b[(k + lane.y) * shape.columns + cell.x];
        }
        tile_a[lane.y][lane.x] = from_a;
        tile_b[lane.y][lane.x] = from_b;
        workgroupBarrier();
        for (var i = 0u; i < TILE; i++) {
            sum += tile_a[lane.y][i] * tile_b[i][lane.x];
        }
        workgroupBarrier();
    }
    if cell.y < shape.rows && cell.x < shape.columns {
        c[cell.y * shape.columns + cell.x] = sum;
    }
}
