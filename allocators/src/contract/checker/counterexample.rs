//! Explains a failed need: finds a path on which it fails, and runs that path to show the
//! registers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use super::{AllocatedCode, Cell, CheckError, Effect, Fault, Loss, Place};
use crate::{Block, OperandId, Origin, Reg, Word};

/// How many of a path's last blocks are shown.
const SHOWN_BLOCKS: usize = 12;
/// How many of a register's latest names are shown.
const SHOWN_NAMES: usize = 4;

pub(super) fn explain(code: &AllocatedCode, suspects: &[OperandId]) -> CheckError {
    let mut errors = code.effects.list.iter().enumerate().filter_map(|(index, &effect)| {
        let Effect::Read(cell, need) = effect else { return None };
        if !suspects.contains(&need.source) {
            return None;
        }
        let (loss, path) = failing_path(code, index, cell, need.word)?;
        let fault = Fault::Missing { word: need.word, reg: register_of(cell), loss };
        let mut error =
            CheckError::of_operand(code.problem, code.inst_of(index), need.source, fault);
        error.evidence =
            format!("\n{}\n{}", show_path(&path), PathState::along(code, &path, index).show());
        Some(error)
    });
    errors.next().expect("a need fails on some path from the source that made it")
}

/// Sources, results and clobbers are never in slots.
fn register_of(cell: Cell) -> Reg {
    match cell.place() {
        Place::Reg(reg) => reg,
        Place::Slot(_) => unreachable!("{cell} is an instruction's"),
    }
}

/// One need on its way back through one block.
#[derive(Clone, Copy)]
struct Visit {
    block: Block,
    place: Cell,
    word: Word,
    /// The visit that follows on the path.
    next: Option<usize>,
}

/// A path from the entry on which effect `read` does not find `word` in `place`, by breadth-first
/// search.
fn failing_path(
    code: &AllocatedCode,
    read: usize,
    place: Cell,
    word: Word,
) -> Option<(Loss, Vec<Block>)> {
    let problem = code.problem;
    let block = problem.block_of(code.inst_of(read));
    let mut visits = vec![Visit { block, place, word, next: None }];
    let mut seen = BTreeSet::new();
    for index in 0.. {
        let Visit { block, place, word, next } = *visits.get(index)?;
        let effects = code.effects_of(block);
        let end = if next.is_some() { effects.end } else { read };
        let loss = match follow(code, effects.start..end, place, word) {
            ControlFlow::Break(loss) => loss,
            ControlFlow::Continue(place) => {
                for &predecessor in problem.predecessors(block) {
                    let word = code.name_before(word, predecessor, block);
                    if word.is_defined() && seen.insert((predecessor, place, word)) {
                        visits.push(Visit { block: predecessor, place, word, next: Some(index) });
                    }
                }
                (block.index() == 0).then_some(Loss::NeverWritten(place.place()))
            }
        };
        if let Some(loss) = loss {
            let earlier = |&block: &Block| problem.predecessors(block).first().copied();
            let mut path: Vec<_> = std::iter::successors(Some(block), earlier).collect();
            path.reverse();
            path.extend(std::iter::successors(next, |&n| visits[n].next).map(|n| visits[n].block));
            return Some((loss, path));
        }
    }
    None
}

/// Follows a need back through `effects`: to its place before them, or to the write that decides
/// it.
fn follow(
    code: &AllocatedCode,
    effects: Range<usize>,
    place: Cell,
    word: Word,
) -> ControlFlow<Option<Loss>, Cell> {
    effects.rev().try_fold(place, |place, index| match code.effects.list[index] {
        Effect::Copy { from, to } if to == place => ControlFlow::Continue(from),
        Effect::Swap(a, b) if a == place => ControlFlow::Continue(b),
        Effect::Swap(a, b) if b == place => ControlFlow::Continue(a),
        Effect::Write(cell, other) if cell == place => ControlFlow::Break(
            (other != word).then(|| Loss::OtherWord(other, register_of(cell), code.inst_of(index))),
        ),
        Effect::Clobber(cell) if cell == place => {
            ControlFlow::Break(Some(Loss::Clobbered(register_of(cell), code.inst_of(index))))
        }
        Effect::Overlap(cell) if cell == place => {
            ControlFlow::Break(Some(Loss::OtherSize(cell.place(), code.inst_of(index))))
        }
        _ => ControlFlow::Continue(place),
    })
}

fn show_path(path: &[Block]) -> String {
    let hidden = path.len().saturating_sub(SHOWN_BLOCKS);
    let blocks: Vec<_> = path[hidden..].iter().map(Block::to_string).collect();
    format!("registers after {}{}:", if hidden > 0 { "... " } else { "" }, blocks.join(" "))
}

/// One execution of a definition: the word, and the number of the visit to a block that made it.
type Datum = (Word, usize);

/// The state of a thread that has taken one path.
#[derive(Default)]
struct PathState {
    contents: BTreeMap<Cell, Datum>,
    /// What each word stands for.
    current: BTreeMap<Word, Datum>,
}

impl PathState {
    /// Runs `path`, stopping in its last block before effect `stop`.
    fn along(code: &AllocatedCode, path: &[Block], stop: usize) -> PathState {
        let mut state = PathState::default();
        for (visit, &block) in path.iter().enumerate() {
            let effects = code.effects_of(block);
            let next = path.get(visit + 1);
            for index in effects.start..next.map_or(stop, |_| effects.end) {
                state.apply(code, index, visit);
            }
            if let Some(&next) = next {
                state.cross(code, block, next);
            }
        }
        state
    }

    fn apply(&mut self, code: &AllocatedCode, effect: usize, visit: usize) {
        match code.effects.list[effect] {
            Effect::Read(..) => {}
            Effect::Copy { from, to } => self.set(to, self.contents.get(&from).copied()),
            Effect::Swap(a, b) => {
                let [in_a, in_b] = [a, b].map(|cell| self.contents.remove(&cell));
                self.set(a, in_b);
                self.set(b, in_a);
            }
            Effect::Write(cell, word) => {
                let datum = match code.problem.origin(word) {
                    Origin::Constant => (word, 0),
                    // A recomputation gives what the instruction did.
                    Origin::Result(inst) if inst != code.inst_of(effect) => self.current[&word],
                    _ => (word, visit),
                };
                self.current.insert(word, datum);
                self.set(cell, Some(datum));
            }
            Effect::Clobber(cell) | Effect::Overlap(cell) => self.set(cell, None),
        }
    }

    fn set(&mut self, place: Cell, datum: Option<Datum>) {
        match datum {
            Some(datum) => self.contents.insert(place, datum),
            None => self.contents.remove(&place),
        };
    }

    fn cross(&mut self, code: &AllocatedCode, from: Block, to: Block) {
        let phis = code.problem.phis(to).iter().map(|&phi| code.problem.words(phi)[0]);
        let datum = |source| self.current.get(&source).copied().unwrap_or((source, 0));
        let renamed: Vec<_> =
            phis.map(|phi| (phi, datum(code.name_before(phi, from, to)))).collect();
        self.current.extend(renamed);
    }

    fn show(&self) -> String {
        let mut names: BTreeMap<Datum, Vec<Word>> = BTreeMap::new();
        for (&word, &datum) in self.current.iter().rev() {
            names.entry(datum).or_default().push(word);
        }
        let registers =
            self.contents.iter().filter(|(cell, _)| matches!(cell.place(), Place::Reg(_)));
        let entries: Vec<_> = registers
            .map(|(reg, datum)| match names.get(datum) {
                Some(names) => {
                    let names: Vec<_> =
                        names.iter().take(SHOWN_NAMES).map(Word::to_string).collect();
                    format!("{reg}: {}", names.join("="))
                }
                None => format!("{reg}: old {}", datum.0),
            })
            .collect();
        let rows: Vec<_> = entries.chunks(8).map(|row| format!("  {}", row.join("  "))).collect();
        if rows.is_empty() { "  none holds a word".to_owned() } else { rows.join("\n") }
    }
}
