use crate::analysis::Liveness;
use crate::testing::{allocate, builder, define, finish, read};
use crate::{Allocation, Edit, Mender, Problem, ProblemBuilder, Size, Value, check};

fn define_halves(builder: &mut ProblemBuilder, count: usize) -> Vec<Value> {
    let halves: Vec<_> = (0..count).map(|_| define(builder)).collect();
    halves.into_iter().map(|value| builder.halve(value)).collect()
}

/// What each allocator that handles halves makes of `problem`.
fn allocations(problem: &Problem) -> Vec<Allocation> {
    let (liveness, tier) = (Liveness::new(problem), &problem.tiers()[0]);
    let mended =
        Mender::default().mend(problem, &liveness, liveness.residency(), tier, &[]).unwrap();
    check(problem, &mended).unwrap();
    ["lcra", "ssa", "linear-scan"]
        .map(|spec| allocate(spec, problem))
        .into_iter()
        .chain([mended])
        .collect()
}

fn spills(allocation: &Allocation) -> Vec<Size> {
    let edits = allocation.edits.iter().enumerate();
    let spills = edits.filter(|(_, edit)| matches!(edit.1, Edit::Spill { .. }));
    spills.map(|(position, _)| allocation.edit_size(position)).collect()
}

#[test]
fn two_halves_take_one_register() {
    let mut b = builder(6);
    let (whole, halves) = ([(); 2].map(|()| define(&mut b)), define_halves(&mut b, 8));
    read(&mut b, &[&whole[..], &halves].concat());
    let problem = finish(b);
    assert_eq!(Liveness::new(&problem).peak_pressure(), 6);
    allocations(&problem).iter().for_each(|allocation| assert_eq!(allocation.edits, []));
}

#[test]
fn whole_words_take_over_the_registers_that_halves_leave() {
    let mut b = builder(4);
    let halves = define_halves(&mut b, 8);
    read(&mut b, &halves);
    // The two that stay were not neighbours, and have to share a register now.
    read(&mut b, &[halves[1], halves[6]]);
    read(&mut b, &[]);
    let whole = [(); 3].map(|()| define(&mut b));
    read(&mut b, &[&whole[..], &[halves[1], halves[6]]].concat());
    allocations(&finish(b)).iter().for_each(|allocation| assert_eq!(spills(allocation), []));
}

#[test]
fn halves_beyond_their_reach_are_spilled_as_halves() {
    let mut b = builder(16);
    b.half_reach(2);
    define_halves(&mut b, 5).into_iter().for_each(|half| read(&mut b, &[half]));
    allocations(&finish(b))
        .iter()
        .for_each(|allocation| assert_eq!(spills(allocation), [Size::Half]));
}
