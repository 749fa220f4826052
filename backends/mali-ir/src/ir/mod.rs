//! The intermediate representation: scalar SSA with short vectors, over Mali's opcodes.
//!
//! Its text form is the listing that Mesa's Bifrost compiler prints; `docs/listing.md` describes it.

mod instruction;
mod interface;
mod isa;
mod layout;
mod modifier;
mod opcode;
mod operand;
mod parse;
mod print;
mod program;
mod spelled;
#[cfg(test)]
mod tests;
mod validate;

pub use instruction::{INLINE_SOURCES, Instruction, Position};
pub use interface::{Buffer, Interface};
pub use isa::Isa;
pub use modifier::{
    Atomic, Channels, Clamp, Comparison, Field, Format, Immediates, Modifier, Modifiers, MuxTest,
    NanRule, Round, Segment, Truth, Update, VectorSize,
};
pub use opcode::{Class, Message, Opcode, OpcodeInfo, StagingCount, ValhallUnit};
pub use operand::{CONSTANT_TABLE_SLOT, Operand, Registers, Source, Special, Swizzle, Value};
pub use parse::{Entry, parse, parse_allocated, parse_entries};
pub use program::{Block, Program, Release, Stage, Unroll};
pub use rabench_backend::cfg::{BlockId, Dominators, Loops};
pub use validate::{Invalid, Part};
