use crate::shared::analysis::Liveness;
use crate::testing::{allocate, builder, collect, define, edits, read};
use crate::{Inst, Operand, Problem, random};

/// Whether every instruction needs just as many registers as it has distinct words.
fn demand_is_pressure(problem: &Problem) -> bool {
    (0..problem.inst_count()).map(Inst::new).all(|inst| {
        let mut operands = problem.sources(inst).chain(problem.results(inst));
        problem.clobbers(inst).is_none() && operands.all(|id| problem.is_loose(id))
    })
}

#[test]
fn a_tier_is_reached_without_spills_whenever_the_demand_fits() {
    let mut exact_fits = 0;
    for problem in (0..3000).map(random::solvable).filter(demand_is_pressure) {
        let demand = Liveness::new(&problem).peak_pressure();
        let fitting = problem.tiers().iter().position(|tier| tier.allowed.len() >= demand);
        let Some(fitting) = fitting else { continue };
        exact_fits += usize::from(problem.tiers()[fitting].allowed.len() == demand);
        assert!(allocate("ssa", &problem).tier <= fitting, "{problem}");
    }
    assert!(exact_fits > 10, "{exact_fits}");
}

#[test]
fn live_words_make_way_for_a_vector_in_a_full_file() {
    let mut b = builder(4);
    let vector = b.result(4);
    b.inst(&[], &[Operand::new(vector)]);
    let component = |index| Some(crate::Component { value: vector, index });
    let kept = [0, 2].map(|index| b.identity(crate::IdentityKind::Split, [component(index)]));
    let pair = b.result(2);
    b.inst(&[], &[Operand::new(pair)]);
    read(&mut b, &[kept[0], kept[1], pair]);
    assert_eq!(edits("ssa", b), [1, 0, 0, 0]);
}

#[test]
fn scalars_are_written_into_the_vector_that_collects_them() {
    let mut b = builder(8);
    let [x, other, y, z] = [(); 4].map(|()| define(&mut b));
    let vector = collect(&mut b, &[z, x, y]);
    read(&mut b, &[vector, other]);
    assert_eq!(edits("ssa", b), [0, 0, 0, 0]);
}

#[test]
fn a_constant_is_loaded_again_instead_of_raising_the_demand() {
    let mut b = builder(2);
    let constant = b.constant();
    read(&mut b, &[constant]);
    let both = [define(&mut b), define(&mut b)];
    read(&mut b, &both);
    read(&mut b, &[constant]);
    assert_eq!(edits("ssa", b), [0, 2, 0, 0]);
}
