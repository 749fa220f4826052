//! Checks annotated code on every path.
//!
//! It shares with the scoreboard only the facts about single instructions. For each register it
//! tracks which tokens and which pipeline stages may still be using it.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;
use rabench_backend::dataflow::checking::on_every_path;
use rabench_mali_ir::backend::TargetError;
use rabench_mali_ir::ir::BlockId;

use super::isa::{self, Annotation, Line, Listing, Mode, PIPELINE_DEPTH, REGISTERS, TOKENS};

pub(super) fn validate(listing: &Listing) -> Result<(), TargetError> {
    let check = |block: usize, file: &mut File| {
        for line in &listing.blocks[block].lines {
            let blame = |cause: &str| {
                TargetError(format!("{}: `{}` {cause}", BlockId::new(block), line.inst))
            };
            isa::check_encoding(line).map_err(blame)?;
            line.note.annotations().for_each(|(wait, no_mask)| file.wait(wait, no_mask));
            file.admit(line).map_err(|cause| blame(&cause))?;
            file.start(line);
        }
        Ok(())
    };
    on_every_path(listing.blocks.len(), |block| listing.successors(block), check)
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
    readers: [[Users; REGISTERS]; 2],
    writers: [[Users; REGISTERS]; 2],
}

impl Default for File {
    fn default() -> Self {
        Self { readers: [[0; REGISTERS]; 2], writers: [[0; REGISTERS]; 2] }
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

    fn admit(&self, Line { inst, .. }: &Line) -> Result<(), String> {
        let overtaken = if isa::is_out_of_order(inst) { Users::MAX } else { ANY_TOKEN };
        let (read, written) = (inst.registers_read(), inst.registers_written());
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

    fn start(&mut self, Line { inst, note }: &Line) {
        let user = if let Some((token, Mode::Set)) = note.baked.token {
            1 << token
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
        enter(&mut self.readers[usize::from(note.no_mask)], inst.registers_read());
        enter(&mut self.writers[usize::from(note.no_mask)], inst.registers_written());
    }
}
