//! Small kernels with known answers, for what the front end builds out of many instructions.

use rabench_backend::File;
use rabench_mali_ir::ir::{Isa, Program};
use rabench_sources::Dispatch;

use crate::with_and_without_passes;

const LANES: usize = 32;

/// A kernel in which invocation `i` sets `y` from `x`, which is `data[i]`.
fn kernel(body: &str, isa: Isa) -> [Program; 2] {
    let extensions = "KHR_shader_subgroup_arithmetic KHR_shader_subgroup_ballot KHR_shader_subgroup_vote \
        KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_clustered \
        KHR_shader_subgroup_quad EXT_shader_explicit_arithmetic_types EXT_integer_dot_product \
        EXT_buffer_reference EXT_buffer_reference_uvec2";
    let enabled = extensions.split_whitespace().map(|it| format!("#extension GL_{it} : require\n"));
    let text = format!(
        "#version 460\n{}layout(local_size_x = {LANES}) in;
        layout(binding = 0) buffer Data {{ uint data[{LANES}], results[{LANES}]; }};
        void main() {{ uint i = gl_LocalInvocationIndex, x = data[i], y = 0; {body}; results[i] = y; }}",
        String::from_iter(enabled)
    );
    let file = File::new("a.comp".as_ref(), text.as_bytes(), &|_, _| unreachable!());
    let found = rabench_sources::read(&file, isa).unwrap().unwrap().remove(0);
    with_and_without_passes(found.program.unwrap_or_else(|_| panic!("{body} does not compile")))
}

fn data() -> Vec<u32> {
    let edges = [0, 1, u32::MAX, 0x8000_0000, 0x7fff_ffff, 0x8080_8080, 0x7f7f_7f7f];
    let mixed = (1u32..).map(|n| (n * n).wrapping_mul(0x9e37_79b1).rotate_left(n));
    mixed.take(LANES - edges.len()).chain(edges).collect()
}

/// `expected` takes the `x` of each lane of a warp, and one of the lanes.
#[track_caller]
fn assert_gives(body: &str, expected: impl Fn(&[u32], usize) -> u32) {
    for isa in [Isa::Bifrost, Isa::Valhall] {
        let (data, size) = (data(), isa.warp_size() as usize);
        let lanes = data.chunks(size).flat_map(|warp| (0..size).map(move |lane| (warp, lane)));
        let expected = Vec::from_iter(lanes.map(|(warp, lane)| expected(warp, lane)));
        for program in kernel(body, isa) {
            let words = data.iter().copied().chain([0; LANES]);
            let done = Dispatch::new(&program).bind(0, 0, words).run([1; 3]);
            assert_eq!(done.read(0, 0)[LANES..], expected, "{body} on {isa:?}");
        }
    }
}

#[track_caller]
fn assert_maps(body: &str, expected: impl Fn(u32) -> u32) {
    assert_gives(body, |warp, lane| expected(warp[lane]));
}

fn sum<'a>(words: impl IntoIterator<Item = &'a u32>) -> u32 {
    words.into_iter().fold(0, |sum, word| sum.wrapping_add(*word))
}

#[test]
fn lanes_exchange_values() {
    assert_gives("y = subgroupShuffle(x, x % gl_SubgroupSize)", |x, at| {
        x[x[at] as usize % x.len()]
    });
    assert_gives("y = subgroupShuffleXor(x, 5)", |x, at| x[at ^ 5]);
    assert_gives("y = subgroupQuadSwapDiagonal(x) ^ subgroupQuadBroadcast(x, 2)", |x, at| {
        x[at ^ 3] ^ x[at & !3 | 2]
    });
    assert_gives("y = subgroupShuffleUp(x, 3); if (gl_SubgroupInvocationID < 3) y = 0", |x, at| {
        at.checked_sub(3).map_or(0, |from| x[from])
    });
    assert_gives("y = subgroupClusteredAdd(x, 4)", |x, at| sum(&x[at & !3..][..4]));
    assert_gives("y = subgroupMin(int(x))", |x, _| *x.iter().min_by_key(|it| **it as i32).unwrap());
}

#[test]
fn only_the_lanes_that_take_a_branch_take_part_in_it() {
    fn like(words: &[u32], own: u32) -> impl Iterator<Item = &u32> {
        words.iter().filter(move |&&it| it.is_multiple_of(3) == own.is_multiple_of(3))
    }
    let both = |value: &str| format!("if (x % 3 == 0) y = {value}; else y = {value}");
    assert_gives(&both("subgroupAdd(x)"), |x, at| sum(like(x, x[at])));
    assert_gives(&both("subgroupExclusiveAdd(x)"), |x, at| sum(like(&x[..at], x[at])));
    assert_gives(&both("subgroupInclusiveMax(x)"), |x, at| *like(&x[..=at], x[at]).max().unwrap());
    assert_gives(&both("subgroupBroadcastFirst(x)"), |x, at| *like(x, x[at]).next().unwrap());
    assert_gives(&both("uint(subgroupElect())"), |x, at| {
        (like(&x[..at], x[at]).count() == 0).into()
    });
    assert_gives(&both("subgroupBallotBitCount(subgroupBallot(true))"), |x, at| {
        like(x, x[at]).count() as u32
    });
    assert_maps(&both("uint(subgroupAllEqual(x % 3 == 0))"), |_| 1);
}

#[test]
fn lanes_leave_a_loop_one_by_one_and_meet_after_it() {
    let body = "for (uint n = 0; n < x % 5; n++) y += subgroupAdd(1u); y += subgroupAdd(100u)";
    assert_gives(body, |x, at| {
        let looping = |round| x.iter().filter(|&it| it % 5 > round).count() as u32;
        (0..x[at] % 5).map(looping).sum::<u32>() + 100 * x.len() as u32
    });
}

#[test]
fn wide_integers_carry_between_their_words() {
    let wide = |x: u32| u64::from(x) << 32 | u64::from(!x.rotate_left(7));
    let folded = |w: u64| (w >> 32) as u32 ^ (w as u32).wrapping_mul(3);
    let body = |value: &str| {
        format!(
            "uint64_t w = uint64_t(x) << 32 | ~(x << 7 | x >> 25); w = {value}; y = uint(w >> 32) ^ uint(w) * 3"
        )
    };
    assert_maps(&body("w * w + w - x"), |x| {
        folded(wide(x).wrapping_mul(wide(x)).wrapping_add(wide(x)).wrapping_sub(x.into()))
    });
    assert_maps(&body("w << x % 64 ^ uint64_t(int64_t(w) >> x % 61)"), |x| {
        folded(wide(x) << (x % 64) ^ (wide(x) as i64 >> (x % 61)) as u64)
    });
    assert_maps(&body("uint64_t(min(int64_t(w), int64_t(int(x))))"), |x| {
        folded((wide(x) as i64).min((x as i32).into()) as u64)
    });
}

#[test]
fn narrow_integers_wrap_and_keep_their_sign() {
    let byte = |x: u32, at: usize| x.to_le_bytes()[at];
    assert_maps("i8vec4 b = unpack8(int(x)); y = int((b.x * b.y + b.z) >> 1)", |x| {
        ((byte(x, 0).wrapping_mul(byte(x, 1)).wrapping_add(byte(x, 2)) as i8) >> 1) as u32
    });
    assert_maps("u8vec4 b = unpack8(x); y = pack32(max(b, b.wzyx))", |x| {
        u32::from_le_bytes([0, 1, 2, 3].map(|at| byte(x, at).max(byte(x, 3 - at))))
    });
    assert_maps("u16vec2 h = unpack16(x); y = pack32(h * h.yx + h)", |x| {
        let (low, high) = (x as u16, (x >> 16) as u16);
        let half = |own: u16| u32::from(low.wrapping_mul(high).wrapping_add(own));
        half(low) | half(high) << 16
    });
}

#[test]
fn packed_dot_products_follow_the_signs_of_their_sources() {
    let dot = |x: u32, widen: [fn(u8) -> i32; 2]| {
        let pairs = x.to_le_bytes().into_iter().zip((!x).rotate_left(8).to_le_bytes());
        pairs.map(|(a, b)| widen[0](a) * widen[1](b)).sum::<i32>() as u32
    };
    let [signed, unsigned]: [fn(u8) -> i32; 2] = [|it| (it as i8).into(), i32::from];
    let body = |a: &str, b: &str| format!("y = dotPacked4x8EXT({a}(x), {b}(~(x << 8 | x >> 24)))");
    assert_maps(&body("int", "int"), |x| dot(x, [signed, signed]));
    assert_maps(&body("uint", "uint"), |x| dot(x, [unsigned, unsigned]));
    assert_maps(&body("int", "uint"), |x| dot(x, [signed, unsigned]));
}

#[test]
fn precise_arithmetic_is_neither_fused_nor_regrouped() {
    let float = |x: u32| f32::from_bits(x >> 9 | 0x3f80_0000);
    let body = |value: &str| {
        format!(
            "float f = uintBitsToFloat(x >> 9 | 0x3f800000); precise float r = {value}; y = floatBitsToUint(r)"
        )
    };
    assert_maps(&body("f * f - f"), |x| (float(x) * float(x) - float(x)).to_bits());
    assert_maps(&body("(f + 4096.0) - 4096.0"), |x| (float(x) + 4096.0 - 4096.0).to_bits());
}
