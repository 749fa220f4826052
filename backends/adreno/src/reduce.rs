//! The edits that shrink an ir3 program.

use std::collections::{HashMap, HashSet};

use rabench_backend::cfg::{BlockId, Dominators};
use rabench_backend::reduce::{Reducible, Sites, Size, Step};

use crate::allocate::shared;
use crate::ir3::{Instruction, Kind, Modifiers, Name, Opcode, Operand, Program, read};

impl Reducible for Program {
    const STEPS: &[Step<Self>] = &[
        decide_branches,
        drop_outputs,
        drop_instructions,
        bypass_instructions,
        forget_sources,
        join_blocks,
        drop_details,
    ];
    const CLEAN_UPS: &[fn(&mut Self)] = &[drop_unread];

    fn size(&self) -> Size {
        let edges: usize = self.blocks.iter().map(|block| block.successors.len()).sum();
        let operands = || self.instructions().flat_map(Instruction::operands);
        let orders = self.instructions().map(|it| it.after.len() + usize::from(it.link.is_some()));
        Size {
            parts: self.instruction_count() + self.blocks.len() + edges,
            traffic: operands().filter(|it| it.name().is_some()).map(Operand::width).sum(),
            details: operands().count() + orders.sum::<usize>(),
        }
    }

    fn instruction_count(&self) -> usize {
        self.instructions().count()
    }

    fn admit(mut self, _: &Self) -> Option<Self> {
        // A dependency on nothing would be read as one on a store.
        let serials: HashSet<_> = self.instructions().map(|inst| inst.serial).collect();
        self.instructions_mut().for_each(|inst| inst.after.retain(|it| serials.contains(it)));
        // The validator does not follow the registers that Mesa has placed.
        let mut written = HashSet::new();
        for inst in self.instructions() {
            if !inst.sources.iter().filter_map(Operand::register).all(|it| written.contains(&it)) {
                return None;
            }
            written.extend(inst.results.iter().filter_map(Operand::register));
        }
        let program = read::program(&self.to_string()).ok()?;
        shared::check(&program).is_ok().then_some(program)
    }
}

/// Turns branches into jumps, and removes the blocks that are then out of reach.
fn decide_branches(program: &mut Program, sites: &mut Sites) {
    for block in &mut program.blocks {
        let (Some(branch), &[first, second]) =
            (block.instructions.last_mut(), &block.successors[..])
        else {
            continue;
        };
        if let Some((to, _)) =
            [(first, sites.take()), (second, sites.take())].iter().find(|it| it.1)
        {
            *branch = Instruction::new(Opcode::Jump, "", branch.serial, [], []);
            (block.successors, block.diverges) = (vec![*to], false);
        }
    }
    for index in 1..program.blocks.len() {
        let is_arm = program.starts_predication(index - 1);
        let block = &mut program.blocks[index];
        if let (Some(end), false, 1) =
            (block.instructions.last_mut(), is_arm, block.successors.len())
            && matches!(end.opcode, Opcode::Predt | Opcode::Predf)
        {
            *end = Instruction::new(Opcode::Jump, "", end.serial, [], []);
        }
    }
    let edges: Vec<_> = program.blocks.iter().map(|block| block.successors.clone()).collect();
    remove_edges(program, |from, to| !edges[from.index()].contains(&to));
    let dominators = Dominators::new(&program.blocks);
    remove_edges(program, |from, _| !dominators.is_reachable(from));
    keep_blocks(program, |block| dominators.is_reachable(block));
}

/// Removes edges from the blocks that they lead to, with their phis' sources.
fn remove_edges(program: &mut Program, is_gone: impl Fn(BlockId, BlockId) -> bool) {
    for (index, block) in program.blocks.iter_mut().enumerate() {
        let stays = |from: &BlockId| !is_gone(*from, BlockId::new(index));
        for phi in block.instructions.iter_mut().filter(|inst| inst.opcode == Opcode::Phi) {
            let mut predecessors = block.predecessors.iter();
            phi.sources.retain(|_| predecessors.next().is_some_and(stays));
        }
        block.predecessors.retain(stays);
    }
}

/// Numbers the blocks that stay anew. A physical edge goes with either of its ends.
fn keep_blocks(program: &mut Program, stays: impl Fn(BlockId) -> bool) {
    let old = (0..program.blocks.len()).map(BlockId::new);
    let new: HashMap<_, _> = old.clone().filter(|&it| stays(it)).zip(old.clone()).collect();
    let mut old = old;
    program.blocks.retain(|_| old.next().is_some_and(&stays));
    for block in &mut program.blocks {
        for edges in [
            &mut block.predecessors,
            &mut block.successors,
            &mut block.physical_predecessors,
            &mut block.physical_successors,
        ] {
            *edges = edges.iter().filter_map(|block| new.get(block).copied()).collect();
        }
    }
}

/// Puts a block at the end of the one before it, if that is the only way in.
fn join_blocks(program: &mut Program, sites: &mut Sites) {
    let mut gone = HashSet::new();
    for index in (1..program.blocks.len()).rev() {
        let (before, this) = (BlockId::new(index - 1), BlockId::new(index));
        let [first, second] = &mut program.blocks[index - 1..=index] else { unreachable!() };
        if first.successors != [this] || second.predecessors != [before] || !sites.take() {
            continue;
        }
        first.instructions.pop();
        first.instructions.append(&mut second.instructions);
        first.diverges = second.diverges;
        first.successors = std::mem::take(&mut second.successors);
        let physical = std::mem::take(&mut second.physical_successors);
        let old = std::mem::replace(&mut first.physical_successors, physical.clone());
        for to in old {
            program.blocks[to.index()].physical_predecessors.retain(|&from| from != before);
        }
        for to in physical.into_iter().chain(program.blocks[index - 1].successors.clone()) {
            let block = &mut program.blocks[to.index()];
            let edges = block.predecessors.iter_mut().chain(&mut block.physical_predecessors);
            edges.filter(|from| **from == this).for_each(|from| *from = before);
        }
        gone.insert(this);
    }
    keep_blocks(program, |block| !gone.contains(&block));
}

fn drop_outputs(program: &mut Program, sites: &mut Sites) {
    for end in program.instructions_mut().filter(|inst| inst.opcode == Opcode::End) {
        end.sources.retain(|_| !sites.take());
    }
}

/// Whatever read their results reads a constant instead, or nothing if it is a phi.
fn drop_instructions(program: &mut Program, sites: &mut Sites) {
    let mut gone = HashSet::new();
    for block in &mut program.blocks {
        block.instructions.retain(|inst| {
            let goes = !inst.is_terminator() && sites.take();
            gone.extend(inst.results.iter().filter(|_| goes).filter_map(Operand::name));
            !goes
        });
    }
    forget(program, |name| gone.contains(&name));
}

fn forget_sources(program: &mut Program, sites: &mut Sites) {
    forget(program, |_| sites.take());
}

fn forget(program: &mut Program, mut is_chosen: impl FnMut(Name) -> bool) {
    for inst in program.instructions_mut() {
        let takes_constants = !matches!(inst.opcode, Opcode::Phi | Opcode::End);
        for source in inst.sources.iter_mut().filter(|it| it.name().is_some_and(&mut is_chosen)) {
            let is_scalar = takes_constants && source.width() == 1;
            *source = Operand::new(
                if is_scalar { Kind::Immediate(0) } else { Kind::Undefined },
                source.is_half,
            );
        }
        if inst.opcode == Opcode::End {
            inst.sources.retain(|source| source.kind != Kind::Undefined);
        }
    }
}

/// Whatever read their results reads a source of the same shape instead.
fn bypass_instructions(program: &mut Program, sites: &mut Sites) {
    let (mut renames, shape) =
        (HashMap::new(), |it: &Operand| (it.is_half, it.is_shared(), it.width()));
    for block in &mut program.blocks {
        block.instructions.retain(|inst| {
            let sources = |index| {
                if inst.opcode == Opcode::ParallelCopy {
                    &inst.sources[index..]
                } else {
                    &inst.sources[..]
                }
            };
            let pairs = inst.results.iter().enumerate().map(|(index, result)| {
                let mut alike = sources(index).iter().filter(|it| shape(it) == shape(result));
                let source = alike.find_map(Operand::name)?;
                Some((result.name()?, *renames.get(&source).unwrap_or(&source)))
            });
            let pairs =
                pairs.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty() && sites.take());
            pairs.map(|pairs| renames.extend(pairs)).is_none()
        });
    }
    for source in program.instructions_mut().flat_map(|inst| &mut inst.sources) {
        if let Kind::Value { name, pinned, .. } = &mut source.kind
            && let Some(&new) = renames.get(name)
        {
            (*name, *pinned) = (new, None);
        }
    }
}

fn drop_details(program: &mut Program, sites: &mut Sites) {
    for inst in program.instructions_mut() {
        if (inst.link.is_some() || !inst.after.is_empty()) && sites.take() {
            (inst.link, inst.after) = Default::default();
            inst.sources.iter_mut().for_each(|it| {
                it.modifiers = it.modifiers.without(Modifiers::NEG | Modifiers::ABS)
            });
        }
    }
}

/// Removes the instructions whose values lead to no output, store or branch.
fn drop_unread(program: &mut Program) {
    let is_pure = |it: &Instruction| {
        !it.results.is_empty() && it.results.iter().all(|it| it.name().is_some())
    };
    let by_serial: HashMap<_, _> = program.instructions().map(|it| (it.serial, it)).collect();
    let mut stack: Vec<_> = program.instructions().filter(|it| !is_pure(it)).collect();
    let mut read = HashSet::new();
    while let Some(inst) = stack.pop() {
        let names = inst.sources.iter().filter_map(Operand::name);
        stack.extend(
            names.filter(|&name| read.insert(name)).filter_map(|it| by_serial.get(&it.serial)),
        );
    }
    let is_read = |result: &Operand| result.name().is_some_and(|name| read.contains(&name));
    for block in &mut program.blocks {
        block.instructions.retain(|inst| !is_pure(inst) || inst.results.iter().any(is_read));
        for copy in block.instructions.iter_mut().filter(|it| it.opcode == Opcode::ParallelCopy) {
            let pairs = copy.results.iter().copied().zip(copy.sources.iter().copied());
            (copy.results, copy.sources) = pairs.filter(|(result, _)| is_read(result)).unzip();
        }
    }
}
