//! What a good linear scan achieves, beyond being correct.

use crate::testing::{allocate, builder, collect, finish, read};
use crate::{Block, Edit, Operand, ProblemBuilder, Reg, RegSet, Value};

fn compute(b: &mut ProblemBuilder, sources: &[Value]) -> Value {
    let result = b.result(1);
    b.inst(&Vec::from_iter(sources.iter().copied().map(Operand::new)), &[Operand::new(result)]);
    result
}

/// Ends the program, and returns its edits, each with its loop depth.
fn edits(b: ProblemBuilder) -> Vec<(u32, Edit)> {
    let problem = finish(b);
    let allocation = allocate("linear-scan", &problem);
    let depth = |inst| problem.loop_depth(problem.block_of(inst));
    allocation.edits.iter().map(|&(inst, edit)| (depth(inst), edit)).collect()
}

#[test]
fn a_vector_is_built_where_a_tied_and_fixed_instruction_wants_it() {
    let mut b = builder(8);
    let [z, other, x, y] = [(); 4].map(|()| compute(&mut b, &[]));
    let vector = collect(&mut b, &[x, y, z]);
    let updated = b.result(3);
    b.inst(&[Operand::new(vector)], &[Operand::new(updated).tied_to(0)]);
    b.inst(&[Operand::new(updated).fixed_at(Reg(1)), Operand::new(other)], &[]);
    assert_eq!(edits(b), []);
}

#[test]
fn a_word_that_outlives_a_clobber_starts_clear_of_it() {
    let mut b = builder(4);
    let (survivor, call) = (compute(&mut b, &[]), b.inst(&[], &[]));
    b.clobber(call, RegSet::range(0..3));
    read(&mut b, &[survivor]);
    assert_eq!(edits(b), []);
}

#[test]
fn a_register_is_lent_during_a_hole_and_phis_need_no_copy() {
    let mut b = builder(2);
    let [x, y] = [(); 2].map(|()| compute(&mut b, &[]));
    b.branch(&[], &[Block(1), Block(2)]);
    b.block(0);
    let fresh = [(); 2].map(|()| compute(&mut b, &[]));
    b.jump(Block(3), [fresh[1], fresh[0]]);
    b.block(0);
    b.jump(Block(3), [x, y]);
    b.block(0);
    let phis = [b.phi(), b.phi()];
    read(&mut b, &phis);
    assert_eq!(edits(b), []);
}

#[test]
fn the_word_used_last_is_spilled_and_outside_the_loop() {
    let mut b = builder(2);
    let [late, counter] = [(); 2].map(|()| compute(&mut b, &[]));
    b.jump(Block(1), [counter]);
    b.block(1);
    let counter = b.phi();
    let step = compute(&mut b, &[]);
    let next = compute(&mut b, &[counter, step]);
    b.branch(&[Operand::new(next)], &[Block(2), Block(3)]);
    b.block(1);
    b.jump(Block(1), [next]);
    b.block(0);
    read(&mut b, &[late]);
    assert!(matches!(edits(b)[..], [(0, Edit::Spill { .. }), (0, Edit::Fill { .. })]));
}

#[test]
fn a_constant_is_kept_while_there_is_room_and_never_stored() {
    for (registers, loads) in [(3, 1), (2, 2)] {
        let mut b = builder(registers);
        let constant = b.constant();
        let words = [compute(&mut b, &[constant]), compute(&mut b, &[])];
        read(&mut b, &words);
        read(&mut b, &[constant]);
        let edits = edits(b);
        assert_eq!(edits.len(), loads);
        assert!(edits.iter().all(|edit| matches!(edit.1, Edit::Remat { .. })));
    }
}
