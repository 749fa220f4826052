//! Hands `RelaxedPrecision` and `NoContraction` on to the passes.

use rabench_mali_ir::ir::{Modifier, Opcode, Value};
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, GlslStd450Op as GLOp, Op, Word};

use super::lowering::Lowering;
use super::module::Module;
use super::operands::Operands;
use super::types::TypeKind;
use crate::math;

impl Module {
    /// Whether `id` may hold its floats of type `ty` in 16 bits. Integers keep all of theirs.
    pub fn is_relaxed(&self, id: Word, ty: Word) -> bool {
        self.decoration(id, None, Decoration::RelaxedPrecision).is_some()
            && matches!(self.scalar_kind(ty), Ok(TypeKind::Float { bits: 32 }))
    }
}

impl Lowering<'_> {
    /// Marks what `inst` has become: the values from number `first` on.
    pub(super) fn mark(&mut self, inst: &Instruction, first: usize) {
        let (module, program) = (self.cx.module, &mut self.cx.builder.program);
        let Some((id, ty)) = inst.result_id.zip(inst.result_type) else { return };
        if program.value_count() == first {
            return;
        }
        let is_precise = module.decoration(id, None, Decoration::NoContraction).is_some();
        let is_relaxed = module.is_relaxed(id, ty);
        let computes = match inst.class.opcode {
            Op::ExtInst => {
                inst.literal(1).ok().and_then(GLOp::from_u32).is_some_and(math::can_relax)
            }
            opcode => opcode == Op::Select || math::is_arithmetic(opcode),
        };
        let mut relaxed: Vec<Value> = Vec::new();
        let code = program[self.cx.builder.block].instructions.iter_mut().rev();
        for made in code.take_while(|it| it.results.first().is_some_and(|it| it.index() >= first)) {
            use Opcode::{FaddF32, FaddV2f16, FmaF32, FmaV2f16};
            if is_precise && matches!(made.opcode, FaddF32 | FaddV2f16 | FmaF32 | FmaV2f16) {
                *made = made.clone().with(Modifier::Precise);
            }
            // What works out a message's operands keeps its precision.
            if is_relaxed && (computes || made.info().message.is_some()) {
                relaxed.push(made.results[0]);
            }
        }
        relaxed.into_iter().for_each(|value| program.set_relaxed(value, true));
    }
}
