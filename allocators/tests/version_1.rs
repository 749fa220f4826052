//! Problems and Allocations that release 0.1 wrote open whole in every later one.
//!
//! The files in `stored/v1/` are never rewritten. A new version of a format gets a new folder.

use std::collections::BTreeSet;
use std::fs;

use rabench_allocators::{
    Allocation, Block, Component, Edit, IdentityKind, Inst, Obstacle, Operand, OperandId, Origin,
    Problem, ProblemBuilder, Reg, RegSet, Registry, Slot, Tier, Value, check,
};

/// Each pair of files, with all that [`features`] finds in it.
const STORED: [(&str, &str); 5] = [
    (
        "constraints",
        "align, clobber, collect, constant, fixed, move edit, move identity, preload, remat, split, \
         tie, undefined",
    ),
    ("irreducible", "clobber, fill, loop, move edit, phi, preload, spill, unproven"),
    (
        "nested-loops",
        "constant, fixed, loop, move edit, obstacle, phi, preload, proven, remat, tie, tiers, \
         undefined",
    ),
    ("spill", "fill, obstacle, spill, tiers, wide fill, wide spill"),
    ("swap", "loop, phi, preload, swap, tiers"),
];

fn text(name: &str, kind: &str) -> String {
    let path = format!("{}/tests/stored/v1/{name}.{kind}.json", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(&path).expect(&path)
}

fn open(name: &str) -> (Problem, Allocation) {
    let problem = serde_json::from_str(&text(name, "problem")).expect(name);
    (problem, serde_json::from_str(&text(name, "allocation")).expect(name))
}

/// Every part of version 1, and whether this pair uses it.
fn features(problem: &Problem, allocation: &Allocation) -> Vec<(&'static str, bool)> {
    let operands = || (0..problem.operand_count()).map(|id| problem.operand(OperandId::new(id)));
    let words = || problem.values().flat_map(|value| problem.words(value));
    let origins = || words().filter(|word| word.is_defined()).map(|&word| problem.origin(word));
    let mut insts = (0..problem.inst_count()).map(Inst::new);
    let has = |kind| problem.identities().any(|identity| identity.kind == kind);
    let edits = || allocation.edits.iter().map(|&(_, edit)| edit);
    vec![
        ("tiers", problem.tiers().len() > 1),
        ("loop", problem.blocks().any(|block| problem.loop_depth(block) > 0)),
        ("phi", origins().any(|origin| matches!(origin, Origin::Phi(_)))),
        ("preload", origins().any(|origin| matches!(origin, Origin::Preload(_)))),
        ("constant", origins().any(|origin| origin == Origin::Constant)),
        ("undefined", words().any(|word| !word.is_defined())),
        ("move identity", has(IdentityKind::Move)),
        ("collect", has(IdentityKind::Collect)),
        ("split", has(IdentityKind::Split)),
        ("fixed", operands().any(|operand| operand.fixed.is_some())),
        ("align", operands().any(|operand| operand.align > 1)),
        ("tie", operands().any(|operand| operand.tied.is_some())),
        ("clobber", insts.any(|inst| problem.clobbers(inst).is_some())),
        ("move edit", edits().any(|edit| matches!(edit, Edit::Move { .. }))),
        ("swap", edits().any(|edit| matches!(edit, Edit::Swap(..)))),
        ("remat", edits().any(|edit| matches!(edit, Edit::Remat { .. }))),
        ("spill", edits().any(|edit| matches!(edit, Edit::Spill { words: 1, .. }))),
        ("fill", edits().any(|edit| matches!(edit, Edit::Fill { words: 1, .. }))),
        ("wide spill", edits().any(|edit| matches!(edit, Edit::Spill { words: 2.., .. }))),
        ("wide fill", edits().any(|edit| matches!(edit, Edit::Fill { words: 2.., .. }))),
        ("obstacle", allocation.obstacle.is_some()),
        ("proven", allocation.proven == Some(true)),
        ("unproven", allocation.proven == Some(false)),
    ]
}

#[test]
fn each_pair_has_its_features_and_together_they_have_all() {
    let (mut all, mut used) = (BTreeSet::new(), BTreeSet::new());
    for (name, expected) in STORED {
        let (problem, allocation) = open(name);
        let features = features(&problem, &allocation);
        let found: BTreeSet<_> =
            features.iter().filter_map(|&(feature, is_used)| is_used.then_some(feature)).collect();
        assert_eq!(found, expected.split(", ").collect(), "{name}");
        all.extend(features.iter().map(|&(feature, _)| feature));
        used.extend(found);
    }
    assert_eq!(used, all);
}

// A reader and a writer that misread a field alike would pass the round trip. So the next three
// tests spell out what the files mean.

#[test]
fn constraints_and_identities_mean_what_they_did() {
    let allowed = RegSet::range(0..8) | RegSet::range(62..66);
    let part = |value, index| Some(Component { value, index });
    let mut builder = ProblemBuilder::new(&[Tier { allowed, may_spill: false }]);
    let (pair, constant) = (builder.preload(Reg(60), 2), builder.constant());
    let undefined = builder.undefined(2);
    builder.block(0);
    let quad = builder.result(4);
    builder.inst(&[Operand::new(pair).aligned_to(2)], &[Operand::new(quad).aligned_to(4)]);
    let high = builder.identity(IdentityKind::Split, [part(quad, 2), part(quad, 3)]);
    let loaded = builder.identity(IdentityKind::Move, [part(constant, 0)]);
    let gappy = builder.identity(IdentityKind::Collect, [part(high, 1), None, part(loaded, 0)]);
    let tied = Operand::new(builder.result(2));
    let call = builder.inst(&[undefined, gappy].map(Operand::new), &[tied.tied_to(1)]);
    builder.clobber(call, [Reg(0), Reg(1), Reg(64)].into_iter().collect());
    let outside = Operand::new(builder.result(1));
    builder.inst(&[Operand::new(high)], &[outside.fixed_at(Reg(200))]);
    builder.branch(&[tied.fixed_at(Reg(0)), outside, Operand::new(constant)], &[]);
    assert_eq!(open("constraints").0, builder.finish());
}

#[test]
fn tiers_edges_and_phis_mean_what_they_did() {
    let tier = |end, may_spill| Tier { allowed: RegSet::range(0..end), may_spill };
    let [header, latch, exit] = [1, 2, 3].map(Block::new);
    let mut builder = ProblemBuilder::new(&[tier(2, false), tier(4, true)]);
    let preloads = [Reg(0), Reg(1)].map(|reg| builder.preload(reg, 1));
    builder.block(0);
    builder.jump(header, preloads);
    builder.block(1);
    let (a, b) = (builder.phi(), builder.phi());
    builder.branch(&[Operand::new(a)], &[latch, exit]);
    builder.block(1);
    builder.jump(header, [b, a]);
    builder.block(0);
    builder.branch(&[a, b].map(Operand::new), &[]);
    assert_eq!(open("swap").0, builder.finish());
}

#[test]
fn an_allocation_means_what_it_did() {
    let edits = vec![
        (Inst::new(1), Edit::Spill { from: Reg(0), to: Slot(0), words: 4 }),
        (Inst::new(2), Edit::Spill { from: Reg(0), to: Slot(4), words: 1 }),
        (Inst::new(4), Edit::Fill { from: Slot(0), to: Reg(0), words: 4 }),
        (Inst::new(5), Edit::Fill { from: Slot(4), to: Reg(0), words: 1 }),
    ];
    let mut expected = Allocation::new(2, vec![Reg(0); 6], edits);
    expected.obstacle = Some(Obstacle { value: Some(Value::new(2)), at: Some(Inst::new(2)) });
    assert_eq!(open("spill").1, expected);
}

/// Otherwise a program that knows only version 1 could not read what is written today.
#[test]
fn each_file_is_written_back_byte_for_byte() {
    for (name, _) in STORED {
        let (problem, allocation) = open(name);
        assert_eq!(serde_json::to_string(&problem).unwrap(), text(name, "problem").trim_end());
        let written = serde_json::to_string(&allocation).unwrap();
        assert_eq!(written, text(name, "allocation").trim_end());
    }
}

#[test]
fn the_checker_accepts_each_allocation_but_not_without_its_edits() {
    for (name, _) in STORED {
        let (problem, mut allocation) = open(name);
        assert_eq!(check(&problem, &allocation), Ok(()), "{name}");
        allocation.edits.clear();
        assert!(check(&problem, &allocation).is_err(), "{name}");
    }
}

#[test]
fn every_allocator_solves_each_problem() {
    let registry = Registry::builtin();
    for spec in registry.entries().iter().map(|entry| entry.name()) {
        let mut allocator = registry.resolve(spec).unwrap().instantiate().unwrap();
        for (name, _) in STORED {
            let (problem, _) = open(name);
            let verdict = allocator.allocate(&problem).map(|answer| check(&problem, &answer));
            assert_eq!(verdict, Ok(Ok(())), "{spec} on {name}");
        }
    }
}
