//! Posing and applying, on small listings.

use rabench_allocators::{Allocation, Edit, IdentityKind, Inst, Operand, Origin, Problem};
use rabench_allocators::{Reg, RegSet, Slot, Tier, check};
use rabench_mali_ir::backend::{Posed, Prepared, Target};
use rabench_mali_ir::ir::Stage;

use super::*;

fn one_block(stage: &str, lines: &[&str]) -> Program {
    program(stage, &format!("block0 {{\n{}\n}}\n", lines.join("\n")))
}

fn pose(program: Program) -> (Prepared, Posed) {
    let (target, mut posed) = (bifrost(64), Posed::default());
    let prepared = Prepared::new(program, &target);
    target.pose(&prepared, &mut posed);
    posed.problem.validate().unwrap();
    (prepared, posed)
}

/// Each operand of an instruction: its width, then `@register` or `=tied source`.
fn operands(problem: &Problem, inst: usize) -> String {
    let describe = |id| {
        let Operand { value, fixed, tied, .. } = problem.operand(id);
        let fixed = fixed.map(|reg| format!("@{reg}")).unwrap_or_default();
        let tied = tied.map(|source| format!("={source}")).unwrap_or_default();
        format!("{}{fixed}{tied}", problem.width(value))
    };
    let sides = [problem.sources(Inst::new(inst)), problem.results(Inst::new(inst))];
    sides.map(|ids| ids.map(describe).collect::<Vec<_>>().join(" ")).join(" -> ")
}

/// The instructions of the first block after `edits`, with the operands in `registers`.
fn applied(program: Program, registers: &[u8], edits: &[(usize, Edit)]) -> Vec<String> {
    let (prepared, posed) = pose(program);
    let edits = edits.iter().map(|&(at, edit)| (Inst::new(at), edit)).collect();
    let allocation = Allocation::new(1, registers.iter().copied().map(Reg).collect(), edits);
    check(&posed.problem, &allocation).unwrap();
    let allocated = bifrost(64).apply(&prepared, &posed, &allocation);
    allocated.blocks[0].instructions.iter().map(ToString::to_string).collect()
}

const OUTPUT: [&str; 5] = [
    "0 = MOV.i32 r60",
    "1 = LD_VAR_IMM.v4.store.f32.center fau.y, index:0",
    "2 = ATEST 0, #0x0, atest-param",
    "3 = ZS_EMIT.z 1, fau.y, 2",
    "4 = BLEND.f32 1, 3, blend_descriptor_0, blend_descriptor_0[1], 1, sr_count:4, sr_count_2:2",
];

#[test]
fn fragment_output_is_fixed_and_a_blend_shader_may_be_called() {
    let problem = pose(one_block("FRAGMENT", &OUTPUT)).1.problem;
    assert_eq!(operands(&problem, 1), "1@r60 -> 1@r60");
    assert_eq!(operands(&problem, 2), "1 1 -> 1@r60");
    assert_eq!(operands(&problem, 3), "4@r0 1 2@r4 -> 1@r48");
    let clobbered = RegSet::range(0..16) | RegSet::range(48..49);
    assert_eq!(problem.clobbers(Inst::new(3)), Some(&clobbered));
}

#[test]
fn a_blend_shader_calls_none_and_keeps_to_sixteen_registers() {
    let problem = pose(one_block("BLEND", &OUTPUT)).1.problem;
    assert_eq!(operands(&problem, 3), "4 1 2 -> 1");
    assert_eq!(problem.clobbers(Inst::new(3)), None);
    assert_eq!(problem.tiers(), [Tier { allowed: RegSet::range(0..16), may_spill: false }]);
}

#[test]
fn a_budget_cuts_every_tier() {
    let tiers = |version, budget| {
        let tiers = Bifrost::new(version, budget).tiers(Stage::Fragment);
        assert!(tiers.iter().all(|tier| (RegSet::range(48..64) - tier.allowed).is_empty()));
        let low = |tier: &Tier| (tier.allowed - RegSet::range(48..64)).last().unwrap().0;
        tiers.iter().map(|tier| (low(tier), tier.may_spill)).collect::<Vec<_>>()
    };
    assert_eq!(tiers(Version::V7, 64), [(15, false), (47, true)]);
    assert_eq!(tiers(Version::V7, 33), [(15, false), (16, true)]);
    assert_eq!(tiers(Version::V7, 32), [(15, true)]);
    assert_eq!(tiers(Version::V7, 20), [(3, true)]);
    assert_eq!(tiers(Version::V6, 64), [(47, true)]);
}

#[test]
fn a_staging_vector_that_is_read_and_written_is_tied() {
    let lines = [
        "0 = LOAD.i96 u0, u0[1], byte_offset:0",
        "1 = TEXC 0, 0, 0, #0xf9000000, sr_count:2",
        "2 = TEXC _.h00, 0, 0, #0xf9000000, sr_count:0",
    ];
    let problem = pose(one_block("COMPUTE", &lines)).1.problem;
    assert_eq!(operands(&problem, 1), "2 1 1 -> 4=0");
    assert_eq!(operands(&problem, 2), "1 1 -> 4");
}

#[test]
fn copies_are_identities_and_each_constant_is_one_word() {
    let lines = [
        "0 = MOV.i32 u7.neg",
        "1 = MOV.i32 #0x7",
        "2 = COLLECT.i32 u7, #0x7, u7[1], fau.y",
        "3, 4 = SPLIT.i32 2",
        "5 = MOV.i32 2",
        "STORE.i128 2, 0, 4, byte_offset:0",
    ];
    let problem = pose(one_block("COMPUTE", &lines)).1.problem;
    assert_eq!((problem.inst_count(), problem.word_count()), (2, 3));
    let seen = problem.identities().map(|identity| {
        let words = problem.words(identity.result).iter();
        let words = words.map(|&word| word.is_defined().then(|| word.index()));
        (identity.kind, words.collect::<Vec<_>>())
    });
    let expected = [
        (IdentityKind::Move, vec![Some(0)]),
        (IdentityKind::Move, vec![Some(1)]),
        (IdentityKind::Collect, vec![Some(0), Some(1), Some(2), None]),
        (IdentityKind::Split, vec![Some(0)]),
        (IdentityKind::Split, vec![Some(1)]),
        (IdentityKind::Split, vec![Some(0)]),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

#[test]
fn phi_sources_follow_the_from_order_and_a_lone_predecessor_makes_no_phi() {
    let blocks = "block0 {\n0 = MOV.i32 r61\nBRANCHZ.i16.eq 0.h00, #0x0 -> block2\n} -> block2 block1\n\
        block1 {\n1 = PHI 0\nJUMP #0x0 -> block3\n} -> block3 from block0\n\
        block2 {\n} -> block3 from block0\n\
        block3 {\n2 = PHI #0x5, 1\n3 = PHI 0, fau.y\n} from block2 block1\n";
    let problem = pose(program("COMPUTE", blocks)).1.problem;
    let origins = |block| {
        let sources = problem.phi_sources(rabench_allocators::Block::new(block)).iter();
        let words = sources.map(|&value| problem.words(value)[0]);
        words.map(|word| word.is_defined().then(|| problem.origin(word))).collect::<Vec<_>>()
    };
    assert_eq!(origins(1), [Some(Origin::Preload(Reg(61))), None]);
    assert_eq!(origins(2), [Some(Origin::Constant), Some(Origin::Preload(Reg(61)))]);
}

#[test]
fn a_problem_keeps_nothing_of_the_one_whose_memory_it_reuses() {
    let (_, mut reused) = pose(one_block("FRAGMENT", &["9 = MOV.i32 u1", OUTPUT[0]]));
    let (prepared, fresh) = pose(one_block("COMPUTE", &[OUTPUT[0], "1 = MOV.i32 u1"]));
    bifrost(64).pose(&prepared, &mut reused);
    assert_eq!(reused.problem, fresh.problem);
}

#[test]
fn edits_become_instructions_where_they_were_placed() {
    let lines = [
        "0 = LOAD.i64 u0, u0[1], byte_offset:0",
        "1 = MOV.i32 u3[1].neg",
        "STORE.i64 0, 1, #0x0, byte_offset:0",
    ];
    let edits = [
        (1, Edit::Swap(Reg(2), Reg(3))),
        (1, Edit::Move { from: Reg(2), to: Reg(4) }),
        (1, Edit::Move { from: Reg(4), to: Reg(4) }),
        (1, Edit::Spill { from: Reg(3), to: Slot(6), words: 2 }),
        (1, Edit::Fill { from: Slot(6), to: Reg(8), words: 2 }),
        (1, Edit::Remat { word: rabench_allocators::Word::new(2), to: Reg(1) }),
    ];
    let expected = [
        "r2:r3 = LOAD.i64 u0, u0[1], byte_offset:0",
        "r2 = LSHIFT_XOR.i32 r2, r3, #0x0.b0",
        "r3 = LSHIFT_XOR.i32 r3, r2, #0x0.b0",
        "r2 = LSHIFT_XOR.i32 r2, r3, #0x0.b0",
        "r4 = MOV.i32 r2",
        "STORE.i64.tl r3:r4, #0x18, #0x0, byte_offset:0",
        "r8:r9 = LOAD.i64.tl #0x18, #0x0, byte_offset:0",
        "r1 = MOV.i32 u3[1]",
        "STORE.i64 r8:r9, r1, #0x0, byte_offset:0",
    ];
    assert_eq!(applied(one_block("COMPUTE", &lines), &[2, 8, 1], &edits), expected);
}

#[test]
fn spills_keep_clear_of_a_programs_own_thread_local_data() {
    let program = one_block("COMPUTE", &["0 = LOAD.i32.tl #0x0, #0x0, byte_offset:0"]);
    let spill = Edit::Spill { from: Reg(0), to: Slot(0), words: 1 };
    let code = applied(program, &[0], &[(1, spill)]);
    assert_eq!(code[1], "STORE.i32.tl r0, #0x1000000, #0x0, byte_offset:0");
}

#[test]
fn a_dual_texture_descriptor_names_the_second_result() {
    let line = "0, 1 = TEXC_DUAL _.h00, #0x0, #0x0, #0xf9f00015, sr_count:1, sr_count_2:1";
    let code = applied(one_block("FRAGMENT", &[line]), &[0, 0x21], &[]);
    assert!(code[0].contains("#0xf9f21015"), "{}", code[0]);
}

#[test]
fn legalising_moves_just_the_sources_in_excess() {
    let legalised = |line: &str| {
        let mut program = one_block("FRAGMENT", &["0 = MOV.i32 r60", line]);
        bifrost(64).legalise(&mut program).map_err(|error| error.to_string())?;
        let lines = program.instructions().skip(1).map(|inst| program.numbered(inst).to_string());
        Ok::<_, String>(lines.collect::<Vec<_>>().join("; "))
    };
    for legal in [
        "1 = FMA.f32 u1, u1[1], #0x0.neg",
        "1 = FMA.f32 #0x1, #0x2, #0x1",
        "1 = COLLECT.i32 u1, u2, #0x3, #0x4",
        "1 = ATEST 0, fau.y, atest-param",
    ] {
        assert_eq!(legalised(legal).unwrap(), legal);
    }
    for (illegal, expected) in [
        ("1 = FMA.f32 u1, u2.neg, 0", "2 = MOV.i32 u2; 1 = FMA.f32 u1, 2.neg, 0"),
        ("1 = FMA.f32 #0x1, u2, 0", "2 = MOV.i32 u2; 1 = FMA.f32 #0x1, 2, 0"),
        ("1 = FMA.f32 #0x1, #0x2, #0x3", "2 = MOV.i32 #0x3; 1 = FMA.f32 #0x1, #0x2, 2"),
        ("1 = FMAX.f32 u1, #0x0", "2 = MOV.i32 #0x0; 1 = FMAX.f32 u1, 2"),
        ("1 = ATEST 0, #0x1, atest-param", "2 = MOV.i32 #0x1; 1 = ATEST 0, 2, atest-param"),
        ("STORE.i32 #0x0, 0, 0", "1 = MOV.i32 #0x0; STORE.i32 1, 0, 0"),
    ] {
        assert_eq!(legalised(illegal).unwrap(), expected);
    }
}
