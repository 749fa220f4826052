//! Inlines calls and lowers branches.
//!
//! An `OpPhi` is a variable that each edge writes and only the start of its block reads, and what a
//! function returns is one that each return writes. A branch on a constant becomes a jump, and
//! what nothing then leads to is not lowered.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, Word};

use super::composite::equals;
use super::context::Lowered;
use super::flow::Label;
use super::function::{Block, Function};
use super::limits;
use super::lowering::Lowering;
use super::operands::Operands;
use crate::builder::{Scalar, Scalars, known};
use crate::{Error, Result, ensure};

/// One call of a function.
struct Frame<'m> {
    function: &'m Function,
    /// A label for each of its blocks.
    labels: Vec<Label>,
    after: Label,
}

impl Lowering<'_> {
    /// Lowers the body of function `id` here.
    pub(super) fn inline(&mut self, id: Word, arguments: Vec<Lowered>) -> Result<()> {
        let (module, limit) = (self.cx.module, limits::CALL_DEPTH);
        let function = module.function(id)?;
        let name = || module.name(id).map_or(format!("%{id}"), |name| format!("{name:?}"));
        ensure!(!self.calls.contains(&id), "function {} is recursive", name());
        ensure!(self.calls.len() <= limit, "calls nest more than {limit} deep");
        ensure!(!function.blocks.is_empty(), "function {} has no body", name());
        let (found, wanted) = (arguments.len(), function.parameters.len());
        ensure!(found == wanted, "function {} takes {wanted} arguments, not {found}", name());
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            self.define(parameter, argument)?;
        }
        self.spend(function.blocks.len())?;
        let labels = function.blocks.iter().map(|_| self.flow.label()).collect();
        let frame = Frame { function, labels, after: self.flow.label() };
        self.calls.push(id);
        self.flow.jump(&mut self.cx.builder, frame.labels[0])?;
        (0..function.blocks.len()).try_for_each(|index| self.block(&frame, index))?;
        self.calls.pop();
        self.flow.place(&mut self.cx.builder, frame.after, false);
        Ok(())
    }

    fn block(&mut self, frame: &Frame, index: usize) -> Result<()> {
        let block = &frame.function.blocks[index];
        if !self.flow.place(&mut self.cx.builder, frame.labels[index], block.is_loop_header) {
            return Ok(());
        }
        if block.is_loop_header {
            self.variables.ssa.start_loop(self.cx.builder.block);
            self.cx.builder.program[self.cx.builder.block].unroll = block.unroll();
        }
        for instruction in &block.body {
            self.spend(1 + instruction.operands.len())?;
            match instruction.class.opcode {
                Op::FunctionCall => self.call(instruction)?,
                _ => {
                    let first = self.cx.builder.program.value_count();
                    self.instruction(instruction)
                        .map_err(|error| error.at(instruction.describe()))?;
                    self.mark(instruction, first);
                }
            }
            if !self.flow.is_reachable() {
                return Ok(());
            }
        }
        self.spend(1 + block.targets.len())?;
        self.terminator(frame, index).map_err(|error| error.at(block.terminator.describe()))
    }

    fn call(&mut self, call: &Instruction) -> Result<()> {
        let arguments = (1..call.operands.len()).map(|index| self.cx.get(call.id(index)?));
        self.inline(call.id(0)?, arguments.collect::<Result<_>>()?)?;
        if self.flow.is_reachable() {
            let scalars = self.read_slots(call.id(0)?, call.ty()?)?;
            self.define(call.result()?, Lowered::Scalars(scalars))?;
        }
        Ok(())
    }

    fn terminator(&mut self, frame: &Frame, index: usize) -> Result<()> {
        let block = &frame.function.blocks[index];
        let terminator = &block.terminator;
        let label = match terminator.class.opcode {
            Op::Branch => self.edge(frame, block, 0)?,
            Op::BranchConditional => self.conditional(frame, index)?,
            Op::Switch => self.switch(frame, block)?,
            Op::Return => frame.after,
            Op::ReturnValue => {
                self.write_slots(frame.function.id, terminator.id(0)?)?;
                frame.after
            }
            Op::Kill | Op::TerminateInvocation => {
                self.discard(Scalar::constant(!0), true)?;
                self.exit
            }
            Op::Unreachable => self.exit,
            _ => return Err(terminator.unsupported()),
        };
        self.flow.jump(&mut self.cx.builder, label)
    }

    /// Takes one way if its condition holds, and returns the label of the other.
    fn conditional(&mut self, frame: &Frame, index: usize) -> Result<Label> {
        let block = &frame.function.blocks[index];
        let condition = self.cx.scalar(block.terminator.id(0)?)?;
        let way = |truth: bool| usize::from(!truth);
        if let Some(bits) = known(condition) {
            return self.edge(frame, block, way(bits != 0));
        }
        for truth in [true, false] {
            if frame.function.blocks[block.targets[way(truth)]].only_discards() {
                self.discard(condition, truth)?;
                return self.edge(frame, block, way(!truth));
            }
        }
        let taken = block.targets[way(false)] == index + 1 || block.targets[way(true)] <= index;
        let label = self.edge(frame, block, way(taken))?;
        self.flow.branch(&mut self.cx.builder, condition, taken, label)?;
        self.edge(frame, block, way(!taken))
    }

    /// Tests each case in turn, and returns the label of the default.
    fn switch(&mut self, frame: &Frame, block: &Block) -> Result<Label> {
        let selector_id = block.terminator.id(0)?;
        let bits = self.cx.module.bits(self.cx.module.type_of(selector_id)?)?;
        let selector = self.index(selector_id)?;
        for way in 1..block.targets.len() {
            let is_case = match block.terminator.operands.get(2 * way) {
                Some(&Operand::LiteralBit64(case)) => {
                    let (high, b) =
                        (self.cx.scalars(selector_id)?.last().copied(), &mut self.cx.builder);
                    let tests = [
                        equals(b, selector, case as u32),
                        equals(b, high.unwrap_or(selector), (case >> 32) as u32),
                    ];
                    b.and(tests[0], tests[1])
                }
                _ => {
                    let case = block.terminator.literal(2 * way)? & u32::MAX >> (32 - bits.min(32));
                    equals(&mut self.cx.builder, selector, case)
                }
            };
            match known(is_case) {
                Some(0) => {}
                Some(_) => return self.edge(frame, block, way),
                None => {
                    let label = self.edge(frame, block, way)?;
                    self.flow.branch(&mut self.cx.builder, is_case, true, label)?;
                }
            }
        }
        self.edge(frame, block, 0)
    }

    /// Writes the phis of the block to which `way` leads, and returns its label.
    fn edge(&mut self, frame: &Frame, from: &Block, way: usize) -> Result<Label> {
        let target = from.targets[way];
        for phi in frame.function.blocks[target].phis() {
            self.spend(phi.operands.len())?;
            let mut pairs = phi.operands.chunks_exact(2);
            let pair = pairs.position(|pair| pair[1] == Operand::IdRef(from.label));
            let pair = pair.ok_or_else(|| {
                Error::failed(format!("{} has no value for block %{}", phi.describe(), from.label))
            })?;
            self.write_slots(phi.result()?, phi.id(2 * pair)?)?;
        }
        Ok(frame.labels[target])
    }

    fn write_slots(&mut self, owner: Word, value: Word) -> Result<()> {
        let scalars = self.merged_scalars(value)?;
        self.spend(scalars.len())?;
        for (index, scalar) in scalars.into_iter().enumerate() {
            self.variables.ssa.write(self.cx.builder.block, (owner, index), scalar);
        }
        Ok(())
    }

    /// What the phi or function `owner` gives, which is of type `ty`.
    pub(super) fn read_slots(&mut self, owner: Word, ty: Word) -> Result<Scalars> {
        if self.cx.module.is_relaxed(owner, ty) {
            self.variables.ssa.relax(owner);
        }
        let slots = (0..self.cx.module.scalar_count(ty)?).map(|index| (owner, index));
        Ok(slots.map(|slot| self.variables.read(&mut self.cx.builder, slot)).collect())
    }
}
