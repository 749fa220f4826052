use super::*;
use crate::{Component, Edit, IdentityKind, Operand, ProblemBuilder, Reg, RegSet, Slot, Tier};

const X: Word = Word::new(0);
const Y: Word = Word::new(1);
const CONSTANT: Word = Word::new(2);

/// A problem with every kind of constraint, and a correct allocation.
///
/// ```text
/// block0              inst0: [w3 w4]%2, w5 (dead) <- x, c
///                     inst1: w6=0 <- w3
///                     inst2: w7@r20 <- w6@r3 clobbers r2-r7
///                     inst3: -> block1(x y)
/// block1(w8 w9)       inst4: w8 w9 -> block2 block3
/// block2              inst5: -> block1(w9 w8)
/// block3              inst6: [w4 _] w7 -> exit
/// ```
fn example() -> (Problem, Allocation) {
    let tiers = [false, true].map(|may_spill| Tier { allowed: RegSet::range(0..8), may_spill });
    let mut b = ProblemBuilder::new(&tiers);
    let (x, y, constant) = (b.preload(Reg(0), 1), b.preload(Reg(1), 1), b.constant());
    let op = Operand::new;
    b.block(0);
    let (pair, dead) = (b.result(2), b.result(1));
    b.inst(&[op(x), op(constant)], &[op(pair).aligned_to(2), op(dead)]);
    let low = b.identity(IdentityKind::Split, [Some(Component { value: pair, index: 0 })]);
    let sum = b.result(1);
    b.inst(&[op(low)], &[op(sum).tied_to(0)]);
    let status = b.result(1);
    let call = b.inst(&[op(sum).fixed_at(Reg(3))], &[op(status).fixed_at(Reg(20))]);
    b.clobber(call, RegSet::range(2..8));
    b.jump(Block(1), [x, y]);
    b.block(1);
    let (first, second) = (b.phi(), b.phi());
    b.branch(&[op(first), op(second)], &[Block(2), Block(3)]);
    b.block(1);
    b.jump(Block(1), [second, first]);
    b.block(0);
    let high = b.identity(IdentityKind::Collect, [Some(Component { value: pair, index: 1 }), None]);
    b.branch(&[op(high), op(status)], &[]);

    let registers = [0, 2, 4, 6, 4, 4, 3, 20, 0, 1, 2, 20].map(Reg).to_vec();
    let edits = vec![
        (Inst(0), Edit::Remat { word: CONSTANT, to: Reg(2) }),
        (Inst(1), Edit::Spill { from: Reg(4), to: Slot(40), words: 2 }),
        (Inst(2), Edit::Move { from: Reg(4), to: Reg(3) }),
        (Inst(5), Edit::Swap(Reg(0), Reg(1))),
        (Inst(6), fill(41, 2, 1)),
    ];
    (b.finish(), Allocation::new(1, registers, edits))
}

fn fill(from: u32, to: u8, words: u8) -> Edit {
    Edit::Fill { from: Slot(from), to: Reg(to), words }
}

fn error_after(corrupt: impl FnOnce(&mut Allocation)) -> CheckError {
    let (problem, mut allocation) = example();
    assert_eq!((problem.validate(), check(&problem, &allocation)), (Ok(()), Ok(())));
    corrupt(&mut allocation);
    check(&problem, &allocation).unwrap_err()
}

#[track_caller]
fn assert_caught(corrupt: impl FnOnce(&mut Allocation), inst: u32, operand: u32, fault: Fault) {
    let error = error_after(corrupt);
    let expected = (Some(Inst(inst)), Some(OperandId(operand)), fault);
    assert_eq!((error.inst, error.operand, error.fault), expected, "{error}");
}

fn missing(word: u32, reg: u8, loss: Loss) -> Fault {
    Fault::Missing { word: Word(word), reg: Reg(reg), loss }
}

#[test]
fn a_wrong_register_is_caught_and_the_registers_are_shown() {
    assert_eq!(
        error_after(|a| a.registers[0] = Reg(1)).to_string(),
        "inst0, source 0 (v0): w0 is not in r1: it reads the w1 that is written to r1 at inst0\n\
         registers after block0:\n  r0: w0  r1: w1  r2: w2"
    );
}

#[test]
fn overlapping_results_are_caught() {
    assert_caught(|a| a.registers[3] = Reg(5), 0, 3, Fault::ResultsOverlap(Reg(5)));
}

#[test]
fn a_dead_result_over_a_live_word_is_caught() {
    let loss = Loss::OtherWord(Word(5), Reg(1), Inst(0));
    assert_caught(|a| a.registers[3] = Reg(1), 4, 9, missing(9, 1, loss));
}

#[test]
fn misalignment_is_caught() {
    let fault = Fault::Misaligned { align: 2, found: Reg(3) };
    assert_caught(|a| a.registers[2] = Reg(3), 0, 2, fault);
}

#[test]
fn a_lost_fill_is_caught() {
    let loss = Loss::Clobbered(Reg(2), Inst(2));
    assert_caught(|a| a.edits.truncate(4), 6, 10, missing(4, 2, loss));
}

#[test]
fn a_wrong_slot_is_caught() {
    let neighbour = Loss::OtherWord(Word(3), Reg(4), Inst(0));
    assert_caught(|a| a.edits[4].1 = fill(40, 2, 1), 6, 10, missing(4, 2, neighbour));
    let unwritten = Loss::NeverWritten(Place::Slot(Slot(900_000)));
    assert_caught(|a| a.edits[4].1 = fill(900_000, 2, 1), 6, 10, missing(4, 2, unwritten));
}

#[test]
fn swapped_phi_sources_are_caught_on_either_edge() {
    let swap = (Inst(3), Edit::Swap(Reg(0), Reg(1)));
    let loss = Loss::OtherWord(X, Reg(0), Inst(0));
    assert_caught(|a| a.edits.insert(3, swap), 4, 9, missing(9, 1, loss));

    let error = error_after(|a| _ = a.edits.remove(3));
    assert_eq!(error.fault, missing(8, 0, loss));
    assert!(
        error.to_string().contains("after block0 block1 block2 block1:\n  r0: w9=w0  r1: w8=w1")
    );
}

#[test]
fn a_broken_tie_is_caught() {
    let fault = Fault::BrokenTie { expected: Reg(4), found: Reg(3) };
    assert_caught(|a| a.registers[5] = Reg(3), 1, 5, fault);
}

#[test]
fn an_ignored_clobber_is_caught() {
    let read_in_place = |a: &mut Allocation| a.registers[10] = Reg(5);
    assert_caught(read_in_place, 6, 10, missing(4, 5, Loss::Clobbered(Reg(5), Inst(2))));
}

#[test]
fn a_result_on_a_forbidden_register_is_caught() {
    assert_caught(|a| a.registers[3] = Reg(8), 0, 3, Fault::Forbidden(Reg(8)));
}

#[test]
fn a_fixed_operand_elsewhere_is_caught() {
    let fault = |expected, found| Fault::NotAtFixed { expected: Reg(expected), found: Reg(found) };
    assert_caught(|a| a.registers[6] = Reg(4), 2, 6, fault(3, 4));
    assert_caught(|a| a.registers[7] = Reg(7), 2, 7, fault(20, 7));
}

#[test]
fn a_malformed_allocation_is_an_error() {
    let fault = |corrupt: fn(&mut Allocation)| error_after(corrupt).fault;
    assert_eq!(fault(|a| a.tier = 2), Fault::NoSuchTier(2));
    assert_eq!(fault(|a| a.tier = 0), Fault::MayNotSpill);
    assert_eq!(fault(|a| a.registers.clear()), Fault::OperandCount { expected: 12, found: 0 });
    assert_eq!(fault(|a| a.registers[10] = Reg(255)), Fault::PastLastRegister(Reg(255)));
    assert_eq!(fault(|a| a.edits.swap(0, 1)), Fault::EditOutOfOrder(Inst(0)));
    assert_eq!(fault(|a| a.edits[4].0 = Inst(7)), Fault::NoSuchInst(Inst(7)));
    for (edit, fault) in [
        (fill(u32::MAX, 2, 2), Fault::PastLastSlot(Slot(u32::MAX))),
        (fill(41, 254, 3), Fault::PastLastRegister(Reg(254))),
        (fill(41, 2, 0), Fault::TransferWidth(0)),
        (fill(41, 2, 5), Fault::TransferWidth(5)),
        (fill(41, 7, 2), Fault::Forbidden(Reg(8))),
        (Edit::Move { from: Reg(0), to: Reg(20) }, Fault::Forbidden(Reg(20))),
        (Edit::Swap(Reg(20), Reg(0)), Fault::Forbidden(Reg(20))),
        (Edit::Swap(Reg(1), Reg(1)), Fault::SwapWithItself),
        (Edit::Remat { word: CONSTANT, to: Reg(9) }, Fault::Forbidden(Reg(9))),
        (Edit::Remat { word: Y, to: Reg(2) }, Fault::NotAConstant(Y)),
        (Edit::Remat { word: Word::UNDEFINED, to: Reg(2) }, Fault::NotAConstant(Word::UNDEFINED)),
    ] {
        let error = error_after(|a| a.edits[4].1 = edit);
        assert_eq!((error.inst, error.fault), (Some(Inst(6)), fault));
    }
}

#[test]
fn a_register_that_does_not_exist_is_not_read_even_for_nothing() {
    let with = |edit| {
        let (problem, mut allocation) = example();
        allocation.edits.push((Inst(6), edit));
        check(&problem, &allocation).map_err(|error| error.fault)
    };
    let copy = |from| Edit::Move { from: Reg(from), to: Reg(7) };
    let spill = |from| Edit::Spill { from: Reg(from), to: Slot(0), words: 2 };
    // The fixed result in r20 shows that the file reaches that far.
    assert_eq!([copy(15), copy(20), spill(19)].map(with), [Ok(()); 3]);
    assert_eq!([copy(21), spill(20)].map(with), [Err(Fault::NoSuchRegister(Reg(21))); 2]);
    assert_eq!(with(copy(255)), Err(Fault::NoSuchRegister(Reg(255))));

    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..4), may_spill: false }]);
    let nothing = b.undefined(2);
    b.block(0);
    b.branch(&[Operand::new(nothing)], &[]);
    let problem = b.finish();
    let at =
        |base| check(&problem, &Allocation::new(0, vec![Reg(base)], vec![])).map_err(|e| e.fault);
    assert_eq!([3, 4].map(at), [Ok(()), Err(Fault::NoSuchRegister(Reg(4)))]);
}

/// A loop that carries a word in slot 0, from nothing at first, and reads it after writing the
/// next.
#[test]
fn an_undefined_phi_source_excuses_only_its_own_edge() {
    let mut b = ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..2), may_spill: true }]);
    let nothing = b.undefined(1);
    b.block(0);
    b.jump(Block(1), [nothing]);
    b.block(1);
    let (carried, next) = (b.phi(), b.result(1));
    b.inst(&[], &[Operand::new(next)]);
    b.inst(&[Operand::new(carried)], &[]);
    b.jump(Block(1), [next]);
    let problem = b.finish();
    let verdict = |edits: &[(u32, Edit)]| {
        let edits = edits.iter().map(|&(inst, edit)| (Inst(inst), edit)).collect();
        check(&problem, &Allocation::new(0, vec![Reg(0), Reg(1)], edits)).map_err(|e| e.fault)
    };
    let store = Edit::Spill { from: Reg(0), to: Slot(0), words: 1 };
    assert_eq!(verdict(&[(2, fill(0, 1, 1)), (3, store)]), Ok(()));
    // Stored before the next is written, the slot is one trip behind.
    let stale = verdict(&[(1, fill(0, 1, 1)), (1, store)]);
    assert_eq!(stale, Err(missing(0, 1, Loss::NeverWritten(Place::Reg(Reg(0))))));
    assert!(verdict(&[(2, fill(0, 1, 1))]).is_err());
}
