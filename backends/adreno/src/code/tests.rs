//! Small programs on registers. A line ends with `;`, and a block with `|`. A block's successors
//! follow `->`.

use rabench_backend::Metric;

use super::validate::Rule;
use super::*;
use crate::ir3::{Modifiers, read};
use crate::rules::Flag;
use crate::rules::check::Hazard;

/// Writes out the listing that `text` abbreviates, and reads it.
pub(crate) fn program(stage: Stage, text: &str) -> Program {
    let blocks: Vec<_> =
        text.split('|').map(|it| it.split_once("->").unwrap_or((it, ""))).collect();
    let names = |blocks: Vec<String>| format!("block{}", blocks.join(", block"));
    let mut listing = String::new();
    for (index, (body, successors)) in blocks.iter().enumerate() {
        listing += &format!("block{index} {{\n");
        let leads_here =
            |from: &usize| blocks[*from].1.split_whitespace().any(|to| to == index.to_string());
        let from: Vec<_> = (0..blocks.len()).filter(leads_here).map(|it| it.to_string()).collect();
        if !from.is_empty() {
            listing += &format!("pred: {}\n", names(from));
        }
        listing += &(body.replace(';', "\n") + "\n");
        let to: Vec<_> = successors.split_whitespace().map(str::to_owned).collect();
        let kind = if to.len() == 2 { " (div)" } else { "" };
        if !to.is_empty() {
            listing += &format!("/* succs: {}{kind} */\n", names(to));
        }
        listing += "}\n";
    }
    read::section(stage, &listing, 1).unwrap_or_else(|error| panic!("{error:?}\n{listing}")).program
}

#[track_caller]
fn finished(stage: Stage, text: &str, reorders: bool) -> Code {
    let code = Code::new(program(stage, text), reorders);
    code.validate().unwrap_or_else(|violation| panic!("{violation}\n{code}"));
    code
}

/// Each instruction up to its operands, and each branch's target.
fn outline(code: &Code) -> String {
    let line = |inst: &Instruction| {
        let bare = Instruction {
            flags: inst.flags.without(Flags::NEEDS_HELPERS),
            suffix: "".into(),
            ..inst.clone()
        };
        let text = bare.to_string().replace("(x)", " ");
        let name = text.split(' ').next().unwrap().to_owned();
        inst.target.map_or(name.clone(), |target| format!("{name}>{}", target.index()))
    };
    let block = |block: &crate::ir3::Block| {
        let lines: Vec<_> = block.instructions.iter().map(line).collect();
        format!("{}{}", if block.reconverges { "(jp)" } else { "" }, lines.join(" "))
    };
    code.program.blocks.iter().map(block).collect::<Vec<_>>().join(" | ")
}

fn broken_rule(code: &Code) -> Option<Rule> {
    code.validate().err().map(|violation| violation.rule)
}

fn metric(code: &Code, name: &str) -> f64 {
    code.metrics().into_iter().find(|(metric, _)| *metric == Metric::named(name)).unwrap().1
}

/// Each way to take one slot or flag out of `code`, with the hazard that it leaves.
pub(crate) fn weakenings(code: &Code) -> Vec<(Code, Hazard)> {
    let mut all = Vec::new();
    for (block, lines) in code.program.blocks.iter().enumerate() {
        for (place, inst) in lines.instructions.iter().enumerate() {
            let mut add = |weaker: Option<Instruction>, hazard| {
                let mut code = code.clone();
                code.program.blocks[block].instructions.splice(place..=place, weaker);
                all.push((code, hazard));
            };
            for (bit, flag) in [(Flags::SS, Flag::Ss), (Flags::SY, Flag::Sy)] {
                if inst.flags.has(bit) {
                    let flags = inst.flags.without(bit);
                    add(Some(Instruction { flags, ..inst.clone() }), Hazard::Missing(flag));
                }
            }
            let slot = Hazard::DelaySlot;
            match (inst.opcode, inst.repeat, inst.nops) {
                (Opcode::Nop, 0, _) if inst.flags == Flags::NONE => add(None, slot),
                (Opcode::Nop, 1.., _) => {
                    add(Some(Instruction { repeat: inst.repeat - 1, ..inst.clone() }), slot)
                }
                (_, _, 1..) => add(Some(Instruction { nops: inst.nops - 1, ..inst.clone() }), slot),
                _ => {}
            }
        }
    }
    all
}

/// The block gets the `expected` waits, and the validator misses any one of them.
#[track_caller]
fn assert_waits(text: &str, expected: &str) {
    let code = finished(Stage::Compute, &format!("{text}; end"), false);
    assert_eq!(outline(&code).trim_end_matches(" end"), expected, "{code}");
    for (weaker, hazard) in weakenings(&code) {
        assert_eq!(broken_rule(&weaker), Some(Rule::Hazard(hazard)), "{weaker}");
    }
}

#[test]
fn delay_slots_depend_on_the_reader_and_the_size() {
    for (reader, expected) in [
        ("add.f r2.x, r1.x, r0.x", "(nop3)add.f add.f"),
        ("mad.f32 r2.x, r0.x, r0.x, r1.x", "(nop1)add.f mad.f32"),
        ("sel.b32 r2.x, r0.x, r0.x, r1.x", "(nop3)add.f sel.b32"),
        ("add.f hr4.x, hr2.y, hr0.x", "(nop3)add.f (rpt2)nop add.f"),
        ("add.f hr4.x, hr2.z, hr0.x", "add.f add.f"),
        ("rsq r2.x, r1.x", "(nop3)add.f (rpt2)nop rsq"),
        ("swz.u32u32 r1.x, r2.x, r2.x, r1.x", "(nop2)add.f (rpt1)swz"),
        ("rsq r2.x, r0.x; add.f r3.x, r1.x, r0.x", "add.f rsq (rpt2)nop add.f"),
    ] {
        assert_waits(&format!("add.f r1.x, r0.x, r0.x; {reader}"), expected);
    }
    assert_waits(
        "cmps.f.lt p0.x, r0.x, r0.y; and.b p0.y, p0.x, p0.x",
        "(nop3)cmps.f (rpt2)nop and.b",
    );
    assert_waits(
        "mov.s16s16 hr61.x, hr0.x; mov.u32u32 r1.x, c<a0.x + 4>, hr61.x",
        "mov (rpt5)nop (ul)mov",
    );
}

#[test]
fn flags_await_results_and_sources() {
    let sam = "sam (f32)(x)r1.x, r0.x (wrmask=0x3), s#0, t#0";
    for (text, expected) in [
        ("rsq r1.x, r0.x; mov.u16u16 hr9.x, hr2.y".to_owned(), "rsq (ss)mov"),
        ("rsq r1.x, r0.x; mov.u32u32 r0.x, r3.x".to_owned(), "rsq (ss)mov"),
        (format!("rsq r0.y, r3.x; {sam}"), "rsq (ss)nop sam"),
        (format!("{sam}; mov.u32u32 r1.x, r3.x"), "sam (sy)mov"),
        (format!("{sam}; mov.u32u32 r0.y, r3.x"), "sam (ss)mov"),
        (format!("{sam}; mov.u32u32 r0.y, r1.x"), "sam (sy)mov"),
        (
            "stc imm[0x5], r0.x; mov.u32u32 r1.x, c1.x; mov.u32u32 r2.x, c1.y".to_owned(),
            "stc mov (ss)mov",
        ),
        ("mov.u32u32 sr48.x, r0.x; mov.u32u32 r1.x, sr48.x".to_owned(), "mov (ss)mov"),
        ("bar; mov.u32u32 r1.x, r0.x".to_owned(), "bar (sy)(ss)mov"),
    ] {
        assert_waits(&text, expected);
    }
}

#[test]
fn the_flags_after_a_barrier_outlive_a_dropped_jump() {
    let code = finished(
        Stage::Compute,
        "ldl r1.x, r0.x, imm[0x0], imm[0x1]; bar; jump -> 1 | end r1.x (0)",
        true,
    );
    assert_eq!(outline(&code), "ldl bar | (sy)(ss)end");
}

#[test]
fn moves_that_change_nothing_are_dropped() {
    let text = "mov.u32u32 r1.x, r1.x; cov.u32u16 hr2.x, r1.x; shr.b hr2.y, r1.x, imm[0x10]; cov.u32u16 hr2.w, r1.y";
    assert_waits(text, "cov");
}

#[test]
fn adjacent_members_of_a_group_merge_if_their_registers_line_up() {
    let merged = |second: &str, third: &str| {
        let text = format!(
            "1: add.f r2.x, r0.x, c0.x, rpt: first; 2: add.f {second}, rpt: 1; 3: add.f {third}, rpt: 2; end"
        );
        outline(&finished(Stage::Vertex, &text, false))
    };
    assert_eq!(merged("r2.y, r0.y, c0.x", "r2.z, r0.z, c0.x"), "(rpt2)add.f end");
    assert_eq!(merged("r2.y, r0.x, c0.y", "r2.z, r0.y, c0.z"), "(rpt1)add.f add.f end");
    assert_eq!(merged("r2.z, r0.y, c0.x", "r2.w, r0.z, c0.x"), "add.f (rpt1)add.f end");
    assert_eq!(merged("r2.y, (neg)r0.y, c0.x", "r2.z, r0.z, c0.x"), "add.f add.f add.f end");
}

#[test]
fn the_scheduler_takes_varyings_then_slow_instructions_then_the_deepest() {
    let text =
        "mul.f r4.x, r3.x, r3.x; add.f r1.x, r3.x, r3.x; add.f r1.x, r1.x, r3.x; rsq r5.x, r3.y;
        bary.f r2.x, imm[0x0], r0.x (wrmask=0x3); end";
    let code = finished(Stage::Fragment, text, true);
    assert_eq!(outline(&code), "bary.f rsq add.f (nop2)mul.f add.f end");
}

#[test]
fn branches_fall_through_and_skip_mere_jumps() {
    let text = "br p0.x -> 1 2 | mov.u32u32 r1.x, r0.x; jump -> 3 | jump -> 3 | jump -> 4 | end";
    let code = finished(Stage::Vertex, text, true);
    assert_eq!(outline(&code), "br>2 | mov | (jp)end");

    let (mut upright, mut astray) = (code.clone(), code);
    upright.program.blocks[0].instructions[0].sources[0].modifiers = Modifiers::NONE;
    astray.program.blocks[0].instructions[0].target = Some(BlockId::new(1));
    assert_eq!([upright, astray].map(|code| broken_rule(&code)), [Some(Rule::Edges); 2]);
}

#[test]
fn predication_ends_after_the_last_arm_with_code() {
    let arms = |second| {
        let text = format!(
            "predt p0.x -> 1 2 | mov.u32u32 r1.x, r0.x; predf p0.x -> 3 | {second} jump -> 3 | end"
        );
        finished(Stage::Vertex, &text, true)
    };
    assert_eq!(outline(&arms("")), "predt | mov prede | end");
    let mut both = arms("mov.u32u32 r1.x, r0.y;");
    assert_eq!(outline(&both), "predt | mov predf | mov prede | end");
    both.program.blocks[2].instructions.pop();
    assert_eq!(broken_rule(&both), Some(Rule::Edges));
}

#[test]
fn a_loop_waits_for_its_last_round_and_a_kill_can_leave_it() {
    let text = "jump -> 1 | kill p0.y; mov.u32u32 r2.x, r1.x; rsq r1.x, r0.x; br p0.x -> 2 3 | jump -> 1 | end";
    let code = finished(Stage::Fragment, text, false);
    assert_eq!(outline(&code), " | kill br>3 (ss)mov rsq br>3 | jump>1 | (jp)end");
}

#[test]
fn helpers_end_once_the_last_coordinate_is_written() {
    let sam = "sam (f32)(x)r2.x, r1.x (wrmask=0x3), s#0, t#0; jump -> 1 | end";
    let helped = |text: String| outline(&finished(Stage::Fragment, &text, false));
    assert_eq!(helped(format!("mov.u32u32 r1.y, r0.x; {sam}")), "mov (eq)(rpt5)nop sam | end");
    assert_eq!(helped(format!("rsq r1.z, r0.x; {sam}")), "rsq sam | end");
    let text = format!("_meta:in r1.x (wrmask=0x3); rsq r3.x, r1.x; {sam}");
    assert_eq!(helped(text), "_meta:in rsq (eq)nop sam | end");
}

#[test]
fn statistics_count_repeats_but_not_the_preamble() {
    let text = "shps -> 1 2 | rsq r9.x, c0.x; stc imm[0x8], r9.x; shpe -> 3 | jump -> 3
        | 1: mov.u32u32 r1.x, c2.x, rpt: first; 2: mov.u32u32 r1.y, c2.y, rpt: 1; rsq r2.x, r1.x;
        cov.f32f16 hr0.x, r2.x; end";
    let code = finished(Stage::Fragment, text, true);
    let names = [
        "inst",
        "nops",
        "mov",
        "cov",
        "(ss)",
        "sstall",
        "full",
        "waves",
        "threads",
        "preamble-inst",
    ];
    assert_eq!(
        names.map(|name| metric(&code, name)),
        [10, 5, 2, 1, 1, 10, 10, 8, 1024, 5].map(f64::from)
    );
}

#[test]
fn arithmetic_on_halves_keeps_waves_double() {
    let threads = |size| {
        let text = format!("add.f {size}r1.x, {size}r0.x, {size}r0.x; end r12.x (0)");
        metric(&finished(Stage::Fragment, &text, true), "threads")
    };
    assert_eq!([threads(""), threads("h")], [896.0, 768.0]);
}

#[test]
fn the_validator_refuses_a_wrong_order() {
    for (text, rule) in [
        ("mov.u32u32 r1.x, r0.x; mov.u16u16 hr9.x, hr2.y", Rule::RegisterOrder),
        ("mov.u32u32 r1.x, r0.x; mov.u16u16 hr0.y, hr9.x", Rule::RegisterOrder),
        ("mov.u32u32 r1.x, r0.x; mov.u32u32 r1.x, r0.y", Rule::RegisterOrder),
        ("1: stc imm[0x0], r0.x; rsq r1.x, r0.y, false-deps:ssa_1", Rule::MemoryOrder),
    ] {
        let mut code = finished(Stage::Vertex, &format!("{text}; end"), false);
        let lines = &mut code.program.blocks[0].instructions;
        lines.retain(|inst| inst.opcode != Opcode::Nop);
        lines.swap(0, 1);
        assert_eq!(broken_rule(&code), Some(rule), "{text}");
    }
    let corrupted = |corrupt: fn(&mut Vec<Instruction>)| {
        let mut code =
            finished(Stage::Vertex, "add.f r1.x, r0.x, r0.y; stc imm[0x0], r3.x; end", false);
        corrupt(&mut code.program.blocks[0].instructions);
        broken_rule(&code).unwrap()
    };
    assert_eq!(corrupted(|lines| drop(lines.remove(0))), Rule::EachOnce);
    assert_eq!(corrupted(|lines| lines.insert(0, lines[0].clone())), Rule::EachOnce);
    assert_eq!(corrupted(|lines| lines[0].sources.swap(0, 1)), Rule::EachOnce);
    assert_eq!(corrupted(|lines| lines[0].nops = 4), Rule::Encoding);
    assert_eq!(corrupted(|lines| lines[1].flags = Flags::SS), Rule::Hazard(Hazard::NoCarrier));
    let outside = corrupted(|lines| {
        lines[1].sources[1] = Operand::new(Kind::Register(Register(191)), false).widened(2)
    });
    assert_eq!(outside, Rule::RegisterFile);
}
