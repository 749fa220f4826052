use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::super::testing::{assert_rewrites, outcome, run, straight_line};
use super::fold;

fn assert_folds(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(before, after)| assert_rewrites(fold, before, after));
}

#[test]
fn constants_fold_unless_other_lanes_matter() {
    let across = "3 = CLPER.i32.subgroup4.zero #0x1, #0x1";
    assert_folds(&[
        ("3 = FADD.f32 #0x3f800000, #0x3f800000; 4 = FRCP.f32 3.neg", "#0xbf000000"),
        (across, across),
    ]);
}

#[test]
fn float_identities() {
    assert_folds(&[
        ("3 = FMA.f32 0, #0x3f800000, #0x0.neg", "0"),
        ("3 = FMA.f32 #0x0, 0, 1", "1"),
        ("3 = FADD.f32 #0x3f800000, 0.neg; 4 = FADD.f32 0, 3", "#0x3f800000"),
        ("3 = FABSNEG.f32 0.neg; 4 = FABSNEG.f32 3.neg", "0"),
        ("3 = FRSQ.f32 0; 4 = FRCP.f32 3; 5 = FRCP.f32 4", "3 = FRSQ.f32 0"),
        (
            "3 = FMA.f32 0, #0x40000000, #0x0.neg; 4 = FMA.f32 3.neg, #0x40000000, 1",
            "4 = FMA.f32 0, #0xc0800000, 1",
        ),
        ("3 = FMAX.f32 0, #0x0; 4 = FMIN.f32 3, #0x3f800000", "4 = FCLAMP.f32.clamp_0_1 0"),
        ("3 = FMIN.f32 0, #0x3f800000; 4 = FMAX.f32 3, #0x0", "4 = FCLAMP.f32.clamp_0_1 0"),
        ("3 = FMAX.f32 0, #0xbf800000; 4 = FMIN.f32 3, #0x3f800000", "4 = FCLAMP.f32.clamp_m1_1 0"),
    ]);
}

#[test]
fn rounding_by_a_large_offset_and_modifiers_are_left_alone() {
    for kept in [
        "3 = FADD.f32 0, #0x49400000; 4 = FADD.f32 3, #0xc9400000",
        "3 = FABSNEG.f32 0.neg; 4 = FADD.f32 1, 3; 5 = FCLAMP.f32.clamp_0_1 4",
    ] {
        assert_rewrites(fold, kept, kept);
    }
}

#[test]
fn comparisons_merge_into_their_readers() {
    let after_less = |reader| format!("3 = FCMP.f32.lt.m1 0, 1; {reader}");
    let four_registers = after_less("4 = FRCP.f32 2; 5 = MUX.i32.int_zero 2, 4, 3");
    assert_folds(&[
        (&after_less("4 = MUX.i32.int_zero #0x0, #0x3f800000, 3"), "4 = FCMP.f32.lt.f1 0, 1"),
        (&after_less("4 = MUX.i32.int_zero 2, 0, 3"), "4 = CSEL.f32.lt 0, 1, 0, 2"),
        (&after_less("DISCARD.b32 3; 2"), "DISCARD.f32.lt 0, 1; 2"),
        (&four_registers, &four_registers),
        (
            "3 = ICMP.s32.m1.lt 0, 1; 4 = LSHIFT_OR.i32 #0x0, 3.neg, #0x0.b0",
            "4 = ICMP.s32.m1.ge 0, 1",
        ),
    ]);
}

#[test]
fn a_choice_that_makes_no_difference_is_a_constant() {
    let least = |bound| {
        format!("3 = FCMP.f32.lt.f1 0, 1; 4 = FADD.f32 3, #0x40000000; 5 = FMIN.f32 4, {bound}")
    };
    let (below_both, between) = (least("#0x40000000"), least("#0x40200000"));
    let two_choices = "3 = ICMP.s32.i1.lt 0, 1; 4 = ICMP.s32.i1.lt 0, 2; 5 = ISUB.s32 3, 4";
    assert_folds(&[(&below_both, "#0x40000000"), (&between, &between), (two_choices, two_choices)]);
}

#[test]
fn an_address_gathers_its_constants() {
    assert_folds(&[(
        "3 = IADD.s32 0, #0x1; 4 = IMUL.i32 3, #0x10; 5 = IADD.s32 4, #0x8",
        "6 = LSHIFT_OR.i32 0, #0x0, #0x4.b0; 5 = IADD.s32 6, #0x18",
    )]);
}

#[test]
fn constant_branches_and_their_phis_go() {
    for (condition, stored) in [("#0x0", "STORE.i32 u2,"), ("#0x1", "STORE.i32 u3,")] {
        let blocks = format!(
            "block0 {{; BRANCHZ.i16.eq {condition}.h00, #0x0 -> block2; }} -> block2 block1
             block1 {{; }} -> block2 from block0
             block2 {{; 0 = PHI u2, u3; STORE.i32 0, u0, u1, byte_offset:0; }} from block0 block1"
        );
        let program = run(fold, &blocks);
        assert_eq!(program.blocks.len(), 1);
        assert!(program.to_string().contains(stored), "{program}");
    }
}

/// A few instructions on integers and truth values, each reading the latest results.
fn random_body(random: &mut ChaCha8Rng) -> String {
    const FORMS: [&str; 20] = [
        "IADD.s32 @, @",
        "ISUB.s32 @, @",
        "IMUL.i32 @, @",
        "LSHIFT_AND.i32 @, @, #0x0.b0",
        "LSHIFT_OR.i32 @, @.neg, #0x0.b0",
        "LSHIFT_XOR.i32 @, @, #0x0.b0",
        "LSHIFT_OR.i32.not_result @, @, #0x0.b0",
        "LSHIFT_OR.i32 #0x0, @.neg, #0x0.b0",
        "LSHIFT_OR.i32 @, #0x0, #0x3.b0",
        "RSHIFT_OR.i32 @, #0x0, @.b0",
        "ICMP.i32.m1.eq @, @",
        "ICMP.i32.m1.ne @, @",
        "ICMP.s32.m1.lt @, @",
        "ICMP.u32.i1.gt @, @",
        "FCMP.f32.lt.m1 @, @",
        "FCMP.f32.ne.f1 @.neg, @",
        "MUX.i32.int_zero @, @, @",
        "MUX.i32.int_zero @, @, @",
        "MUX.i32.neg @, @, @",
        "CSEL.s32.le @, @, @, @",
    ];
    const CONSTANTS: [&str; 6] = ["#0x0", "#0x0", "#0x1", "#0x4", "#0xffffffff", "#0x3f800000"];
    let lines = (3..8).map(|result| {
        let mut line = format!("{result} = {}", FORMS.choose(random).unwrap());
        while line.contains('@') {
            let operand = match random.random_range(0..5) {
                0 | 1 => CONSTANTS.choose(random).unwrap().to_string(),
                2 | 3 => (result - 1).to_string(),
                _ => random.random_range(0..result).to_string(),
            };
            line = line.replacen('@', &operand, 1);
        }
        line
    });
    lines.collect::<Vec<_>>().join("; ")
}

#[test]
fn rules_for_integers_and_choices_are_exact() {
    const WORDS: [u32; 7] = [0, 1, 4, u32::MAX, 0x8000_0000, 0x3f80_0000, 0x7fc0_0000];
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..5000 {
        let before = straight_line(&random_body(&mut random));
        let mut after = before.clone();
        fold(&mut after);
        after.validate().unwrap();
        for _ in 0..8 {
            let start = [(); 3].map(|()| *WORDS.choose(&mut random).unwrap());
            assert_eq!(
                outcome(&after, start),
                outcome(&before, start),
                "{before}{after}{start:x?}"
            );
        }
    }
}
