//! An allocation as plain data, to and from the contract's form.

use std::ptr;

use rabench_allocators::{Allocation, Edit, Inst, Origin, Problem, Reg, Slot, Value, Word, check};

use crate::error::{Outcome, RABENCH_WRONG_ALLOCATION, misuse, rabench_error, report};
use crate::pointer;
use crate::problem::rabench_problem;
use crate::view::defining_values;

/// What an edit does. An allocator makes only the kinds that the problem allows.
pub type rabench_edit_kind = u32;
/// Copies register `from` to register `to`, which is another.
pub const RABENCH_EDIT_MOVE: rabench_edit_kind = 0;
/// Exchanges the registers `from` and `to`.
pub const RABENCH_EDIT_SWAP: rabench_edit_kind = 1;
/// Loads the constant that is value `from` into register `to`.
pub const RABENCH_EDIT_CONSTANT: rabench_edit_kind = 2;
/// Runs the repeatable instruction `from` again. Its `count` sources start at the registers in
/// `sources`, and its result at register `to`. The first run can be left without a reader.
pub const RABENCH_EDIT_RECOMPUTE: rabench_edit_kind = 3;
/// Stores 1 to 4 words, `count`, from register `from` on in the slots from `to` on.
pub const RABENCH_EDIT_SPILL: rabench_edit_kind = 4;
/// Loads 1 to 4 words, `count`, from slot `from` on into the registers from `to` on.
pub const RABENCH_EDIT_FILL: rabench_edit_kind = 5;

/// Code to insert. A slot is one word of the thread's spill memory.
#[repr(C)]
pub struct rabench_edit {
    pub kind: rabench_edit_kind,
    /// The instruction that it precedes.
    pub before: u32,
    pub from: u32,
    pub to: u32,
    pub count: u32,
    pub sources: *const u8,
}

/// The answer to a problem.
#[repr(C)]
pub struct rabench_allocation {
    /// Which of the problem's tiers it keeps to.
    pub tier: u32,
    /// The first register of each operand, through all instructions, sources before results.
    pub registers: *const u8,
    pub register_count: usize,
    /// In the order in which they run.
    pub edits: *const rabench_edit,
    pub edit_count: usize,
}

/// An allocation for C, with the memory that it points to.
pub(crate) struct Exported {
    pub allocation: rabench_allocation,
    _registers: [Vec<u8>; 2],
    _edits: Vec<rabench_edit>,
}

impl Exported {
    pub fn new(problem: &Problem, allocation: &Allocation) -> Self {
        let numbers = |registers: &[Reg]| registers.iter().map(|reg| reg.0).collect::<Vec<_>>();
        let (registers, sources) =
            (numbers(&allocation.registers), numbers(&allocation.remat_sources));
        let (mut later_sources, mut constants) = (&sources[..], None);
        let (costs, mut edits) = (problem.edit_costs(), Vec::with_capacity(allocation.edits.len()));
        let pieces = |&(before, edit)| costs.pieces(edit).map(move |piece| (before, piece));
        for (before, edit) in allocation.edits.iter().flat_map(pieces) {
            let mut sources = ptr::null();
            let (kind, from, to, count) = match edit {
                Edit::Move { from, to } if from == to => continue,
                Edit::Move { from, to } => (RABENCH_EDIT_MOVE, from.index(), to.index(), 0),
                Edit::Swap(a, b) => (RABENCH_EDIT_SWAP, a.index(), b.index(), 0),
                Edit::Remat { word, to } => match problem.repeated_by(edit) {
                    Some(inst) => {
                        let count = problem.sources(inst).len();
                        (sources, later_sources) =
                            (later_sources.as_ptr(), &later_sources[count..]);
                        (RABENCH_EDIT_RECOMPUTE, inst.index(), to.index(), count)
                    }
                    None => {
                        let values = constants.get_or_insert_with(|| defining_values(problem));
                        (RABENCH_EDIT_CONSTANT, values[word.index()] as usize, to.index(), 0)
                    }
                },
                Edit::Spill { from, to, words } => {
                    (RABENCH_EDIT_SPILL, from.index(), to.index(), words.into())
                }
                Edit::Fill { from, to, words } => {
                    (RABENCH_EDIT_FILL, from.index(), to.index(), words.into())
                }
            };
            let [before, from, to, count] =
                [Inst::index(before), from, to, count].map(|it| it as u32);
            edits.push(rabench_edit { kind, before, from, to, count, sources });
        }
        let allocation = rabench_allocation {
            tier: allocation.tier as u32,
            registers: registers.as_ptr(),
            register_count: registers.len(),
            edits: edits.as_ptr(),
            edit_count: edits.len(),
        };
        Self { allocation, _registers: [registers, sources], _edits: edits }
    }
}

fn wrong(cause: impl std::fmt::Display) -> rabench_error {
    rabench_error::new(RABENCH_WRONG_ALLOCATION, cause)
}

impl rabench_allocation {
    /// The contract's form. It refuses only what that cannot express: the rest is for the checker.
    pub(crate) unsafe fn import(&self, problem: &Problem) -> Outcome<Allocation> {
        let registers =
            unsafe { pointer::array(self.registers, self.register_count, "registers") }?;
        let edits = unsafe { pointer::array(self.edits, self.edit_count, "edits") }?;
        let registers = registers.iter().copied().map(Reg).collect();
        let mut allocation = Allocation::new(self.tier as usize, registers, Vec::new());
        for (position, edit) in edits.iter().enumerate() {
            let imported = unsafe { edit.import(problem, &mut allocation.remat_sources) };
            let imported = imported.map_err(|error| error.within(&format!("edit {position}")))?;
            allocation.edits.push((Inst::new(edit.before as usize), imported));
        }
        Ok(allocation)
    }
}

impl rabench_edit {
    unsafe fn import(&self, problem: &Problem, remat_sources: &mut Vec<Reg>) -> Outcome<Edit> {
        let Self { kind, from, to, count, .. } = *self;
        let reg = |n: u32| u8::try_from(n).map(Reg).map_err(|_| wrong(format!("there is no r{n}")));
        let words = || u8::try_from(count).map_err(|_| wrong(format!("it moves {count} words")));
        Ok(match kind {
            RABENCH_EDIT_MOVE => Edit::Move { from: reg(from)?, to: reg(to)? },
            RABENCH_EDIT_SWAP => Edit::Swap(reg(from)?, reg(to)?),
            RABENCH_EDIT_CONSTANT => Edit::Remat { word: constant(problem, from)?, to: reg(to)? },
            RABENCH_EDIT_RECOMPUTE => {
                let word = repeated(problem, Inst::new(from as usize), count as usize)?;
                let sources = unsafe { pointer::array(self.sources, count as usize, "sources") }?;
                remat_sources.extend(sources.iter().copied().map(Reg));
                Edit::Remat { word, to: reg(to)? }
            }
            RABENCH_EDIT_SPILL => Edit::Spill { from: reg(from)?, to: Slot(to), words: words()? },
            RABENCH_EDIT_FILL => Edit::Fill { from: Slot(from), to: reg(to)?, words: words()? },
            _ => return Err(misuse(format_args!("{kind} is no kind of edit"))),
        })
    }
}

/// The word of a value that must be a constant.
fn constant(problem: &Problem, value: u32) -> Outcome<Word> {
    match problem.values().nth(value as usize).map(|value| problem.words(value)) {
        Some(&[word]) if word.is_defined() && problem.origin(word) == Origin::Constant => Ok(word),
        _ => Err(wrong(format_args!("{} is no constant", Value::new(value as usize)))),
    }
}

/// The first word of the result of `inst`, which must be repeatable and have so many `sources`.
fn repeated(problem: &Problem, inst: Inst, sources: usize) -> Outcome<Word> {
    let Some(result) = problem.is_repeatable(inst).then(|| problem.results(inst).next()).flatten()
    else {
        return Err(wrong(format_args!("{inst} is not repeatable")));
    };
    match problem.sources(inst).len() {
        needed if needed == sources => Ok(problem.operand_words(result)[0]),
        needed => Err(wrong(format_args!("{inst} has {needed} sources, not {sources}"))),
    }
}

/// Proves that on every path each source finds its value, and that every constraint is met. If not,
/// the error names the operand, the cause and a path that shows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_check(
    problem: *const rabench_problem,
    allocation: *const rabench_allocation,
) -> *mut rabench_error {
    report(|| {
        let problem = &unsafe { pointer::shared(problem, "problem") }?.problem;
        let allocation = unsafe { pointer::shared(allocation, "allocation")?.import(problem) }?;
        check(problem, &allocation).map_err(wrong)
    })
}
