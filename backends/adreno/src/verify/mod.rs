//! Runs finished ir3 code against its program, with no meaning for the opcodes.
//!
//! Copies move bits. Every other instruction gives a fixed function of its opcode and operands,
//! which mixes all their bits. The [interpreter] runs the program in SSA form and notes what each
//! instruction reads. The [machine] then runs the code, with its hazards and overlapping halves,
//! and each instruction must read the same there. So a wrong value is caught where it is first read.
//!
//! Mixed bits would make poor conditions: a loop might never end. The [path] is chosen instead, and
//! the code's branches must follow it.

mod interpreter;
mod machine;
mod path;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};

use rabench_backend::{Execution, Tally};
use smallvec::SmallVec;

use crate::code::Code;
use crate::ir3::{Instruction, Program, Serial};
use path::Paths;
use state::Words;

/// One execution of an instruction that is not a copy.
struct Event<'a> {
    inst: &'a Instruction,
    sources: SmallVec<[Words; 3]>,
    /// Seeds its results.
    digest: u64,
    /// For a terminator: whether the first successor is taken.
    holds: bool,
}

/// The executions of each instruction in one run, in order.
type Trace<'a> = HashMap<Serial, VecDeque<Event<'a>>>;

/// An error says where the code first goes wrong.
pub fn run(program: &Program, code: &Code, seed: u64) -> Result<Execution, String> {
    let mut paths = Paths::new(program, seed);
    let loaded = machine::Loaded::new(code);
    let mut tally = Tally::default();
    let mut has_run = false;
    while let Some(path) = paths.next_path() {
        let trace = interpreter::run(program, &path, seed);
        loaded.run(trace, path.len(), &mut tally).map_err(|fault| fault.to_string())?;
        has_run = true;
    }
    let tally = if has_run { Ok(tally) } else { Err("no path leads to the end".to_owned()) };
    Ok(Execution { blocks: paths.coverage(), tally })
}
