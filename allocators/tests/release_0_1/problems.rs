//! Posing a problem, and reading it as an allocator does.

use rabench_allocators::{
    Block, Component, Identity, IdentityKind, Ids, Inst, InvalidProblem, Operand, OperandId,
    Origin, Problem, ProblemBuilder, Reg, RegSet, Tier, Value, Word,
};

use crate::samples::{counter, tier, words};

#[test]
fn the_graph_is_as_it_was_built() {
    let problem = counter(&[tier(0..4, true)]);
    assert_eq!(problem.validate(), Ok(()));
    let Tier { allowed, may_spill } = problem.tiers()[0];
    assert_eq!((allowed, may_spill), (RegSet::range(0..4), true));

    let [entry, header, latch, exit] = [0, 1, 2, 3].map(Block::new);
    assert!(problem.blocks().eq([entry, header, latch, exit]));
    assert_eq!(problem.predecessors(header), [entry, latch]);
    assert_eq!(problem.successors(header), [latch, exit]);
    assert_eq!((problem.loop_depth(header), problem.weight(header)), (1, 8));
    assert_eq!(problem.phis(header), [Value::new(2)]);
    assert_eq!(problem.phi_sources(latch), [Value::new(3)]);
    assert_eq!(problem.preloads(), [(Value::new(0), Reg(3))]);

    let [add, test] = [1, 2].map(Inst::new);
    assert!(problem.insts(header).eq([add, test]));
    assert_eq!((problem.first_inst(header), problem.terminator(header)), (add, test));
    assert_eq!(problem.block_of(test), header);
    assert!(problem.sources(add).eq([OperandId::new(0)]));
    assert!(problem.results(add).eq([OperandId::new(1)]));
    assert_eq!(problem.operand(OperandId::new(1)), Operand::new(Value::new(3)).tied_to(0));
    assert_eq!(problem.operand_words(OperandId::new(1)), words([3]));
    assert!(problem.is_plain(test) && !problem.is_plain(add));
    assert_eq!((problem.word_count(), problem.inst_count(), problem.operand_count()), (4, 5, 5));
}

#[test]
fn ids_are_iterators_that_outlive_their_problem() {
    let values: Ids<Value> = counter(&[tier(0..4, true)]).values();
    assert_eq!((values.len(), values.clone().nth(1)), (4, Some(Value::new(1))));
    assert!(values.rev().map(Value::index).eq([3, 2, 1, 0]));
}

#[test]
fn a_word_has_one_of_four_origins() {
    let problem = counter(&[tier(0..4, true)]);
    let describe = |word| match problem.origin(word) {
        Origin::Preload(reg) => format!("arrives in {}", Reg::index(reg)),
        Origin::Constant => "constant".to_owned(),
        Origin::Phi(block) => format!("phi of {}", Block::index(block)),
        Origin::Result(inst) => format!("result of {}", Inst::index(inst)),
    };
    let expected = ["arrives in 3", "constant", "phi of 1", "result of 1"];
    assert_eq!(words([0, 1, 2, 3]).map(describe), expected);
}

#[test]
fn operands_are_constrained_at_compile_time() {
    const LOOSE: Operand = Operand::new(Value::new(7));
    const BOUND: Operand = LOOSE.fixed_at(Reg(4)).aligned_to(2).tied_to(1);
    let fields =
        |Operand { value, fixed, align, tied, .. }| -> (Value, Option<Reg>, u8, Option<u8>) {
            (value, fixed, align, tied)
        };
    assert_eq!(fields(LOOSE), (Value::new(7), None, 1, None));
    assert_eq!(fields(BOUND), (Value::new(7), Some(Reg(4)), 2, Some(1)));
    let mut operand = LOOSE;
    (operand.fixed, operand.align, operand.tied) = (Some(Reg(4)), 2, Some(1));
    assert_eq!(operand, BOUND);
}

#[test]
fn identities_list_existing_words() {
    let part = |value, index: u8| Some(Component { value, index });
    let mut builder = ProblemBuilder::new(&[tier(0..16, false)]);
    let vector = builder.preload(Reg(0), Problem::MAX_WIDTH);
    builder.block(0);
    let last = builder.identity(IdentityKind::Split, [part(vector, 15)]);
    let copy = builder.identity(IdentityKind::Move, vec![part(last, 0)]);
    let pair = builder.identity(IdentityKind::Collect, [None, part(copy, 0)].into_iter());
    assert_eq!(builder.words(pair), [Word::UNDEFINED, Word::new(15)]);
    let end = builder.branch(&[Operand::new(pair)], &[]);
    let problem = builder.finish();
    assert_eq!((problem.width(vector), problem.words(copy)), (16, &words([15])[..]));

    let identities = problem.identities();
    let name = |identity: Identity<'_>| match identity.kind {
        IdentityKind::Move => "move",
        IdentityKind::Collect => "collect",
        IdentityKind::Split => "split",
    };
    assert!(identities.clone().map(name).eq(["split", "move", "collect"]));
    assert_eq!(identities.len(), 3);
    let Identity { kind, before, result, sources, .. } = identities.last().unwrap();
    assert_eq!((kind as u8, before, result), (1, end, pair));
    let &[None, Some(Component { value, index })] = sources else { panic!("{sources:?}") };
    assert_eq!((value, index), (copy, 0));
}

#[test]
fn three_ways_to_add_an_instruction_agree() {
    let pose = |add: fn(&mut ProblemBuilder, Value)| {
        let used = counter(&[tier(0..8, true)]);
        let mut builder = ProblemBuilder::recycling(used, &[tier(0..2, false)]);
        let source = builder.undefined(1);
        builder.block(0);
        add(&mut builder, source);
        builder.clobber(Inst::new(0), RegSet::range(0..1));
        builder.branch(&[], &[]);
        builder.finish()
    };
    let listed = pose(|builder, source| {
        let result = builder.result(1);
        builder.inst(&[Operand::new(source)], &[Operand::new(result)]);
    });
    let piecewise = pose(|builder, source| {
        let result = builder.result(1);
        builder.operand(Operand::new(source));
        builder.operand(Operand::new(result));
        builder.close_inst(1);
    });
    let arithmetic = pose(|builder, source| _ = builder.arithmetic::<2>([None, Some(source)]));
    assert_eq!([&piecewise, &arithmetic], [&listed; 2]);
    assert_eq!((listed.tiers(), listed.inst_count()), (&[tier(0..2, false)][..], 2));
    assert_eq!(listed.clobbers(Inst::new(0)), Some(&RegSet::range(0..1)));
    assert_eq!(listed.clobbers(Inst::new(1)), None);
}

#[test]
fn a_problem_is_printed_saved_and_validated() {
    let problem = counter(&[tier(0..4, true)]);
    assert!(problem.to_string().contains("block3"), "{problem}");
    let json = serde_json::to_value(&problem).unwrap();
    assert_eq!(json["version"], 1);
    assert_eq!(serde_json::from_value::<Problem>(json).unwrap(), problem);

    let error: InvalidProblem = counter(&[]).validate().unwrap_err();
    assert!(error.to_string().contains("tier"), "{error}");
    assert!(Problem::default().validate().is_err());
}
