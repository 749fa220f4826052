use super::super::testing::{assert_rewrites, outcome, straight_line};
use super::super::{lower_pseudo_moves, remove_dead_code};
use super::propagate_modifiers;
use crate::ir::{Opcode, Program};

const SIGNS: [&str; 4] = ["", ".abs", ".neg", ".abs.neg"];
const SWIZZLES: [&str; 4] = ["", ".h00", ".h10", ".h11"];
const CLAMPS: [&str; 4] = ["", ".clamp_0_1", ".clamp_m1_1", ".clamp_0_inf"];
const MAGNITUDES: [f32; 7] = [0.0, 6e-8, 0.5, 1.0, 2.5, f32::INFINITY, f32::NAN];

fn words(ty: &str) -> Vec<u32> {
    let numbers = || MAGNITUDES.into_iter().flat_map(|number| [number, -number]);
    if ty == "f32" {
        return numbers().map(f32::to_bits).collect();
    }
    let halves = || numbers().map(|number| u32::from(half::f16::from_f32(number).to_bits()));
    halves().flat_map(|low| halves().map(move |high| low | high << 16)).collect()
}

/// Checks that the pass leaves `left` instructions of `body`, and that neither it nor the lowering
/// changes a bit of the result for any value 0 of type `ty`.
fn assert_exact(ty: &str, body: &str, left: usize) {
    let before = straight_line(body);
    let (mut after, mut lowered) = (before.clone(), before.clone());
    propagate_modifiers(&mut after);
    remove_dead_code(&mut after);
    lower_pseudo_moves(&mut lowered);
    let is_frame = |opcode| matches!(opcode, Opcode::MovI32 | Opcode::StoreI32);
    assert_eq!(after.instructions().filter(|inst| !is_frame(inst.opcode)).count(), left, "{body}");
    for word in words(ty) {
        let result = |program: &Program| outcome(program, [word, 0x3c00_bc00, 0]);
        assert_eq!([result(&after), result(&lowered)], [result(&before); 2], "{body} on {word:#x}");
    }
}

fn pairs<T: Copy>(items: &[T]) -> impl Iterator<Item = (T, T)> {
    items.iter().flat_map(move |&first| items.iter().map(move |&second| (first, second)))
}

#[test]
fn every_pair_of_signs_composes() {
    for (inner, outer) in pairs(&SIGNS) {
        for mov in [format!("FABSNEG.f32 0{inner}"), format!("FADD.f32 0{inner}, #0x0.neg")] {
            assert_exact("f32", &format!("3 = {mov}; 4 = FRCP.f32 3{outer}"), 1);
        }
    }
}

#[test]
fn every_pair_of_swizzles_composes_with_every_pair_of_signs() {
    for (inner_swizzle, outer_swizzle) in pairs(&SWIZZLES) {
        for (inner, outer) in pairs(&SIGNS) {
            let mov = format!("3 = FABSNEG.v2f16 0{inner}{inner_swizzle}");
            let read = format!("3{outer}{outer_swizzle}");
            assert_exact("v2f16", &format!("{mov}; 4 = FADD.v2f16 1, {read}"), 1);
            assert_exact("v2f16", &format!("{mov}; 4 = FRCP.f16 {read}"), 1);
        }
        let body = format!("3 = SWZ.v2i16 0{inner_swizzle}; 4 = FROUND.v2f16 3{outer_swizzle}");
        assert_exact("v2f16", &body, 1);
    }
}

#[test]
fn every_chain_of_clamps_composes() {
    for ty in ["f32", "v2f16"] {
        for own in CLAMPS {
            for (first, second) in pairs(&CLAMPS[1..]) {
                let clamps = format!("4 = FCLAMP.{ty}{first} 3; 5 = FCLAMP.{ty}{second} 4");
                assert_exact(ty, &format!("3 = FADD.{ty}{own} 0, 0; {clamps}"), 1);
            }
        }
        for (sign, clamp) in SIGNS.iter().flat_map(|s| CLAMPS[1..].iter().map(move |c| (s, c))) {
            assert_exact(ty, &format!("3 = FABSNEG.{ty} 0{sign}; 4 = FCLAMP.{ty}{clamp} 3"), 1);
        }
    }
}

#[test]
fn adding_plus_zero_is_not_a_move() {
    assert_exact("f32", "3 = FADD.f32 0.neg, #0x0; 4 = FRCP.f32 3", 2);
    assert_exact("f32", "3 = FADD.f32.rtn 0, #0x0.neg; 4 = FRCP.f32 3", 2);
    assert_exact("f32", "3 = FADD.f32 0, 0; 4 = FADD.f32.clamp_m1_1 3, #0x0", 2);
}

#[test]
fn a_clamp_of_swizzled_halves_or_of_another_type_stays() {
    for swizzle in &SWIZZLES[1..] {
        let body = format!("3 = FADD.v2f16 0, 1; 4 = FCLAMP.v2f16.clamp_0_1 3{swizzle}");
        assert_exact("v2f16", &body, 2);
    }
    assert_exact("v2f16", "3 = FADD.v2f16 0, 1; 4 = FCLAMP.f32.clamp_0_1 3", 2);
}

#[test]
fn a_source_takes_only_the_modifiers_that_it_can_encode() {
    for kept in [
        "3 = FABSNEG.f32 0.neg; 4 = IADD.u32 3, 1",
        "3 = FABSNEG.f32 0.neg; 4 = FADD.v2f16 3, 1",
        "3 = FABSNEG.v2f16 0.abs; 4 = FMA.v2f16 3, 1, 2",
        "3 = FABSNEG.v2f16 0.abs; 4 = FMAX.v2f16 3, 0.abs.h10",
    ] {
        assert_rewrites(propagate_modifiers, kept, kept);
    }
}

#[test]
fn a_phi_on_a_back_edge_counts_as_a_reader() {
    let program = super::super::testing::run(
        propagate_modifiers,
        "block0 {; } -> block1
         block1 {; 0 = PHI u0, 1; 1 = FADD.f32 0, u1; 2 = FCLAMP.f32.clamp_0_1 1
         BRANCHZ.i16.eq 2.h00, #0x0 -> block1; } -> block1 block2 from block0 block1
         block2 {; } from block1",
    );
    assert!(program.to_string().contains("2 = FCLAMP.f32.clamp_0_1 1"));
}
