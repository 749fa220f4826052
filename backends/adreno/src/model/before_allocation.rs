//! Orders each block of a program in SSA form by depth.
//!
//! Before: the program is legal and in normal layout. After: it has the same effects, bit for bit,
//! and no dead code, and its pressure fits the tier that it fitted before.
//!
//! Pressure and delays are taken from the program's Problem, where a collect or a split only
//! renames words. So the pressure is the one that allocators will meet, and a delay reaches from a
//! word's writer to its reader through any renaming.

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Block, Inst, Problem};
use rabench_mali_ir::backend::{Posed, Prepared, Target, is_identity};
use rabench_mali_ir::ir::{self, BlockId, Opcode, Operand, Program, Value};
use rabench_mali_ir::passes::{predecessors, remove_dead_code, trim_loads};
use smallvec::SmallVec;

use super::depth::{self, Node};
use super::pressure::{Footprint, Pressure, Stamps};
use super::{Adreno, isa};
use crate::rules::{LONGEST_DELAY, Unit};

type Instruction = ir::Instruction<Value>;

pub(super) fn order_by_depth(program: &mut Program, target: &Adreno) {
    prune(program);
    let mut posed = Posed::default();
    target.pose(&Prepared::new(program.clone(), target), &mut posed);
    let problem = &posed.problem;
    if problem.validate().is_err() {
        // The pipeline poses it again, and reports the cause.
        return;
    }
    let liveness = Liveness::new(problem);
    // Where no tier holds the program, any new order can change what is spilled for the worse.
    let Some(limit) = limit(problem, liveness.peak_pressure()) else { return };
    let mut stamps = Stamps::new(problem);
    let mut value_writers = vec![None; program.value_count()];
    let mut word_writers = vec![None; problem.word_count()];

    for (index, block) in program.blocks.iter_mut().enumerate() {
        let body = block.instructions.split_off(block.phis().len());
        let posed_block = Block::new(index);
        let mut numbers = (problem.first_inst(posed_block).index()..).map(Inst::new);
        let number = |inst: &Instruction| (!is_identity(inst.opcode)).then(|| numbers.next())?;
        let posed: Vec<_> = body.iter().map(number).collect();

        let mut nodes = ordering_graph(&body, &mut value_writers);
        add_delays(&mut nodes, &body, &posed, problem, &mut word_writers);
        let footprint = |inst: &Option<Inst>| inst.map(|inst| Footprint::of(problem, inst));
        let footprints: Vec<_> = posed.iter().map(|it| footprint(it).unwrap_or_default()).collect();
        let live_out = liveness.live_out(problem, posed_block);
        let order =
            depth::order(&nodes, &mut Pressure::new(&footprints, live_out, limit, &mut stamps));
        let order = raise_renamings(order, &body, &mut value_writers);
        block.instructions.extend(order.into_iter().map(|index| body[index].clone()));
    }
}

/// Drops dead code and unread words. Reads of preloads stay even if dead, since together they
/// decide where each preload arrives.
fn prune(program: &mut Program) {
    let entry = &mut program[BlockId::ENTRY].instructions;
    let preloads: Vec<_> = entry.iter().filter(|inst| reads_preload(inst)).cloned().collect();
    remove_dead_code(program);
    trim_loads(program);
    let entry = &mut program[BlockId::ENTRY].instructions;
    entry.retain(|inst| !reads_preload(inst));
    entry.splice(..0, preloads);
}

fn reads_preload(inst: &Instruction) -> bool {
    inst.sources.iter().any(|source| matches!(source.operand, Operand::Preload(_)))
}

/// The pressure up to which the scheduler may go: three quarters of the best tier that holds
/// `peak`. The rest is for the gaps that an allocator leaves between vectors.
fn limit(problem: &Problem, peak: usize) -> Option<usize> {
    let mut sizes = problem.tiers().iter().map(|tier| tier.allowed.len());
    sizes.find(|&size| peak <= size).map(|size| size * 3 / 4)
}

fn ordering_graph(body: &[Instruction], writers: &mut [Option<u32>]) -> Vec<Node> {
    let node = |(inst, before): (&Instruction, SmallVec<_>)| {
        let mut node = Node::new(inst.opcode);
        before.into_iter().for_each(|earlier| node.follow(earlier, 0));
        node
    };
    body.iter().zip(predecessors(body, writers)).map(node).collect()
}

/// `writers` is scratch space by word, empty before and after.
fn add_delays(
    nodes: &mut [Node],
    body: &[Instruction],
    posed: &[Option<Inst>],
    problem: &Problem,
    writers: &mut [Option<u32>],
) {
    let words = |id| problem.words(problem.operand(id).value).iter().filter(|w| w.is_defined());
    // A write of a0 will come before an indexed read, with a slot of its own.
    let through_address = 1 + LONGEST_DELAY;
    let mut address_user = None;
    for (at, (inst, node)) in (0..).zip(body.iter().zip(nodes)) {
        let Some(posed) = posed[at as usize] else { continue };
        let computed_index = isa::computed_index(inst);
        let variables = (0..inst.sources.len()).filter(|&i| inst.sources[i].variable().is_some());
        for (index, operand) in variables.zip(problem.sources(posed)) {
            let (delay, extra) = match computed_index {
                Some(_) if index == 0 => (isa::delay_slots(Opcode::MovI32, 0), through_address),
                _ => (isa::delay_slots(inst.opcode, index), 0),
            };
            for writer in words(operand).filter_map(|word| writers[word.index()]) {
                let is_timed = isa::unit(body[writer as usize].opcode) == Unit::Alu;
                node.follow(writer, extra + if is_timed { delay } else { 0 });
            }
        }
        if let Some(offset) = computed_index
            && let Some((user, held)) = address_user.replace((at, offset))
        {
            node.follow(user, if held == offset { 0 } else { through_address });
        }
        problem.results(posed).flat_map(words).for_each(|word| writers[word.index()] = Some(at));
    }
    let written = posed.iter().flatten().flat_map(|&inst| problem.results(inst)).flat_map(words);
    written.for_each(|word| writers[word.index()] = None);
}

/// Moves each split up to its vector, and each read of a preload to the top. The scheduler leaves
/// them by their first readers, where an allocator that copies would hold a whole vector for them.
///
/// `places` is scratch space by value, empty before and after.
fn raise_renamings(
    order: Vec<usize>,
    body: &[Instruction],
    places: &mut [Option<u32>],
) -> Vec<usize> {
    let mut placed = Vec::with_capacity(order.len());
    for (own, index) in (1..).zip(order) {
        let inst = &body[index];
        let place = if inst.opcode == Opcode::SplitI32 || reads_preload(inst) {
            inst.variables_read().find_map(|vector| places[vector.index()]).unwrap_or(0)
        } else {
            own
        };
        inst.results.iter().for_each(|result| places[result.index()] = Some(place));
        placed.push((place, index));
    }
    body.iter().flat_map(|inst| &inst.results).for_each(|result| places[result.index()] = None);
    placed.sort_unstable();
    placed.into_iter().map(|(_, index)| index).collect()
}
