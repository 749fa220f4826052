//! How freely an instruction can be moved.

use crate::backend::is_identity;
use crate::ir::{Instruction, Message, Opcode, Operand, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// It stays where it is in its block: a phi, the read of a preload, or a branch.
    Pinned,
    /// It only computes, and can also run where the program would have skipped it.
    Arithmetic,
    /// It loads what nothing changes and no other lane takes part in.
    Input,
    /// A texture look-up, which may take derivatives, or a subgroup operation. It stays in its block.
    Collective,
    /// It loads what a store can change.
    Reads,
    /// It keeps its order with all that reads or writes.
    Writes,
}

impl Motion {
    pub fn of<V: Copy>(inst: &Instruction<V>) -> Motion {
        use Opcode::*;
        let reads_preload =
            inst.sources.iter().any(|source| matches!(source.operand, Operand::Preload(_)));
        match inst.info().message {
            _ if inst.opcode == Phi || inst.opcode.is_branch() || reads_preload => Motion::Pinned,
            _ if inst.results.is_empty() => Motion::Writes,
            None if inst.is_subgroup_operation() => Motion::Collective,
            None => Motion::Arithmetic,
            Some(Message::Varying) if inst.shares_interpolation() => Motion::Writes,
            Some(Message::Varying) => Motion::Input,
            Some(Message::Texture | Message::VaryingTexture) => Motion::Collective,
            Some(Message::Load) if inst.loads_uniforms() => Motion::Input,
            Some(Message::Attribute)
                if matches!(inst.opcode, LdAttrImm | LeaAttrImm | LeaBufImm) =>
            {
                Motion::Input
            }
            Some(Message::Load | Message::Attribute) => Motion::Reads,
            Some(_) => Motion::Writes,
        }
    }
}

/// How many of `instructions` do more than rename words.
pub(super) fn size<'a>(instructions: impl IntoIterator<Item = &'a Instruction<Value>>) -> usize {
    instructions.into_iter().filter(|inst| !is_identity(inst.opcode)).count()
}
