//! Work and memory grow as the program does.

use super::work::VISITS;
use crate::testing::{allocate, builder, collect, define, finish, read};
use crate::{Block, Operand, ProblemBuilder, Reg, Value};

/// Every edge is visited, so this bounds the size of the graph too.
#[track_caller]
fn assert_linear(shape: impl Fn(&mut ProblemBuilder, usize)) {
    let [small, large] = [300, 1200].map(|size| {
        let mut b = builder(8);
        shape(&mut b, size);
        VISITS.set(0);
        allocate("briggs", &finish(b));
        VISITS.get()
    });
    assert!(large < 5 * small, "four times the size took {large} visits, up from {small}");
}

/// Reads the values as an aligned vector, and gives what replaces them.
fn update(b: &mut ProblemBuilder, values: [Value; 2]) -> [Value; 2] {
    let (vector, sample) = (collect(b, &values), b.result(1));
    b.inst(&[Operand::new(vector).aligned_to(2)], &[Operand::new(sample)]);
    values.map(|value| b.arithmetic([Some(value), Some(sample)]))
}

#[test]
fn many_branches() {
    assert_linear(|b, size| {
        let mut values = [(); 2].map(|()| define(b));
        for first in (1..).step_by(3).take(size) {
            let [taken, skipped, join] = [0, 1, 2].map(|offset| Block(first + offset));
            b.branch(&[], &[taken, skipped]);
            b.block(0);
            let updated = update(b, values);
            b.jump(join, updated);
            b.block(0);
            b.jump(join, values);
            b.block(0);
            values = [(); 2].map(|()| b.phi());
        }
        read(b, &values);
    });
}

/// A loop that begins in block `header`, and carries `values` through `body`.
fn repeat(
    b: &mut ProblemBuilder,
    header: Block,
    values: Vec<Value>,
    body: impl Fn(&mut ProblemBuilder, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    b.jump(header, values.iter().copied());
    b.block(1);
    let phis: Vec<_> = values.iter().map(|_| b.phi()).collect();
    b.branch(&[], &[Block(header.0 + 1), Block(header.0 + 2)]);
    b.block(1);
    let next = body(b, &phis);
    b.jump(header, next);
    b.block(0);
    phis
}

#[test]
fn many_loops() {
    assert_linear(|b, size| {
        let mut values = vec![define(b), define(b)];
        for header in (1..).step_by(3).take(size) {
            values = repeat(b, Block(header), values, |b, v| update(b, [v[0], v[1]]).into());
        }
        read(b, &values);
    });
}

#[test]
fn many_phis() {
    assert_linear(|b, size| {
        let values = (0..size).map(|_| define(b)).collect();
        let phis = repeat(b, Block(1), values, |_, phis| [&phis[1..], &phis[..1]].concat());
        phis.iter().for_each(|&phi| read(b, &[phi]));
    });
}

/// The word has a move for each read, and under pressure most of them wait.
#[test]
fn one_word_in_many_vectors_of_a_long_block() {
    let constraints: [fn(Operand) -> Operand; 2] = [|v| v.aligned_to(2), |v| v.fixed_at(Reg(2))];
    for (constrain, pressure) in constraints.into_iter().flat_map(|c| [(c, 0), (c, 6), (c, 9)]) {
        assert_linear(|b, size| {
            let shared = define(b);
            for _ in 0..size {
                let others: Vec<_> = (0..=pressure).map(|_| define(b)).collect();
                let vector = collect(b, &[shared, others[0]]);
                b.inst(&[constrain(Operand::new(vector))], &[]);
                others.iter().for_each(|&other| read(b, &[other]));
            }
        });
    }
}
