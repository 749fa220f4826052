//! Each test breaks a good schedule and expects to be told which rule it broke.

use rabench_allocators::Reg;
use rabench_mali_ir::backend::assemble::instruction;
use rabench_mali_ir::ir::Stage;

use super::*;
use crate::bifrost::schedule::{Clause, Constant, Slot, Tuple};
use crate::bifrost::testing::{scheduled, scheduled_for};

const BLEND: &str = "r48 = BLEND.f32 r0, r60, u0, u0[1], _, sr_count:4, sr_count_2:2";
/// Makes r0 to r3 live at the end of the block before.
const THEN_STORE: &str = "| STORE.i128 r0, r8, r9";

#[track_caller]
fn expect(rule: Rule, text: &str, corrupt: impl FnOnce(&mut Schedule)) {
    let mut schedule = scheduled(text);
    corrupt(&mut schedule);
    assert_eq!(validate(&schedule).map_err(|violation| violation.rule), Err(rule), "{schedule}");
}

/// The clause with this number in the whole program.
fn clause(schedule: &mut Schedule, index: usize) -> &mut Clause {
    schedule.blocks.iter_mut().flat_map(|block| &mut block.clauses).nth(index).unwrap()
}

fn tuple(schedule: &mut Schedule, index: usize) -> &mut Tuple {
    &mut clause(schedule, 0).tuples[index]
}

/// Puts `text` in the place of an instruction of the first block.
fn replace(index: usize, text: &str) -> impl FnOnce(&mut Schedule) {
    move |schedule| schedule.blocks[0].input.instructions[index] = instruction(text)
}

/// Runs the first block's instructions in the opposite order.
fn reverse(schedule: &mut Schedule) {
    let block = &mut schedule.blocks[0];
    block.clauses.reverse();
    block.clauses.iter_mut().for_each(|clause| clause.tuples.reverse());
}

fn merge_first_clauses(schedule: &mut Schedule) {
    let second = schedule.blocks[0].clauses.remove(1);
    clause(schedule, 0).tuples.extend(second.tuples);
}

#[test]
fn each_instruction_runs_once() {
    let two = "r0 = FRCP.f32 r2; r1 = FRCP.f32 r2";
    for slot in [Slot::Empty, Slot::Input(1), Slot::Input(2)] {
        expect(Rule::EachOnce, two, |s| tuple(s, 0).add = slot);
    }
}

#[test]
fn dependencies_keep_their_order() {
    let read_after_write = "r0 = FRCP.f32 r2; r1 = FRCP.f32 r0";
    let write_after_read = "r1 = FRCP.f32 r0; r0 = FRCP.f32 r2";
    let write_after_write = "r0 = FRCP.f32 r1; r0 = FRCP.f32 r2";
    let last_word_of_vector = "r0 = LOAD.i128 r8, r9; r4 = FRCP.f32 r3";
    let read_after_clobber = &format!("{BLEND}; r20 = FRCP.f32 r15");
    for text in [
        read_after_write,
        write_after_read,
        write_after_write,
        last_word_of_vector,
        read_after_clobber,
    ] {
        expect(Rule::RegisterOrder, text, reverse);
    }
    expect(Rule::MessageOrder, "STORE.i32 r0, r8, r9; r1 = LOAD.i32 r8, r9", reverse);
}

#[test]
fn nothing_crosses_a_fence() {
    expect(Rule::Fence, "DISCARD.f32.ne r0, r1; r2 = FRCP.f32 r3", reverse);
    expect(Rule::Fence, "r2 = FRCP.f32 r3; DISCARD.f32.ne r0, r1", reverse);
    expect(Rule::Fence, "BARRIER; r2 = FRCP.f32 r3", reverse);
    expect(Rule::Fence, "JUMP #0x0 -> block1 |", |s| {
        s.blocks[0].clauses.push(Clause { tuples: vec![Tuple::default()], ..Clause::default() });
    });
}

#[test]
fn instructions_are_in_slots_that_hold_them() {
    let swap_slots = |s: &mut Schedule| {
        let Tuple { fma, add, .. } = tuple(s, 0);
        std::mem::swap(fma, add);
    };
    for text in ["r0 = FRCP.f32 r1", "r0 = FMA.f32 r1, r1, r1", "r0 = MUX.i32.bit r1, r2, r3"] {
        expect(Rule::Unit, text, swap_slots);
    }
    expect(Rule::BothSlots, "r3, r4 = CUBEFACE r0, r1, r2", |s| tuple(s, 0).fma = Slot::Empty);
    expect(Rule::BothSlots, "r0 = FRCP.f32 r1", |s| tuple(s, 0).fma = Slot::FirstHalf);
}

#[test]
fn operands_can_be_encoded() {
    expect(Rule::RegisterRange, "r60 = LOAD.i128 r0, r1", replace(0, "r61 = LOAD.i128 r0, r1"));
    expect(Rule::StagingSource, "STORE.i32 r0, r8, r9", replace(0, "STORE.i32 u0, r8, r9"));
    expect(
        Rule::StagingSource,
        "r0 = AXCHG.i32 r0, r8, r9",
        replace(0, "r1 = AXCHG.i32 r0, r8, r9"),
    );
}

#[test]
fn passthroughs_go_only_to_sources_that_take_them() {
    for reader in ["r2 = FRCP.f32 r1", "r2 = F16_TO_F32 r1.h11", "STORE.i64 r0, r3, r3"] {
        let paired = "r1 = FMA.f32 r3, r3, r3; r2 = FMAX.f32 r1, r3";
        expect(Rule::FmaPassthrough, paired, replace(1, reader));
    }
    let apart = "r0 = FRCP.f32 r1; r2 = CLPER.i32 r0, r1";
    expect(Rule::PreviousPassthrough, apart, merge_first_clauses);
}

#[test]
fn ports_are_counted() {
    let paired = "r0 = FMA.f32 r4, r5, r6; r1 = FMAX.f32 r4, r5";
    expect(Rule::ReadPorts, paired, replace(1, "r1 = FMAX.f32 r4, r7"));
    for slot in [Slot::Empty, Slot::Relay(Reg(9))] {
        expect(Rule::ReadPorts, "r0 = CSEL.u32.eq r4, r5, r6, r7", |s| tuple(s, 0).add = slot);
    }
    let two_writes_two_reads = format!("{paired}; r2 = FMA.f32 r4, r5, r5 {THEN_STORE}");
    expect(Rule::SharedPorts, &two_writes_two_reads, |s| {
        let tuple = |fma, add, written| Tuple { fma, add, write_back: RegSet::range(written) };
        let (first, second, third) = (Slot::Input(0), Slot::Input(1), Slot::Input(2));
        clause(s, 0).tuples = vec![tuple(first, second, 0..2), tuple(third, Slot::Empty, 2..3)];
        assert_eq!(validate(s), Ok(()));
        replace(2, "r2 = FMA.f32 r4, r5, r6")(s);
    });
    expect(Rule::LastTupleWrites, paired, |s| tuple(s, 0).write_back = RegSet::range(0..2));
    expect(Rule::WriteBack, paired, |s| tuple(s, 0).write_back.insert(Reg(9)));
    expect(Rule::WriteBack, BLEND, |s| tuple(s, 0).write_back = RegSet::EMPTY);
}

#[test]
fn a_result_that_is_not_written_back_is_lost() {
    for text in [
        "r0 = FRCP.f32 r1; r2 = FRCP.f32 r0; r3 = FMAX.f32 r0, r2",
        "r0 = FRCP.f32 r1; STORE.i32 r0, r8, r9",
        "r0 = FRCP.f32 r1 | BRANCHZ.i16.eq r2, #0x0 -> block3 | r0 = MOV.i32 r1 | r2 = MOV.i32 r0",
    ] {
        expect(Rule::LostResult, text, |s| tuple(s, 0).write_back = RegSet::EMPTY);
    }
}

#[test]
fn a_tuple_fetches_64_bits() {
    let uniform = "r0 = FMA.f32 u0, r4, #0x0; r1 = FMAX.f32 u0[1], r4";
    for other in ["r1 = FMAX.f32 u1, r4", "r1 = FMAX.f32 lane-id, r4", "r1 = FMAX.f32 #0x0, r4"] {
        expect(Rule::Uniforms, uniform, replace(1, other));
    }
    let constants = "r0 = FMA.f32 #0x1, r4, #0x2; r1 = FMAX.f32 #0x2, r4";
    expect(Rule::Uniforms, constants, replace(1, "r1 = FMAX.f32 #0x3, r4"));
    expect(Rule::ConstantMissing, constants, |s| {
        clause(s, 0).constants = [[1, 9], [2, 9]].map(|pair| pair.map(Constant::Bits)).into();
    });
    expect(Rule::ConstantMissing, "JUMP #0x0 -> block1 |", |s| clause(s, 0).constants.clear());
    let five_tuples = "r0 = FRCP.f32 r0;".repeat(4) + "JUMP #0x0 -> block1 |";
    expect(Rule::OffsetPlace, &five_tuples, |s| clause(s, 0).constants.reverse());
}

#[test]
fn a_clause_is_small() {
    let nine = "r0 = FRCP.f32 r0;".repeat(9);
    expect(Rule::TupleCount, &nine, merge_first_clauses);
    expect(Rule::TupleCount, &nine, |s| s.blocks[0].clauses.push(Clause::default()));
    expect(Rule::ClauseSize, &nine, |s| clause(s, 1).constants = vec![[Constant::Bits(1); 2]; 6]);
}

#[test]
fn what_needs_two_clauses_is_not_in_one() {
    for (rule, text) in [
        (Rule::OneMessage, "r0 = LOAD.i32 r8, r9; r1 = LOAD.i32 r8, r9"),
        (Rule::OneMessage, "r0 = LOAD.i32 r8, r9; DISCARD.f32.ne r8, r9"),
        (Rule::ClauseLast, "BARRIER; r0 = FRCP.f32 r1"),
        (Rule::StagingTouched, "r0 = LOAD.i64 r8, r9; r2 = FRCP.f32 r1"),
        (Rule::StagingTouched, "STORE.i64 r0, r8, r9; r1 = FRCP.f32 r2"),
        (Rule::FlushMode, "r0 = F16_TO_F32.ftz r1.h00; r2 = FRCP.f32 r0"),
    ] {
        expect(rule, text, merge_first_clauses);
    }
}

#[test]
fn messages_use_the_slots_and_waits_that_are_theirs() {
    let atest = "r60 = ATEST r60, r3, atest-param";
    for (text, slot) in [(atest, 1), ("BARRIER", 0), ("r0 = LOAD.i32 r8, r9", 6)] {
        expect(Rule::Slot, text, |s| clause(s, 0).slot = slot);
    }
    let tile = "r0 = LD_TILE.f32 r1, r2, r3";
    for (text, slot) in [(atest, 6), (BLEND, 6), (BLEND, 7), (tile, 7), ("BARRIER", 5)] {
        expect(Rule::FixedWait, text, |s| clause(s, 0).waits &= !(1 << slot));
    }
    let mut v6 = scheduled_for(atest, Stage::Fragment, Version::V6);
    v6.blocks[0].clauses.remove(0);
    assert_eq!(
        validate(&v6).unwrap_err().to_string(),
        "invalid schedule in block0, clause 0: on v6 the first clause cannot wait for slot 6 or 7"
    );
}

#[test]
fn waits_cover_every_path() {
    let texture = "r0 = TEXS_2D.f32 r8, r9";
    let (read, overwrite) = ("r4 = FRCP.f32 r3", "r3 = FRCP.f32 r4");
    let branch = |to| format!("BRANCHZ.i16.eq r8, #0x0 -> block{to}");
    for (rule, waiter, text) in [
        (Rule::ResultWait, 1, format!("{texture} | {read}")),
        (Rule::ResultWait, 1, format!("{texture} | {overwrite}")),
        (Rule::ResultWait, 1, format!("r12 = TEXS_2D.f32 r8, r9 | {BLEND}")),
        (Rule::ResultWait, 2, format!("{texture}; {} | {read} | {read}", branch(2))),
        (Rule::ResultWait, 0, format!("| {read} | | {texture} | {} |", branch(1))),
        (Rule::SerialWait, 1, "STORE.i32 r0, r8, r9 | r1 = LOAD.i32 r8, r9".into()),
    ] {
        expect(rule, &text, |s| clause(s, waiter).waits &= !1);
    }
    expect(Rule::ResultWait, &format!("{texture} | {read}"), |s| clause(s, 0).slot = 3);
    expect(Rule::BarrierWait, &format!("BARRIER | | {read}"), |s| clause(s, 1).waits = 0);
    let looped = format!("| {overwrite} | STORE.i128 r0, r8, r9; {} |", branch(1));
    expect(Rule::StagingBarrier, &looped, |s| clause(s, 0).staging_barrier = false);
}

#[test]
fn any_general_slot_will_do_if_it_is_waited_for() {
    let mut schedule = scheduled("r0 = TEXS_2D.f32 r8, r9 | r4 = FRCP.f32 r3");
    clause(&mut schedule, 0).slot = 3;
    clause(&mut schedule, 1).waits = 1 << 3;
    assert_eq!(validate(&schedule), Ok(()));
}
