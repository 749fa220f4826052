// Exclusive scan of 256 values per workgroup, four to an invocation; totals feed the next level.
@group(0) @binding(0) var<storage, read_write> values: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> totals: array<u32>;

const LANES = 64u;
var<workgroup> partial: array<u32, LANES>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let at = group.x * LANES + lane;
    let v = values[at];
    let before = vec4u(0u, v.x, v.x + v.y, v.x + v.y + v.z);
    let own = before.w + v.w;

    var running = own;
    for (var reach = 1u; reach < LANES; reach *= 2u) {
        partial[lane] = running;
        workgroupBarrier();
        if lane >= reach { running += partial[lane - reach]; }
        workgroupBarrier();
    }
    values[at] = before + (running - own);
    if lane == LANES - 1u { totals[group.x] = running; }
}
