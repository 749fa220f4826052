//! The reference: runs a program in SSA form, with no registers and no timing.

use super::{
    Control, Effects, Environment, Inputs, Order, Pause, Results, Resume, Word, execute,
    run_workgroup,
};
use crate::ir::{BlockId, Message, Operand, Program, Value};

/// Why a run did not reach its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// An invocation used up its steps, or came back to where it was with nothing changed.
    #[error("the program ran out of steps")]
    OutOfSteps,
    /// This instruction's condition, or the address to which it writes, is undefined.
    #[error("`{0}` depends on an undefined value")]
    Undefined(String),
}

/// What came of interpreting a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interpretation {
    /// What it did, if it ran to its end.
    pub effects: Result<Effects, Stop>,
    /// For each block, how often the invocations entered it, all together.
    pub visits: Vec<u64>,
    /// The steps of all invocations together.
    pub steps: u64,
    /// By value: the first word that it last had, in the first invocation that defined it.
    pub values: Vec<Word>,
}

/// Runs a workgroup of `program`, which must be valid, allowing each invocation `step_limit` steps.
pub fn interpret(program: &Program, inputs: &Inputs, step_limit: u64) -> Interpretation {
    let mut invocations = vec![Interpreter::new(program, step_limit); inputs.invocations()];
    let order =
        || Order::new(program.blocks.iter().map(|block| (block, block.instructions.iter())));
    let mut environment = Environment::launch(inputs, program.interface.as_ref(), order);
    let end = run_workgroup(&mut invocations, &mut environment);
    let visits = |block: usize| invocations.iter().map(|it| u64::from(it.visits[block])).sum();
    let last = |value: usize| {
        let words = invocations.iter().filter_map(|it| it.words.get(it.starts[value] as usize));
        words.filter_map(|word| word.bits()).next().into()
    };
    Interpretation {
        values: (0..program.value_count()).map(last).collect(),
        effects: end.map(|()| environment.into_effects()),
        visits: (0..program.blocks.len()).map(visits).collect(),
        steps: invocations.iter().map(|invocation| invocation.steps).sum(),
    }
}

/// One invocation of a program. A step is an instruction or an edge.
#[derive(Clone)]
struct Interpreter<'a> {
    program: &'a Program,
    /// For each value, where its words start in `words`.
    starts: Vec<u32>,
    words: Vec<Word>,
    /// The words that phis have read and not yet written.
    in_flight: Vec<Word>,
    block: BlockId,
    /// The next instruction's index in `block`.
    next: usize,
    visits: Vec<u32>,
    /// How often a phi has changed, or something has happened that may change what a load gives.
    changes: u32,
    /// By block: `changes` when it was last entered.
    changes_at: Vec<u32>,
    steps: u64,
    step_limit: u64,
}

impl<'a> Interpreter<'a> {
    /// An invocation at the entry of `program`, which must be valid.
    fn new(program: &'a Program, step_limit: u64) -> Self {
        let mut total = 0;
        let starts = (0..program.value_count()).map(|index| {
            let start = total as u32;
            total += program.width(Value::new(index));
            start
        });
        Self {
            program,
            starts: starts.collect(),
            words: vec![Word::UNDEFINED; total],
            in_flight: Vec::new(),
            block: BlockId::ENTRY,
            next: 0,
            visits: program.block_ids().map(|block| (block == BlockId::ENTRY).into()).collect(),
            changes: 1,
            changes_at: vec![0; program.blocks.len()],
            steps: 0,
            step_limit,
        }
    }

    fn step(&mut self) -> Result<(), Stop> {
        if self.steps == self.step_limit {
            return Err(Stop::OutOfSteps);
        }
        self.steps += 1;
        Ok(())
    }

    /// Follows the edge to `to`. Its phis all read before any of them writes.
    fn enter(&mut self, to: BlockId, environment: &Environment) {
        let (program, phis) = (self.program, self.program[to].phis());
        let edge = program.edge_index(self.block, to);
        for phi in phis {
            for word in 0..program.width(phi.results[0]) {
                self.in_flight.push(match phi.sources[edge].operand {
                    Operand::Variable(value) => {
                        self.words[self.starts[value.index()] as usize + word]
                    }
                    ref other => environment.operand(other),
                });
            }
        }
        let places = phis.iter().map(|phi| phi.results[0]).flat_map(|value| {
            let start = self.starts[value.index()] as usize;
            start..start + program.width(value)
        });
        for (place, word) in places.zip(self.in_flight.drain(..)) {
            self.changes += u32::from(std::mem::replace(&mut self.words[place], word) != word);
        }
        (self.block, self.next) = (to, phis.len());
        self.visits[to.index()] += 1;
    }
}

impl Resume for Interpreter<'_> {
    type Error = Stop;

    fn resume(&mut self, environment: &mut Environment) -> Result<Pause, Stop> {
        let mut results = Results::default();
        self.changes += 1;
        while let Some(block) = self.program.blocks.get(self.block.index()) {
            let mut successor = block.successors.last().copied();
            while let Some(instruction) = block.instructions.get(self.next) {
                let read = |value: Value| self.words[self.starts[value.index()] as usize];
                if let Some(pause) = environment.pause_before(self.block, instruction, read) {
                    return Ok(pause);
                }
                self.step()?;
                self.next += 1;
                self.changes += u32::from(matches!(
                    instruction.info().message,
                    Some(Message::Store | Message::Atomic)
                ));
                let (words, starts) = (&mut self.words, &self.starts);
                let read = |_, value: Value, word| words[starts[value.index()] as usize + word];
                match execute(instruction, read, environment, &mut results) {
                    Control::Next => {}
                    Control::Branch => successor = block.successors.first().copied(),
                    Control::Barrier => return Ok(Pause::Barrier),
                    Control::Discard => return Ok(Pause::End),
                    Control::Undefined => {
                        return Err(Stop::Undefined(
                            self.program.numbered(instruction).to_string(),
                        ));
                    }
                }
                let mut written = results.iter();
                for (index, value) in instruction.results.iter().enumerate() {
                    let place = &mut words[starts[value.index()] as usize..];
                    for (word, new) in
                        place[..instruction.result_width(index)].iter_mut().zip(&mut written)
                    {
                        *word = *new;
                    }
                }
            }
            let Some(successor) = successor else { break };
            self.step()?;
            let pause = environment.pause_after(self.block, successor);
            self.enter(successor, environment);
            if std::mem::replace(&mut self.changes_at[successor.index()], self.changes)
                == self.changes
            {
                return Err(Stop::OutOfSteps);
            }
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
        Ok(Pause::End)
    }
}
