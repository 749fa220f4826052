//! What the adapter must add to regalloc2 for a fair comparison.

use super::*;
use crate::{
    Block, Component, Edit, IdentityKind, Operand, ProblemBuilder, Reg, RegSet, Value, check,
};

fn start(registers: usize, may_spill: bool) -> ProblemBuilder {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..registers), may_spill }]);
    b.block(0);
    b
}

fn define(b: &mut ProblemBuilder, width: usize) -> Value {
    let value = b.result(width);
    b.inst(&[], &[Operand::new(value)]);
    value
}

fn solve(mut b: ProblemBuilder) -> Result<Vec<Edit>, Error> {
    b.branch(&[], &[]);
    let problem = b.finish();
    assert_eq!(problem.validate(), Ok(()));
    let allocation = Adapter::default().allocate(&problem)?;
    assert_eq!(check(&problem, &allocation), Ok(()));
    Ok(allocation.edits.iter().map(|&(_, edit)| edit).collect())
}

#[test]
fn a_vector_goes_through_phis_and_a_tie_without_a_move() {
    let mut b = start(8, false);
    let [bystander, first] = [3, 2].map(|width| define(&mut b, width));
    let parts = |b: &mut ProblemBuilder, value| {
        [0, 1].map(|index| b.identity(IdentityKind::Split, [Some(Component { value, index })]))
    };
    let sources = parts(&mut b, first);
    b.jump(Block(1), sources);
    let header = b.block(1);
    let phis = [b.phi(), b.phi()].map(|value| Some(Component { value, index: 0 }));
    let (old, new) = (b.identity(IdentityKind::Collect, phis), b.result(2));
    b.inst(&[Operand::new(old).aligned_to(2)], &[Operand::new(new).tied_to(0)]);
    b.branch(&[], &[Block(2), Block(3)]);
    b.block(1);
    let sources = parts(&mut b, new);
    b.jump(header, sources);
    b.block(0);
    b.inst(&[Operand::new(new).fixed_at(Reg(2)), Operand::new(bystander)], &[]);
    assert_eq!(solve(b), Ok(vec![]));
}

#[test]
fn a_cycle_in_a_full_file_is_a_swap_and_no_spill() {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..2), may_spill: false }]);
    let [x, y] = [0, 1].map(|reg| b.preload(Reg(reg), 1));
    b.block(0);
    b.inst(&[Operand::new(x).fixed_at(Reg(1)), Operand::new(y).fixed_at(Reg(0))], &[]);
    assert!(matches!(solve(b).unwrap()[..], [Edit::Swap(..)]));
}

#[test]
fn a_constant_is_shared_where_there_is_room_and_never_stored() {
    let loads = |registers| {
        let mut b = start(registers, true);
        let constant = Operand::new(b.constant());
        b.inst(&[constant], &[]);
        define(&mut b, 2);
        b.inst(&[constant], &[]);
        let edits = solve(b).unwrap();
        assert!(edits.iter().all(|edit| matches!(edit, Edit::Remat { .. })), "{edits:?}");
        edits.len()
    };
    assert_eq!([loads(8), loads(2)], [1, 2]);
}

#[test]
fn a_vector_is_spilled_and_filled_whole() {
    let mut b = start(4, true);
    let [early, late] = [4, 4].map(|width| define(&mut b, width));
    b.inst(&[Operand::new(late)], &[]);
    b.inst(&[Operand::new(early)], &[]);
    let edits = solve(b).unwrap();
    let is_whole = matches!(edits[..], [Edit::Spill { words: 4, .. }, Edit::Fill { words: 4, .. }]);
    assert!(is_whole, "{edits:?}");
}

#[test]
fn a_larger_file_holds_64_words() {
    let fits = |count| {
        let mut b = start(128, false);
        let words: Vec<_> = (0..count).map(|_| define(&mut b, 1)).collect();
        for word in words {
            b.inst(&[Operand::new(word)], &[]);
        }
        solve(b)
    };
    assert_eq!(fits(64), Ok(vec![]));
    assert!(matches!(fits(65), Err(Error::DoesNotFit(_))));
}

#[test]
fn fixed_registers_outside_the_tier_are_reached_by_moves() {
    let mut b = start(2, false);
    let value = b.result(1);
    b.inst(&[], &[Operand::new(value).fixed_at(Reg(200))]);
    b.inst(&[Operand::new(value).fixed_at(Reg(100))], &[]);
    let edits = solve(b).unwrap();
    assert!(matches!(
        edits[..],
        [Edit::Move { from: Reg(200), .. }, Edit::Move { to: Reg(100), .. }]
    ));
}

#[test]
fn loops_are_contiguous_and_only_their_back_edges_lead_backwards() {
    // An outer loop at 1 holds an inner one at 3. The exit, 2, is listed amid them, and the block
    // on the edge from 3 to the outer latch, 5, after that latch.
    let successors: [&[u32]; 8] = [&[1], &[2, 7], &[], &[4, 6], &[3], &[1], &[5], &[3]];
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..2), may_spill: false }]);
    for next in successors {
        b.block(0);
        b.branch(&[], &next.iter().copied().map(Block).collect::<Vec<_>>());
    }
    let mut order = BlockOrder::default();
    order.compute(&b.finish());
    assert_eq!(order.blocks, [0, 1, 7, 3, 4, 6, 5, 2].map(Block));
}

#[test]
fn each_option_gives_right_and_different_allocations() {
    let problems: Vec<_> = (0..60).map(crate::random::solvable).collect();
    let answers = |spec| problems.iter().map(|it| crate::testing::allocate(spec, it)).collect();
    let [usual, fast, given]: [Vec<_>; 3] =
        ["regalloc2", "regalloc2:algorithm=fastalloc", "regalloc2:order=given"].map(answers);
    assert!(usual != fast && usual != given);
}
