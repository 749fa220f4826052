//! Finds the variables that only ever hold a copy of a constant, or of a buffer that nothing writes.
//!
//! SPIR-V can index only through a pointer, so compilers store a whole array in a variable to read
//! one item. Such a variable is never made here: what reads it reads the original.

use std::collections::BTreeMap;

use rabench_mali_ir::ir::BlockId;
use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass, Word};

use super::context::{Base, Lowered, Pointer};
use super::lowering::Lowering;
use super::module::{Declared, Module, Variable};
use crate::Result;
use crate::builder::known;

/// The most scalars of a value that is simply copied: those of a matrix.
const COPIED_SCALARS: usize = 16;

impl Module {
    /// How many instructions may write to a variable. A call that does counts as several.
    fn writes(&self, variable: Word) -> u32 {
        self.writes.get_or_init(|| count_writes(self)).get(&variable).copied().unwrap_or(0)
    }

    fn is_large(&self, ty: Word) -> bool {
        self.ty(ty).is_ok_and(|ty| ty.scalars > COPIED_SCALARS)
    }

    /// Whether what is loaded through `pointer` is worth remembering as a copy.
    pub(super) fn is_original(&self, pointer: &Pointer) -> bool {
        use StorageClass::{PushConstant, StorageBuffer, Uniform};
        self.is_large(pointer.ty)
            && matches!(pointer.class(), Uniform | PushConstant | StorageBuffer)
            && self.writes(pointer.variable.id) == 0
    }
}

fn count_writes(module: &Module) -> BTreeMap<Word, u32> {
    let (mut roots, mut writes) = (BTreeMap::new(), BTreeMap::new());
    let mut arguments = BTreeMap::<Word, Vec<Word>>::new();
    for inst in module.functions().flat_map(|it| &it.blocks).flat_map(|block| &block.body) {
        let root =
            |operand: &Operand| operand.id_ref_any().map(|id| *roots.get(&id).unwrap_or(&id));
        let mut operands = inst.operands.iter().filter_map(root);
        let written = match inst.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                let first = inst.operands.first().and_then(root);
                roots.extend(inst.result_id.zip(first));
                continue;
            }
            Op::FunctionCall => {
                let callee = operands.next().and_then(|id| module.function(id).ok());
                for (&parameter, argument) in
                    callee.iter().flat_map(|it| &it.parameters).zip(operands)
                {
                    arguments.entry(parameter).or_default().push(argument);
                }
                continue;
            }
            // `Modf` and `Frexp` write through their last operand.
            Op::ExtInst => operands.next_back(),
            Op::Store | Op::CopyMemory => operands.next(),
            _ => operands.next().filter(|_| inst.class.opname.starts_with("Atomic")),
        };
        written.into_iter().for_each(|variable| *writes.entry(variable).or_default() += 1);
    }
    let mut pending: Vec<Word> = writes.keys().copied().collect();
    while let Some(parameter) = pending.pop() {
        for argument in arguments.remove(&parameter).unwrap_or_default() {
            writes.insert(argument, u32::MAX);
            pending.push(argument);
        }
    }
    writes
}

impl Lowering<'_> {
    /// Has `variable` stand for the original of `value` from here on, if this is the only write to it
    /// and nothing has read it. Says whether it does.
    pub(super) fn stand_in(&mut self, variable: Variable, value: Word) -> Result<bool> {
        let module = self.cx.module;
        let is_only_write = |writes| writes == u32::from(variable.initializer.is_none());
        if !matches!(variable.class, StorageClass::Function | StorageClass::Private)
            || !module.is_large(variable.ty)
            || !is_only_write(module.writes(variable.id))
            || self.variables.was_read(variable.id)
        {
            return Ok(false);
        }
        let original = match (module.declared(value), self.cx.get(value)?) {
            (Declared::Constant(_), _) => {
                let table = Variable {
                    id: value,
                    class: StorageClass::Uniform,
                    ty: module.type_of(value)?,
                    initializer: None,
                };
                Pointer { base: Base::Table, ..Pointer::to(table) }
            }
            // Its indices must be at hand wherever the variable is read.
            (_, Lowered::Copy(_, original))
                if variable.class == StorageClass::Function
                    && (self.cx.builder.block == BlockId::ENTRY
                        || original.path.iter().all(|&it| known(it).is_some())) =>
            {
                original
            }
            _ => return Ok(false),
        };
        self.cx.originals.insert(variable.id, original);
        Ok(true)
    }
}
