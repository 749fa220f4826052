use super::*;
use crate::testing::{allocate, builder, define, finish, read};
use crate::{Operand, Registry, random};

/// The allocators that take the version 1 form.
fn older() -> impl Iterator<Item = &'static str> {
    let registry = Registry::builtin();
    let names: Vec<_> = registry.entries().iter().map(|entry| entry.name()).collect();
    let features = move |name| registry.resolve(name).unwrap().instantiate().unwrap().features();
    names.into_iter().filter(move |name| features(name).is_empty())
}

#[test]
fn a_form_has_no_feature() {
    for seed in 0..200 {
        let problem = random::solvable_with(seed, Features::VERSION_2 - Features::WIDE_VALUES);
        for reach in [Reach::CutTiers, Reach::FixHalves] {
            let form = Form::new(&problem, problem.tiers(), Lowered::All, reach).unwrap();
            assert_eq!(
                (form.problem.features(), form.problem.validate()),
                (Features::NONE, Ok(()))
            );
        }
    }
}

#[test]
fn an_early_clobber_costs_no_edit() {
    let mut b = builder(4);
    let (source, result) = (define(&mut b), b.result(2));
    b.inst(&[Operand::new(source)], &[Operand::new(result).clobbering_early()]);
    read(&mut b, &[result]);
    let problem = finish(b);
    older().for_each(|name| assert_eq!(allocate(name, &problem).edits, [], "{name}"));
}

#[test]
fn one_half_does_not_cost_the_registers_beyond_its_reach() {
    let mut b = builder(12);
    b.half_reach(4);
    let words: Vec<_> = (0..8).map(|_| define(&mut b)).collect();
    b.halve(words[0]);
    words.into_iter().for_each(|word| read(&mut b, &[word]));
    let problem = finish(b);
    for name in older() {
        let edits = allocate(name, &problem).edits;
        assert!(edits.iter().all(|edit| matches!(edit.1, Edit::Move { .. })), "{name}: {edits:?}");
    }
}

#[test]
fn a_wide_value_is_declined() {
    let mut b = builder(32);
    b.allow_wide_values();
    let array = b.result(17);
    b.inst(&[], &[Operand::new(array)]);
    let problem = finish(b);
    for name in older() {
        let answer =
            Registry::builtin().resolve(name).unwrap().instantiate().unwrap().allocate(&problem);
        assert_eq!(answer, Err(Error::Unsupported("values of more than 16 words".into())));
    }
}

#[test]
fn a_guard_that_is_too_wide_for_the_tier_is_no_proof_that_the_problem_is() {
    let mut b = builder(3);
    let (source, result) = (define(&mut b), b.result(4));
    let fixed = Operand { fixed: Some(crate::Reg(64)), ..Operand::new(result) };
    b.inst(&[Operand::new(source)], &[fixed.clobbering_early()]);
    let answer =
        Registry::builtin().resolve("briggs").unwrap().instantiate().unwrap().allocate(&finish(b));
    assert!(matches!(answer, Err(Error::Unsupported(_))), "{answer:?}");
}
