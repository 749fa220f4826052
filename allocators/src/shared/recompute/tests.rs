use crate::testing::{allocate, define, finish, read};
use crate::{
    Core, Edit, Features, Kind, Operand, Problem, ProblemBuilder, RegSet, Tier, Value, random,
};

fn compute(builder: &mut ProblemBuilder, sources: &[Value]) -> Value {
    let (result, sources) =
        (builder.result(1), Vec::from_iter(sources.iter().copied().map(Operand::new)));
    let inst = builder.inst(&sources, &[Operand::new(result)]);
    builder.describe(inst, Kind::Arithmetic, true);
    result
}

/// Four words are live at the peak, of which one can be made from another in two steps. A texture
/// takes so many `cycles`.
fn crowded(tiers: &[(usize, bool, u32)], cycles: u16) -> Problem {
    let tier = |&(count, may_spill, _): &_| Tier { allowed: RegSet::range(0..count), may_spill };
    let mut b = ProblemBuilder::new(&Vec::from_iter(tiers.iter().map(tier)));
    b.core(Core::new(1).with_latency(Kind::Texture, cycles).with_latency(Kind::Memory, 100));
    b.threads(tiers.iter().map(|tier| tier.2));
    b.block(0);
    let source = define(&mut b);
    b.describe(crate::Inst(0), Kind::Texture, false);
    let step = compute(&mut b, &[source]);
    let result = compute(&mut b, &[step]);
    read(&mut b, &[result]);
    let others = [define(&mut b), define(&mut b)];
    read(&mut b, &others);
    read(&mut b, &[result, source]);
    finish(b)
}

/// The tier, the recomputations and the other edits.
fn outcome(spec: &str, problem: &Problem) -> [usize; 3] {
    let allocation = allocate(spec, problem);
    let repeats = allocation.recomputations(problem).count();
    [allocation.tier, repeats, allocation.edits.len() - repeats]
}

#[test]
fn a_chain_is_run_again_instead_of_a_spill() {
    let problem = crowded(&[(3, true, 1)], 1);
    for spec in ["lcra", "ssa", "linear-scan"] {
        assert_eq!(outcome(spec, &problem), [0, 2, 0], "{spec}");
        assert_eq!(outcome(spec, &problem.without_recomputation()), [0, 0, 2], "{spec}");
    }
}

#[test]
fn threads_are_bought_only_if_there_are_waits_to_hide() {
    let tiers = [(3, false, 4), (4, true, 2)];
    assert_eq!(outcome("lcra", &crowded(&tiers, 100)), [0, 2, 0]);
    assert_eq!(outcome("lcra", &crowded(&tiers, 1)), [1, 0, 0]);
}

#[test]
fn a_tier_is_reached_by_spilling_only_if_that_is_faster() {
    let tiers = [(3, true, 4), (4, true, 2)];
    assert_eq!(outcome("lcra", &crowded(&tiers, 1000).without_recomputation()), [0, 0, 2]);
    assert_eq!(outcome("lcra", &crowded(&tiers, 10).without_recomputation()), [1, 0, 0]);
}

#[test]
fn random_problems_are_recomputed_correctly_and_fill_less() {
    let (mut repeats, mut fills) = (0, [0, 0]);
    let problems = (0..1500).map(|seed| random::solvable_with(seed, Features::RECOMPUTATION));
    for problem in problems.filter(|it| it.has_repeatable() && it.word_count() < 200) {
        for spec in ["lcra", "ssa", "linear-scan"] {
            let both = [&problem, &problem.without_recomputation()].map(|it| allocate(spec, it));
            repeats += both[0].recomputations(&problem).count();
            for (count, allocation) in fills.iter_mut().zip(both) {
                *count +=
                    allocation.edits.iter().filter(|it| matches!(it.1, Edit::Fill { .. })).count();
            }
        }
    }
    assert!(repeats > 300 && fills[0] < fills[1], "{repeats}, {fills:?}");
}
