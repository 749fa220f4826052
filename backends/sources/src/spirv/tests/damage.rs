//! A damaged module gives an error or a valid program, and never a panic.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::only_program;
use super::sources::{CALLS, COMPOSITES, SPECIALISED, SWITCH, kernel, tables, words_of};

const CASES: u64 = 4_000;

const VERTEX: &str = "#version 450
    layout(binding = 0) uniform Scene { layout(row_major) mat4 view; mat3 bones[4]; };
    layout(push_constant) uniform Push { float size; };
    layout(location = 0) in vec3 position; layout(location = 1) in ivec2 bone;
    layout(location = 0) out Block { vec3 normal; flat int instance; float weights[2]; };
    void main() {
        normal = normalize(inverse(bones[bone.x]) * position);
        instance = gl_InstanceIndex / bone.y;
        weights[bone.y] = modf(size, gl_PointSize);
        gl_Position = view * vec4(position, 1);
    }";

const FRAGMENT: &str = "#version 450
    layout(binding = 0) uniform sampler2D maps[2];
    layout(binding = 1) uniform samplerCubeShadow shadow;
    layout(binding = 2, r32ui) uniform uimage2D counts;
    layout(binding = 3) buffer List { uint used; vec2 items[]; };
    layout(location = 0) in vec4 uv; layout(location = 0) out vec4 colour;
    void main() {
        colour = textureGrad(maps[1], uv.xy, dFdx(uv.zw), uv.yx) * texture(shadow, uv);
        if (colour.a < 0.1) { items[atomicAdd(used, 1) % items.length()] = uv.xy; discard; }
        colour += textureGatherOffset(maps[0], interpolateAtSample(uv, 1).xy, ivec2(1), 2);
        imageAtomicMax(counts, textureSize(maps[0], 1), packHalf2x16(gl_FragCoord.xy));
        gl_FragDepth = texelFetch(maps[0], ivec2(imageLoad(counts, ivec2(2))), 0).x;
    }";

/// Most changes keep the framing, so that they get past the parser.
fn damage(words: &mut Vec<u32>, random: &mut ChaCha8Rng) {
    let (at, bound) = (random.random_range(5..words.len()), words[3]);
    match random.random_range(0..16) {
        0 => words[at] ^= 1 << random.random_range(0..32),
        1 => words[at] = *[0, 1 << 16, 1 << 31, u32::MAX].choose(random).unwrap(),
        2 => words[at] = words[at] & !0xffff | random.random_range(0..400),
        3 => words[at] = *words.choose(random).unwrap(),
        4 => _ = words.drain(at..(at + (words[at] >> 16) as usize).min(words.len() - 1)),
        _ if words[at] < bound => words[at] = random.random_range(0..bound),
        _ => damage(words, random),
    }
}

#[test]
fn no_damage_makes_the_lowering_panic() {
    let mut modules = [CALLS, COMPOSITES, SPECIALISED, SWITCH, &tables(40)].map(kernel).to_vec();
    modules.extend([words_of(VERTEX, "a.vert"), words_of(FRAGMENT, "a.frag")]);
    modules.iter().for_each(|words| _ = only_program(words).unwrap());
    let mut lowered = 0;
    for seed in 0..CASES {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut words = modules.choose(&mut random).unwrap().clone();
        (0..random.random_range(1..4)).for_each(|_| damage(&mut words, &mut random));
        let outcome = std::panic::catch_unwind(|| only_program(&words));
        lowered += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}")).is_ok());
    }
    assert!(
        (CASES / 20..CASES / 2).contains(&lowered),
        "{lowered} were lowered: the test is blunt"
    );
}
