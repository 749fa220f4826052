//! Each test has a program and a right allocation of it, and then plants faults in that.

use super::machine::{Cause, Loaded};
use super::*;
use crate::code::tests::{program, weakenings};
use crate::ir3::{Modifiers, Opcode, Stage};
use crate::rules::check::Hazard;

/// The program in SSA form and on registers, where `ssa_1=r0.x` is a value and its register.
fn both_forms(text: &str) -> [String; 2] {
    let form = |is_ssa: bool| {
        let word = |word: &str| match word.split_once("=r").or(word.split_once("=hr")) {
            Some((value, _)) if value.contains("ssa_") && is_ssa => {
                format!("{value}{}", if word.ends_with(',') { "," } else { "" })
            }
            Some((value, _)) if value.contains("ssa_") => word[value.len() + 1..].to_owned(),
            _ => word.to_owned(),
        };
        text.replace(';', " ; ").split_whitespace().map(word).collect::<Vec<_>>().join(" ")
    };
    [form(true), form(false)]
}

fn code(text: &str) -> Code {
    let mut program = program(Stage::Vertex, text);
    for inst in program.instructions_mut() {
        inst.is_edit |= matches!(inst.opcode, Opcode::Stp | Opcode::Ldp);
    }
    Code::new(program, false)
}

fn cause(ssa: &str, code: &Code) -> Option<Cause> {
    let ssa = program(Stage::Vertex, ssa);
    let mut paths = Paths::new(&ssa, 0);
    std::iter::from_fn(|| paths.next_path()).find_map(|path| {
        let trace = interpreter::run(&ssa, &path, 0);
        Loaded::new(code).run(trace, path.len(), &mut Tally::default()).err().map(|it| it.cause)
    })
}

/// `allocated` is right, and is caught reading a wrong value after each of the replacements.
#[track_caller]
fn assert_only_right(ssa: &str, allocated: &str, faults: &[(&str, &str)]) {
    assert_eq!(cause(ssa, &code(allocated)), None);
    for (old, new) in faults {
        assert!(allocated.contains(old), "{old}");
        let found = cause(ssa, &code(&allocated.replacen(old, new, 1)));
        assert!(matches!(found, Some(Cause::WrongValue(_))), "{new}: {found:?}");
    }
}

const MESSAGES: &str = "1: _meta:in ssa_1=r0.x (wrmask=0x3); 2: _meta:in ssa_2=r0.z;
    3: add.f ssa_3=r1.x, ssa_2=r0.z, c0.x; 4: rsq ssa_4=r1.y, ssa_3=r1.x;
    5: sam (f32)(x) ssa_5=r2.x, ssa_1=r0.x (wrmask=0x3), s#0, t#0;
    6: cov.f32f16 hssa_6=hr0.y, ssa_2=r0.z; 7: rsq ssa_7=r3.x, ssa_2=r0.z;
    8: mad.f32 ssa_8=r1.z, ssa_4=r1.y, ssa_5=r2.x, ssa_7=r3.x;
    9: stc imm[0x4], ssa_8=r1.z; 10: mul.f ssa_10=r4.x, c1.x, c1.x;
    11: end ssa_10=r4.x (0), hssa_6=hr0.y (1)";

#[test]
fn the_machine_misses_each_slot_and_flag() {
    let [ssa, allocated] = both_forms(MESSAGES);
    let code = code(&allocated);
    assert_eq!(cause(&ssa, &code), None, "{code}");
    let mut seen = Vec::new();
    for (weaker, hazard) in weakenings(&code) {
        let cause = cause(&ssa, &weaker).unwrap_or_else(|| panic!("the machine ran\n{weaker}"));
        assert_eq!(matches!(cause, Cause::TooEarly(_)), hazard == Hazard::DelaySlot, "{weaker}");
        seen.push(std::mem::discriminant(&cause));
    }
    let cell = crate::rules::Span::address(0).first();
    let all = [
        Cause::TooEarly(cell),
        Cause::PendingResult(cell),
        Cause::PendingSource(cell),
        Cause::PendingConstant,
    ];
    assert!(all.iter().all(|cause| seen.contains(&std::mem::discriminant(cause))), "{code}");
}

#[test]
fn wrong_registers_and_overlapping_halves_are_caught() {
    let [ssa, allocated] = both_forms(MESSAGES);
    let faults = [("rsq r1.y, r1.x", "rsq r1.y, r0.y"), ("mul.f r4.x, c1.x", "mul.f r4.x, c1.y")];
    assert_only_right(&ssa, &allocated, &faults);
    // `hr1.y` is the upper half of `r0.z`, which is still live.
    assert_eq!(
        cause(&ssa, &code(&allocated.replace("hr0.y", "hr1.y"))),
        Some(Cause::WrongValue(0))
    );
}

#[test]
fn a_lost_or_repeated_instruction_is_caught() {
    let [ssa, allocated] =
        both_forms("1: _meta:in ssa_1=r0.x; 2: stc imm[0x0], ssa_1=r0.x; 3: end");
    let (mut lost, mut repeated) = (code(&allocated), code(&allocated));
    let store = lost.program.blocks[0].instructions.remove(1);
    repeated.program.blocks[0].instructions.insert(1, store);
    assert!(matches!(cause(&ssa, &lost), Some(Cause::Skipped(_))));
    assert_eq!(cause(&ssa, &repeated), Some(Cause::Stray));
}

#[test]
fn values_go_round_loops_and_branches_must_follow_the_path() {
    let ssa = "1: _meta:in ssa_1; 2: _meta:in ssa_2; jump -> 1
        | _meta:phi ssa_3, ssa_1, ssa_4; _meta:phi ssa_4, ssa_2, ssa_3;
        5: cmps.f.lt p0.x, ssa_3, ssa_4; 6: br p0.x -> 2 3 | jump -> 1 | 7: end ssa_3 (0)";
    let swap = "swz.u32u32 r0.x, r0.y, r0.y, r0.x;";
    let allocated = format!(
        "1: _meta:in r0.x; 2: _meta:in r0.y; jump -> 1 | 5: cmps.f.lt p0.x, r0.x, r0.y; 6: br p0.x -> 2 3
        | {swap} jump -> 1 | 7: end r0.x (0)"
    );
    let in_turn = "mov.u32u32 r0.x, r0.y; mov.u32u32 r0.y, r0.x;";
    assert_only_right(ssa, &allocated, &[(swap, ""), (swap, in_turn), ("br p0.x", "br p0.y")]);

    let mut upright = code(&allocated);
    upright.program.blocks[1].instructions.last_mut().unwrap().sources[0].modifiers =
        Modifiers::NONE;
    assert!(cause(ssa, &upright).is_some());
}

#[test]
fn a_masked_arm_does_nothing() {
    let ssa = "1: _meta:in ssa_1; 2: cmps.f.lt p0.x, ssa_1, c0.x; 3: predt p0.x -> 1 2
        | predf p0.x -> 3 | jump -> 3 | _meta:phi ssa_4, imm[0x1], ssa_1; 5: end ssa_4 (0)";
    let allocated = "1: _meta:in r0.x; 2: cmps.f.lt p0.x, r0.x, c0.x; 3: predt p0.x -> 1 2
        | mov.u32u32 r1.x, imm[0x1]; predf p0.x -> 3 | mov.u32u32 r1.x, r0.x; jump -> 3 | 5: end r1.x (0)";
    assert_only_right(ssa, allocated, &[("imm[0x1]", "imm[0x2]"), ("mov.u32u32 r1.x, r0.x;", "")]);
}

#[test]
fn a_half_can_be_filled_from_a_whole_spill() {
    let ssa = "1: _meta:in hssa_1; 2: _meta:in hssa_2; 3: end hssa_2 (0)";
    let allocated = "1: _meta:in hr0.x; 2: _meta:in hr0.y; mov.u32u32 r5.x, imm[0x0];
        stp r5.x, r0.x, imm[0x1]; ldp hr3.x, r5.x, imm[0x2], imm[0x1]; 3: end hr3.x (0)";
    assert_only_right(
        ssa,
        allocated,
        &[("imm[0x2]", "imm[0x0]"), ("stp r5.x, r0.x, imm[0x1];", "")],
    );
    let baseless = allocated.replace("mov.u32u32 r5.x, imm[0x0];", "");
    assert_eq!(cause(ssa, &code(&baseless)), Some(Cause::Address));
}

#[test]
fn a_program_without_an_end_is_not_run() {
    let text = "jump -> 1 | jump -> 1 | end";
    let execution = run(&program(Stage::Vertex, text), &code(text), 0).unwrap();
    assert_eq!((execution.tally.is_err(), execution.blocks.part), (true, 0));
}
