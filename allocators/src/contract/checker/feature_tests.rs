//! Each rule of version 2, broken in an allocation that is otherwise right.

use super::*;
use crate::{Edit, Features, Operand, ProblemBuilder, Reg, RegSet, Size, Slot, Tier};

const CONSTANT: Word = Word::new(0);

/// Halves reach r0 to r3 of eight registers.
///
/// ```text
/// inst0: h[w1 w2]:0 w3 <-          the inputs; class 0 is r0-r1
/// inst1: w4! <- hw2 w3 hw0
/// inst2: <- w4| w4|:1              class 1 is r6-r7
/// inst3: h[w1 w2] -> exit
/// ```
fn example() -> (Problem, Allocation) {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..8), may_spill: true }]);
    let (op, low, high) =
        (Operand::new, b.class(RegSet::range(0..2)), b.class(RegSet::range(6..8)));
    b.half_reach(4);
    b.block(0);
    let (constant, pair, whole) = (b.constant(), b.result(2), b.result(1));
    [constant, pair].into_iter().for_each(|value| _ = b.halve(value));
    b.inputs(&[op(pair).within(low), op(whole)]);
    let second = Some(crate::Component { value: pair, index: 1 });
    let (second, sum) = (b.identity(crate::IdentityKind::Split, [second]), b.result(1));
    b.inst(&[op(second), op(whole), op(constant)], &[op(sum).clobbering_early()]);
    b.inst(&[op(sum).kept_apart(), op(sum).kept_apart().within(high)], &[]);
    b.branch(&[op(pair)], &[]);

    // The pair straddles r0 and r1, and the constant takes the half before it.
    let mut allocation =
        Allocation::new(0, [1, 2, 2, 2, 0, 3, 3, 6, 4].map(Reg).into(), Vec::new());
    for (inst, edit, size) in [
        (1, Edit::Remat { word: CONSTANT, to: Reg(0) }, Size::Half),
        (2, Edit::Move { from: Reg(3), to: Reg(6) }, Size::Whole),
        (2, Edit::Spill { from: Reg(2), to: Slot(3), words: 1 }, Size::Half),
        // A whole move takes the first half along, beyond the reach and back.
        (3, Edit::Move { from: Reg(0), to: Reg(7) }, Size::Whole),
        (3, Edit::Swap(Reg(7), Reg(2)), Size::Whole),
        (3, Edit::Swap(Reg(4), Reg(5)), Size::Half),
        (3, Edit::Fill { from: Slot(3), to: Reg(5), words: 1 }, Size::Half),
    ] {
        allocation.push_edit(Inst(inst), edit, size);
    }
    (b.finish(), allocation)
}

fn fault_after(corrupt: impl FnOnce(&mut Allocation)) -> Fault {
    let (problem, mut allocation) = example();
    assert_eq!(
        problem.features(),
        Features::VERSION_2 - Features::RECOMPUTATION - Features::WIDE_VALUES
    );
    assert_eq!((problem.validate(), check(&problem, &allocation)), (Ok(()), Ok(())));
    corrupt(&mut allocation);
    check(&problem, &allocation).unwrap_err().fault
}

fn placing(operand: usize, reg: u8) -> Fault {
    fault_after(|allocation| allocation.registers[operand] = Reg(reg))
}

fn editing(position: usize, edit: Edit) -> Fault {
    fault_after(|allocation| allocation.edits[position].1 = edit)
}

#[test]
fn an_operand_stays_in_its_class() {
    assert_eq!(placing(0, 3), Fault::OutsideClass(Reg(2)));
    assert_eq!(placing(7, 5), Fault::OutsideClass(Reg(5)));
}

#[test]
fn an_early_clobber_spares_sources_of_either_size() {
    for reg in [0, 1, 2] {
        assert_eq!(placing(5, reg), Fault::ClobbersSource(Reg(reg)));
    }
}

#[test]
fn sources_that_are_apart_do_not_share_a_word() {
    assert_eq!(placing(6, 6), Fault::NotApart(Reg(6)));
}

#[test]
fn nothing_precedes_the_inputs() {
    assert_eq!(fault_after(|allocation| allocation.edits[0].0 = Inst(0)), Fault::EditBeforeInputs);
}

#[test]
fn a_whole_result_overlaps_no_half_result() {
    assert_eq!(placing(1, 1), Fault::ResultsOverlap(Reg(1)));
}

#[test]
fn halves_are_named_only_within_their_reach() {
    assert_eq!(placing(8, 7), Fault::BeyondReach(Reg(4)));
    assert_eq!(editing(5, Edit::Move { from: Reg(15), to: Reg(4) }), Fault::BeyondReach(Reg(7)));
}

#[test]
fn an_edit_has_the_size_of_its_constant_and_a_known_position() {
    assert_eq!(fault_after(|it| _ = it.half_edits.remove(0)), Fault::WrongSize(CONSTANT));
    assert_eq!(fault_after(|it| it.half_edits.push(7)), Fault::HalfEdits);
    assert_eq!(fault_after(|it| it.half_edits.reverse()), Fault::HalfEdits);
}

#[test]
fn a_write_destroys_what_it_overlaps() {
    let loss = |fault| match fault {
        Fault::Missing { loss, .. } => loss,
        other => panic!("{other}"),
    };
    // The constant lands in the upper half of a live whole word.
    let under_a_half = fault_after(|it| {
        it.edits[0].1 = Edit::Remat { word: CONSTANT, to: Reg(5) };
        it.registers[4] = Reg(5);
    });
    assert_eq!(loss(under_a_half), Loss::OtherSize(Place::Reg(Reg(2)), Inst(1)));
    // A whole spill covers the slot of the half.
    let in_memory = editing(3, Edit::Spill { from: Reg(3), to: Slot(1), words: 1 });
    assert!(matches!(in_memory, Fault::Missing { .. }));
    // The other half of the register is not the same place.
    assert!(matches!(placing(2, 3), Fault::Missing { reg: Reg(1), .. }));
}

#[test]
fn every_word_of_a_wide_value_is_followed() {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..100), may_spill: false }]);
    b.allow_wide_values();
    b.block(0);
    let array = b.result(Problem::MAX_WIDE_WIDTH);
    b.inst(&[], &[Operand::new(array)]);
    b.branch(&[Operand::new(array)], &[]);
    let (problem, mut allocation) = (b.finish(), Allocation::new(0, vec![Reg(3); 2], Vec::new()));
    assert_eq!((problem.validate(), check(&problem, &allocation)), (Ok(()), Ok(())));
    allocation.edits.push((Inst(1), Edit::Move { from: Reg(0), to: Reg(66) }));
    let fault = check(&problem, &allocation).unwrap_err().fault;
    assert!(matches!(fault, Fault::Missing { reg: Reg(66), .. }), "{fault}");
}
