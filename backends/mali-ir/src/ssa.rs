//! Turns writes and reads of slots into SSA values.
//!
//! After Braun et al., "Simple and Efficient Construction of Static Single Assignment Form" (2013).
//! Here a read that meets a join always makes a phi, and phis get their sources once the graph is
//! complete, so nothing recurses. Removing the trivial phis then leaves the fewest possible in a
//! reducible graph. A slot that nothing has written reads as zero.

use std::collections::{BTreeSet, HashMap};

use foldhash::fast::FixedState;

use crate::ir::{BlockId, Instruction, Opcode, Program, Source, Value};

type Scalar = Source<Value>;

/// A word that is written and read: the number of its owner, and its place there.
pub type Slot = (u32, usize);

/// The steps that it may take to find which write each read sees.
const MOST_STEPS: usize = 1 << 25;

#[derive(Debug, thiserror::Error)]
#[error("too many variables live across too many branches to be put in SSA form")]
pub struct TooLarge;

/// What a phi counts for against [`MOST_STEPS`], beside the search for its sources.
const PHI_STEPS: usize = 16;

struct Phi {
    block: BlockId,
    slot: Slot,
    value: Value,
    sources: Vec<Scalar>,
}

#[derive(Default)]
pub struct Ssa {
    /// What a slot holds at the end of a block, or so far in the current one.
    contents: HashMap<(BlockId, Slot), Scalar, FixedState>,
    /// The owners whose phis are [relaxed](Program::is_relaxed).
    relaxed: BTreeSet<u32>,
    /// The blocks that can still gain predecessors.
    loop_headers: BTreeSet<BlockId>,
    phis: Vec<Phi>,
    steps: usize,
}

impl Ssa {
    pub fn start_loop(&mut self, header: BlockId) {
        self.loop_headers.insert(header);
    }

    pub fn relax(&mut self, owner: u32) {
        self.relaxed.insert(owner);
    }

    pub fn write(&mut self, block: BlockId, slot: Slot, scalar: Scalar) {
        self.contents.insert((block, slot), scalar);
    }

    /// Past the limit, it gives up and [`check_steps`](Self::check_steps) fails.
    pub fn read(&mut self, program: &mut Program, start: BlockId, slot: Slot) -> Scalar {
        let mut block = start;
        let scalar = loop {
            self.steps += 1;
            if let Some(&scalar) = self.contents.get(&(block, slot)) {
                break scalar;
            }
            match program[block].predecessors[..] {
                _ if self.steps > MOST_STEPS => return Scalar::ZERO,
                [] => break Scalar::ZERO,
                [only] if !self.loop_headers.contains(&block) => block = only,
                _ => {
                    let value = program.new_value(1);
                    program.set_relaxed(value, self.relaxed.contains(&slot.0));
                    self.steps += PHI_STEPS;
                    self.phis.push(Phi { block, slot, value, sources: Vec::new() });
                    self.contents.insert((block, slot), value.into());
                    break value.into();
                }
            }
        };
        if block != start {
            self.contents.insert((start, slot), scalar);
        }
        scalar
    }

    pub fn check_steps(&self) -> Result<(), TooLarge> {
        if self.steps <= MOST_STEPS { Ok(()) } else { Err(TooLarge) }
    }

    /// Puts the phis that are needed into `program`, whose graph is complete.
    pub fn finish(mut self, program: &mut Program) -> Result<(), TooLarge> {
        let mut next = 0;
        while let Some(&Phi { block, slot, .. }) = self.phis.get(next) {
            let predecessors = program[block].predecessors.clone().into_iter();
            let sources = predecessors.map(|from| self.read(program, from, slot)).collect();
            self.phis[next].sources = sources;
            self.check_steps()?;
            next += 1;
        }
        let mut aliases = Aliases::of_trivial(&self.phis, program.value_count());
        let mut heads = vec![Vec::new(); program.blocks.len()];
        for phi in self.phis.into_iter().filter(|phi| aliases.0[phi.value.index()].is_none()) {
            heads[phi.block.index()].push(Instruction::new(Opcode::Phi, [phi.value], phi.sources));
        }
        for (block, head) in program.blocks.iter_mut().zip(heads) {
            block.instructions.splice(..0, head);
        }
        for source in program.instructions_mut().flat_map(|inst| &mut inst.sources) {
            *source = source.with_operand(aliases.resolve(*source).operand);
        }
        Ok(())
    }
}

/// What stands for each phi that merges only one thing with itself.
struct Aliases(Vec<Option<Scalar>>);

impl Aliases {
    fn of_trivial(phis: &[Phi], value_count: usize) -> Self {
        let mut aliases = Self(vec![None; value_count]);
        let mut users: Vec<Vec<&Phi>> = vec![Vec::new(); value_count];
        for phi in phis {
            let read = phi.sources.iter().filter_map(Scalar::variable);
            read.for_each(|value| users[value.index()].push(phi));
        }
        let mut pending: Vec<&Phi> = phis.iter().collect();
        while let Some(phi) = pending.pop() {
            let Some(only) = aliases.only_source(phi) else { continue };
            aliases.0[phi.value.index()] = Some(only);
            let mut affected = std::mem::take(&mut users[phi.value.index()]);
            affected.retain(|user| aliases.0[user.value.index()].is_none());
            pending.extend(&affected);
            if let Some(value) = only.variable() {
                users[value.index()].append(&mut affected);
            }
        }
        aliases
    }

    fn only_source(&mut self, phi: &Phi) -> Option<Scalar> {
        if self.0[phi.value.index()].is_some() {
            return None;
        }
        let sources = phi.sources.iter().map(|&source| self.resolve(source));
        let mut others = sources.filter(|source| source.variable() != Some(phi.value));
        let first = others.next()?;
        others.all(|other| other == first).then_some(first)
    }

    /// Follows aliases to their end, and shortens the way for the next time.
    fn resolve(&mut self, mut scalar: Scalar) -> Scalar {
        let mut end = scalar;
        while let Some(alias) = end.variable().and_then(|value| self.0[value.index()]) {
            end = alias;
        }
        while let Some(alias) = scalar.variable().and_then(|value| self.0[value.index()].as_mut()) {
            scalar = std::mem::replace(alias, end);
        }
        end
    }
}
