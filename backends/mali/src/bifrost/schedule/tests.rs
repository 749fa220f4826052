use rabench_mali_ir::backend::assemble::assemble;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::statistics::Statistics;
use super::*;
use crate::bifrost::testing::{scheduled, scheduled_for};

const ATEST: &str = "r60 = ATEST r60, r3, atest-param";
const BLEND: &str = "r48 = BLEND.f32 r0, r60, blend_descriptor_0, blend_descriptor_0[1], _, sr_count:4, sr_count_2:2";

/// The clauses of the first block, apart by `|`, with `FMA/ADD` for each tuple. A slot shows its
/// instruction's index, `-` if empty, `h` for a first half, or the register that it relays.
fn layout(text: &str) -> String {
    let slot = |slot| match slot {
        Slot::Empty => "-".into(),
        Slot::Input(index) => index.to_string(),
        Slot::FirstHalf => "h".into(),
        Slot::Relay(reg) => reg.to_string(),
        Slot::Nop => "nop".into(),
    };
    let tuple = |tuple: &Tuple| format!("{}/{}", slot(tuple.fma), slot(tuple.add));
    let clause = |clause: &Clause| clause.tuples.iter().map(tuple).collect::<Vec<_>>().join(" ");
    scheduled(text).blocks[0].clauses.iter().map(clause).collect::<Vec<_>>().join(" | ")
}

/// Each clause's wait mask and staging barrier.
fn waits(schedule: &Schedule) -> Vec<(u8, bool)> {
    schedule.clauses().map(|clause| (clause.waits, clause.staging_barrier)).collect()
}

#[test]
fn the_add_slot_takes_the_fma_result_unless_its_source_forbids() {
    let after_fma = |reader| layout(&format!("r0 = FMA.f32 r1, r1, r1; {reader}"));
    for reader in ["r2 = FMAX.f32 r0, r1", "r2 = F16_TO_F32 r0.h00", "r2 = ISUB.s32 r0.h11, r1"] {
        assert_eq!(after_fma(reader), "0/1", "{reader}");
    }
    for reader in [
        "r2 = FRCP.f32 r0",
        "r2 = F16_TO_F32 r0.h11",
        "r2 = U8_TO_F32 r0.b1",
        "r2 = FADD.f32 r0.h00, r1",
        "r2 = ISUB.s32 r1, r0.h11",
        "r4 = LD_TILE.f32 r1, r1, r0",
        "STORE.i32 r0, r1, r1",
    ] {
        assert_eq!(after_fma(reader), "0/- -/1", "{reader}");
    }
    assert_eq!(after_fma("r2 = CLPER.i32 r0, r1"), "0/- | -/1");
}

#[test]
fn modifiers_decide_which_slots_fit() {
    let before_add = |inst| layout(&format!("{inst}; r9 = FRCP.f32 r1"));
    for inst in ["r0 = IADD.u32 r1, r2", "r0 = MUX.i32.int_zero r1, r2, r3"] {
        assert_eq!(before_add(inst), "0/1", "{inst}");
    }
    for inst in [
        "r0 = IADD.u32 r1, r2.h00",
        "r0 = MUX.i32.bit r1, r2, r3",
        "r0 = FADD.v2f16 r1.abs, r1.abs.h10",
    ] {
        assert_eq!(before_add(inst), "-/0 -/1", "{inst}");
    }
    for inst in [
        "r0 = FADD.v2f16.clamp_0_1 r1, r2",
        "r0 = FCMP.v2f16.lt.m1 r1.abs, r2",
        "r0 = FADD.f32 r1.h11, r2.h11",
        "r0 = FADD.f32 u0, #0x0",
    ] {
        assert_eq!(layout(inst), "0/-", "{inst}");
    }
}

#[test]
fn an_instruction_that_fits_both_slots_leaves_add_to_one_that_does_not() {
    assert_eq!(layout("r0 = FRCP.f32 r1; r2 = MOV.i32 r3"), "1/0");
}

#[test]
fn a_fourth_read_comes_from_a_relay() {
    assert_eq!(layout("r0 = CSEL.u32.eq r4, r1, r2, r3"), "-/r4 0/-");
}

#[test]
fn two_results_cannot_be_in_the_last_tuple() {
    assert_eq!(layout("r3, r4 = CUBEFACE r0, r1, r2"), "h/0 -/-");
    assert_eq!(layout("r3 = LEA_ATTR_TEX.table2.f32 r0, r1, r2"), "h/0");
}

#[test]
fn only_a_result_that_outlives_its_passthrough_is_written_back() {
    let chain = "r0 = FRCP.f32 r0; r1 = FRCP.f32 r0; r2 = FRCP.f32 r1; STORE.i32 r2, r1, r1";
    let schedule = scheduled(chain);
    let written = schedule.blocks[0].clauses[0].tuples.iter().map(|t| Vec::from(t.write_back));
    assert_eq!(Vec::from_iter(written), [vec![], vec![Reg(1)], vec![Reg(2)], vec![]]);
}

#[test]
fn constants_are_paired_and_shared_and_limit_the_clause() {
    let pool = |text| scheduled(text).blocks[0].clauses[0].constants.clone();
    let shared = "r0 = FMA.f32 r0, #0x1, #0x2; r0 = FMA.f32 r0, #0x2, #0x0
                  r0 = FMA.f32 r0, #0x2, #0x1; r0 = FMA.f32 r0, r0, #0x3; r0 = FMA.f32 r0, r0, #0x4";
    assert_eq!(pool(shared), [[1, 2], [3, 4]].map(|pair| pair.map(Constant::Bits)));
    assert!(pool("r0 = FMAX.f32 r0, #0x0").is_empty());
    let seven = "r0 = FMA.f32 r0, #0x1, #0x2;".repeat(7);
    assert_eq!(layout(&seven), "0/- | 1/- 2/- 3/- 4/- 5/- 6/-");
}

#[test]
fn quadwords_follow_the_encoding() {
    let size = |tuples, constants| {
        let (tuples, constants) =
            (vec![Tuple::default(); tuples], vec![[Constant::Bits(1); 2]; constants]);
        Clause { tuples, constants, ..Clause::default() }.quadwords()
    };
    let by_tuples = |constants| Vec::from_iter((1..=8).map(|tuples| size(tuples, constants)));
    assert_eq!(by_tuples(0), [1, 2, 3, 3, 4, 5, 5, 6]);
    assert_eq!(by_tuples(1), [2, 3, 3, 4, 4, 5, 6, 6]);
    assert_eq!(by_tuples(2), [2, 3, 4, 4, 5, 6, 6, 7]);
    assert_eq!(scheduled("").statistics(), Statistics::default());
}

#[test]
fn a_message_is_waited_for_across_a_back_edge_and_only_once() {
    let looped = "| r1 = FRCP.f32 r0 | r2 = FRCP.f32 r0
                  | r0 = TEXS_2D.f16 r4, r5; BRANCHZ.i16.eq r6.h00, #0x0 -> block1 |";
    assert_eq!(waits(&scheduled(looped)), [(1, false), (0, false), (0, false)]);
}

#[test]
fn overwriting_a_staging_source_needs_only_the_staging_barrier() {
    let schedule = scheduled("STORE.i64 r0, r4, r5 | r1 = MOV.i32 r2 | r0 = MOV.i32 r2");
    assert_eq!(waits(&schedule), [(1, false), (0, true), (0, false)]);
}

#[test]
fn pixel_order_waits_depend_on_stage_and_version() {
    let masks = |text: &str, stage, version| {
        Vec::from_iter(scheduled_for(text, stage, version).clauses().map(|clause| clause.waits))
    };
    let output = format!("| {ATEST}; {BLEND}");
    assert_eq!(masks(&output, Stage::Fragment, Version::V7), [0x40, 0xc1]);
    assert_eq!(masks(&output, Stage::Fragment, Version::V6), [0, 0x40, 0xc1]);
    assert_eq!(masks(&format!("{BLEND}; JUMP r48"), Stage::Blend, Version::V6), [0, 0]);
    for (modifier, mask) in [("", 0x80), (".z_stencil", 0x40)] {
        let load = format!("r4 = LD_TILE.f32{modifier} r1, r1, r0");
        assert_eq!(masks(&load, Stage::Fragment, Version::V7), [mask]);
    }
    assert_eq!(masks("BARRIER; r0 = MOV.i32 r1", Stage::Compute, Version::V7), [0x3f, 0x80]);
}

#[test]
fn a_schedule_is_printed_and_counted() {
    let schedule = scheduled(&format!(
        "r0 = LD_VAR_IMM.v2.f32 fau.y, index:0; r0 = TEXS_2D.f32 r0, r1
         r4 = FMA.f32 r3, #0x3f000000, #0x0; r3 = FMAX.f32 r4, r3; {ATEST}"
    ));
    let expected = "\
shader: MESA_SHADER_FRAGMENT
block0 {
   clause slot(0) wait(0)
      *
      + r0 = LD_VAR_IMM.v2.f32 fau.y, index:0
   clause slot(0) wait(0)
      *
      + r0 = TEXS_2D.f32 r0, r1
   clause slot(0) wait(0 6) [#0x0 #0x3f000000]
      * r4 = FMA.f32 r3, #0x3f000000, #0x0 (no write)
      + r3 = FMAX.f32 r4, r3 (no write)
      *
      + r60 = ATEST r60, r3, atest-param
}
";
    assert_eq!(schedule.to_string(), expected);
    let Statistics { inst, tuples, clauses, cycles, arith, texture, vary, ldst, quadwords } =
        schedule.statistics();
    assert_eq!([inst, tuples, clauses, quadwords], [5, 4, 3, 10]);
    assert_eq!([cycles, arith, texture, vary, ldst], [0.5, f64::from(1f32 / 24.0), 0.5, 0.25, 0.0]);
}

#[test]
fn what_no_tuple_can_hold_is_an_error() {
    for (text, cause) in [
        ("r0 = FADD.f32 u0, u1", "one uniform slot or two constants"),
        ("r0 = FMA.f32 #0x1, #0x2, #0x3", "one uniform slot or two constants"),
        ("BRANCHZ.i16.eq u0, #0x0 -> block0", "one uniform slot or two constants"),
        ("STORE.i32 #0x1, r0, r1", "staging source"),
        ("r62 = LOAD.i128 r0, r1", "outside r0 to r63"),
        ("r0 = COLLECT.i32 r1, r2", "neither slot"),
    ] {
        let error = schedule(assemble(text), Stage::Compute, Version::V7).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("block0: `{text}`")) && error.contains(cause),
            "{error}"
        );
    }
}

/// `%` stands for a register, `?` for a register, uniform or constant, and `@` for one register
/// throughout the instruction.
const TEMPLATES: &[&str] = &[
    "% = FMA.f32 %, %, ?",
    "% = FMA.f32 %, #0x1, #0x5",
    "% = FADD.f32 %, ?",
    "% = FADD.f32 %.h00, ?",
    "% = FMAX.f32 #0x0, #0x6",
    "% = MOV.i32 ?",
    "% = IADD.u32 %, ?",
    "% = MUX.i32.int_zero %, ?, %",
    "% = CSEL.u32.eq %, %, %, %",
    "% = FRCP.f32 %",
    "% = F16_TO_F32.ftz %.h11",
    "% = CLPER.i32 %, ?",
    "%, r20 = CUBEFACE %, %, %",
    "r20, % = CUBEFACE %, %, %",
    "% = SEG_ADD.i64.tl %, %",
    "% = LOAD.i64.tl ?, %",
    "STORE.i96 %, %, ?",
    "% = LD_VAR_IMM.v2.f32 fau.y, index:0",
    "@ = TEXC @, %, %, #0x7, sr_count:2, sr_count_2:0",
    "%, r20 = TEXC_DUAL _, %, %, #0x7, sr_count:2, sr_count_2:2",
    "@ = ATOM_RETURN.i32.aadd @, %, %, sr_count:2",
    "% = LEA_ATTR_TEX.table2.f32 %, %, ?",
    "r60 = MOV.i32 %",
    ATEST,
    BLEND,
    "r48 = BLEND.f32 r0, %, u0, u0[1], r4, sr_count:4, sr_count_2:4",
    "DISCARD.f32.ne %, ?",
    "BARRIER",
    "NOP",
];

fn random_instructions(rng: &mut ChaCha8Rng, count: usize) -> String {
    // Few templates at a time, so that each kind gets to crowd a clause.
    let kinds = rng.random_range(2..12);
    let templates: Vec<_> = TEMPLATES.choose_multiple(rng, kinds).collect();
    let registers = rng.random_range(3..18);
    let mut text = String::new();
    for _ in 0..count {
        let tied = rng.random_range(0..registers);
        for symbol in templates.choose(rng).unwrap().chars().chain(['\n']) {
            match (symbol, rng.random_range(0..4)) {
                ('?', 0) => text += &format!("u{}", rng.random_range(0..2)),
                ('?', 1 | 2) => text += &format!("#{:#x}", rng.random_range(0..12)),
                ('%' | '?', _) => text += &format!("r{}", rng.random_range(0..registers)),
                ('@', _) => text += &format!("r{tied}"),
                _ => text.push(symbol),
            }
        }
    }
    text
}

#[test]
fn random_programs_get_valid_schedules() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for _ in 0..1500 {
        let blocks = rng.random_range(1..6);
        let mut text = String::new();
        for _ in 0..blocks {
            let (count, target) = (rng.random_range(0..30), rng.random_range(1..=blocks));
            text += &random_instructions(rng, count);
            text += &match rng.random_range(0..5) {
                0 => format!("JUMP #0x0 -> block{target}|"),
                1 => format!("BRANCHZ.i16.eq r1.h00, #0x0 -> block{target}|"),
                2 => format!("BRANCHZ.i16.eq #0x0, #0x0 -> block{target}|"),
                _ => "|".into(),
            };
        }
        let stage = *[Stage::Fragment, Stage::Blend].choose(rng).unwrap();
        scheduled_for(&text, stage, *[Version::V6, Version::V7].choose(rng).unwrap());
    }
}

/// A matrix of dependencies would take gigabytes here, and a ready list that could hold all the
/// `NOP`s, or every reader of r0, billions of steps.
#[test]
fn a_huge_block_is_scheduled() {
    let mut blocks = assemble("r1 = FMA.f32 r0, r0, r0; NOP; r2 = FRCP.f32 r0");
    blocks[0].instructions = blocks[0].instructions.iter().cycle().take(150_000).cloned().collect();
    let schedule = schedule(blocks, Stage::Compute, Version::V7).unwrap();
    assert_eq!(super::super::validate::validate(&schedule), Ok(()));
    assert_eq!((schedule.statistics().inst, schedule.statistics().tuples), (150_000, 75_000));
}
