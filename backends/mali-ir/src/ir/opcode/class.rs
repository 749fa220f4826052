//! The kinds of instruction that timing tells apart.

use super::{Message, Opcode};

/// Which part of a generic GPU runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Nothing: it only renames words.
    Meta,
    Alu,
    MultiplyAdd,
    /// Branches and discards.
    Flow,
    /// The tables for reciprocals, roots, exponents, logarithms and sines.
    SpecialFunction,
    Texture,
    /// Any other message.
    Memory,
}

impl Opcode {
    pub fn class(self) -> Class {
        use Opcode::*;
        match (self.info().message, self) {
            (Some(Message::Texture | Message::VaryingTexture), _) => Class::Texture,
            (Some(_), _) => Class::Memory,
            (_, Phi | CollectI32 | SplitI32) => Class::Meta,
            (_, FmaF32 | FmaV2f16 | FmaRscaleF32 | FmaRscaleV2f16) => Class::MultiplyAdd,
            _ if self.is_branch() || self.is_discard() => Class::Flow,
            _ if self.info().table => Class::SpecialFunction,
            _ => Class::Alu,
        }
    }
}
