//! The choice among free registers.

use crate::testing::{allocate, builder, define, finish, read};
use crate::{Operand, Problem, Reg, RegSet};

/// The solver, and the short cut.
const BOTH: [&str; 2] = ["lcra:straight=off", "lcra"];

#[test]
fn a_result_takes_the_register_of_its_dying_source() {
    let mut b = builder(8);
    let [early, source] = [(); 2].map(|()| define(&mut b));
    read(&mut b, &[early]);
    let result = b.result(1);
    b.inst(&[Operand::new(source)], &[Operand::new(result)]);
    let problem = finish(b);
    for spec in BOTH.into_iter().chain(["ssa"]) {
        assert_eq!(allocate(spec, &problem).registers, [0, 1, 0, 1, 1].map(Reg), "{spec}");
    }
}

#[test]
fn a_register_rests_before_a_word_that_is_placed_already() {
    let mut b = builder(8);
    let scalar = define(&mut b);
    read(&mut b, &[scalar]);
    let fixed = b.result(1);
    b.inst(&[], &[Operand::new(fixed).fixed_at(Reg(0))]);
    let problem = finish(b);
    for spec in BOTH {
        assert_eq!(allocate(spec, &problem).registers[0], Reg(1), "{spec}");
    }
    assert_eq!(allocate("lcra:spread=off", &problem).registers[0], Reg(0));
}

/// Three words, which one instruction reads.
fn with_banks(banks: [RegSet; 2], banked: [u8; 2]) -> Problem {
    let mut b = builder(4);
    b.banks(banks);
    let sources = [(); 3].map(|()| Operand::new(define(&mut b)));
    let reader = b.inst(&sources, &[]);
    b.banked_sources(reader, banked);
    b.branch(&[], &[]);
    b.finish()
}

fn even_and_odd() -> [RegSet; 2] {
    [[0, 2], [1, 3]].map(|bank| bank.map(Reg).into_iter().collect())
}

#[test]
fn banked_sources_go_to_different_banks() {
    let problem = with_banks(even_and_odd(), [0, 2]);
    assert_eq!(allocate("lcra", &problem).registers[3..], [0, 1, 3].map(Reg));
    assert_eq!(allocate("lcra", &problem.without_advice()).registers[3..], [0, 1, 2].map(Reg));
}

#[test]
fn advice_on_banks_is_validated_and_stored() {
    let error = |problem: Problem| problem.validate().unwrap_err().to_string();
    assert!(error(with_banks(even_and_odd(), [0, 3])).contains("a banked source of inst3"));
    assert!(error(with_banks([RegSet::range(0..2); 2], [0, 2])).contains("two banks share"));
    let problem = with_banks(even_and_odd(), [0, 2]);
    let json = serde_json::to_string(&problem).unwrap();
    let stored: Problem = serde_json::from_str(&json).unwrap();
    assert_eq!(stored.banks(), even_and_odd());
    assert_eq!(stored.banked_sources(crate::Inst::new(3)).count(), 2);
}
