//! Holds the bound against brute force, against the allocators, and against allocations that a
//! simpler bound would exceed.

mod brute_force;

use rabench_allocators::{Allocation, Block, Features, Inst, Operand, ProblemBuilder, Reg};
use rabench_allocators::{RegSet, Registry, Slot, Tier, Value, check, random};

use self::brute_force::Shape;
use super::*;
use crate::Usage;

fn tier(registers: usize) -> Tier {
    Tier { allowed: RegSet::range(0..registers), may_spill: true }
}

fn operands(values: &[Value]) -> Vec<Operand> {
    values.iter().copied().map(Operand::new).collect()
}

fn spill_cost(problem: &Problem, allocation: &Allocation) -> u64 {
    check(problem, allocation).unwrap();
    let edits = Usage::of(problem, allocation).edits.into_iter();
    let accesses = edits.filter(|it| matches!(it.1, Edit::Spill { .. } | Edit::Fill { .. }));
    accesses.map(|(loop_depth, ..)| Problem::access_cost_at_depth(loop_depth)).sum()
}

/// Asserts that an allocation is valid, and that both it and the bound come to `cost`.
#[track_caller]
fn assert_tight(problem: &Problem, registers: &[u8], edits: &[(Inst, Edit)], cost: u64) {
    let registers = registers.iter().copied().map(Reg).collect();
    assert_eq!(spill_cost(problem, &Allocation::new(0, registers, edits.to_vec())), cost);
    assert_eq!(spill_bound(problem), cost);
}

fn define(builder: &mut ProblemBuilder, width: usize) -> Value {
    let value = builder.result(width);
    builder.inst(&[], &operands(&[value]));
    value
}

#[test]
fn the_relaxation_is_at_most_the_optimum_and_usually_reaches_it() {
    for shape in [Shape::Straight, Shape::Diamond, Shape::Loop] {
        let (mut spilling, mut reached) = (0, 0);
        for seed in 0..150 {
            let problem = brute_force::tiny(shape, seed);
            problem.validate().unwrap();
            let (relaxed, optimum) = (relax(&problem).word_cost, brute_force::optimum(&problem));
            assert!(relaxed <= optimum as f64, "{relaxed} > {optimum}\n{problem}");
            assert!(spill_bound(&problem) <= optimum as u64, "{problem}");
            spilling += usize::from(optimum > 0);
            reached += usize::from(optimum > 0 && relaxed > optimum as f64 - 0.01);
        }
        assert!(4 * reached > 3 * spilling, "{shape:?}: {reached} of {spilling}");
    }
}

#[test]
fn no_allocator_is_below_the_bound() {
    let registry = Registry::builtin();
    let allocators = registry.defaults().map(|it| registry.resolve(it.name()).unwrap());
    let mut allocators: Vec<_> = allocators.map(|it| it.instantiate().unwrap()).collect();
    for features in [Features::NONE, Features::VERSION_2] {
        let mut compared = 0;
        for seed in 0..60 {
            let problem = random::solvable_with(seed, features);
            let bound = spill_bound(&problem);
            if bound == 0 {
                continue;
            }
            for allocation in allocators.iter_mut().filter_map(|it| it.allocate(&problem).ok()) {
                assert!(bound <= spill_cost(&problem, &allocation), "seed {seed}\n{problem}");
                compared += 1;
            }
        }
        assert!(compared >= 50, "{compared}");
    }
}

#[test]
fn one_access_moves_four_words() {
    let mut b = ProblemBuilder::new(&[tier(4)]);
    b.block(0);
    let vector = define(&mut b, 4);
    define(&mut b, 4);
    let last = b.branch(&operands(&[vector]), &[]);
    let problem = b.finish();
    let spill = (Inst::new(1), Edit::Spill { from: Reg(0), to: Slot(0), words: 4 });
    let fill = (last, Edit::Fill { from: Slot(0), to: Reg(0), words: 4 });
    assert_tight(&problem, &[0, 0, 0], &[spill, fill], 20);
    assert_eq!(relax(&problem).word_cost.round(), 80.0);
}

#[test]
fn one_access_moves_eight_halves() {
    let mut b = ProblemBuilder::new(&[tier(4)]);
    b.block(2);
    let halves = b.result(8);
    b.halve(halves);
    b.inst(&[], &operands(&[halves]));
    define(&mut b, 4);
    let last = b.branch(&operands(&[halves]), &[]);
    let spill = (Inst::new(1), Edit::Spill { from: Reg(0), to: Slot(0), words: 4 });
    let fill = (last, Edit::Fill { from: Slot(0), to: Reg(0), words: 4 });
    assert_tight(&b.finish(), &[0, 0, 0], &[spill, fill], 60);
}

#[test]
fn a_clobber_of_every_register_costs_a_spill_and_a_fill() {
    let mut b = ProblemBuilder::new(&[tier(2)]);
    b.block(0);
    let word = define(&mut b, 1);
    let call = b.inst(&[], &[]);
    b.clobber(call, RegSet::range(0..2));
    let last = b.branch(&operands(&[word]), &[]);
    let spill = (call, Edit::Spill { from: Reg(0), to: Slot(0), words: 1 });
    let fill = (last, Edit::Fill { from: Slot(0), to: Reg(0), words: 1 });
    assert_tight(&b.finish(), &[0, 0], &[spill, fill], 20);
}

#[test]
fn words_can_wait_outside_the_tier() {
    let mut b = ProblemBuilder::new(&[tier(1)]);
    let preloaded = b.preload(Reg(8), 1);
    b.block(0);
    let fixed = b.result(1);
    b.inst(&[], &[Operand::new(fixed).fixed_at(Reg(9))]);
    let free = define(&mut b, 1);
    b.branch(&operands(&[preloaded, fixed, free]), &[]);
    assert_tight(&b.finish(), &[9, 0, 8, 9, 0], &[], 0);
}

/// In one register: `x` crosses a diamond, as do two phis whose sources on each side are chosen
/// from `x`, an undefined word and a constant. Then all three are read, one by one.
fn diamond_with_phis(sides: impl Fn([Value; 3]) -> [[Value; 2]; 2]) -> Problem {
    let mut b = ProblemBuilder::new(&[tier(1)]);
    b.block(0);
    let choices = [define(&mut b, 1), b.undefined(1), b.constant()];
    b.branch(&[], &[1, 2].map(Block::new));
    for sources in sides(choices) {
        b.block(0);
        b.jump(Block::new(3), sources);
    }
    b.block(0);
    for value in [b.phi(), b.phi(), choices[0]] {
        b.inst(&operands(&[value]), &[]);
    }
    b.branch(&[], &[]);
    b.finish()
}

#[test]
fn phis_can_share_a_register_with_their_source() {
    assert_tight(&diamond_with_phis(|[x, ..]| [[x, x], [x, x]]), &[0; 4], &[], 0);
    assert_tight(&diamond_with_phis(|[x, any, _]| [[x, any], [any, x]]), &[0; 4], &[], 0);
    let distinct = diamond_with_phis(|[x, _, constant]| [[x, x], [x, constant]]);
    assert_eq!(spill_bound(&distinct), 20);
}

#[test]
fn phis_that_exchange_equal_words_stay_equal() {
    let mut b = ProblemBuilder::new(&[tier(1)]);
    b.block(0);
    let x = define(&mut b, 1);
    b.jump(Block::new(1), [x, x]);
    let header = b.block(1);
    let [p, q] = [b.phi(), b.phi()];
    b.branch(&operands(&[p, q]), &[2, 3].map(Block::new));
    b.block(1);
    b.jump(header, [q, p]);
    b.block(0);
    b.branch(&[], &[]);
    assert_tight(&b.finish(), &[0; 3], &[], 0);
}

#[test]
fn a_phi_can_share_a_register_with_a_constant() {
    let mut b = ProblemBuilder::new(&[tier(2)]);
    b.block(0);
    let (x, constant) = (define(&mut b, 1), b.constant());
    let load = Edit::Remat { word: b.words(constant)[0], to: Reg(1) };
    let branch = b.branch(&[], &[1, 2].map(Block::new));
    for _ in 0..2 {
        b.block(0);
        b.jump(Block::new(3), [constant]);
    }
    b.block(0);
    let phi = b.phi();
    b.inst(&operands(&[phi, constant]), &[]);
    b.branch(&operands(&[x]), &[]);
    assert_tight(&b.finish(), &[0, 1, 1, 0], &[(branch, load)], 0);
}

#[test]
fn a_problem_beyond_the_budget_keeps_its_peak() {
    let mut b = ProblemBuilder::new(&[tier(4)]);
    b.block(0);
    let values: Vec<_> = (0..804).map(|_| define(&mut b, 1)).collect();
    values.iter().for_each(|&value| _ = b.inst(&operands(&[value]), &[]));
    b.branch(&[], &[]);
    assert_eq!(spill_bound(&b.finish()), 2 * 10 * 800 / 4);
}
