//! Writing an allocation, and reading one as a back end does.

use rabench_allocators::{Allocation, Edit, Inst, Obstacle, Reg, Slot, Value, Word};

const EDITS: [Edit; 5] = [
    Edit::Move { from: Reg(1), to: Reg(2) },
    Edit::Swap(Reg(3), Reg(4)),
    Edit::Remat { word: Word::new(5), to: Reg(6) },
    Edit::Spill { from: Reg(7), to: Slot(8), words: 1u8 },
    Edit::Fill { from: Slot(9), to: Reg(10), words: Edit::MAX_WORDS as u8 },
];

fn assemble(edit: Edit) -> String {
    match edit {
        Edit::Move { from, to } => format!("mov {to}, {from}"),
        Edit::Swap(a, b) => format!("xchg {a}, {b}"),
        Edit::Remat { word, to } => format!("li {to}, {word}"),
        Edit::Spill { from, to: Slot(to), words } => format!("st{words} [{to}], {from}"),
        Edit::Fill { from: Slot(from), to, words } => format!("ld{words} {to}, [{from}]"),
    }
}

#[test]
fn a_back_end_handles_five_edits() {
    let code = ["mov r2, r1", "xchg r3, r4", "li r6, w5", "st1 [8], r7", "ld4 r10, [9]"];
    assert_eq!(EDITS.map(assemble), code);
    assert_eq!(EDITS[0].to_string(), "move r1 to r2");
}

#[test]
fn an_allocation_is_made_whole_or_field_by_field() {
    let edits: Vec<(Inst, Edit)> = EDITS.map(|edit| (Inst::new(1), edit)).into();
    let mut allocation = Allocation::default();
    allocation.tier = 2usize;
    allocation.registers = vec![Reg(0)];
    allocation.edits = edits.clone();
    assert_eq!(allocation, Allocation::new(2, vec![Reg(0)], edits));

    allocation.obstacle = Some(Obstacle { value: Some(Value::new(3)), at: Some(Inst::new(4)) });
    allocation.proven = Some(true);
    let json = serde_json::to_string(&allocation).unwrap();
    assert_eq!(serde_json::from_str::<Allocation>(&json).unwrap(), allocation);
}

#[test]
fn an_obstacle_says_as_much_as_is_known() {
    let Obstacle { value, at } = Obstacle::default();
    assert_eq!((value, at), (None, None));
    let text = Obstacle { value: Some(Value::new(3)), at: Some(Inst::new(4)) }.to_string();
    assert!(text.contains("v3") && text.contains("inst4"), "{text}");
}
