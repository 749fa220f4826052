//! Runs the model's code with Adreno's timing.

use rabench_mali_ir::backend::linear::{Line, Timing};
use rabench_mali_ir::sim::machine::{Hazard, Thread, Token};

use super::{Note, isa};
use crate::rules::Flag;
use crate::rules::pipeline::Pipeline;

impl<'a> Timing<'a, Note> for Pipeline {
    fn issue(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let Line { inst, note } = line;
        self.idle(note.nops);
        thread.count(note.nops.into());
        if note.waits.ss {
            thread.await_results(|token| token == Flag::Ss as Token);
            thread.await_sources(|_| true);
        }
        if note.waits.sy {
            thread.await_results(|token| token == Flag::Sy as Token);
        }
        thread.count(1);

        if isa::computed_index(inst).is_some_and(|offset| offset.base != isa::ADDRESS) {
            return Err(Hazard::Breaks("takes a computed index from elsewhere than a0"));
        }
        Pipeline::issue(self, &isa::shape(inst))
            .map_err(|cell| Hazard::TooEarly(isa::register(cell)))
    }

    fn retire(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let inst = &line.inst;
        if let Some(flag) = isa::released_by(inst) {
            thread.send(inst, flag as Token, inst.registers_read(), inst.registers_written());
        }
        Ok(())
    }
}
