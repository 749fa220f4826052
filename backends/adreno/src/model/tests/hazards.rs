//! Each listing pins its waits, and the machine and the validator must both miss any one of them.

use rabench_allocators::Reg;
use rabench_mali_ir::ir::Operand;
use rabench_mali_ir::sim::machine::{Hazard, Poison};

use super::*;
use crate::rules::{Flag, check};

fn hazard(code: &Scheduled) -> Option<Hazard> {
    match run(code, &mut Tally::default()) {
        Ok(_) => None,
        Err(Fault::Hazard { hazard, .. }) => Some(hazard),
        Err(fault) => panic!("{fault}"),
    }
}

/// `text` has the expected waits before each instruction: a digit for `nop`s, `(ss)` and `(sy)`.
#[track_caller]
fn assert_waits(text: &str) {
    let is_wait = |word: &&str| matches!(*word, "(ss)" | "(sy)") || word.parse::<u8>().is_ok();
    let words: Vec<_> = text.split_whitespace().filter(|word| !is_wait(word)).collect();
    let code = scheduled(&words.join(" "), false);
    let waits = |Line { note, .. }: &Line<Note>| {
        let nops = (note.nops > 0).then(|| note.nops.to_string());
        let flags = [note.waits.ss.then(|| "(ss)".into()), note.waits.sy.then(|| "(sy)".into())];
        nops.into_iter().chain(flags.into_iter().flatten()).collect::<Vec<_>>()
    };
    let found: Vec<_> =
        code.listing.lines().filter(|line| line.note.origin.is_some()).map(waits).collect();
    let lines = text.split([';', '|']).filter(|line| !line.trim().is_empty());
    let expected = lines.map(|line| line.split_whitespace().filter(is_wait).collect::<Vec<_>>());
    assert_eq!(found, expected.collect::<Vec<_>>(), "{code}");
    assert_eq!(hazard(&code), None, "{code}");
    assert_each_wait_is_needed(&code);
}

#[track_caller]
fn assert_each_wait_is_needed(code: &Scheduled) {
    for (index, block) in code.listing.blocks.iter().enumerate() {
        for (place, &Line { note, .. }) in block.lines.iter().enumerate() {
            let without = |ss, sy| Note { waits: Waits { ss, sy }, ..note };
            let weakened = [
                (Note { nops: note.nops.saturating_sub(1), ..note }, None),
                (without(false, note.waits.sy), Some(Flag::Ss)),
                (without(note.waits.ss, false), Some(Flag::Sy)),
            ];
            for (weaker, flag) in weakened.into_iter().filter(|&(weaker, _)| weaker != note) {
                let mut code = code.clone();
                code.listing.blocks[index].lines[place].note = weaker;
                let broken = broken_rule(&code);
                if flag.is_none() && broken == Some(Rule::Hazard(check::Hazard::NoCarrier)) {
                    continue;
                }
                let expected = flag.map_or(check::Hazard::DelaySlot, check::Hazard::Missing);
                assert_eq!(broken, Some(Rule::Hazard(expected)), "{code}");
                let hazard = hazard(&code).unwrap_or_else(|| panic!("the machine ran\n{code}"));
                assert_eq!(matches!(hazard, Hazard::TooEarly(_)), flag.is_none());
            }
        }
    }
}

#[test]
fn delay_slots_depend_on_the_reader() {
    for reader in [
        "3 r5 = FADD.f32 r0, r4",
        "3 r5 = FMA.f32 r4, r0, r0",
        "3 r5 = FMA.f32 r0, r4, r4",
        "1 r5 = FMA.f32 r0, r0, r4",
        "3 r5 = CSEL.i32.eq r0, r0, r4, r0",
        "6 r5 = FRCP.f32 r4",
        "6 r5 = TEXS_2D.f32 r0, r4",
        "6 STORE.i64 r3, r0, r1",
        "6 DISCARD.f32.eq r4, r0",
        "r4 = MOV.i32 r1",
        "r0 = MOV.i32 r1",
    ] {
        assert_waits(&format!("r4 = FADD.f32 r0, r1; {reader}"));
        assert_waits(&format!("r4 = FMA.f32 r0, r1, r1 | {reader}"));
    }
}

#[test]
fn instructions_and_nops_fill_delay_slots_but_stalls_do_not() {
    assert_waits("r4 = MOV.i32 r0; r5 = MOV.i32 r0; 2 r6 = MOV.i32 r4; 3 r7 = FRCP.f32 r5");
    assert_waits("r4 = LOAD.i32 r0, r1; r5 = MOV.i32 r0; 3 (sy) r6 = FADD.f32 r4, r5");
    assert_waits("r4 = MOV.i32 r0; r4 = FRCP.f32 r0; (ss) r5 = FRCP.f32 r4");
}

#[test]
fn only_the_alu_and_flow_fill_delay_slots() {
    for other in ["r5 = FRCP.f32 r0", "r5 = LOAD.i32 r0, r1", "r5 = TEXS_2D.f32 r0, r1"] {
        assert_waits(&format!("r4 = MOV.i32 r0; {other}; 3 r9 = MOV.i32 r4"));
    }
    assert_waits("r4 = MOV.i32 r0; JUMP #0x0 -> block1 | 3 r6 = MOV.i32 r4");
}

#[test]
fn a_nop_carries_the_ss_of_a_message() {
    assert_waits("r4 = FRCP.f32 r0; 1 (ss) r5 = TEXS_2D.f32 r4, r1");
    assert_waits(
        "STORE.i32 r2, r0, r1; r4 = LOAD.i32 r0, r1; (sy) r5 = MOV.i32 r4; (ss) r2 = MOV.i32 r3",
    );
}

#[test]
fn results_are_awaited_before_a_read_or_a_write() {
    for (writer, flag) in
        [("FRCP.f32 r0", "(ss)"), ("LOAD.i32 r0, r1", "(sy)"), ("TEXS_2D.f32 r0, r1", "(sy)")]
    {
        assert_waits(&format!("r4 = {writer}; r9 = MOV.i32 r0; {flag} r8 = MOV.i32 r4"));
        assert_waits(&format!("r4 = {writer} | {flag} r4 = MOV.i32 r0"));
        assert_waits(&format!("r4 = {writer}; (ss) r0 = MOV.i32 r2"));
    }
    assert_waits("STORE.i64 r2, r0, r1; r4 = MOV.i32 r3; (ss) r3 = MOV.i32 r0; r2 = MOV.i32 r0");
}

#[test]
fn a_flag_waits_for_all_of_its_kind_and_no_other() {
    let start = "r4 = FRCP.f32 r0; r5 = FRCP.f32 r0; r6 = LOAD.i32 r1, r2; r7 = LOAD.i32 r1, r2";
    for rest in [
        "(ss) r8 = MOV.i32 r4; r9 = MOV.i32 r5; r1 = MOV.i32 r3; (sy) r10 = MOV.i32 r6",
        "(sy) r8 = MOV.i32 r6; r9 = MOV.i32 r7; r1 = MOV.i32 r3; (ss) r0 = MOV.i32 r3",
        "(sy) r1 = MOV.i32 r6",
        "(ss) (sy) r8 = FADD.f32 r4, r6",
    ] {
        assert_waits(&format!("{start}; {rest}"));
    }
}

#[test]
fn a_join_waits_for_its_worst_path() {
    let (taken, not_taken) = ("BRANCHZ.i32.eq #0x0, #0x0", "BRANCHZ.i32.eq #0x1, #0x0");
    assert_waits(&format!(
        "r4 = MOV.i32 r0; {taken} -> block2 | r5 = MOV.i32 r0; r6 = MOV.i32 r0
        | 3 r7 = MOV.i32 r4"
    ));
    assert_waits(&format!(
        "r4 = LOAD.i32 r0, r1; {not_taken} -> block2 | r5 = FRCP.f32 r0 | | (ss) r5 = MOV.i32 r1;
        (sy) r6 = MOV.i32 r4"
    ));
    assert_waits(&format!(
        "r4 = LOAD.i32 r0, r1; {not_taken} -> block2 | (sy) r5 = MOV.i32 r4 | r6 = MOV.i32 r0"
    ));
}

#[test]
fn a_loop_waits_for_its_last_round() {
    let looped = |body: &str| {
        assert_waits(&format!(
            "r9 = MOV.i32 #0x2 | 3 r9 = ISUB.u32 r9, #0x1; {body} BRANCHZ.i32.ne r9, #0x0 -> block1 |"
        ));
    };
    looped("(sy) r4 = MOV.i32 r2; r2 = LOAD.i32 r0, r1; 5");
    looped("(ss) r4 = MOV.i32 r2; r2 = FRCP.f32 r0; 5");
    looped("(ss) r2 = MOV.i32 r3; 6 STORE.i32 r2, r0, r1;");
    assert_waits(
        "r9 = MOV.i32 #0x2; r5 = MOV.i32 r0; r6 = MOV.i32 r0; r7 = MOV.i32 r0
        | 6 r4 = FRCP.f32 r2; r9 = ISUB.u32 r9, #0x1; 3 r5 = MOV.i32 r9;
        r6 = MOV.i32 r0; (ss) r2 = MOV.i32 r4; BRANCHZ.i32.ne r9, #0x0 -> block1 |",
    );
}

#[test]
fn a_computed_index_goes_through_the_address_register() {
    let first = "6 r4 = LOAD.i32.ubo r0, #0x0";
    assert_waits(&format!("r0 = IADD.u32 r0, r1; {first}"));
    assert_waits(&format!("{first}; r5 = LOAD.i32.ubo r0, #0x1; 6 r6 = LD_BUFFER.i32 r1, #0x0"));
    assert_waits(&format!("{first}; r0 = MOV.i32 r1; 6 r5 = LOAD.i32.ubo r0, #0x0"));
    assert_waits("r4 = LOAD.i32.ubo #0x0, r0; r5 = LOAD.i32 r0, r1");
}

#[test]
fn a_missing_write_of_the_address_register_is_caught() {
    let text = "r4 = LOAD.i32.ubo r0, #0x0; r5 = LOAD.i32.ubo r1, #0x0; STORE.i64 r4, r2, r3";
    let code = scheduled(text, false);
    let [mut unwritten, mut stale, mut direct] = [(); 3].map(|()| code.clone());

    unwritten.listing.blocks[0].lines.remove(0);
    assert_eq!(hazard(&unwritten), Some(Hazard::Poison(isa::ADDRESS, Poison::Unwritten)));
    assert_eq!(broken_rule(&unwritten), Some(Rule::RegisterOrder));

    stale.listing.blocks[0].lines.remove(2);
    let effects = |code| run(code, &mut Tally::default()).unwrap();
    assert!(effects(&code).admit(&effects(&stale)).is_err());
    assert_eq!(broken_rule(&stale), Some(Rule::RegisterOrder));

    let offset = &mut direct.listing.blocks[0].lines[1].inst.sources[0];
    offset.operand = Operand::Variable(Registers::one(Reg(0)));
    assert!(matches!(hazard(&direct), Some(Hazard::Breaks(_))));
    assert_eq!(broken_rule(&direct), Some(Rule::Address));
}
