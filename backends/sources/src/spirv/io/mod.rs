//! What a shader exchanges with the world: stage inputs and outputs, buffers and shared memory.

pub(super) mod atomics;
pub(super) mod built_ins;
pub(crate) mod dispatch;
mod inputs;
mod layout;
mod memory;
pub(super) mod messages;
mod outputs;
pub(super) mod slots;
#[cfg(all(test, feature = "glsl"))]
mod tests;

use rabench_mali_ir::ir::{Interface, Opcode, Stage};
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op, Op, Scope, StorageClass};

use self::built_ins::workgroup_size;
use self::inputs::Inputs;
use self::memory::Memory;
use self::messages::Sample;
use super::context::{Context, Lowered, Pointer};
use super::module::Variable;
use super::operands::Operands;
use crate::builder::{Scalar, Scalars, instruction};
use crate::{Error, Result};

/// Where the variables that an entry point has used so far are.
#[derive(Default)]
pub(super) struct Io {
    inputs: Inputs,
    memory: Memory,
}

impl Io {
    /// Emits what must precede the shader's own code.
    pub fn new(cx: &mut Context) -> Result<Self> {
        let is_compute = cx.builder.program.stage == Stage::Compute;
        let workgroup_size = is_compute.then(|| workgroup_size(cx)).transpose()?;
        cx.builder.program.interface = Some(Interface { workgroup_size, ..Interface::default() });
        let mut io = Self::default();
        if let Some(size) = workgroup_size {
            io.memory.clear_shared(cx, size)?;
        }
        Ok(io)
    }

    /// Reads a stage input or memory.
    pub fn load(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        match pointer.class() {
            StorageClass::Input => self.inputs.load(cx, pointer, None),
            _ => self.memory.load(cx, pointer),
        }
    }

    /// The two words of a pointer into a buffer.
    pub fn address(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        self.memory.address(cx, pointer)
    }

    /// Writes a storage buffer or shared memory.
    pub fn store(&mut self, cx: &mut Context, pointer: &Pointer, value: &[Scalar]) -> Result<()> {
        self.memory.store(cx, pointer, value)
    }

    /// Lowers `inst` and defines its result. None if it is no concern of this module.
    pub fn instruction(&mut self, cx: &mut Context, inst: &Instruction) -> Option<Result<()>> {
        let scalars = match inst.class.opcode {
            // Messages keep their order, so there is nothing to wait for.
            Op::MemoryBarrier => return Some(Ok(())),
            // The lanes of a warp are together anyway.
            Op::ControlBarrier
                if inst.id(0).and_then(|it| cx.module.constant_word(it))
                    == Ok(Scope::Subgroup as u32) =>
            {
                return Some(Ok(()));
            }
            Op::ControlBarrier => {
                cx.builder.push(instruction(Opcode::Barrier, []));
                return Some(Ok(()));
            }
            Op::AtomicStore => return Some(self.atomic_store(cx, inst)),
            Op::AtomicLoad => pointer(cx, inst).and_then(|at| self.memory.load(cx, &at)),
            Op::ArrayLength => self.array_length(cx, inst).map(one),
            opcode => {
                let operation = atomics::operation(opcode)?;
                let address = pointer(cx, inst).and_then(|at| self.memory.writable(cx, &at));
                address.and_then(|address| atomics::lower(cx, inst, operation, address)).map(one)
            }
        };
        Some(scalars.and_then(|scalars| cx.define(inst.result()?, Lowered::Scalars(scalars))))
    }

    /// Emits the epilogue, given the last value of each output that was written.
    pub fn finish(self, cx: &mut Context, outputs: &[(Variable, Scalars)]) -> Result<()> {
        match cx.builder.program.stage {
            Stage::Vertex => outputs::vertex(cx, outputs)?,
            Stage::Fragment => outputs::fragment(cx, outputs)?,
            _ => {}
        }
        self.memory.describe(cx)
    }

    fn atomic_store(&mut self, cx: &mut Context, inst: &Instruction) -> Result<()> {
        let (pointer, value) = (pointer(cx, inst)?, cx.scalars(inst.id(3)?)?);
        self.memory.store(cx, &pointer, &value)
    }

    fn array_length(&mut self, cx: &mut Context, inst: &Instruction) -> Result<Scalar> {
        let (mut array, member) = (pointer(cx, inst)?, inst.literal(1)?);
        array.path.push(Scalar::constant(member));
        array.ty = cx.module.part_type(array.ty, Some(member))?;
        self.memory.array_length(cx, &array)
    }

    /// Reads an input through one of the `InterpolateAt…` functions.
    pub fn interpolate(
        &mut self,
        cx: &mut Context,
        inst: &Instruction,
        at: GlslStd450Op,
    ) -> Result<Scalars> {
        let sample = match at {
            GlslStd450Op::InterpolateAtCentroid => Sample::Centroid,
            GlslStd450Op::InterpolateAtSample => Sample::Numbered(cx.scalar(inst.id(3)?)?),
            _ => Sample::Offset(offset(cx, inst)?),
        };
        let pointer = cx.pointer(inst.id(2)?)?;
        if pointer.class() != StorageClass::Input {
            return Err(Error::failed("only an input can be interpolated"));
        }
        self.inputs.load(cx, &pointer, Some(sample))
    }
}

/// The first operand of `inst`.
fn pointer(cx: &Context, inst: &Instruction) -> Result<Pointer> {
    cx.pointer(inst.id(0)?)
}

/// The last operand of `InterpolateAtOffset`, as 32-bit floats.
fn offset(cx: &mut Context, inst: &Instruction) -> Result<[Scalar; 2]> {
    let id = inst.id(3)?;
    let bits = messages::bits_of(slots::format(cx.module, cx.module.type_of(id)?)?);
    let offset: [Scalar; 2] =
        cx.scalars(id)?[..].try_into().map_err(|_| Error::failed("an offset has two numbers"))?;
    Ok(offset.map(|number| cx.builder.widen_float(number, bits)))
}

fn one(scalar: Scalar) -> Scalars {
    Scalars::from_slice(&[scalar])
}
