//! What the checker makes of edits that run an instruction again.

use crate::testing::{builder, define, finish, read};
use crate::{Allocation, Block, Edit, Inst, Kind, Operand, Problem, Reg, Word, check};

/// `w0 <-`, then `[w1 w2] <- w0`, which is repeatable, then a read of `w2`.
fn straight() -> Problem {
    let mut b = builder(8);
    let source = define(&mut b);
    let pair = b.result(2);
    let inst = b.inst(&[Operand::new(source)], &[Operand::new(pair).aligned_to(2)]);
    b.describe(inst, Kind::Uniform, true);
    read(&mut b, &[pair]);
    finish(b)
}

fn verdict(
    problem: &Problem,
    registers: &[u8],
    edits: &[(u32, u32, u8)],
    sources: &[u8],
) -> String {
    let remat = |&(before, word, to)| (Inst(before), Edit::Remat { word: Word(word), to: Reg(to) });
    let [registers, remat_sources] =
        [registers, sources].map(|it| it.iter().copied().map(Reg).collect());
    let allocation = Allocation::new(0, registers, edits.iter().map(remat).collect());
    match check(problem, &Allocation { remat_sources, ..allocation }) {
        Ok(()) => "right".to_owned(),
        Err(error) => error.to_string().lines().next().unwrap().to_owned(),
    }
}

#[test]
fn a_recomputation_needs_its_sources_in_place_and_obeys_its_instruction() {
    let problem = straight();
    for (result, edit, sources, expected) in [
        (2, (2, 1, 4), &[0][..], "right"),
        (0, (2, 1, 4), &[0], "before inst2, recomputing inst1, source 0 (v0): w0 is not in r0"),
        (2, (2, 1, 4), &[1], "w0 is not in r1"),
        (2, (2, 1, 4), &[], "`remat_sources` must have one register"),
        (2, (2, 1, 4), &[0, 0], "`remat_sources` must have one register"),
        (2, (2, 1, 5), &[0], "must start at a multiple of 2"),
        (2, (2, 1, 8), &[0], "the tier does not allow"),
        (2, (2, 2, 4), &[0], "w2 is not the first word"),
        (2, (1, 1, 4), &[0], "does not dominate"),
        (2, (2, 0, 4), &[], "w0 is not a constant"),
    ] {
        let found = verdict(&problem, &[0, 0, result, 4], &[edit], sources);
        assert!(found.contains(expected), "{expected}: {found}");
    }
    let unmarked = problem.without_recomputation();
    assert!(verdict(&unmarked, &[0, 0, 2, 4], &[(2, 1, 4)], &[0]).contains("not a constant"));
}

#[test]
fn a_result_that_was_recomputed_on_the_last_trip_is_stale() {
    let mut b = builder(8);
    b.jump(Block(1), []);
    b.block(1);
    let (source, result) = (define(&mut b), b.result(1));
    let inst = b.inst(&[Operand::new(source)], &[Operand::new(result)]);
    b.describe(inst, Kind::Arithmetic, true);
    b.branch(&[Operand::new(result)], &[Block(2), Block(3)]);
    b.block(1);
    b.jump(Block(1), []);
    b.block(0);
    let problem = finish(b);
    let with = |edits| verdict(&problem, &[0, 0, 1, 2], edits, &vec![0; edits.len()]);
    assert_eq!(with(&[(3, 1, 2)]), "right");
    assert!(with(&[(4, 1, 2)]).contains("w1 is not in r2"));
    assert!(with(&[(0, 1, 2), (4, 1, 2)]).contains("does not dominate"));
}

#[test]
fn only_an_unconstrained_instruction_with_one_result_is_repeatable() {
    for constrain in [|it: Operand| vec![it.fixed_at(Reg(0))], |_| Vec::new()] {
        let mut b = builder(8);
        let results = constrain(Operand::new(crate::Value::new(0)));
        results.iter().for_each(|_| _ = b.result(1));
        let inst = b.inst(&[], &results);
        b.describe(inst, Kind::Arithmetic, true);
        b.branch(&[], &[]);
        assert!(b.finish().validate().unwrap_err().to_string().contains("inst0 is repeatable"));
    }
}
