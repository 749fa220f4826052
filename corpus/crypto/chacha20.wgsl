// ChaCha20: each invocation encrypts one 64-byte block in place, a row of the state to a vector.
struct Cipher { key: array<vec4u, 2>, nonce: vec3u, first_block: u32 }

@group(0) @binding(0) var<uniform> cipher: Cipher;
@group(0) @binding(1) var<storage, read_write> text: array<vec4u>;

struct State { a: vec4u, b: vec4u, c: vec4u, d: vec4u }

fn rotl(v: vec4u, n: u32) -> vec4u {
    return (v << vec4u(n)) | (v >> vec4u(32u - n));
}

fn quarter_rounds(input: State) -> State {
    var s = input;
    s.a += s.b; s.d = rotl(s.d ^ s.a, 16u);
    s.c += s.d; s.b = rotl(s.b ^ s.c, 12u);
    s.a += s.b; s.d = rotl(s.d ^ s.a, 8u);
    s.c += s.d; s.b = rotl(s.b ^ s.c, 7u);
    return s;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let sigma = vec4u(0x61707865u, 0x3320646eu, 0x79622d32u, 0x6b206574u);
    let start = State(sigma, cipher.key[0], cipher.key[1], vec4u(cipher.first_block + id.x, cipher.nonce));
    var s = start;
    for (var i = 0; i < 10; i++) {
        let columns = quarter_rounds(s);
        let diagonals = quarter_rounds(State(columns.a, columns.b.yzwx, columns.c.zwxy, columns.d.wxyz));
        s = State(diagonals.a, diagonals.b.wxyz, diagonals.c.zwxy, diagonals.d.yzwx);
    }
    let at = id.x * 4u;
    text[at] ^= s.a + start.a;
    text[at + 1u] ^= s.b + start.b;
    text[at + 2u] ^= s.c + start.c;
    text[at + 3u] ^= s.d + start.d;
}
