//! Runs finished code on physical registers.
//!
//! A [`Thread`] is what every target has: registers and spill slots that can hold poison, messages
//! in flight, and counts. A target adds a [`Sequencer`], which walks its code, applies its own
//! timing, and tells the thread what to run and what to wait for.

mod contents;
mod fault;
mod latency;
mod thread;

use rabench_allocators::RegSet;
pub use rabench_backend::Tally;

pub use self::contents::Poison;
pub use self::fault::{Fault, Hazard};
pub use self::latency::Latency;
pub use self::thread::{Thread, Token};
use super::{Effects, Environment, Inputs, Order, Pause, Resume, run_workgroup};
use crate::ir::Interface;

/// What the machine is told about a run, besides the code.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub inputs: &'a Inputs,
    pub interface: Option<&'a Interface>,
    /// The registers that the hardware fills. All others start as poison.
    pub preloads: RegSet,
    /// Whether their contents arrive from r0 up instead, in the same order.
    pub packs_preloads: bool,
    /// The thread-local address of spill slot 0.
    pub spill_base: u32,
    /// How many edges an invocation may follow.
    pub edge_limit: u64,
    /// Whether the program itself may compute with undefined words, for which any register will
    /// do. Poison then spreads to the results, and is an error only where it shows.
    pub tolerates_poison: bool,
}

/// One invocation's way through a target's code.
pub trait Sequencer<'a>: Clone {
    /// That of its blocks, for lanes that run together.
    fn order(&self) -> Order;

    /// Runs `thread` on from where it paused.
    fn resume(
        &mut self,
        thread: &mut Thread<'a>,
        environment: &mut Environment,
    ) -> Result<Pause, Fault>;
}

impl<'a> Launch<'a> {
    /// For a test's few instructions, in which poison is an error.
    pub fn brief(inputs: &'a Inputs, preloads: RegSet) -> Self {
        Self {
            inputs,
            interface: None,
            preloads,
            packs_preloads: false,
            spill_base: 0,
            edge_limit: 100,
            tolerates_poison: false,
        }
    }

    /// Runs a workgroup, each invocation from `start`, and adds what it executes to `tally`.
    pub fn run(self, start: impl Sequencer<'a>, tally: &mut Tally) -> Result<Effects, Fault> {
        let mut environment = Environment::launch(self.inputs, self.interface, || start.order());
        let invocation = |index| {
            environment.switch_to(index);
            Invocation { sequencer: start.clone(), thread: Thread::new(self, &environment) }
        };
        let mut invocations: Vec<_> = (0..self.inputs.invocations()).map(invocation).collect();
        run_workgroup(&mut invocations, &mut environment)?;
        for Invocation { thread, .. } in invocations {
            tally.instructions += thread.tally.instructions;
            tally.spills += thread.tally.spills;
            tally.fills += thread.tally.fills;
            tally.stalls += thread.tally.stalls;
            tally.reached.extend(thread.tally.reached);
        }
        Ok(environment.into_effects())
    }
}

struct Invocation<'a, S> {
    sequencer: S,
    thread: Thread<'a>,
}

impl<'a, S: Sequencer<'a>> Resume for Invocation<'a, S> {
    type Error = Fault;

    fn resume(&mut self, environment: &mut Environment) -> Result<Pause, Fault> {
        self.sequencer.resume(&mut self.thread, environment)
    }
}
