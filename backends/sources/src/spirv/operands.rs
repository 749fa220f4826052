//! Reads an instruction's operands, with an error where rspirv's own accessors would panic.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Word;

use crate::{Error, Result};

pub(super) trait Operands {
    /// Operand `index`, which is an id. The result and its type are not counted.
    fn id(&self, index: usize) -> Result<Word>;
    /// Operand `index`, which is a literal of one word.
    fn literal(&self, index: usize) -> Result<u32>;
    /// The id that it defines.
    fn result(&self) -> Result<Word>;
    /// The type of its result.
    fn ty(&self) -> Result<Word>;
    /// Skips the shader on account of this instruction.
    fn unsupported(&self) -> Error;
    /// Its name in an error.
    fn describe(&self) -> String;
}

impl Operands for Instruction {
    fn id(&self, index: usize) -> Result<Word> {
        let id = self.operands.get(index).and_then(Operand::id_ref_any);
        id.ok_or_else(|| Error::failed(format!("operand {index} must be an id")))
    }

    fn literal(&self, index: usize) -> Result<u32> {
        match self.operands.get(index) {
            Some(&(Operand::LiteralBit32(word) | Operand::LiteralExtInstInteger(word))) => Ok(word),
            _ => Err(Error::failed(format!("operand {index} must be a 32-bit literal"))),
        }
    }

    fn result(&self) -> Result<Word> {
        self.result_id.ok_or_else(|| Error::failed("it has no result"))
    }

    fn ty(&self) -> Result<Word> {
        self.result_type.ok_or_else(|| Error::failed("it has no result type"))
    }

    fn unsupported(&self) -> Error {
        Error::skipped(format!("Op{}", self.class.opname))
    }

    fn describe(&self) -> String {
        let result = self.result_id.map(|id| format!("%{id} = ")).unwrap_or_default();
        format!("{result}Op{}", self.class.opname)
    }
}
