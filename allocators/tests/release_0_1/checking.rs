//! Asking the checker, and acting on what it finds.

use rabench_allocators::{
    Allocation, CheckError, Edit, Fault, Inst, Loss, Operand, OperandId, Place, ProblemBuilder,
    Reg, RegSet, Slot, Word, check,
};

use crate::samples::tier;

/// The checker's verdict on a correct allocation, once `damage` has been done to it.
///
/// ```text
/// inst0: [w0 w1]%2 w2 <-
/// inst1: w3=0 <- w2 clobbers r3
/// inst2: w3@r2 -> exit
/// ```
fn verdict(damage: impl FnOnce(&mut Allocation)) -> Result<(), CheckError> {
    let mut builder = ProblemBuilder::new(&[tier(0..4, false), tier(0..4, true)]);
    builder.block(0);
    let [pair, scalar] = [2, 1].map(|width| Operand::new(builder.result(width)));
    builder.inst(&[], &[pair.aligned_to(2), scalar]);
    let result = Operand::new(builder.result(1));
    let call = builder.inst(&[scalar], &[result.tied_to(0)]);
    builder.clobber(call, RegSet::range(3..4));
    builder.branch(&[result.fixed_at(Reg(2))], &[]);
    let mut allocation = Allocation::new(1, [0, 2, 2, 2, 2].map(Reg).into(), Vec::new());
    damage(&mut allocation);
    check(&builder.finish(), &allocation)
}

fn fault(damage: impl FnOnce(&mut Allocation)) -> Fault {
    verdict(damage).unwrap_err().fault
}

fn with_register(operand: usize, number: u8) -> Fault {
    fault(|allocation| allocation.registers[operand] = Reg(number))
}

/// With `edit` before the last instruction.
fn with_edit(edit: Edit) -> Fault {
    fault(|allocation| allocation.edits.push((Inst::new(2), edit)))
}

#[test]
fn an_error_names_its_place() {
    assert_eq!(verdict(|_| ()), Ok(()));
    let error = verdict(|allocation| allocation.registers[4] = Reg(1)).unwrap_err();
    let CheckError { inst, operand, fault, .. } = error.clone();
    assert_eq!((inst, operand), (Some(Inst::new(2)), Some(OperandId::new(4))));
    assert!(matches!(fault, Fault::NotAtFixed { expected: Reg(2), found: Reg(1), .. }));
    assert!(error.to_string().contains(&fault.to_string()), "{error}");
}

#[test]
fn a_malformed_allocation_is_told_apart() {
    assert_eq!(fault(|allocation| allocation.tier = 2), Fault::NoSuchTier(2usize));
    let short = fault(|allocation| allocation.registers.truncate(3));
    assert!(matches!(short, Fault::OperandCount { expected: 5usize, found: 3usize, .. }));

    let edit = Edit::Move { from: Reg(0), to: Reg(1) };
    let before = |insts: [usize; 2]| {
        fault(|allocation| allocation.edits = insts.map(|inst| (Inst::new(inst), edit)).into())
    };
    assert_eq!(before([1, 9]), Fault::NoSuchInst(Inst::new(9)));
    assert_eq!(before([2, 1]), Fault::EditOutOfOrder(Inst::new(1)));
}

#[test]
fn a_misplaced_operand_is_told_apart() {
    assert!(matches!(with_register(0, 1), Fault::Misaligned { align: 2u8, found: Reg(1), .. }));
    let untied = with_register(3, 1);
    assert!(matches!(untied, Fault::BrokenTie { expected: Reg(2), found: Reg(1), .. }));
    assert_eq!(with_register(1, 4), Fault::Forbidden(Reg(4)));
    assert_eq!(with_register(1, 1), Fault::ResultsOverlap(Reg(1)));
}

#[test]
fn a_bad_edit_is_told_apart() {
    let spill = |from, to, words| Edit::Spill { from: Reg(from), to: Slot(to), words };
    let last = Slot::LIMIT as u32 - 1;
    assert_eq!(with_edit(spill(255, 0, 2)), Fault::PastLastRegister(Reg(255)));
    assert_eq!(with_edit(spill(0, last, 2)), Fault::PastLastSlot(Slot(last)));
    assert_eq!(with_edit(spill(0, 0, 5)), Fault::TransferWidth(5u8));
    assert_eq!(with_edit(Edit::Swap(Reg(0), Reg(0))), Fault::SwapWithItself);
    let word = Word::new(0);
    assert_eq!(with_edit(Edit::Remat { word, to: Reg(0) }), Fault::NotAConstant(word));
    let spilled = fault(|allocation| {
        allocation.tier = 0;
        allocation.edits.push((Inst::new(1), spill(0, 0, 1)));
    });
    assert_eq!(spilled, Fault::MayNotSpill);
}

#[test]
fn a_missing_word_comes_with_what_replaced_it() {
    let loss = |edit| match with_edit(edit) {
        Fault::Missing { word, reg: Reg(2), loss, .. } if word == Word::new(3) => loss,
        other => panic!("{other}"),
    };
    let copy = |from| loss(Edit::Move { from: Reg(from), to: Reg(2) });
    assert_eq!(copy(0), Loss::OtherWord(Word::new(0), Reg(0), Inst::new(0)));
    assert_eq!(copy(3), Loss::Clobbered(Reg(3), Inst::new(1)));
    assert_eq!(copy(9), Loss::NeverWritten(Place::Reg(Reg(9))));
    let filled = loss(Edit::Fill { from: Slot(7), to: Reg(2), words: 1 });
    assert_eq!(filled, Loss::NeverWritten(Place::Slot(Slot(7))));
}

#[test]
fn a_place_is_a_register_or_a_slot() {
    let number = |place| match place {
        Place::Reg(reg) => reg.index(),
        Place::Slot(slot) => slot.index(),
    };
    let places = [Place::Reg(Reg(9)), Place::Slot(Slot(7))];
    assert_eq!(places.map(number), [9, 7]);
    assert_eq!(places.map(|place| place.to_string()), ["r9", "slot 7"]);
    assert!(places.is_sorted());
}
