//! The algorithm's decisions on small problems. Every answer also passes the checker.

use std::ops::Range;

use super::LcraClassic;
use crate::{
    Allocation, Allocator, Block, Component, Error, IdentityKind, Obstacle, Operand,
    ProblemBuilder, Reg, RegSet, Tier, Value, check,
};

fn tier(allowed: Range<usize>, may_spill: bool) -> Tier {
    Tier { allowed: RegSet::range(allowed), may_spill }
}

/// A problem whose entry block is open.
struct Program(ProblemBuilder);

impl Program {
    fn with_tiers(tiers: &[Tier]) -> Program {
        let mut builder = ProblemBuilder::new(tiers);
        builder.block(0);
        Program(builder)
    }

    fn new(registers: usize) -> Program {
        Program::with_tiers(&[tier(0..registers, true)])
    }

    fn compute(&mut self, width: usize, sources: &[Value]) -> Value {
        let result = self.0.result(width);
        let sources: Vec<_> = sources.iter().copied().map(Operand::new).collect();
        self.0.inst(&sources, &[Operand::new(result)]);
        result
    }

    fn write(&mut self, width: usize) -> Value {
        self.compute(width, &[])
    }

    fn read(&mut self, values: &[Value]) {
        self.0.inst(&values.iter().copied().map(Operand::new).collect::<Vec<_>>(), &[]);
    }

    fn read_at(&mut self, value: Value, reg: u8) {
        self.0.inst(&[Operand::new(value).fixed_at(Reg(reg))], &[]);
    }

    fn identity(&mut self, kind: IdentityKind, parts: &[(Value, u8)]) -> Value {
        self.0.identity(kind, parts.iter().map(|&(value, index)| Some(Component { value, index })))
    }

    fn split(&mut self, vector: Value, index: u8) -> Value {
        self.identity(IdentityKind::Split, &[(vector, index)])
    }

    fn copy(&mut self, value: Value) -> Value {
        self.identity(IdentityKind::Move, &[(value, 0)])
    }

    fn allocate(mut self) -> Result<Allocation, Error> {
        self.0.branch(&[], &[]);
        let problem = self.0.finish();
        problem.validate().unwrap();
        let allocation = LcraClassic::default().allocate(&problem)?;
        check(&problem, &allocation).unwrap();
        Ok(allocation)
    }

    #[track_caller]
    fn gives(self, registers: &[u8], edits: &[&str]) {
        let allocation = self.allocate().unwrap();
        let found: Vec<_> = allocation.registers.iter().map(|reg| reg.0).collect();
        let made = allocation.edits.iter().map(|(at, edit)| format!("{}: {edit}", at.index()));
        assert_eq!(
            format!("{found:?} {:?}", Vec::from_iter(made)),
            format!("{registers:?} {edits:?}")
        );
    }
}

#[test]
fn a_scalar_takes_the_register_of_a_dead_component() {
    let mut p = Program::new(8);
    let vector = p.write(4);
    let (x, z) = (p.split(vector, 0), p.split(vector, 2));
    let (a, b) = (p.write(1), p.write(1));
    p.read(&[x, z, a, b]);
    p.gives(&[0, 1, 3, 0, 2, 1, 3], &[]);
}

#[test]
fn a_collect_is_coalesced_only_by_luck() {
    let collect = |order: [usize; 2]| {
        let mut p = Program::new(8);
        let parts = [p.write(1), p.write(1)];
        let pair = p.identity(IdentityKind::Collect, &order.map(|index| (parts[index], 0)));
        p.read(&[pair]);
        p
    };
    collect([0, 1]).gives(&[0, 1, 0], &[]);
    collect([1, 0]).gives(&[0, 1, 1], &["2: move r0 to r2"]);
}

#[test]
fn a_constant_is_loaded_where_the_input_did_and_dead_copies_go() {
    let mut p = Program::new(8);
    let constant = p.0.constant();
    let (loaded, _dead) = (p.copy(constant), p.copy(constant));
    let other = p.write(1);
    p.read(&[loaded, other, constant]);
    p.gives(&[1, 0, 1, 2], &["0: rematerialise w0 in r0", "1: rematerialise w0 in r2"]);
}

#[test]
fn the_move_of_a_preload_stays_in_its_register_even_outside_the_tier() {
    let mut p = Program::new(8);
    let preloads = [p.0.preload(Reg(5), 1), p.0.preload(Reg(48), 1)];
    let moved = preloads.map(|preload| p.copy(preload));
    p.read(&moved);
    p.gives(&[5, 48], &[]);
}

#[test]
fn two_dead_results_are_kept_apart() {
    let mut p = Program::new(8);
    let results = [p.0.result(2), p.0.result(2), p.0.result(1)];
    p.0.inst(&[], &results.map(Operand::new));
    p.gives(&[0, 2, 4], &[]);
}

#[test]
fn every_word_of_a_live_vector_avoids_a_clobber() {
    let mut p = Program::new(8);
    let vector = p.write(3);
    let call = p.0.inst(&[], &[]);
    p.0.clobber(call, RegSet::range(2..4));
    p.read(&[vector]);
    p.gives(&[4, 4], &[]);
}

#[test]
fn alignment_applies_to_any_source_at_its_offset() {
    let mut p = Program::new(8);
    let vector = p.write(3);
    let tail = p.identity(IdentityKind::Split, &[(vector, 1), (vector, 2)]);
    p.0.inst(&[Operand::new(vector), Operand::new(tail).aligned_to(2)], &[]);
    p.gives(&[1, 1, 2], &[]);
}

#[test]
fn a_tied_source_that_lives_on_is_copied_into_the_result() {
    let mut p = Program::new(8);
    let source = p.write(2);
    let result = p.0.result(1);
    p.0.inst(&[Operand::new(source)], &[Operand::new(result).tied_to(0)]);
    p.read(&[source, result]);
    p.gives(&[0, 2, 2, 0, 2], &["1: move r0 to r2", "1: move r1 to r3"]);
}

#[test]
fn a_value_fixed_in_two_places_is_copied_to_the_later() {
    let mut p = Program::with_tiers(&[tier(0..4, false)]);
    let value = p.write(1);
    p.read_at(value, 2);
    p.read_at(value, 200);
    p.gives(&[2, 2, 200], &["2: move r2 to r200"]);
}

#[test]
fn of_two_values_fixed_to_one_register_the_longer_lived_is_copied() {
    let mut p = Program::with_tiers(&[tier(0..4, false)]);
    let long = p.write(1);
    let other = p.write(1);
    p.read(&[other]);
    let short = p.write(1);
    p.read_at(short, 0);
    p.read_at(long, 0);
    p.gives(&[1, 0, 0, 0, 0, 0], &["5: move r1 to r0"]);
}

/// A loop with two phis, which start as new values and get `next(phis)` from the back edge.
fn looping(next: impl FnOnce(&mut Program, [Value; 2]) -> [Value; 2]) -> Program {
    let mut p = Program::new(8);
    let first = [p.write(1), p.write(1)];
    p.0.jump(Block::new(1), first);
    p.0.block(1);
    let phis = [p.0.phi(), p.0.phi()];
    p.0.branch(&phis.map(Operand::new), &[Block::new(2), Block::new(3)]);
    p.0.block(1);
    let next = next(&mut p, phis);
    p.0.jump(Block::new(1), next);
    p.0.block(0);
    p
}

#[test]
fn producers_write_phi_variables_directly() {
    let p = looping(|p, phis| phis.map(|phi| p.compute(1, &[phi])));
    p.gives(&[0, 1, 0, 1, 0, 0, 1, 1], &[]);
}

#[test]
fn phis_that_swap_go_through_their_variables() {
    let p = looping(|_, [a, b]| [b, a]);
    p.gives(&[0, 1, 0, 1], &["3: move r0 to r2", "4: move r1 to r0", "4: move r2 to r1"]);
}

#[test]
fn the_victim_has_the_most_constraints_however_often_it_is_read() {
    let mut p = Program::new(2);
    let busy = p.write(1);
    let brief = p.write(1);
    p.read(&[busy, busy, brief]);
    let (a, b) = (p.write(1), p.write(1));
    p.read(&[a, b]);
    p.read(&[busy]);
    p.gives(
        &[0, 0, 1, 1, 0, 0, 1, 0, 1, 0],
        &[
            "1: spill 1 from r0 to slot 0",
            "2: fill 1 from slot 0 to r1",
            "6: fill 1 from slot 0 to r0",
        ],
    );
}

#[test]
fn a_fill_starts_at_the_first_word_of_its_vector() {
    let mut p = Program::new(4);
    let vector = p.write(4);
    let z = p.split(vector, 2);
    p.write(4);
    p.read(&[z]);
    p.gives(&[0, 0, 2], &["1: spill 4 from r0 to slot 0", "2: fill 3 from slot 0 to r0"]);
}

#[test]
fn a_preload_is_spilled_when_nothing_else_can_be() {
    let mut p = Program::new(2);
    let preload = p.0.preload(Reg(1), 1);
    let pair = p.write(2);
    p.read(&[pair]);
    p.read(&[preload]);
    p.gives(&[0, 0, 0], &["0: spill 1 from r1 to slot 0", "2: fill 1 from slot 0 to r0"]);
}

#[test]
fn operands_that_first_fit_would_fragment_are_arranged_by_search() {
    let mut p = Program::new(5);
    let results = [p.0.result(1), p.0.result(4)];
    p.0.inst(&[], &[Operand::new(results[0]), Operand::new(results[1]).aligned_to(4)]);
    assert_eq!(p.allocate().unwrap().registers, [Reg(4), Reg(0)]);
}

#[test]
fn the_first_tier_that_fits_is_taken_and_too_much_is_an_error() {
    let three_live = |tiers: &[Tier]| {
        let mut p = Program::with_tiers(tiers);
        let values = [p.write(1), p.write(1), p.write(1)];
        p.read(&values);
        p.allocate()
    };
    let obstacle = Obstacle { value: Some(Value::new(2)), at: Some(crate::Inst::new(2)) };
    let allocation = three_live(&[tier(0..2, false), tier(0..3, true)]).unwrap();
    assert_eq!((allocation.tier, allocation.obstacle), (1, Some(obstacle)));
    assert!(matches!(three_live(&[tier(0..2, true)]), Err(Error::DoesNotFit(_))));
}
