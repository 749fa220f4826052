//! Known answers for single instructions and for short sequences.

use super::*;
use crate::ir::Opcode;
use crate::sim::semantics::is_modelled;

const ONE: u32 = 0x3f80_0000;
const MINUS_ZERO: u32 = 0x8000_0000;
const NAN: u32 = 0x7fc0_0000;

#[test]
fn sources_are_swizzled_then_made_absolute_then_negated() {
    check(&[
        ("FADD.f32 #0xc0000000.abs.neg, #0x3f800000", 0xbf80_0000),
        ("FADD.f32 #0xbc004000.abs.h11, #0xbc004000.h00", 0x4040_0000),
        ("FADD.v2f16 #0xbc004000.neg.h10, #0x3c00.h00", 0xbc00_4000),
        ("FRCP.f16 #0x44000000.h11", 0x3400),
        ("SWZ.v2i16 #0x11223344.h10", 0x3344_1122),
        ("SWZ.v4i8 #0x11223344.b1032", 0x2211_4433),
        ("IADD.s32 #0x1, #0x80fe0000.b2", 0xffff_ffff),
        ("IADD.u32 #0x1, #0x80fe0000.h11", 0x80ff),
        ("IMUL.i32.sext #0x2, #0xff.b0", 0xffff_fffe),
        ("LSHIFT_OR.i32 #0x0, #0xf0.neg, #0x0.b0", !0xf0),
        ("MOV.i32 #0x12345678.neg.h11", 0x1234_5678),
    ]);
}

#[test]
fn a_result_in_one_half_is_rounded_to_it_once() {
    check(&[
        ("0.h00 = FADD.f32 #0x3fc00000, #0x0.neg", 0x3e00),
        ("0.h11 = FMA.f32 #0x40000000, #0x40000000, #0x3f800000", 0x4500_0000),
        // Rounded to 32 bits first, the sum would be a tie and go down to 1.
        ("0.h00 = FADD.f32 #0x3f801000, #0x2f800000", 0x3c01),
        ("0.h11 = IADD.v2u16 #0x10002, #0x30004", 0x4_0000),
    ]);
}

#[test]
fn a_dot_product_extends_its_bytes_and_may_saturate() {
    check(&[
        ("IDPADD.v4u8 #0x010203ff, #0x01010102, #0x10", 532),
        ("IDPADD.v4s8 #0x010203ff, #0x01010102, #0x10", 20),
        ("IDPADD.v4s8.saturate #0x7f, #0x7f, #0x7fffff00", 0x7fff_ffff),
        ("V2U8_TO_V2U16 #0x44332211.b3311", 0x22_0044),
    ]);
}

#[test]
fn zeros_keep_their_sign_and_nans_are_canonical() {
    check(&[
        ("FMA.f32 #0x0, #0xbf800000, #0x0.neg", MINUS_ZERO),
        ("FMA.f32 #0x0, #0xbf800000, #0x0", 0),
        ("FADD.f32 #0x3f800000, #0xbf800000", 0),
        ("FADD.f32.rtn #0x3f800000, #0xbf800000", MINUS_ZERO),
        ("FADD.f32.rtn #0x0, #0x0", 0),
        ("FADD.f32 #0x7f800000, #0xff800000", NAN),
        ("FABSNEG.f32 #0xffc12345", NAN),
        ("FADD.v2f16 #0xfe018000, #0x0.neg", 0x7e00_8000),
        ("FMIN.f32.nan_suppress #0x0, #0x0.neg", MINUS_ZERO),
        ("FMAX.f32.nan_suppress #0x0.neg, #0x0", 0),
        ("FMIN.f32.nan_suppress #0x7fc00000, #0x3f800000", ONE),
        ("FMAX.f32.nan_propagate #0x3f800000, #0x7fc00000", NAN),
        ("FROUND.f32.rtz #0xbf000000", MINUS_ZERO),
        ("FRCP.f32 #0x0.neg", 0xff80_0000),
        ("FRSQ.f32 #0xbf800000", NAN),
    ]);
}

#[test]
fn clamps_send_nan_to_their_lower_bound() {
    check(&[
        ("FCLAMP.f32.clamp_0_1 #0x40000000", ONE),
        ("FCLAMP.f32.clamp_0_1 #0x80000000", 0),
        ("FCLAMP.f32.clamp_0_inf #0x7fc00000", 0),
        ("FCLAMP.f32.clamp_m1_1 #0x7fc00000", 0xbf80_0000),
        ("FCLAMP.f32.clamp_m1_1 #0x80000000", MINUS_ZERO),
        ("FCLAMP.v2f16.clamp_0_1 #0xc0004000", 0x3c00),
    ]);
}

#[test]
fn comparisons_and_selects_work_on_each_subword() {
    check(&[
        ("FCMP.f32.eq.f1 #0x0, #0x0.neg", ONE),
        ("FCMP.f32.ne.m1 #0x7fc00000, #0x7fc00000", !0),
        ("FCMP.f32.ge.m1 #0x7fc00000, #0x0", 0),
        ("FCMP.f32.gtlt.m1 #0x7fc00000, #0x0", 0),
        ("FCMP.v2f16.lt.f1 #0xbc003c00, #0x0", 0x3c00_0000),
        ("FCMP_OR.f32.lt.i1 #0x0, #0x3f800000, #0x10", 0x11),
        ("ICMP_AND.u32.m1.gt #0xffffffff, #0x1, #0x6", 6),
        ("ICMP.s32.m1.gt #0xffffffff, #0x1", 0),
        ("ICMP.v4s8.i1.le #0x80017f00, #0x0", 0x0100_0001),
        ("CSEL.s32.lt #0xffffffff, #0x0, #0x5, #0x6", 5),
        ("CSEL.u32.lt #0xffffffff, #0x0, #0x5, #0x6", 6),
        ("CSEL.v2f16.gt #0x3c00bc00, #0x0, #0xfe01fe02, #0x11112222", 0xfe01_2222),
        ("MUX.i32.int_zero #0x5, #0x6, #0x80000000", 6),
        ("MUX.i32.fp_zero #0x5, #0x6, #0x80000000", 5),
        ("MUX.i32.bit #0xaaaa, #0x5555, #0xff", 0x55aa),
        ("MUX.v2i16.neg #0x11112222, #0x33334444, #0x80000001", 0x1111_4444),
    ]);
}

#[test]
fn conversions_round_and_saturate() {
    check(&[
        ("F32_TO_S32 #0x40200000", 2),
        ("F32_TO_S32.rtna #0x40200000", 3),
        ("F32_TO_S32.rtn #0xbe800000", !0),
        ("F32_TO_S32.rtz #0xff800000", 0x8000_0000),
        ("F32_TO_S32.rtz #0x7fc00000", 0),
        ("F32_TO_U32.rtz #0xbf800000", 0),
        ("F32_TO_U32.rtz #0x4f800000", !0),
        ("U32_TO_F32 #0xffffffff", 0x4f80_0000),
        ("U32_TO_F32.rtz #0xffffffff", 0x4f7f_ffff),
        ("S8_TO_F32 #0xff00.b1", 0xbf80_0000),
        ("U16_TO_U32 #0xfffe0000.h11", 0xfffe),
        ("S16_TO_S32 #0xfffe.h00", 0xffff_fffe),
        ("F16_TO_F32 #0x10000.h11", 0x3380_0000),
        ("V2F32_TO_V2F16 #0x3f800000, #0x477ff000", 0x7c00_3c00),
        ("V2F32_TO_V2F16.rtz #0x33800000, #0x477ff000.neg", 0xfbff_0001),
        ("V2F32_TO_V2F16.ftz #0xb3800000, #0x38800000", 0x0400_8000),
        ("V2F16_TO_V2S16.rtz #0x7c00c100", 0x7fff_fffe),
        ("V2U8_TO_V2F16 #0x201.b0011", 0x4000_3c00),
    ]);
}

#[test]
fn integers_wrap_shift_and_count() {
    check(&[
        ("IADD.v2u16 #0x1ffff, #0x10001", 0x2_0000),
        ("IADD.s32.sat #0x7fffffff, #0x1", 0x7fff_ffff),
        ("ISUB.u32.sat #0x1, #0x2", 0),
        ("IADD_IMM.i32 u256[1], index:5", 4),
        ("FADD_IMM.f32 u264, index:1065353216", 0x4000_0000),
        ("HADD.u32.rtp #0xffffffff, #0xfffffffe", !0),
        ("HADD.s32.rtn #0xffffffff, #0x0", !0),
        ("IMUL.i32 #0xffffffff, #0xffffffff", 1),
        ("IABS.s32 #0x80000000", 0x8000_0000),
        ("LSHIFT_XOR.i32.not_result #0x1, #0x3, #0x2100.b1", !1),
        ("LSHIFT_AND.v2i16 #0x80018001, #0xffff00ff, #0x1.b0", 0x2_0002),
        ("RSHIFT_OR.i32 #0x80000000, #0x1, #0x4.b0", 0x0800_0001),
        ("RSHIFT_OR.i32.arithmetic #0x80000000, #0x1, #0x4.b0", 0xf800_0001),
        ("ARSHIFT.v2i16 #0x80004000, _.h00, #0x2.b0", 0xe000_1000),
        ("CLZ.u32 #0x0", 32),
        ("CLZ.v2u16 #0x18000", 0xf_0000),
        ("POPCOUNT.i32 #0xf0f1", 9),
        ("BITREV.i32 #0x3", 0xc000_0000),
        ("MKVEC.v2i16 #0x11112222.h11, #0x33334444.h00", 0x4444_1111),
        ("MKVEC.v4i8 #0x1.b0, #0x20000.b2, #0x3.b0, #0x4.b0", 0x0403_0201),
        ("MKVEC.v2i8 #0x100.b1, #0x2.b0, #0x403", 0x0403_0201),
        ("1 = COLLECT.i32 #0xffffffff, #0x1; 2 = SHADDX.s64 1, 1, shift:1; 3, 0 = SPLIT.i32 2", 5),
    ]);
}

#[test]
fn scaling_and_splitting_floats() {
    check(&[
        ("FMA_RSCALE.f32 #0x7f000000, #0x7f000000, #0x0.neg, #0xffffff02", ONE),
        ("LDEXP.f32 #0x3f800000, #0xffffff6b", 1),
        ("LDEXP.f32 #0x1, #0x7fffffff", 0x7f80_0000),
        ("LDEXP.f32.rtp #0x3f800000, #0x80000000", 1),
        ("FREXPM.f32 #0xc1400000", 0xbf40_0000),
        ("FREXPE.f32 #0xc1400000", 4),
        ("FREXPE.f32 #0x1", -148i32 as u32),
        ("FREXPE.f32.log #0x41000000", 3),
    ]);
}

/// What `lines` make of `x`, which they read from `u0`.
fn function(lines: &str) -> impl Fn(f32) -> f32 + use<> {
    let program = straight(&format!("{lines}; STORE.i32 0, #0x0, #0x0, byte_offset:0"));
    move |x| {
        let mut inputs = Inputs::new(0);
        inputs.set(Origin::Uniform, 0, [x.to_bits()]);
        f32::from_bits(stored(&program, &inputs)[0].bits().unwrap())
    }
}

#[track_caller]
fn assert_close(found: f32, expected: f32, tolerance: f32) {
    let same = found == expected || (found.is_nan() && expected.is_nan());
    assert!(same || (found - expected).abs() <= tolerance, "{found} is not {expected}");
}

fn samples() -> impl Iterator<Item = f32> {
    (-200..200).map(|step| step as f32 * 0.0625 * 1.013)
}

const EXTREMES: [f32; 9] =
    [0.0, -0.0, 1.0, 1e-40, -140.0, 200.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

#[test]
fn the_exp2_sequence_is_true() {
    let exp2 = function(
        "1 = FMA_RSCALE.f32 u0, #0x3f800000, #0x0.neg, #0x18; 2 = F32_TO_S32 1; 0 = FEXP.f32 2, 1",
    );
    samples().for_each(|x| assert_close(exp2(x), x.exp2(), x.exp2() * 3e-7));
    EXTREMES.into_iter().for_each(|x| assert_close(exp2(x), x.exp2(), 0.0));
}

#[test]
fn the_log2_sequence_is_true() {
    let log2 = function(
        "1 = FREXPE.f32.log u0; 2 = S32_TO_F32 1; 3 = FADD_LSCALE.f32 #0xbf800000, u0
         4 = FLOGD.f32 u0; 0 = FMA.f32 4, 3, 2",
    );
    for x in samples().chain(EXTREMES) {
        assert_close(log2(x), x.log2(), x.log2().abs().min(200.0) * 3e-7);
    }
}

#[test]
fn the_sine_and_cosine_sequences_are_true() {
    let taylor = |value: &str, slope: &str| {
        function(&format!(
            "1 = FMA.f32 u0, #0x3f22f983, #0x49400000; 2 = FADD.f32 1, #0x49400000.neg
             3 = FMA.f32 2, #0xbfc90fdb, u0; 4 = FSIN_TABLE.u6 1; 5 = FCOS_TABLE.u6 1
             6 = FMA_RSCALE.f32 3, 3, #0x0.neg, #0xffffffff; 7 = FMA.f32 6.neg, {value}, #0x0.neg
             8 = FMA.f32.clamp_m1_1 3, {slope}, 7; 0 = FADD.f32 8, {value}"
        ))
    };
    let (sin, cos) = (taylor("4", "5"), taylor("5", "4.neg"));
    // The series stops before its cubic term, which is at most (pi / 64)^3 / 6.
    for x in samples() {
        assert_close(sin(x), x.sin(), 2.1e-5);
        assert_close(cos(x), x.cos(), 2.1e-5);
    }
}

#[test]
fn cube_maps_follow_the_opengl_table() {
    let faces: [([f32; 3], [f32; 2]); 6] = [
        ([4.0, 1.0, 2.0], [-2.0, -1.0]),
        ([-4.0, 1.0, 2.0], [2.0, -1.0]),
        ([1.0, 4.0, 2.0], [1.0, 2.0]),
        ([1.0, -4.0, 2.0], [1.0, -2.0]),
        ([1.0, 2.0, 4.0], [1.0, -2.0]),
        ([1.0, 2.0, -4.0], [-1.0, -2.0]),
    ];
    let program = straight(
        "1, 2 = CUBEFACE u0, u0[1], u1; 3 = CUBE_SSEL u1, u0, 2; 4 = CUBE_TSEL u0[1], u1, 2
         5 = COLLECT.i32 1, 2, 3, 4; STORE.i128 5, #0x0, #0x0, byte_offset:0",
    );
    for (face, (direction, [s, t])) in (0u32..).zip(faces) {
        let mut inputs = Inputs::new(0);
        inputs.set(Origin::Uniform, 0, direction.map(f32::to_bits));
        let expected = [4f32.to_bits(), face << 29, s.to_bits(), t.to_bits()];
        assert_eq!(stored(&program, &inputs), expected.map(Word::from));
    }
}

/// The manual's list of what is not exact, and the meanings, cannot drift apart.
#[test]
fn the_manual_lists_the_opcodes_without_a_model() {
    let manual = std::fs::read_to_string("../../docs/simulator.md").unwrap();
    let (_, section) = manual.split_once("### Fixed functions").unwrap();
    let rows = section.lines().skip_while(|line| !line.starts_with('|'));
    let table: String = rows.take_while(|line| line.starts_with('|')).collect();
    let patterns: Vec<_> = table.split('`').skip(1).step_by(2).collect();
    for &opcode in Opcode::ALL.iter().filter(|&&opcode| opcode != Opcode::Phi) {
        let name = opcode.name();
        let is_listed = patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == *pattern || name.split('.').next() == Some(pattern),
        });
        assert_eq!(is_listed, !is_modelled(opcode), "{name}");
    }
}
