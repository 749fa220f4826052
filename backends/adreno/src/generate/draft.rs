//! A program under construction.

use rabench_backend::cfg::BlockId;

use crate::ir3::{
    Block, Instruction, Kind, Modifiers, Name, Opcode, Operand, Program, Serial, Stage,
};

pub(super) struct Draft {
    program: Program,
    /// The block that is being written.
    current: BlockId,
    count: u32,
}

/// The shape of a result, for [`Draft::define`] to name.
pub(super) fn scalar(is_half: bool) -> Operand {
    Operand::value(Serial(0), is_half, false)
}

pub(super) fn is_scalar(operand: &Operand, is_half: bool) -> bool {
    operand.is_half == is_half && operand.element().is_none()
}

pub(super) fn marked(operand: Operand, modifiers: Modifiers) -> Operand {
    Operand { modifiers, ..operand }
}

impl Draft {
    pub fn new(stage: Stage) -> Self {
        let program = Program { stage, workgroup: None, blocks: vec![Block::default()] };
        Self { program, current: BlockId::ENTRY, count: 0 }
    }

    pub fn stage(&self) -> Stage {
        self.program.stage
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    pub fn current(&self) -> BlockId {
        self.current
    }

    pub fn block(&mut self, id: BlockId) -> &mut Block {
        &mut self.program.blocks[id.index()]
    }

    /// Starts a block that `predecessors` lead to.
    pub fn start(&mut self, predecessors: &[BlockId], reconverges: bool) -> BlockId {
        self.current = BlockId::new(self.program.blocks.len());
        self.program.blocks.push(Block { reconverges, ..Block::default() });
        predecessors.iter().for_each(|&from| self.connect(from, self.current));
        self.current
    }

    /// Goes on writing an earlier block.
    pub fn resume(&mut self, block: BlockId) {
        self.current = block;
    }

    pub fn connect(&mut self, from: BlockId, to: BlockId) {
        self.block(from).successors.push(to);
        self.block(to).predecessors.push(from);
        self.connect_physically(from, to);
    }

    pub fn connect_physically(&mut self, from: BlockId, to: BlockId) {
        self.block(from).physical_successors.push(to);
        self.block(to).physical_predecessors.push(from);
    }

    /// Adds an instruction, and names the values among its results.
    pub fn push(
        &mut self,
        mnemonic: &str,
        results: &[Operand],
        sources: &[Operand],
    ) -> &mut Instruction {
        self.count += 1;
        let (name, kind) = mnemonic.split_at(mnemonic.find(' ').unwrap_or(mnemonic.len()));
        let (opcode, suffix) = Opcode::split(name).expect("it is one of ir3's");
        let (serial, suffix) = (Serial(self.count), [suffix, kind].concat());
        let mut inst =
            Instruction::new(opcode, &suffix, serial, results.to_vec(), sources.to_vec());
        for (number, result) in (0..).zip(&mut inst.results) {
            if let Kind::Value { name, .. } = &mut result.kind {
                *name = Name { serial, number };
            }
        }
        self.block(self.current).instructions.push(inst);
        self.last()
    }

    /// Adds an instruction with one result of the same shape as `like`, and gives that as a source.
    pub fn define(&mut self, mnemonic: &str, like: Operand, sources: &[Operand]) -> Operand {
        let mut result = marked(self.push(mnemonic, &[like], sources).results[0], Modifiers::NONE);
        if let Kind::Value { pinned, .. } = &mut result.kind {
            *pinned = None;
        }
        result
    }

    pub fn last(&mut self) -> &mut Instruction {
        self.block(self.current).instructions.last_mut().expect("one has been added")
    }

    pub fn collect(&mut self, parts: &[Operand]) -> Operand {
        self.define("_meta:collect", scalar(parts[0].is_half).widened(parts.len()), parts)
    }

    /// The components that `vector` has.
    pub fn split(&mut self, vector: Operand) -> Vec<Operand> {
        let part = |offset| {
            let part = self.define("_meta:split", Operand { mask: 1, ..vector }, &[vector]);
            self.last().offset = offset;
            part
        };
        (0..u16::BITS).filter(|offset| vector.mask >> offset & 1 != 0).map(part).collect()
    }

    pub fn finish(self) -> Program {
        self.program
    }
}
