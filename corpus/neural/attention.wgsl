// One query of a 32-wide attention head per invocation, with the softmax computed on the fly.
struct Head { tokens: u32, causal: u32, scale: f32 }
alias Row = array<vec4f, 8>;

@group(0) @binding(0) var<uniform> head: Head;
@group(0) @binding(1) var<storage> queries: array<Row>;
@group(0) @binding(2) var<storage> keys: array<Row>;
@group(0) @binding(3) var<storage> values: array<Row>;
@group(0) @binding(4) var<storage, read_write> results: array<Row>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= head.tokens { return; }
    var query: Row;
    var blend: Row;
    for (var i = 0; i < 8; i++) { query[i] = queries[id.x][i] * head.scale; }

    var peak = -1e30;
    var total = 0.0;
    let visible = select(head.tokens, id.x + 1u, head.causal != 0u);
    for (var token = 0u; token < visible; token++) {
        var score = 0.0;
        for (var i = 0; i < 8; i++) { score += dot(query[i], keys[token][i]); }
        let higher = max(peak, score);
        let decay = exp(peak - higher);
        let weight = exp(score - higher);
        for (var i = 0; i < 8; i++) { blend[i] = blend[i] * decay + values[token][i] * weight; }
        total = total * decay + weight;
        peak = higher;
    }
    for (var i = 0; i < 8; i++) { results[id.x][i] = blend[i] / total; }
}
