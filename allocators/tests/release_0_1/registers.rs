//! Registers, sets of them, slots and indices.

use rabench_allocators::{Block, Inst, OperandId, Reg, RegSet, Slot, Value, Word};

fn set(numbers: &[u8]) -> RegSet {
    numbers.iter().copied().map(Reg).collect()
}

#[test]
fn registers_and_slots_count_at_compile_time() {
    const REG: Reg = Reg(4).plus(2);
    const SLOT: Slot = Slot(8).plus(3);
    const NUMBERS: [usize; 4] = [REG.index(), SLOT.index(), Reg::LIMIT, Slot::LIMIT];
    assert_eq!(NUMBERS, [6, 11, 256, 1 << 20]);
    let (Reg(reg), Slot(slot)) = (REG, SLOT);
    assert_eq!((reg, slot), (6u8, 11u32));
    assert!(Reg::default() == Reg(0) && Reg(0) < REG && Slot(0) < SLOT);
    assert_eq!(REG.to_string(), "r6");
}

#[test]
fn indices_have_numbers_and_names() {
    const IDS: (Block, Inst, OperandId, Value, Word) =
        (Block::new(1), Inst::new(2), OperandId::new(3), Value::new(4), Word::new(5));
    const NUMBERS: [usize; 5] =
        [IDS.0.index(), IDS.1.index(), IDS.2.index(), IDS.3.index(), IDS.4.index()];
    assert_eq!(NUMBERS, [1, 2, 3, 4, 5]);
    let (block, inst, operand, value, word) = IDS;
    assert_eq!(format!("{block} {inst} {operand} {value} {word}"), "block1 inst2 operand3 v4 w5");
    assert_eq!(serde_json::to_string(&IDS).unwrap(), "[1,2,3,4,5]");

    const DEFINED: [bool; 2] = [IDS.4.is_defined(), Word::UNDEFINED.is_defined()];
    assert_eq!(DEFINED, [true, false]);
    assert!(!matches!(word, Word::UNDEFINED));
}

#[test]
fn a_set_gains_and_loses_members() {
    let mut free = RegSet::default();
    assert!(free.is_empty() && matches!(free, RegSet::EMPTY));
    assert_eq!((free.first(), free.last()), (None, None));
    [200, 3, 70].into_iter().for_each(|number| free.insert(Reg(number)));
    free.remove(Reg(70));
    assert!(free.contains(Reg(3)) && !free.contains(Reg(70)));
    assert_eq!((free.len(), free.first(), free.last()), (2, Some(Reg(3)), Some(Reg(200))));

    // The iterator does not borrow the set.
    let members = free.iter();
    members.clone().for_each(|reg| free.remove(reg));
    assert_eq!((members.collect::<Vec<_>>(), free), (vec![Reg(3), Reg(200)], RegSet::EMPTY));
}

#[test]
fn sets_combine_with_operators() {
    let (a, b) = (RegSet::range(0..4), RegSet::span(Reg(2), 3));
    assert_eq!([a & b, a | b, a - b], [set(&[2, 3]), set(&[0, 1, 2, 3, 4]), set(&[0, 1])]);
    assert_eq!([b << 62, b >> 3, !a], [set(&[64, 65, 66]), set(&[0, 1]), RegSet::range(4..256)]);
    let mut c = a;
    c &= b;
    c |= set(&[9]);
    assert_eq!(c, set(&[2, 3, 9]));
    assert_eq!(RegSet::range(1..8).bases(3, 2), set(&[2, 4]));
}

#[test]
fn a_set_converts_to_and_from_a_list() {
    let set = RegSet::from(vec![Reg(7), Reg(1)]);
    assert_eq!(Vec::from(set), [Reg(1), Reg(7)]);
    assert_eq!(serde_json::to_string(&set).unwrap(), "[1,7]");
    assert_eq!(serde_json::from_str::<RegSet>("[1,7]").unwrap(), set);
}
