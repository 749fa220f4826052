mod brute_force;
mod tiny;

use super::*;
use crate::{
    Block, Component, IdentityKind, Operand, ProblemBuilder, Reg, RegSet, Tier, check, random,
};

const AMPLE: Effort = Effort(u64::MAX);

fn allocate(problem: &Problem, effort: Effort) -> Result<Allocation, Error> {
    let allocation = Exact::new(effort).unwrap().allocate(problem)?;
    check(problem, &allocation).unwrap_or_else(|error| panic!("{error}\n{problem}"));
    Ok(allocation)
}

/// The optimum of a tier's model, found with no heuristic's help. Its allocation is checked.
fn optimum(problem: &Problem, tier: usize, mut effort: Effort) -> Result<Option<usize>, Exhausted> {
    let file = UsableRegisters::new(problem, &problem.tiers()[tier]);
    let model = Model::new(problem, &Liveness::new(problem), file, &mut effort)?;
    let outcome = search::fewest_copies(&model, &model.hints(&[]), None, &mut effort)?;
    let SearchOutcome::Optimum { copies, bases } = outcome else { return Ok(None) };
    let allocation = Allocation { tier, ..emit::allocation(problem, &model, &bases) };
    check(problem, &allocation).unwrap_or_else(|error| panic!("{error}\n{problem}"));
    Ok(Some(copies))
}

#[test]
fn the_search_and_its_claims_agree_with_brute_force() {
    let (mut optima, mut proofs) = (std::collections::BTreeSet::new(), [0, 0]);
    for seed in 0..1000 {
        let problem = tiny::problem(seed);
        let tiers = problem.tiers().iter();
        let fewest: Vec<_> = tiers.map(|tier| brute_force::fewest_copies(&problem, tier)).collect();
        for (tier, &copies) in fewest.iter().enumerate() {
            assert_eq!(optimum(&problem, tier, AMPLE).unwrap(), copies, "tier {tier}\n{problem}");
        }
        optima.extend(fewest.iter().copied());

        let best = fewest.iter().enumerate().find_map(|(tier, &copies)| Some((tier, copies?)));
        let Some(best) = best else { continue };
        let allocation = allocate(&problem, AMPLE).unwrap();
        let score = Score::of(&problem, &allocation);
        let is_optimal = (score.tier, score.moves) <= best;
        assert!(score.tier <= best.0, "{problem}");
        assert_eq!(allocation.proven, Some(is_optimal), "{problem}");
        proofs[usize::from(is_optimal)] += 1;
    }
    assert!(optima.contains(&None) && (0..6).all(|copies| optima.contains(&Some(copies))));
    assert!(proofs[0] > 0 && proofs[1] > 300, "{proofs:?}");
}

#[test]
fn optima_of_random_problems_pass_the_checker() {
    let problems = (0..600).map(random::solvable).filter(|problem| problem.word_count() < 40);
    let solved = problems.filter(|problem| {
        matches!(optimum(problem, problem.tiers().len() - 1, Effort(100_000)), Ok(Some(_)))
    });
    assert!(solved.count() > 50);
}

/// Reads a vector of `width` words in the order `components`, fixed where the vector arrives.
fn shuffle(width: usize, components: &[u8], tier: Tier) -> Problem {
    let mut b = ProblemBuilder::new(&[tier]);
    let value = b.preload(Reg(0), width);
    b.block(0);
    let components = components.iter().map(|&index| Some(Component { value, index }));
    let shuffled = b.identity(IdentityKind::Collect, components);
    b.branch(&[Operand::new(shuffled).fixed_at(Reg(0))], &[]);
    b.finish()
}

const FOUR: Tier = Tier { allowed: RegSet([0b1111, 0, 0, 0]), may_spill: false };

#[test]
fn a_proof_takes_effort() {
    let problem = shuffle(1, &[0, 0, 0], FOUR);
    for (effort, is_proven) in [(Effort(0), false), (Effort(1000), true)] {
        let allocation = allocate(&problem, effort).unwrap();
        assert_eq!(
            (Score::of(&problem, &allocation).moves, allocation.proven),
            (2, Some(is_proven))
        );
    }
}

#[test]
fn a_cycle_that_costs_more_than_its_copies_is_not_proven() {
    let problem = shuffle(2, &[1, 0], FOUR);
    let allocation = allocate(&problem, AMPLE).unwrap();
    assert_eq!(optimum(&problem, 0, AMPLE).unwrap(), Some(2));
    assert_eq!((Score::of(&problem, &allocation).moves, allocation.proven), (3, Some(false)));
}

#[test]
fn a_problem_that_must_spill_is_not_proven() {
    let mut b = ProblemBuilder::new(&[Tier { may_spill: true, ..FOUR }]);
    b.block(0);
    let values = [(); 5].map(|()| {
        let value = b.result(1);
        b.inst(&[], &[Operand::new(value)]);
        value
    });
    for value in values {
        b.inst(&[Operand::new(value)], &[]);
    }
    b.branch(&[], &[]);
    let problem = b.finish();
    let allocation = allocate(&problem, AMPLE).unwrap();
    assert_eq!((Score::of(&problem, &allocation).spill_cost, allocation.proven), (20, Some(false)));
}

#[test]
fn a_phi_of_nothing_takes_no_register_of_the_tier() {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::EMPTY, ..FOUR }]);
    let nothing = b.undefined(1);
    b.block(0);
    b.branch(&[], &[Block(1), Block(2)]);
    for _ in 0..2 {
        b.block(0);
        b.jump(Block(3), [nothing]);
    }
    b.block(0);
    let phi = b.phi();
    b.branch(&[Operand::new(phi)], &[]);
    assert_eq!(optimum(&b.finish(), 0, AMPLE).unwrap(), Some(0));
}

#[test]
fn no_heuristic_is_better_by_its_own_measure() {
    let registry = Registry::builtin();
    for seed in 0..60 {
        let problem =
            random::solvable_with(seed, [Features::NONE, Features::VERSION_2][seed as usize % 2]);
        let own = Score::of(&problem, &allocate(&problem, Effort(20_000)).unwrap());
        for name in registry.defaults().map(Entry::name) {
            let answer = registry.resolve(name).unwrap().instantiate().unwrap().allocate(&problem);
            assert!(answer.iter().all(|it| own <= Score::of(&problem, it)), "{name}, seed {seed}");
        }
    }
}
