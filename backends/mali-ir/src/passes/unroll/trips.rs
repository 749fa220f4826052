//! Counts a loop's iterations, by running the part of it that an exit test depends on.

use std::collections::BTreeMap;

use super::super::motion::Motion;
use super::Region;
use crate::ir::{BlockId, Dominators, Instruction, Opcode, Operand, Program, Source, Value};
use crate::sim::{Control, Environment, Inputs, Results, Word, execute, is_exact};

/// The most instructions that an exit test can depend on.
const SLICE_LIMIT: usize = 32;

pub(super) struct Count {
    /// How often the back edge is taken, unless the loop is left some other way first.
    pub repeats: usize,
    /// The block whose branch then leaves, and where to.
    pub test: BlockId,
    pub leaves_to: BlockId,
}

/// The first exit whose test is run in every iteration, and leaves after at most `limit` repeats.
pub(super) fn count(
    program: &Program,
    dominators: &Dominators,
    region: &Region,
    limit: usize,
) -> Option<Count> {
    let mut always =
        region.cycle.iter().copied().filter(|&block| dominators.dominates(block, region.latch));
    always.find_map(|test| {
        let leaves_to = *program[test].successors.iter().find(|to| !region.cycle.contains(to))?;
        let branch = program[test].branch()?;
        let leaving =
            if branch.target == Some(leaves_to) { Control::Branch } else { Control::Next };
        let repeats = run(program, region, &slice(program, region, branch)?, leaving, limit)?;
        Some(Count { repeats, test, leaves_to })
    })
}

/// `branch` and all that it depends on, in layout order, if that is only the header's phis,
/// arithmetic in the loop, and constants.
fn slice<'a>(
    program: &'a Program,
    region: &Region,
    branch: &'a Instruction<Value>,
) -> Option<Vec<&'a Instruction<Value>>> {
    let instructions =
        region.blocks.iter().flat_map(|&block| &program[block].instructions).enumerate();
    let definitions: BTreeMap<_, _> = instructions
        .filter_map(|(place, inst)| Some((*inst.results.first()?, (place, inst))))
        .collect();
    let (mut found, mut pending) = (BTreeMap::new(), branch.sources[..1].to_vec());
    pending.extend(branch.sources[1..].iter().filter(|source| source.variable().is_some()));
    while let Some(source) = pending.pop() {
        let (place, inst) = match source.operand {
            Operand::Constant(_) | Operand::Null => continue,
            Operand::Variable(value) if program.width(value) == 1 => *definitions.get(&value)?,
            _ => return None,
        };
        let is_known = place < program[region.header].phis().len()
            || Motion::of(inst) == Motion::Arithmetic && is_exact(inst);
        if !is_known || found.len() > SLICE_LIMIT {
            return None;
        }
        if found.insert(place, inst).is_none() {
            pending.extend(&inst.sources);
        }
    }
    Some(found.into_values().chain([branch]).collect())
}

/// How many iterations pass before the last of `slice` gives `leaving`.
fn run(
    program: &Program,
    region: &Region,
    slice: &[&Instruction<Value>],
    leaving: Control,
    limit: usize,
) -> Option<usize> {
    let inputs = Inputs::new(0);
    let (mut environment, mut results) = (Environment::new(&inputs), Results::new());
    let (phis, rest) = slice.split_at(slice.partition_point(|inst| inst.opcode == Opcode::Phi));
    let mut known = BTreeMap::<Value, Word>::new();
    for repeats in 0..=limit {
        let edge = program
            .edge_index(if repeats == 0 { region.preheader } else { region.latch }, region.header);
        let arriving = |source: Source<Value>| match source.operand {
            Operand::Variable(value) => known.get(&value).copied().unwrap_or(Word::UNDEFINED),
            constant => environment.operand(&constant),
        };
        known = phis.iter().map(|phi| (phi.results[0], arriving(phi.sources[edge]))).collect();
        let mut control = Control::Undefined;
        for inst in rest {
            let read = |_, value, _| known.get(&value).copied().unwrap_or(Word::UNDEFINED);
            control = execute(inst, read, &mut environment, &mut results);
            known.extend(inst.results.iter().copied().zip(results.iter().copied()));
        }
        if control == leaving || control == Control::Undefined {
            return (control == leaving).then_some(repeats);
        }
    }
    None
}
