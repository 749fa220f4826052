//! Checks annotated code on every path.
//!
//! It shares with the scoreboard only the facts about single instructions. For each register it
//! tracks which tokens and which pipeline stages may still be using it.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;
use rabench_backend::dataflow::checking::on_every_path;

use super::note::{Annotation, Mode, Note, TOKENS};
use super::step::{Access, Graph, PIPELINE_DEPTH, Step, TRACKED, Unit};

/// An instruction that breaks a rule.
#[derive(Debug)]
pub struct Breach {
    pub block: usize,
    /// Its place in the block.
    pub index: usize,
    pub cause: String,
}

/// `notes` has one note for each step.
pub fn validate(graph: &Graph, notes: &[Note]) -> Result<(), Breach> {
    let check = |block: usize, file: &mut File| {
        for (index, (position, step)) in graph.steps_of(block).enumerate() {
            let note = &notes[position as usize];
            let blame = |cause: &str| Breach { block, index, cause: cause.to_owned() };
            note.check_encoding(step).map_err(blame)?;
            note.annotations(step).for_each(|(wait, no_mask)| file.wait(wait, no_mask));
            file.admit(step).map_err(|cause| blame(&cause))?;
            file.start(step, note);
        }
        Ok(())
    };
    on_every_path(graph.blocks.len(), |block| graph.successors(block), check)
}

/// A bit for each token, and above those a bit for each distance.
type Users = u32;

const ANY_TOKEN: Users = (1 << TOKENS) - 1;

/// The in-order instructions that are at least `distance` back.
const fn at_least(distance: u8) -> Users {
    (1 << (TOKENS + PIPELINE_DEPTH)) - (1 << (TOKENS + distance as usize - 1))
}

/// Who may still be reading and writing each register, first with the mask and then without.
#[derive(Clone, PartialEq)]
struct File {
    readers: [[Users; TRACKED]; 2],
    writers: [[Users; TRACKED]; 2],
}

impl Default for File {
    fn default() -> Self {
        Self { readers: [[0; TRACKED]; 2], writers: [[0; TRACKED]; 2] }
    }
}

impl State for File {
    fn join(&mut self, other: &Self) {
        for (mine, theirs) in
            [(&mut self.readers, &other.readers), (&mut self.writers, &other.writers)]
        {
            let pairs = mine.as_flattened_mut().iter_mut().zip(theirs.as_flattened());
            pairs.for_each(|(mine, theirs)| *mine |= theirs);
        }
    }
}

impl File {
    fn wait(&mut self, Annotation { distance, token }: Annotation, no_mask: bool) {
        let stages = distance.map_or(0, at_least);
        let (have_read, have_written) = match token {
            None => (stages, stages),
            Some((token, Mode::Sources)) => (stages | 1 << token, stages),
            Some((token, _)) => (stages | 1 << token, stages | 1 << token),
        };
        for (table, done) in [(&mut self.readers, have_read), (&mut self.writers, have_written)] {
            if done != 0 {
                let settled = table[..=usize::from(no_mask)].as_flattened_mut();
                settled.iter_mut().for_each(|users| *users &= !done);
            }
        }
    }

    fn admit(&self, step: &Step) -> Result<(), String> {
        let overtaken = if step.is_out_of_order() { Users::MAX } else { ANY_TOKEN };
        let Access { reads: read, writes: written } = step.guarded();
        for (kind, adjective) in ["", "NoMask "].into_iter().enumerate() {
            let conflicts = [
                ("reads", read, "write", &self.writers[kind], Users::MAX),
                ("overwrites", written, "write", &self.writers[kind], Users::MAX),
                ("overwrites", written, "read", &self.readers[kind], overtaken),
            ];
            for (verb, registers, earlier, users, relevant) in conflicts {
                if let Some(reg) = registers.iter().find(|reg| users[reg.index()] & relevant != 0) {
                    return Err(format!("{verb} {reg} with no {adjective}wait for a {earlier}"));
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, step: &Step, note: &Note) {
        // A NoMask read in the pipeline counts as masked once another instruction has used its
        // register: Mesa then waits for that one alone, which covers both.
        for reg in (step.access.reads | step.access.writes).iter() {
            self.readers[0][reg.index()] |= self.readers[1][reg.index()] & !ANY_TOKEN;
            self.readers[1][reg.index()] &= ANY_TOKEN;
        }

        let user = if let Some((token, Mode::Set)) = note.baked.token {
            1 << token
        } else if step.unit != Unit::InOrder {
            return;
        } else {
            for table in [&mut self.readers, &mut self.writers] {
                for users in table.as_flattened_mut() {
                    *users = *users & ANY_TOKEN | (*users & !ANY_TOKEN) << 1 & at_least(1);
                }
            }
            1 << TOKENS
        };
        let enter = |users: &mut [Users], registers: RegSet| {
            registers.iter().for_each(|reg| users[reg.index()] |= user);
        };
        enter(&mut self.readers[usize::from(step.no_mask)], step.access.reads);
        enter(&mut self.writers[usize::from(step.no_mask)], step.access.writes);
    }
}
