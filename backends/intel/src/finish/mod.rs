//! From a program on registers to code: its order, its waits, its checks and its statistics.

mod count;
mod placement;
mod schedule;
mod steps;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use count::{banks, lengths, reads_banks};
pub(crate) use steps::{kind, timing};

use std::fmt;

use rabench_backend::cfg::BlockId;
use rabench_backend::listing::{Listing, Overhead, Site};
use rabench_backend::{Error, Finished, Pass, Stages};

use crate::brw::{Inst, Op, Operand, Place, Program, Type};
use crate::scoreboard::{self, Graph, Lister, Note, Policy};

/// Before: every operand of `program` is physical. After: the code has passed the validator.
pub fn finish(
    program: Program,
    policy: Policy,
    stages: &mut Stages,
) -> Result<Finished<Code>, Error> {
    placement::check(&program).map_err(Error::Schedule)?;
    let code = Code::scheduled(program, policy);
    stages.passed(&Pass::SCHEDULE, &code);
    code.validate().map_err(Error::Schedule)?;
    Ok(Finished {
        metrics: count::metrics(&code),
        schedule: Some(count::timed(&code)),
        code,
        registers_per_word: 1,
    })
}

/// A program in its final order, with a step and a note for each instruction.
#[derive(Clone)]
pub struct Code {
    pub(crate) program: Program,
    pub(crate) graph: Graph,
    pub(crate) notes: Vec<Note>,
}

impl Code {
    /// Orders and synchronises `program`.
    pub(crate) fn scheduled(mut program: Program, policy: Policy) -> Self {
        program.blocks.iter_mut().for_each(|block| schedule::reorder(&mut block.insts));
        Self::new(program, policy)
    }

    /// Synchronises `program` in the order that it has.
    pub(crate) fn new(program: Program, policy: Policy) -> Self {
        let graph = steps::graph(&program);
        Self { notes: scoreboard::synchronise(&graph, policy), graph, program }
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        scoreboard::validate(&self.graph, &self.notes).map_err(|breach| {
            let inst = &self.program.blocks[breach.block].insts[breach.index];
            format!("{}: `{inst}` {}", BlockId::new(breach.block), breach.cause)
        })
    }

    /// Gives `listing` the instructions. `place` takes it to the block of each, and tells its sites.
    pub(crate) fn list<'a>(
        &self,
        listing: &mut Listing,
        place: impl Fn(&mut Listing, &Inst) -> &'a [Site],
    ) {
        let mut lister = Lister::default();
        for ((inst, step), note) in self.program.insts().zip(&self.graph.steps).zip(&self.notes) {
            let sites = place(listing, inst);
            listing.charge(Overhead::Sync, count::is_sync_nop(inst).into(), Vec::new());
            let inst = Inst { swsb: note.baked, ..inst.clone() };
            lister.push(listing, &self.program.show(&inst), sites, step, note);
        }
    }

    /// The program with its waits written in, as Mesa has it after its scoreboard.
    fn annotated(&self) -> Program {
        let sync = |&wait| {
            let (dst, nop) = (Operand::new(Place::Null, Type::UD), Operand::immediate(0));
            Inst { swsb: wait, ..Inst::new(Op::Sync, 1, dst, &[nop]).unmasked() }
        };
        let (mut program, mut notes) = (self.program.clone(), self.notes.iter());
        for block in &mut program.blocks {
            for (inst, note) in std::mem::take(&mut block.insts).into_iter().zip(&mut notes) {
                block.insts.extend(note.syncs.iter().map(sync));
                block.insts.push(Inst { swsb: note.baked, ..inst });
            }
        }
        program
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.annotated().fmt(f)
    }
}
