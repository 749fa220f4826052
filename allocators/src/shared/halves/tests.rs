use crate::analysis::Liveness;
use crate::testing::{allocate, builder, define, finish, read};
use crate::{
    Allocation, Edit, Mender, Operand, Problem, ProblemBuilder, RegSet, Size, Tier, Value, check,
};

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

#[test]
fn a_half_result_takes_the_register_of_a_dying_whole_source() {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..3), may_spill: false }]);
    b.block(0);
    let whole = [(); 3].map(|()| define(&mut b));
    let half = b.result(1);
    let half = b.halve(half);
    b.inst(&[Operand::new(whole[1])], &[Operand::new(half)]);
    read(&mut b, &[whole[0], whole[2], half]);
    for allocation in allocations(&finish(b)) {
        assert_eq!(Size::Half.register(allocation.registers[4]), allocation.registers[3]);
    }
}

#[test]
fn a_whole_result_takes_the_register_of_two_dying_halves() {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..3), may_spill: false }]);
    b.block(0);
    let (whole, halves) = (define(&mut b), define_halves(&mut b, 3));
    let result = b.result(1);
    b.inst(&[halves[0], halves[2]].map(Operand::new), &[Operand::new(result)]);
    read(&mut b, &[whole, halves[1], result]);
    for allocation in allocations(&finish(b)) {
        let sources = [4, 5].map(|operand| Size::Half.register(allocation.registers[operand]));
        assert!(sources.contains(&allocation.registers[6]), "{allocation:?}");
    }
}

#[test]
fn halves_still_share_registers_where_whole_words_spill() {
    let mut b = builder(4);
    let whole = [(); 6].map(|()| define(&mut b));
    let halves = define_halves(&mut b, 2);
    read(&mut b, &halves);
    whole.into_iter().for_each(|word| read(&mut b, &[word]));
    for allocation in allocations(&finish(b)) {
        let [first, second] = [8, 9].map(|it| Size::Half.register(allocation.registers[it]));
        assert_eq!(first, second, "{allocation:?}");
    }
}
