//! The rewriter, told by each test what an allocator would tell it.

use super::Rewriter;
use crate::shared::analysis::Liveness;
use crate::testing::{builder, define, finish, read};
use crate::{Block, Edit, Error, Inst, Obstacle, Operand, Problem, Reg, Slot, Tier, Word, check};

/// Words by number, each with the number of its register.
type Held<'a> = &'a [(u32, u8)];

/// What an allocator has decided.
struct Decisions<'a> {
    /// By block: the registers at its start and at its end.
    blocks: &'a [(Held<'a>, Held<'a>)],
    /// The instruction, word and register of each load.
    loads: &'a [(u32, u32, u8)],
    operands: &'a [u8],
}

/// The checked edits, each with the number of its instruction.
fn rewrite(problem: &Problem, tier: Tier, told: &Decisions) -> Result<Vec<(u32, Edit)>, Error> {
    let mut rewriter = Rewriter::default();
    rewriter.start(problem);
    let pair = |&(word, reg): &(u32, u8)| (Word(word), Reg(reg));
    for (entry, exit) in told.blocks {
        rewriter.enter_block(entry.iter().map(pair));
        rewriter.leave_block(exit.iter().map(pair));
    }
    for &(inst, word, reg) in told.loads {
        rewriter.load(problem, Inst(inst), Word(word), Reg(reg));
    }
    let registers = told.operands.iter().copied().map(Reg).collect();
    let allocation = rewriter.finish(problem, &Liveness::new(problem), &tier, registers)?;
    check(problem, &allocation).unwrap_or_else(|error| panic!("{error}\n{problem}"));
    Ok(allocation.edits.into_iter().map(|(inst, edit)| (inst.0, edit)).collect())
}

fn edits(problem: &Problem, told: &Decisions) -> Vec<(u32, Edit)> {
    rewrite(problem, problem.tiers()[0], told).unwrap()
}

fn spill(from: u8, to: u32, words: u8) -> Edit {
    Edit::Spill { from: Reg(from), to: Slot(to), words }
}

fn fill(from: u32, to: u8, words: u8) -> Edit {
    Edit::Fill { from: Slot(from), to: Reg(to), words }
}

#[test]
fn a_word_that_is_filled_twice_is_stored_once_and_only_if_the_tier_may_spill() {
    let mut b = builder(2);
    let word = define(&mut b);
    b.inst(&[], &[]);
    (0..2).for_each(|_| read(&mut b, &[word]));
    let problem = finish(b);
    let told =
        Decisions { blocks: &[(&[], &[])], loads: &[(2, 0, 1), (3, 0, 0)], operands: &[0, 1, 0] };
    let expected = [(1, spill(0, 0, 1)), (2, fill(0, 1, 1)), (3, fill(0, 0, 1))];
    assert_eq!(edits(&problem, &told), expected);
    let tier = Tier { may_spill: false, ..problem.tiers()[0] };
    assert_eq!(rewrite(&problem, tier, &told), Err(Error::DoesNotFit(Obstacle::default())));
}

#[test]
fn neighbouring_spills_and_fills_merge_up_to_four_words() {
    let mut b = builder(8);
    let vector = b.result(5);
    b.inst(&[], &[Operand::new(vector)]);
    b.inst(&[], &[]);
    read(&mut b, &[vector]);
    let loads = &[0, 1, 2, 3, 4].map(|word| (2, word, word as u8 + 3));
    let told = Decisions { blocks: &[(&[], &[])], loads, operands: &[0, 3] };
    let expected =
        [(1, spill(0, 0, 4)), (1, spill(4, 4, 1)), (2, fill(0, 3, 4)), (2, fill(4, 7, 1))];
    assert_eq!(edits(&finish(b), &told), expected);
}

/// Each arm defines a word, w0 at inst1 and w1 at inst3. Their phi w2 is read at inst5.
fn diamond() -> Problem {
    let mut b = builder(2);
    b.branch(&[], &[Block(1), Block(2)]);
    for _ in 0..2 {
        b.block(0);
        let source = define(&mut b);
        b.jump(Block(3), [source]);
    }
    b.block(0);
    let phi = b.phi();
    read(&mut b, &[phi]);
    finish(b)
}

#[test]
fn only_the_edge_that_disagrees_with_the_join_gets_a_move() {
    let blocks: &[(Held, Held)] =
        &[(&[], &[]), (&[], &[(0, 0)]), (&[], &[(1, 1)]), (&[(2, 0)], &[])];
    let told = Decisions { blocks, loads: &[], operands: &[0, 1, 0] };
    assert_eq!(edits(&diamond(), &told), [(4, Edit::Move { from: Reg(1), to: Reg(0) })]);
}

#[test]
fn a_phi_in_memory_shares_the_slot_of_its_sources() {
    let blocks: &[(Held, Held)] = &[(&[], &[]), (&[], &[]), (&[], &[]), (&[], &[])];
    let told = Decisions { blocks, loads: &[(5, 2, 0)], operands: &[0, 1, 0] };
    let expected = [(2, spill(0, 0, 1)), (4, spill(1, 0, 1)), (5, fill(0, 0, 1))];
    assert_eq!(edits(&diamond(), &told), expected);
}

#[test]
fn phis_that_trade_places_on_a_back_edge_are_swapped_though_both_ends_look_alike() {
    let mut b = builder(2);
    let initial = [define(&mut b), define(&mut b)];
    b.jump(Block(1), initial);
    b.block(1);
    let [x, y] = [b.phi(), b.phi()];
    b.branch(&[Operand::new(x)], &[Block(2), Block(3)]);
    b.block(1);
    b.jump(Block(1), [y, x]);
    b.block(0);
    let phis: Held = &[(2, 0), (3, 1)];
    let blocks: &[(Held, Held)] =
        &[(&[], &[(0, 0), (1, 1)]), (phis, phis), (phis, phis), (&[], &[])];
    let told = Decisions { blocks, loads: &[], operands: &[0, 1, 0] };
    assert_eq!(edits(&finish(b), &told), [(4, Edit::Swap(Reg(1), Reg(0)))]);
}
