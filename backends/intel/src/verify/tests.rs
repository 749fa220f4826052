//! Faults that are planted in right code, and found.
//!
//! The code is its program's text with other numbers. Lines that start with `+` are in the code only.

use super::Reference;
use crate::brw::{Form, Inst, Operand, Program, Scratch, read};
use crate::finish::Code;
use crate::finish::tests::listing;
use crate::scoreboard::Policy;

const IF: &str = "cmp.l.f0.0(8) null:F, g2<8,8,1>:F, 1f; (+f0.0) if(8) (null):UD";
const ELSE: &str = "else(8) (null):UD";
const ENDIF: &str = "endif(8) (null):UD";
const END: &str = "send(8) (mlen: 1) (EOT) (null), 33554432u, 0u, v127, (null) Desc 0x00031400";

/// `v20=30` is v20 in the program and g30 in the code.
fn side(text: &str, form: Form) -> Program {
    let (mut kept, mut origins, mut count) = (Vec::new(), Vec::new(), 0);
    for line in text.split(';').map(str::trim).chain([END]) {
        let added = line.strip_prefix('+');
        if added.is_none() || form == Form::Allocated {
            origins.push(added.is_none().then_some(count));
            kept.push(added.unwrap_or(line));
        }
        count += u32::from(added.is_none());
    }
    let mut text = listing(&kept.join(";"));
    while let Some(at) = text.find('=') {
        text.replace_range(if form == Form::Virtual { at..at + 3 } else { at - 2..at + 1 }, "");
    }
    let mut program = read(&text, form).unwrap();
    insts_mut(&mut program).zip(origins).for_each(|(inst, origin)| inst.origin = origin);
    program
}

fn insts_mut(program: &mut Program) -> impl Iterator<Item = &mut Inst> {
    program.blocks.iter_mut().flat_map(|block| &mut block.insts)
}

fn check_code(text: &str, code: &Code) -> Result<(), String> {
    let execution = Reference::new(&side(text, Form::Virtual), 0).check(code);
    let execution = execution.map_err(|error| error.to_string())?;
    assert!(execution.tally.is_ok() && execution.blocks.part == execution.blocks.whole);
    Ok(())
}

fn check_changed(text: &str, change: impl FnOnce(&mut Program)) -> Result<(), String> {
    let mut program = side(text, Form::Allocated);
    change(&mut program);
    check_code(text, &Code::new(program, Policy::LiveRange))
}

fn check(text: &str) -> Result<(), String> {
    check_changed(text, |_| {})
}

/// `right` passes, and with `from` replaced by `to` the instruction `victim` finds a wrong value.
#[track_caller]
fn plant(right: &str, from: &str, to: &str, victim: &str) {
    assert_eq!(check(right), Ok(()));
    let error = check(&right.replace(from, to)).unwrap_err();
    assert!(error.contains(&format!("`{victim}(")) && error.contains("finds a wrong"), "{error}");
}

#[test]
fn a_masked_copy_loses_a_uniform_value() {
    let text = "frc(1) v20:F, g2<0,1,0>:F NoMask group0; +mov(8) v30:UD, v20:UD NoMask;
        add(8) v127:F, v20=30<0>:F, 1f";
    plant(text, "v20:UD NoMask", "v20:UD", "add");
}

#[test]
fn a_masked_copy_leaves_the_other_arms_lanes_behind() {
    let text = format!(
        "frc(8) v20:F, g3<8,8,1>:F; {IF}; +mov(8) v30:UD, v20:UD NoMask; mov(8) v21=20:F, 1f NoMask;
         frc(8) v22:F, v21=20:F; +mov(8) v20:UD, v30:UD NoMask; {ENDIF}; add(8) v127:F, v20:F, 1f"
    );
    plant(&text, "v20:UD NoMask", "v20:UD", "add");
}

#[test]
fn a_value_is_destroyed_while_it_waits_on_the_other_arm() {
    let arms = |temporary: &str| {
        format!(
            "frc(8) v20:F, g3<8,8,1>:F; {IF}; {temporary}; {ELSE}; add(8) v127:F, v20:F, 1f; {ENDIF}"
        )
    };
    plant(&arms("mov(8) v21=30:F, 1f NoMask; frc(8) v127:F, v21=30:F"), "=30", "=20", "add");
    // Words do not line up with the dwords of their lanes.
    plant(&arms("mov(8) v21=30:UW, 1uw; mov(8) v127:F, v21=30:UW"), "=30", "=20", "add");
    assert_eq!(check(&arms("mov(8) v21=20:F, 1f; frc(8) v127:F, v21=20:F")), Ok(()));
}

#[test]
fn a_value_is_destroyed_while_its_lane_waits_outside_the_loop() {
    let text = "do(8) (null):UD; flow(8) (null):UD; mov(8) v21=30:F, 1f NoMask;
        add(8) v22:F, v21=30:F, g3<8,8,1>:F; frc(8) v20:F, v22:F; (+f0.0) break(8) (null):UD;
        while(8) (null):UD; mul(8) v127:F, v20:F, 2f";
    plant(text, "=30", "=20", "mul");
}

#[test]
fn a_copy_is_missed_if_the_thread_can_jump_over_it() {
    let text = format!(
        "frc(8) v20:F, g3<8,8,1>:F; {IF}; +mov(8) v30:UD, v20:UD NoMask; mov(8) v21:F, 1f NoMask;
         {ENDIF}; add(8) v127:F, v20=30:F, 1f"
    );
    assert!(check(&text).unwrap_err().contains("`add(8)"));
    let forbid = |program: &mut Program| insts_mut(program).nth(2).unwrap().no_skip = true;
    assert_eq!(check_changed(&text, forbid), Ok(()));
}

#[test]
fn the_first_half_of_a_wide_result_overwrites_what_the_second_reads() {
    let text = "frc(16) v20:F, g2<8,8,1>:F NoMask group0;
        add(16) v22=20:F, v20:F, 1f NoMask group0; mov(8) v127:F, v22=20+0.0:F";
    plant(text, "=20", "=21", "add");
}

#[test]
fn only_the_bytes_of_a_region_are_compared() {
    let text = "frc(8) v20:F, g2<8,8,1>:F; +mov(8) v30+0.2<2>:UW, v20+0.2<2>:UW;
        mov(8) v127:F, v20=30+0.2<2>:UW";
    plant(text, "v30+0.2<2>:UW, v20+0.2", "v30+0.0<2>:UW, v20+0.0", "mov");
}

#[test]
fn three_exclusive_ors_swap() {
    let [there, back] = ["v20:UD, v20:UD, v21", "v21:UD, v21:UD, v20"]
        .map(|operands| format!("+xor(8) {operands}:UD NoMask;"));
    let text = format!(
        "frc(8) v20:F, g2<8,8,1>:F; frc(8) v21:F, g3<8,8,1>:F; {there}{back}{there}
         add(8) v127:F, v20=21:F, v21=20:F"
    );
    plant(&text, &back, "", "add");
}

#[test]
fn a_fill_needs_the_slot_of_its_spill_and_a_header_from_g0() {
    let text = "frc(8) v20:F, g2<8,8,1>:F; +scratch_header(8) v10:UD, g0<8,8,1>:UD NoMask;
        +mov(1) v10+0.8:UD, 2u NoMask group0; +nop(8) (null):UD;
        +mov(1) v10+0.8:UD, 2u NoMask group0 ; +nop(8) (null):UD; add(8) v127:F, v20=30:F, 1f";
    let check = |text: &str| {
        check_changed(text, |program| {
            for (index, kind, data) in [(3, Scratch::Spill, 20), (5, Scratch::Fill, 30)] {
                let message = kind.message(Operand::grf(10, 1), Operand::grf(data, 1));
                program.blocks[0].insts[index] = message;
            }
        })
    };
    assert_eq!(check(text), Ok(()));
    let other_slot = check(&text.replace("2u NoMask group0 ;", "4u NoMask group0;"));
    assert!(other_slot.unwrap_err().contains("wrong value in source 0"));
    assert!(check(&text.replace("g0<", "g1<")).unwrap_err().contains("has a header"));
}

#[test]
fn an_instruction_can_be_neither_dropped_nor_added_nor_moved_across_a_store() {
    let text = "send(8) (mlen: 1) (null), 33554432u, 0u, g2, (null) Desc 0x00026e01;
        LOAD v20, g3; frc(8) v21:F, g4<8,8,1>:F; mov(8) v127:F, 1f";
    let error = |change: fn(&mut Vec<Inst>)| {
        check_changed(text, |program| change(&mut program.blocks[0].insts)).unwrap_err()
    };
    assert!(error(|insts| drop(insts.remove(2))).contains("runs too seldom"));
    assert!(
        error(|insts| insts.insert(2, insts[2].clone())).contains("where the program does not")
    );
    assert!(error(|insts| insts.swap(0, 1)).contains("with a store"));
}

#[test]
fn each_missing_wait_is_caught_by_the_machine_and_by_the_validator() {
    let text = format!(
        "frc(8) v20:F, g2<8,8,1>:F; LOAD v21, v20; mov(8) v22=20:F, 1f; rcp(8) v23:F, g3<8,8,1>:F;
         frc(1) v24:F, g4<0,1,0>:F NoMask group0; mad(8) v25:F, v21:F, v23:F, v24<0>:F;
         LOAD v26, g5; {IF}; add(8) v26:F, v26:F, v25:F; {ENDIF}; frc(8) v27:F, v26:F;
         rcp(8) v28:F, v27:F; mov(8) v127:F, v28:F"
    );
    let code = Code::new(side(&text, Form::Allocated), Policy::LiveRange);
    assert_eq!(check_code(&text, &code), Ok(()));
    let mut planted = 0;
    for (index, note) in code.notes.iter().enumerate() {
        for less in note.without_each_wait() {
            let mut broken = code.clone();
            broken.notes[index] = less;
            assert!(broken.validate().is_err(), "the validator accepts\n{broken}");
            assert!(check_code(&text, &broken).is_err(), "the machine accepts\n{broken}");
            planted += 1;
        }
    }
    assert!(planted >= 10, "{code}");
}

#[test]
fn a_loop_that_no_lane_leaves_is_reported_and_still_compared() {
    let text = "do(8) (null):UD; flow(8) (null):UD; frc(8) v20:F, g2<8,8,1>:F;
        frc(8) v127:F, v20=20:F; while(8) (null):UD";
    let run = |text: &str| {
        let code = Code::new(side(text, Form::Allocated), Policy::LiveRange);
        Reference::new(&side(text, Form::Virtual), 0).check(&code)
    };
    assert!(run(text).unwrap().tally.is_err());
    assert!(run(&text.replace("=20", "=21")).is_err());
}
