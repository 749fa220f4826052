//! The depth scheduler, before and after allocation, and the validator's check of its order.

use rabench_allocators::analysis::Liveness;
use rabench_mali_ir::backend::{Posed, Prepared};
use rabench_mali_ir::generate::{Settings, generate};
use rabench_mali_ir::ir::{Instruction, parse};
use rabench_mali_ir::passes::remove_dead_code;
use rabench_mali_ir::sim::interpret;

use super::*;

fn origins(code: &Scheduled) -> Vec<u32> {
    code.listing.lines().filter_map(|line| line.note.origin).collect()
}

#[test]
fn a_long_chain_needs_no_stack() {
    let link = |index: u32| {
        let mut node = depth::Node::new(Opcode::FaddF32);
        index.checked_sub(1).into_iter().for_each(|earlier| node.follow(earlier, 3));
        node
    };
    let nodes: Vec<_> = (0..150_000).map(link).collect();
    assert_eq!(depth::depths(&nodes).last(), Some(&(4 * 150_000 - 3)));
}

#[test]
fn chains_fill_each_others_slots_unless_they_share_a_register() {
    let nops = |second: &str, reorders| {
        let chain = |t, to| format!("{t} = MOV.i32 r0; {t} = MOV.i32 {t}; {to} = MOV.i32 {t}");
        let text = format!("{}; {}", chain("r4", "r6"), chain(second, "r7"));
        metric(&scheduled(&text, reorders), Metric::Nops)
    };
    assert_eq!([nops("r5", false), nops("r5", true), nops("r4", true)], [12.0, 4.0, 12.0]);
}

#[test]
fn users_of_the_address_register_keep_their_order_and_others_fill_its_slots() {
    let text = "r6 = MOV.i32 r2; r4 = LOAD.i32.ubo r0, #0x0; r5 = LOAD.i32.ubo r1, #0x0";
    let code = scheduled(text, true);
    assert_eq!((origins(&code), metric(&code, Metric::Nops)), (vec![0, 1, 2], 11.0));
}

#[test]
fn the_validator_refuses_a_wrong_order() {
    for (text, rule) in [
        ("r4 = MOV.i32 r0; r5 = MOV.i32 r4", Rule::RegisterOrder),
        ("r4 = MOV.i32 r0; r0 = MOV.i32 r1", Rule::RegisterOrder),
        ("r4 = MOV.i32 r0; r4 = MOV.i32 r1", Rule::RegisterOrder),
        ("STORE.i32 r2, r0, r1; r4 = LOAD.i32 r0, r1", Rule::MemoryOrder),
        ("r4 = LOAD.i32 r0, r1; BARRIER", Rule::MemoryOrder),
        ("DISCARD.b32 r0; STORE.i32 r2, r0, r1", Rule::MemoryOrder),
        ("r4 = MOV.i32 r0; JUMP #0x0 -> block1 |", Rule::BranchLast),
    ] {
        let mut code = scheduled(text, true);
        code.listing.blocks[0].lines.swap(0, 1);
        assert_eq!(broken_rule(&code), Some(rule), "{text}");
    }
    let corruptions: [fn(&mut Vec<Line<Note>>); 4] = [
        |lines| lines.clear(),
        |lines| lines.push(lines[0].clone()),
        |lines| lines[0].inst.sources[0].neg = true,
        |lines| lines[0].note.origin = None,
    ];
    for corrupt in corruptions {
        let mut code = scheduled("r4 = FADD.f32 r0, r1", true);
        corrupt(&mut code.listing.blocks[0].lines);
        assert_eq!(broken_rule(&code), Some(Rule::EachOnce));
    }
    let outside = schedule::schedule(Stage::Compute, assemble("r191 = LOAD.i64 r0, r1"), true);
    assert_eq!(broken_rule(&outside), Some(Rule::RegisterFile));
}

#[test]
fn dead_code_and_unread_words_go_but_preloads_stay() {
    let listing = "shader: MESA_SHADER_COMPUTE\nblock0 {\n0 = MOV.i32 r55\n1 = MOV.i32 r60
        2 = LOAD.i128 1, 1\n3, 4, 5, 6 = SPLIT.i32 2\n7 = FADD.f32 6, 0\nSTORE.i32 4, 1, 1\n}\n";
    let mut program = parse(listing).unwrap().remove(0);
    Adreno::new(192, &Default::default()).order_by_depth(&mut program);
    let print = |inst: &Instruction<Value>| program.numbered(inst).to_string();
    assert_eq!(
        program.instructions().map(print).collect::<Vec<_>>().join("; "),
        "0 = MOV.i32 r55; 1 = MOV.i32 r60; 2 = LOAD.i64 1, 1; 3, 4 = SPLIT.i32 2; STORE.i32 4, 1, 1"
    );
}

#[test]
fn ordering_keeps_the_effects_and_raises_no_pressure_past_the_limit() {
    let mut raised = 0;
    for seed in 0..24 {
        let (budget, limit) = if seed % 2 == 0 { (20, 15) } else { (48, 36) };
        let target = Adreno::new(budget, &Default::default());
        let peak = |program: &Program| {
            let mut posed = Posed::default();
            target.pose(&Prepared::new(program.clone(), &target), &mut posed);
            Liveness::new(&posed.problem).peak_pressure()
        };
        let (pressure, depth) = (8 + 3 * seed as usize / 2, seed as usize % 3);
        let mut old = generate(&Settings { seed, pressure, depth, ..Settings::default() }).unwrap();
        old.normalize_layout(Instruction::jump);
        target.legalise(&mut old).unwrap();
        remove_dead_code(&mut old);
        let mut new = old.clone();
        target.order_by_depth(&mut new);
        new.validate().unwrap();

        assert!(peak(&new) <= peak(&old).max(limit), "seed {seed}");
        if peak(&old) > budget {
            let classes =
                |it: &Program| it.instructions().map(|i| i.opcode.class()).collect::<Vec<_>>();
            assert_eq!(classes(&new), classes(&old), "seed {seed} spills, yet was reordered");
        }
        raised += usize::from(peak(&new) > peak(&old));
        let effects = |program| interpret(program, &Inputs::new(seed), 1 << 20).effects.unwrap();
        effects(&old).admit(&effects(&new)).unwrap();
    }
    assert!(raised > 0, "the scheduler never used the room that it had");
}
