//! Lowers one entry point, and hands each instruction to the code that knows it.

use rabench_mali_ir::ir::{Opcode, Program, Stage};
use rabench_mali_ir::ssa::Slot;
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as GLOp, Op, StorageClass, Word};
use smallvec::smallvec;

use super::composite::{self, Place};
use super::context::{Base, Context, Handle, Lowered, Pointer};
use super::flow::{Flow, Label, testing};
use super::image::Images;
use super::io::{Io, built_ins};
use super::module::{Declared, EntryPoint, Module, Variable};
use super::operands::Operands;
use super::types::TypeKind;
use super::variables::{Memory, Variables, belongs_to_thread};
use super::{limits, subgroup};
use crate::builder::{Scalar, Scalars, known};
use crate::math::{self, Bits, Shape};
use crate::source::Request;
use crate::{Error, Reflection, Result, ensure};

/// Whether the fragment has been demoted. No id is 0.
const DEMOTED: Slot = (0, 0);

pub(super) struct Lowering<'m> {
    pub cx: Context<'m>,
    pub flow: Flow,
    pub variables: Variables,
    io: Io,
    images: Images,
    /// The functions that are being inlined, outermost first.
    pub calls: Vec<Word>,
    /// Where the outputs are written.
    pub exit: Label,
    /// What has been counted against [`limits::INLINED_LENGTH`].
    length: usize,
}

/// The result is valid. Its blocks are all reachable, and the last is its only exit.
pub(super) fn lower(
    module: &Module,
    entry: &EntryPoint,
    request: Request,
) -> Result<(Program, Reflection)> {
    let (mut memory, mut length) = (Memory::default(), 0);
    // Only lowering shows which variables must be in memory. If some do, it starts again.
    loop {
        let mut lowering = Lowering::new(module, entry, request, memory.clone(), length)?;
        let outputs = lowering.run()?;
        if lowering.variables.memory == memory {
            lowering.io.finish(&mut lowering.cx, &outputs)?;
            let mut program = lowering.cx.builder.program;
            program.interface.get_or_insert_default().arrays = memory.sizes;
            lowering.variables.ssa.finish(&mut program)?;
            let invalid = |cause| Error::failed(format!("the module is not valid SPIR-V: {cause}"));
            return program
                .validate()
                .map_err(invalid)
                .map(|()| (program, lowering.cx.reflection.unwrap_or_default()));
        }
        (memory, length) = (lowering.variables.memory, lowering.length);
    }
}

impl<'m> Lowering<'m> {
    fn new(
        module: &'m Module,
        entry: &'m EntryPoint,
        request: Request,
        memory: Memory,
        length: usize,
    ) -> Result<Self> {
        let (mut cx, mut flow) = (Context::new(module, entry, request)?, Flow::default());
        let (io, exit, variables) = (Io::new(&mut cx)?, flow.label(), Variables::new(memory));
        Ok(Self {
            cx,
            flow,
            variables,
            io,
            images: Images::default(),
            calls: Vec::new(),
            exit,
            length,
        })
    }

    /// Lowers the entry point's function, and returns the outputs at its end.
    fn run(&mut self) -> Result<Vec<(Variable, Scalars)>> {
        let Context { module, entry, .. } = self.cx;
        for &variable in module.variables.iter().filter(|variable| variable.initializer.is_some()) {
            let is_output = variable.class == StorageClass::Output;
            if variable.class == StorageClass::Private
                || is_output && entry.interface.contains(&variable.id)
            {
                self.declare(variable)?;
            }
        }
        self.inline(entry.function, Vec::new())?;
        if self.flow.is_reachable() {
            self.flow.jump(&mut self.cx.builder, self.exit)?;
        }
        ensure!(self.flow.place(&mut self.cx.builder, self.exit, false), "the shader never ends");
        self.variables.outputs(&mut self.cx)
    }

    /// Counts `work` against the limits.
    pub fn spend(&mut self, work: usize) -> Result<()> {
        self.length += work;
        let limit = limits::INLINED_LENGTH;
        let is_within = self.length.max(self.cx.builder.program.value_count()) <= limit;
        ensure!(is_within, "with its calls inlined, the shader has over {limit} operands");
        Ok(self.variables.ssa.check_steps()?)
    }

    pub fn define(&mut self, id: Word, lowered: Lowered) -> Result<()> {
        self.spend(if let Lowered::Scalars(scalars) | Lowered::Copy(scalars, _) = &lowered {
            scalars.len()
        } else {
            0
        })?;
        self.cx.define(id, lowered)
    }

    /// Lowers anything but a call or a terminator.
    pub fn instruction(&mut self, inst: &Instruction) -> Result<()> {
        let lowered = match inst.class.opcode {
            Op::SelectionMerge | Op::LoopMerge => return Ok(()),
            Op::Store => {
                let (target, value) = (self.cx.pointer(inst.id(0)?)?, inst.id(1)?);
                // A variable that stands for a table has only this store, in a function that has run before.
                let is_table = target.base == Base::Table;
                if is_table
                    || target.variable.id == inst.id(0)? && self.stand_in(target.variable, value)?
                {
                    return Ok(());
                }
                let scalars = self.merged_scalars(value)?;
                return self.store(&target, &scalars);
            }
            Op::CopyMemory => {
                let scalars = self.load(&self.cx.pointer(inst.id(1)?)?)?;
                return self.store(&self.cx.pointer(inst.id(0)?)?, &scalars);
            }
            Op::DemoteToHelperInvocation => {
                self.cx.builder.program.interface.get_or_insert_default().demotes = true;
                self.variables.ssa.write(self.cx.builder.block, DEMOTED, Scalar::constant(!0));
                return self.discard(Scalar::constant(!0), true);
            }
            Op::IsHelperInvocationEXT => {
                let b = &mut self.cx.builder;
                let (demoted, from_start) =
                    (self.variables.read(b, DEMOTED), built_ins::is_helper_invocation(b));
                Lowered::Scalars(smallvec![b.or(demoted, from_start)])
            }
            Op::CompositeExtract => self.extract(inst)?,
            Op::Variable => {
                let variable = Variable::read(self.cx.module, inst)?;
                ensure!(variable.class == StorageClass::Function, "its class must be Function");
                self.declare(variable)?;
                Lowered::Pointer(Pointer::to(variable))
            }
            Op::AccessChain | Op::InBoundsAccessChain => Lowered::Pointer(self.access_chain(inst)?),
            Op::Load => self.load_any(self.cx.pointer(inst.id(0)?)?)?,
            Op::CopyObject | Op::CopyLogical => self.cx.get(inst.id(0)?)?,
            _ => match self.value(inst)? {
                Some(scalars) => Lowered::Scalars(scalars),
                None => {
                    if let Some(scalars) = subgroup::lower(&mut self.cx, inst)? {
                        return self.define(inst.result()?, Lowered::Scalars(scalars));
                    }
                    let done = (self.images.instruction(&mut self.cx, inst))
                        .or_else(|| self.io.instruction(&mut self.cx, inst));
                    return done.unwrap_or_else(|| Err(inst.unsupported()));
                }
            },
        };
        self.define(inst.result()?, lowered)
    }

    /// The result of an instruction that only computes.
    fn value(&mut self, inst: &Instruction) -> Result<Option<Scalars>> {
        let (module, opcode) = (self.cx.module, inst.class.opcode);
        Ok(Some(match opcode {
            Op::Undef => smallvec![Scalar::ZERO; module.scalar_count(inst.ty()?)?],
            Op::Phi => self.read_slots(inst.result()?, inst.ty()?)?,
            Op::Select => self.select(inst)?,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.index_vector(inst)?,
            Op::ExtInst => return self.extended(inst),
            _ if composite::rearranges(opcode) => {
                composite::rearrange(module, inst, |id| self.cx.scalars(id))?
            }
            _ if math::is_arithmetic(opcode) => {
                // A packed dot product ends in its format, of which there is one.
                let count = inst.operands.iter().take_while(|it| it.id_ref_any().is_some()).count();
                let operands = self.numbers(inst, 0..count)?;
                let result = shape(module, inst.ty()?)?;
                return math::core(&mut self.cx.builder, opcode, result, &operands).transpose();
            }
            _ => return Ok(None),
        }))
    }

    fn extended(&mut self, inst: &Instruction) -> Result<Option<Scalars>> {
        let (module, number) = (self.cx.module, inst.literal(1)?);
        match module.declared(inst.id(0)?) {
            Declared::Import(name) if &**name == "GLSL.std.450" => {}
            Declared::Import(name) => return Err(Error::skipped(format!("the set {name:?}"))),
            _ => return Err(Error::failed("it names no set of extended instructions")),
        }
        let function = GLOp::from_u32(number)
            .ok_or_else(|| Error::failed(format!("GLSL.std.450 has no function {number}")))?;
        // Two functions return their second result through a pointer.
        let (function, pointer) = match function {
            GLOp::InterpolateAtCentroid | GLOp::InterpolateAtSample | GLOp::InterpolateAtOffset => {
                return self.io.interpolate(&mut self.cx, inst, function).map(Some);
            }
            GLOp::Modf => (GLOp::ModfStruct, Some(self.cx.pointer(inst.id(3)?)?)),
            GLOp::Frexp => (GLOp::FrexpStruct, Some(self.cx.pointer(inst.id(3)?)?)),
            other => (other, None),
        };
        let operands =
            self.numbers(inst, 2..inst.operands.len() - usize::from(pointer.is_some()))?;
        let result = shape(module, inst.ty()?)?;
        let mut scalars =
            math::glsl(&mut self.cx.builder, function, result, &operands).transpose()?;
        if let (Some(pointer), Some(both)) = (pointer, &mut scalars) {
            let second: Scalars = both.drain(both.len() / 2..).collect();
            self.store(&pointer, &second)?;
        }
        Ok(scalars)
    }

    fn numbers(
        &mut self,
        inst: &Instruction,
        indices: std::ops::Range<usize>,
    ) -> Result<Vec<math::Operand>> {
        let operand = |index| {
            let (id, module) = (inst.id(index)?, self.cx.module);
            let (shape, scalars) = (shape(module, module.type_of(id)?)?, self.merged_scalars(id)?);
            ensure!(scalars.len() == shape.len(), "%{id} is not numeric");
            Ok(math::Operand { shape, scalars })
        };
        indices.map(operand).collect()
    }

    fn select(&mut self, inst: &Instruction) -> Result<Scalars> {
        let conditions = self.cx.scalars(inst.id(0)?)?;
        let (yes, no) = (self.merged_scalars(inst.id(1)?)?, self.merged_scalars(inst.id(2)?)?);
        let words = yes.len().checked_div(conditions.len()).unwrap_or(0);
        let components = conditions
            .into_iter()
            .flat_map(|it| std::iter::repeat_n(it, words))
            .zip(yes.into_iter().zip(no));
        Ok(components
            .map(|(condition, (yes, no))| self.cx.builder.select(condition, yes, no))
            .collect())
    }

    fn index_vector(&mut self, inst: &Instruction) -> Result<Scalars> {
        let (module, id) = (self.cx.module, inst.id(0)?);
        let (ty, mut vector) = (module.type_of(id)?, self.cx.scalars(id)?);
        ensure!(matches!(module.kind(ty)?, TypeKind::Vector { .. }), "%{id} is not a vector");
        let place = Place::new(module, ty, &[self.index(inst.id(inst.operands.len() - 1)?)?])?;
        if inst.class.opcode == Op::VectorExtractDynamic {
            return Ok(place.read(&mut self.cx.builder, |_, component| vector[component]));
        }
        let new = self.cx.scalars(inst.id(1)?)?;
        for choice in place.choices(&mut self.cx.builder) {
            for (old, &new) in vector[choice.start..].iter_mut().zip(&new) {
                *old = choice.select(&mut self.cx.builder, new, *old);
            }
        }
        Ok(vector)
    }

    /// A part of a copy is a copy too.
    fn extract(&mut self, inst: &Instruction) -> Result<Lowered> {
        let part = composite::rearrange(self.cx.module, inst, |id| self.cx.scalars(id))?;
        let Lowered::Copy(_, mut original) = self.cx.get(inst.id(0)?)? else {
            return Ok(Lowered::Scalars(part));
        };
        for operand in 1..inst.operands.len() {
            let index = inst.literal(operand)?;
            original.ty = self.cx.module.part_type(original.ty, Some(index))?;
            original.path.push(Scalar::constant(index));
        }
        Ok(Lowered::Copy(part, original))
    }

    /// The value `id`, which may be a pointer into a buffer but into nothing else.
    pub fn merged_scalars(&mut self, id: Word) -> Result<Scalars> {
        match self.cx.get(id)? {
            Lowered::Scalars(scalars) | Lowered::Copy(scalars, _) => Ok(scalars),
            Lowered::Pointer(pointer) if matches!(pointer.base, Base::Address(_)) => {
                self.io.address(&mut self.cx, &pointer)
            }
            _ => Err(Error::skipped("variable pointers")),
        }
    }

    /// The integer `id`, in 32 bits.
    pub fn index(&mut self, id: Word) -> Result<Scalar> {
        let bits = shape(self.cx.module, self.cx.module.type_of(id)?)?.bits;
        match self.cx.scalars(id)?[..] {
            [low] | [low, _] => Ok(self.cx.builder.zero_extend(low, bits)),
            _ => Err(Error::failed(format!("%{id} is not a scalar"))),
        }
    }

    fn access_chain(&mut self, inst: &Instruction) -> Result<Pointer> {
        let mut pointer = self.cx.pointer(inst.id(0)?)?;
        for operand in 1..inst.operands.len() {
            let index = self.index(inst.id(operand)?)?;
            pointer.ty = self.cx.module.part_type(pointer.ty, known(index))?;
            pointer.path.push(index);
        }
        Ok(pointer)
    }

    fn declare(&mut self, variable: Variable) -> Result<()> {
        self.variables.forget(&mut self.cx, variable.id);
        if let Some(initializer) = variable.initializer
            && self.stand_in(variable, initializer)?
        {
            return Ok(());
        }
        self.spend(self.cx.module.scalar_count(variable.ty)?)?;
        self.variables.declare(&mut self.cx, variable)
    }

    fn load_any(&mut self, pointer: Pointer) -> Result<Lowered> {
        let (image, sampler) = match self.cx.module.kind(pointer.ty)? {
            TypeKind::Image(_) => (Some(pointer), None),
            TypeKind::Sampler => (None, Some(pointer)),
            TypeKind::SampledImage { .. } => (Some(pointer.clone()), Some(pointer)),
            _ if self.cx.module.is_original(&pointer) => {
                return Ok(Lowered::Copy(self.load(&pointer)?, pointer));
            }
            _ => return self.load(&pointer).map(Lowered::Scalars),
        };
        Ok(Lowered::Handle(Handle { image, sampler }))
    }

    fn load(&mut self, pointer: &Pointer) -> Result<Scalars> {
        self.cx.module.scalar_count(pointer.ty)?;
        if belongs_to_thread(pointer.class()) {
            self.variables.load(&mut self.cx, pointer)
        } else {
            self.io.load(&mut self.cx, pointer)
        }
    }

    fn store(&mut self, pointer: &Pointer, scalars: &[Scalar]) -> Result<()> {
        let fits = scalars.len() == self.cx.module.scalar_count(pointer.ty)?;
        ensure!(fits, "the value does not fit where it is stored");
        self.spend(scalars.len())?;
        if belongs_to_thread(pointer.class()) {
            self.variables.store(&mut self.cx, pointer, scalars)
        } else {
            self.io.store(&mut self.cx, pointer, scalars)
        }
    }

    /// Discards the fragment if `condition` is `wanted`.
    pub fn discard(&mut self, condition: Scalar, wanted: bool) -> Result<()> {
        let builder = &mut self.cx.builder;
        ensure!(builder.program.stage == Stage::Fragment, "only a fragment shader can discard");
        builder.push(testing(Opcode::DiscardF32, condition, wanted));
        Ok(())
    }
}

/// The shape of a numeric type, or of a struct's first member.
pub(super) fn shape(module: &Module, ty: Word) -> Result<Shape> {
    match *module.kind(ty)? {
        TypeKind::Float { bits: 64 } => Err(Error::skipped("64-bit floats")),
        TypeKind::Bool
        | TypeKind::Int { .. }
        | TypeKind::Float { .. }
        | TypeKind::Pointer { .. } => {
            Ok(Shape { bits: Bits::of(module.bits(ty)?), rows: 1, columns: 1 })
        }
        TypeKind::Vector { element, count } => Ok(Shape { rows: count, ..shape(module, element)? }),
        TypeKind::Matrix { column, columns } => Ok(Shape { columns, ..shape(module, column)? }),
        TypeKind::Struct { .. } => shape(module, module.part_type(ty, Some(0))?),
        _ => Err(Error::failed(format!("type %{ty} is not numeric"))),
    }
}
