//! Unrolls loops whose number of iterations is a constant, if they are short or the source asks.
//!
//! Before and after: the program is valid, and it computes the same. A loop waits for those inside
//! it, so a nest takes one run for each level. Only one that the source asks for is unrolled around a
//! loop that stays. Other ways out of the loop stay as they are.

mod growth;
mod region;
mod trips;

use std::collections::BTreeMap;

use region::Region;

use super::simplify_control_flow;
use crate::ir::{
    Block, BlockId, Dominators, Instruction, Opcode, Operand, Program, Source, Unroll, Value,
};

/// The most iterations, as in Mesa.
const TRIP_LIMIT: usize = 32;
/// The same where the source asks.
const ASKED_TRIP_LIMIT: usize = 1024;
/// The most instructions that a program may grow to because its source asks.
const ASKED_SIZE_LIMIT: usize = 1 << 17;

pub fn unroll_loops(program: &mut Program, jump: impl Fn(BlockId) -> Instruction<Value>) {
    let turns_back = |block: BlockId| program[block].successors.iter().any(|&to| to <= block);
    if !program.block_ids().any(turns_back) {
        return;
    }
    // A loop that leaves straight into a join or another loop needs an exit block of its own.
    let mut split = program.clone();
    split.normalize_layout(&jump);
    let loops = short_loops(&split);
    if loops.is_empty() {
        return;
    }
    *program = split;
    close_regions(program, loops.iter().map(|(region, _)| region));
    let mut copies: Vec<Vec<BlockId>> = program.block_ids().map(|_| Vec::new()).collect();
    for (region, count) in &loops {
        copies[region.header.index()] = unroll(program, region, count);
    }
    // The copies go before the original, which is now unreachable.
    let places = copies.into_iter().zip(program.block_ids());
    program.rearrange(
        &places.flat_map(|(copies, block)| copies.into_iter().chain([block])).collect::<Vec<_>>(),
    );
    simplify_control_flow(program, jump);
}

fn short_loops(program: &Program) -> Vec<(Region, trips::Count)> {
    let dominators = Dominators::new(&program.blocks);
    let mut room = ASKED_SIZE_LIMIT.saturating_sub(program.instructions().count());
    let (mut loops, mut is_taken) = (Vec::new(), vec![false; program.blocks.len()]);
    let counted = |region: Region| {
        let is_asked = program[region.header].unroll == Unroll::Always;
        let limit = if is_asked { ASKED_TRIP_LIMIT } else { TRIP_LIMIT };
        Some((trips::count(program, &dominators, &region, limit)?, region, is_asked))
    };
    // An inner loop's header comes after the outer one's.
    let headers = program.block_ids().rev().filter(|&it| program[it].unroll != Unroll::Never);
    let regions = headers.filter_map(|header| Region::at(program, &dominators, header));
    for (count, region, is_asked) in regions.filter_map(counted) {
        let size = region.blocks.iter().map(|&block| program[block].instructions.len());
        let growth = if is_asked { size.sum::<usize>() * count.repeats } else { 0 };
        let is_wanted = is_asked || growth::is_acceptable(program, &region, count.repeats);
        if is_wanted && growth <= room && !region.blocks.iter().any(|it| is_taken[it.index()]) {
            room -= growth;
            region.blocks.iter().for_each(|block| is_taken[block.index()] = true);
            loops.push((region, count));
        }
    }
    loops.reverse();
    loops
}

/// Leads each value that is read outside its region through a phi of the region's exit.
fn close_regions<'a>(program: &mut Program, regions: impl Iterator<Item = &'a Region>) {
    let mut exit_of_block = vec![None; program.blocks.len()];
    let mut exit_of_value = vec![None; program.value_count()];
    for region in regions {
        for &block in &region.blocks {
            exit_of_block[block.index()] = Some(region.exit);
            let results = program[block].instructions.iter().flat_map(|inst| &inst.results);
            results.for_each(|result| exit_of_value[result.index()] = Some(region.exit));
        }
    }
    let mut blocks = std::mem::take(&mut program.blocks);
    let mut outside_names = BTreeMap::new();
    for (id, block) in blocks.iter_mut().enumerate() {
        for inst in &mut block.instructions {
            for (index, source) in inst.sources.iter_mut().enumerate() {
                let read_in =
                    if inst.opcode == Opcode::Phi { block.predecessors[index].index() } else { id };
                if let Operand::Variable(value) = &mut source.operand
                    && let Some(exit) = exit_of_value[value.index()]
                    && exit_of_block[read_in] != Some(exit)
                {
                    let inside = *value;
                    *value = *outside_names
                        .entry((exit, inside))
                        .or_insert_with(|| program.new_value_like(inside));
                }
            }
        }
    }
    program.blocks = blocks;
    for ((exit, inside), outside) in outside_names {
        lead_out(program, exit, inside, outside);
    }
}

/// Defines `outside` as `inside`, by a phi of `exit` for each word.
fn lead_out(program: &mut Program, exit: BlockId, inside: Value, outside: Value) {
    let (width, edges) = (program.width(inside), program[exit].predecessors.clone());
    if width == 1 {
        let phi = Instruction::new(Opcode::Phi, [outside], edges.iter().map(|_| inside.into()));
        return program[exit].instructions.insert(0, phi);
    }
    let mut phis: Vec<_> =
        (0..width).map(|_| Instruction::new(Opcode::Phi, [program.new_value(1)], [])).collect();
    for from in edges {
        let words: Vec<_> = (0..width).map(|_| program.new_value(1)).collect();
        phis.iter_mut().zip(&words).for_each(|(phi, &word)| phi.sources.push(word.into()));
        let end = program[from].len_before_branch();
        program[from]
            .instructions
            .insert(end, Instruction::new(Opcode::SplitI32, words, [inside.into()]));
    }
    let collect = Instruction::new(
        Opcode::CollectI32,
        [outside],
        phis.iter().map(|phi| phi.results[0].into()),
    );
    let end = program[exit].phis().len();
    program[exit].instructions.splice(end..end, phis.into_iter().chain([collect]));
}

/// Chains copies of a closed region, and returns their blocks in order.
fn unroll(program: &mut Program, region: &Region, count: &trips::Count) -> Vec<BlockId> {
    let first = program.blocks.len();
    // Each block is followed by a spare one, through which its branch can fall to anywhere.
    let stride = 2 * region.blocks.len();
    let positions: BTreeMap<_, usize> = region.blocks.iter().copied().zip(0..).collect();
    let copy_of = |block, trip: usize| {
        positions.get(&block).map(|position| BlockId::new(first + trip * stride + 2 * position))
    };
    let spare = |copy: BlockId| BlockId::new(copy.index() + 1);
    program.blocks.resize_with(first + (count.repeats + 1) * stride, Block::default);
    let entry = copy_of(region.header, 0).expect("the header is in its region");
    program.rename_successors(region.preheader, |to| if to == region.header { entry } else { to });
    program[entry].predecessors.push(region.preheader);

    let mut names = Names::new();
    for trip in 0..=count.repeats {
        let earlier = std::mem::replace(&mut names, fresh_names(program, region));
        for &block in &region.blocks {
            let copy = copy_of(block, trip).expect("it is in the region");
            let from = if trip == 0 { region.preheader } else { region.latch };
            let incoming = (block == region.header).then(|| program.edge_index(from, block));
            if block != region.header {
                program[copy].unroll = program[block].unroll;
            }
            program[copy].instructions =
                copy_instructions(&program[block], &names, incoming.map(|edge| (edge, &earlier)));
        }
        for &block in &region.blocks {
            let copy = copy_of(block, trip).expect("it is in the region");
            let mut successors = program[block].successors.clone();
            if block == count.test {
                successors.retain(|&mut to| (to == count.leaves_to) == (trip == count.repeats));
            }
            if successors.len() == 1 && program[copy].branch().is_some() {
                program[copy].instructions.pop();
            }
            for (index, &to) in successors.iter().enumerate() {
                let next = match to == region.header {
                    // The last copy never gets this far.
                    true if trip == count.repeats => copy_of(to, trip),
                    true => copy_of(to, trip + 1),
                    false => copy_of(to, trip),
                };
                let (from, next) =
                    (if index == 1 { spare(copy) } else { copy }, next.unwrap_or(to));
                if index == 1 {
                    program.add_edge(copy, from);
                } else if successors.len() > 1 {
                    program[copy].instructions.last_mut().expect("it branches").target = Some(next);
                }
                program.add_edge(from, next);
                if to != region.header {
                    copy_phi_sources(program, (block, to), next, &names);
                }
            }
        }
    }
    (first..program.blocks.len()).map(BlockId::new).collect()
}

/// What the values of a region are called in one copy of it.
type Names = BTreeMap<Value, Value>;

fn fresh_names(program: &mut Program, region: &Region) -> Names {
    let instructions = region.blocks.iter().flat_map(|&block| &program[block].instructions);
    let results: Vec<_> = instructions.flat_map(|inst| inst.results.iter().copied()).collect();
    results.into_iter().map(|result| (result, program.new_value_like(result))).collect()
}

fn renamed(source: Source<Value>, names: &Names) -> Source<Value> {
    source.map_variable(|value| *names.get(&value).unwrap_or(&value))
}

/// The header's phis become moves of what the `incoming` edge brings, under its own names. Other
/// phis get their sources as their edges are made.
fn copy_instructions(
    block: &Block<Value>,
    names: &Names,
    incoming: Option<(usize, &Names)>,
) -> Vec<Instruction<Value>> {
    let copy = |inst: &Instruction<Value>| match (inst.opcode, incoming) {
        (Opcode::Phi, Some((edge, earlier))) => {
            Instruction::mov(names[&inst.results[0]], renamed(inst.sources[edge], earlier))
        }
        (Opcode::Phi, None) => Instruction::new(Opcode::Phi, [names[&inst.results[0]]], []),
        _ => inst.map_variables(|_, value| *names.get(&value).unwrap_or(&value)),
    };
    block.instructions.iter().map(copy).collect()
}

/// Gives the phis of `copy` what those of `to` get from `from`.
fn copy_phi_sources(
    program: &mut Program,
    (from, to): (BlockId, BlockId),
    copy: BlockId,
    names: &Names,
) {
    let edge = program.edge_index(from, to);
    for phi in 0..program[to].phis().len() {
        let source = renamed(program[to].instructions[phi].sources[edge], names);
        program[copy].instructions[phi].sources.push(source);
    }
}
