//! Each test breaks a good schedule and expects the machine, with no validator, to notice.

use rabench_mali_ir::backend::assemble::instruction;
use rabench_mali_ir::ir::{Source, Stage, parse};
use rabench_mali_ir::sim::machine::{Launch, Tally};
use rabench_mali_ir::sim::{Effects, Inputs, interpret};

use super::*;
use crate::bifrost::testing::{scheduled, scheduled_for};

const BLEND: &str = "r48 = BLEND.f32 r0, r60, u0, u0[1], _, sr_count:4, sr_count_2:2";

fn launch(inputs: &Inputs) -> Launch<'_> {
    Launch::brief(inputs, RegSet::range(0..4) | RegSet::range(55..63))
}

fn run(schedule: &Schedule, launch: Launch) -> Result<Effects, Fault> {
    launch.run(Clauses::new(schedule), &mut Tally::default())
}

fn effects(text: &str) -> Result<Effects, String> {
    run(&scheduled(text), launch(&Inputs::new(1))).map_err(|fault| fault.to_string())
}

/// What is wrong with the schedule of `text` after `corrupt`, and was not before.
#[track_caller]
fn caught(text: &str, corrupt: impl FnOnce(&mut Schedule)) -> String {
    let (mut schedule, inputs) = (scheduled(text), Inputs::new(1));
    let expected = run(&schedule, launch(&inputs)).unwrap();
    corrupt(&mut schedule);
    match run(&schedule, launch(&inputs)) {
        Ok(found) => expected.admit(&found).expect_err("the fault shows").to_string(),
        Err(fault) => fault.to_string(),
    }
}

fn clauses(schedule: &mut Schedule) -> impl Iterator<Item = &mut Clause> {
    schedule.blocks.iter_mut().flat_map(|block| &mut block.clauses)
}

fn drop_waits(schedule: &mut Schedule) {
    clauses(schedule).for_each(|clause| clause.waits = 0);
}

fn replace(index: usize, text: &str) -> impl FnOnce(&mut Schedule) {
    move |schedule| schedule.blocks[0].input.instructions[index] = instruction(text)
}

fn exchange(a: usize, b: usize) -> impl FnOnce(&mut Schedule) {
    move |schedule| schedule.blocks[0].input.instructions.swap(a, b)
}

#[test]
fn a_dropped_wait() {
    let load = "r4 = LOAD.i64 r0, r1";
    assert_eq!(
        caught(&format!("{load} | r6 = FRCP.f32 r5"), drop_waits),
        "block1: `r6 = FRCP.f32 r5` reads r5 without a wait for `r4 = LOAD.i64 r0, r1`"
    );
    let overwritten = caught(&format!("{load} | r5 = MOV.i32 r0"), drop_waits);
    assert!(overwritten.contains("overwrites r5 without a wait"), "{overwritten}");
    let fill = caught("STORE.i32.tl r0, #0x0, #0x0; r4 = LOAD.i32.tl #0x0, #0x0", drop_waits);
    assert!(fill.contains("may overtake `STORE.i32.tl r0"), "{fill}");
}

#[test]
fn a_wait_for_the_wrong_slot() {
    let found = caught("r4 = LOAD.i32 r0, r1 | r6 = FRCP.f32 r4", |schedule| {
        schedule.blocks[0].clauses[0].slot = 1;
    });
    assert!(found.contains("reads r4 without a wait"), "{found}");
}

#[test]
fn a_dropped_staging_barrier() {
    let found = caught("STORE.i64 r2, r0, r1 | r3 = MOV.i32 r0", |schedule| {
        clauses(schedule).for_each(|clause| clause.staging_barrier = false);
    });
    assert_eq!(
        found,
        "block1: `r3 = MOV.i32 r0` overwrites r3, which `STORE.i64 r2, r0, r1` may not have read yet"
    );
}

#[test]
fn dependent_instructions_exchanged() {
    let unwritten = "r4 = FRCP.f32 r2; r5 = FRSQ.f32 r4; STORE.i32 r5, r0, r1";
    assert_eq!(
        caught(unwritten, exchange(0, 1)),
        "block0: `r5 = FRSQ.f32 r4` uses r4, which holds poison from a register that nothing had written"
    );
    let overwritten = "r3 = FRCP.f32 r2; r2 = FRCP.f32 r0 | STORE.i64 r2, r0, r1";
    let found = caught(overwritten, |schedule| schedule.blocks[0].clauses[0].tuples.reverse());
    assert!(found.contains("of global memory: expected 0x"), "{found}");
}

#[test]
fn a_wrong_spill_offset() {
    let text = "STORE.i64.tl r2, #0x0, #0x0; r4 = LOAD.i32.tl #0x4, #0x0; STORE.i32 r4, r0, r1";
    let neighbour = caught(text, replace(1, "r4 = LOAD.i32.tl #0x0, #0x0"));
    assert!(neighbour.contains("of global memory: expected 0x"), "{neighbour}");
    assert_eq!(
        caught(text, replace(0, "STORE.i64.tl r2, #0x8, #0x0")),
        "block0: `STORE.i32 r4, r0, r1` uses r4, which holds poison from a spill slot that nothing had written"
    );
}

#[test]
fn a_dropped_write_back() {
    let forget = |schedule: &mut Schedule| {
        let tuples = clauses(schedule).flat_map(|clause| &mut clause.tuples);
        tuples.for_each(|tuple| tuple.write_back = RegSet::EMPTY);
    };
    for reader in ["| r3 = FRCP.f32 r2", "; STORE.i32 r2, r0, r1"] {
        let found = caught(&format!("r2 = FRCP.f32 r0 {reader}"), forget);
        assert!(found.contains("uses r2, which holds poison from a result that never"), "{found}");
    }
}

#[test]
fn a_passthrough_that_does_not_exist() {
    let text = "r4 = FMA.f32 r0, r0, r0; r5 = FADD.f32 r4, r0";
    let found = caught(text, replace(1, "r5 = FADD.f32 r4.h11, r0"));
    assert_eq!(found, "block0: `r5 = FADD.f32 r4.h11, r0` reads r4 before its value can get there");
}

#[test]
fn blend_clobbers_and_has_fixed_registers() {
    let found = effects(&format!("{BLEND} | r20 = FRCP.f32 r3")).unwrap_err();
    assert!(found.ends_with("uses r3, which holds poison from a clobbered register"), "{found}");
    let found = effects(&BLEND.replace("f32 r0", "f32 r55")).unwrap_err();
    assert!(found.ends_with("needs r0 for an operand that is elsewhere"), "{found}");
}

#[test]
fn poison_can_be_moved_spilled_and_swapped() {
    let xor = |to, with| format!("r{to} = LSHIFT_XOR.i32 r{to}, r{with}, #0x0.b0");
    let shuffle = format!(
        "r9 = MOV.i32 r8; STORE.i32.tl r9, #0x0, #0x0; r4 = LOAD.i32.tl #0x0, #0x0; {}; {}; {}",
        xor(2, 4),
        xor(4, 2),
        xor(2, 4)
    );
    let store = |reg| effects(&format!("{shuffle}; STORE.i32 r{reg}, r0, r1"));
    assert_eq!(store(4).unwrap(), effects("STORE.i32 r2, r0, r1").unwrap());
    assert!(store(2).unwrap_err().contains("uses r2, which holds poison"));
}

#[test]
fn tolerated_poison_spreads_until_it_decides_something() {
    let inputs = Inputs::new(1);
    let launch = Launch { tolerates_poison: true, ..launch(&inputs) };
    assert!(run(&scheduled("r4 = FRCP.f32 r9"), launch).is_ok());
    let fault = run(&scheduled("r4 = FRCP.f32 r9; DISCARD.f32.eq r4, r0"), launch).unwrap_err();
    assert!(matches!(fault, Fault::Hazard { hazard: Hazard::Undefined, .. }), "{fault}");
}

#[test]
fn a_loop_is_counted_and_must_end() {
    let mut schedule = scheduled(
        "r4 = MOV.i32 #0x3 | STORE.i32.tl r4, #0x0, #0x0; r4 = IADD.s32 r4, #0xffffffff
         r5 = ICMP.i32.m1.eq r4, #0x0; BRANCHZ.i16.eq r5.h00, #0x0 -> block1
         | r4 = LOAD.i32.tl #0x0, #0x0",
    );
    let (inputs, mut tally) = (Inputs::new(1), Tally::default());
    launch(&inputs).run(Clauses::new(&schedule), &mut tally).unwrap();
    assert_eq!((tally.instructions, tally.spills, tally.fills, tally.reached.len()), (14, 3, 1, 2));
    schedule.blocks[1].input.instructions[1].sources[1] = Source::ZERO;
    assert_eq!(run(&schedule, launch(&inputs)), Err(Fault::Endless(BlockId::new(1))));
}

#[test]
fn a_workgroup_meets_at_a_barrier_that_is_awaited() {
    // Each invocation publishes its id, and then reads its neighbour's.
    let code = "r4 = LSHIFT_OR.i32 r60, #0x0, #0x2.b0; STORE.i32.wls r60, r4, #0x0; BARRIER
        r5 = LSHIFT_XOR.i32 r4, #0x4, #0x0.b0; r6 = LOAD.i32.wls r5, #0x0; STORE.i32 r6, r4, #0x0";
    let lines = code.replace(';', "\n").replace("r60", "0").replace('r', "");
    let listing = format!("shader: MESA_SHADER_COMPUTE\nblock0 {{\n0 = MOV.i32 r60\n{lines}\n}}");
    let mut inputs = Inputs::new(1);
    inputs.set_workgroup([2, 1, 1], [0; 3]);
    let expected = interpret(&parse(&listing).unwrap()[0], &inputs, 100).effects.unwrap();
    let mut schedule = scheduled_for(code, Stage::Compute, isa::Version::V7);
    assert_eq!(run(&schedule, launch(&inputs)), Ok(expected));
    clauses(&mut schedule).for_each(|clause| clause.waits &= isa::GENERAL_SLOTS);
    let fault = run(&schedule, launch(&inputs)).unwrap_err().to_string();
    assert!(fault.ends_with("may overtake `BARRIER`"), "{fault}");
}
