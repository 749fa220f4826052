//! A function's blocks, in the order in which they are lowered and laid out.

use std::collections::BTreeMap;

use rabench_mali_ir::ir::Unroll;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{LoopControl, Op, Word};

use super::operands::Operands;
use crate::{Error, Result};

pub(super) struct Function {
    pub id: Word,
    pub parameters: Vec<Word>,
    /// In reverse postorder, each construct before its merge block.
    pub blocks: Vec<Block>,
}

pub(super) struct Block {
    pub label: Word,
    /// All but the terminator.
    pub body: Vec<Instruction>,
    pub terminator: Instruction,
    /// Where the terminator leads, in the order of its operands, as indices of blocks.
    pub targets: Vec<usize>,
    /// Whether it or a later block leads to it.
    pub is_loop_header: bool,
}

impl Block {
    pub fn phis(&self) -> impl Iterator<Item = &Instruction> {
        self.body.iter().take_while(|instruction| instruction.class.opcode == Op::Phi)
    }

    /// What the source asks for the loop that starts here.
    pub fn unroll(&self) -> Unroll {
        match self.body.last().and_then(|merge| merge.operands.get(2)) {
            Some(Operand::LoopControl(it)) if it.contains(LoopControl::UNROLL) => Unroll::Always,
            Some(Operand::LoopControl(it)) if it.contains(LoopControl::DONT_UNROLL) => {
                Unroll::Never
            }
            _ => Unroll::IfShort,
        }
    }

    /// Whether it discards the fragment and does nothing else.
    pub fn only_discards(&self) -> bool {
        self.body.is_empty()
            && matches!(self.terminator.class.opcode, Op::Kill | Op::TerminateInvocation)
    }
}

impl Function {
    pub fn read(raw: dr::Function) -> Result<Self> {
        let id = raw.def_id().unwrap_or_default();
        let parameters = raw.parameters.iter().map(Operands::result).collect::<Result<_>>()?;
        let labels = Labels(raw.blocks.iter().filter_map(dr::Block::label_id).zip(0..).collect());
        let blocks = raw.blocks.into_iter().map(|block| labels.read_block(block));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let order = structured_order(&blocks, &labels)?;
        Ok(Self { id, parameters, blocks: rearranged(blocks, &order) })
    }
}

/// The index of each block, by its label.
struct Labels(BTreeMap<Word, usize>);

impl Labels {
    fn blocks_in(&self, operands: &[Operand]) -> Result<Vec<usize>> {
        let block = |id| {
            let index = self.0.get(&id).copied();
            index.ok_or_else(|| Error::failed(format!("%{id} is not a block of its function")))
        };
        operands.iter().filter_map(Operand::id_ref_any).map(block).collect()
    }

    fn read_block(&self, raw: dr::Block) -> Result<Block> {
        let (label, mut body) = (raw.label_id().unwrap_or_default(), raw.instructions);
        let terminator = body.pop().ok_or_else(|| Error::failed("a block is empty"))?;
        let targets = match terminator.class.opcode {
            Op::Branch => self.blocks_in(&terminator.operands)?,
            Op::BranchConditional | Op::Switch => self.blocks_in(&terminator.operands[1..])?,
            _ => Vec::new(),
        };
        Ok(Block { label, body, terminator, targets, is_loop_header: false })
    }
}

/// A depth-first search that enters a merge block first finishes it first, so that it comes last.
fn structured_order(blocks: &[Block], labels: &Labels) -> Result<Vec<usize>> {
    enum Visit {
        Enter(usize),
        Finish(usize),
    }
    let (mut order, mut is_entered) = (Vec::new(), vec![false; blocks.len()]);
    let mut visits = Vec::from_iter(blocks.first().map(|_| Visit::Enter(0)));
    while let Some(visit) = visits.pop() {
        match visit {
            Visit::Finish(index) => order.push(index),
            Visit::Enter(index) if std::mem::replace(&mut is_entered[index], true) => {}
            Visit::Enter(index) => {
                visits.push(Visit::Finish(index));
                visits.extend(blocks[index].targets.iter().copied().map(Visit::Enter));
                let merge = (blocks[index].body.last())
                    .filter(|last| matches!(last.class.opcode, Op::SelectionMerge | Op::LoopMerge));
                let ends = labels.blocks_in(merge.map_or(&[], |merge| &merge.operands))?;
                visits.extend(ends.into_iter().rev().map(Visit::Enter));
            }
        }
    }
    order.reverse();
    Ok(order)
}

fn rearranged(blocks: Vec<Block>, order: &[usize]) -> Vec<Block> {
    let mut places = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
    let mut unplaced: Vec<_> = blocks.into_iter().map(Some).collect();
    let mut blocks: Vec<_> = order.iter().filter_map(|&index| unplaced[index].take()).collect();
    for place in 0..blocks.len() {
        for way in 0..blocks[place].targets.len() {
            let target = places[blocks[place].targets[way]];
            blocks[place].targets[way] = target;
            blocks[target].is_loop_header |= target <= place;
        }
    }
    blocks
}
