//! From bytes to rspirv's instructions.

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{self, Instruction, Loader, ModuleHeader, Operand};
use rspirv::spirv::{Capability, MAGIC_NUMBER, Op};

use super::{constants, limits};
use crate::{Error, Result, ensure};

const HEADER_WORDS: usize = 5;

/// The words of a module in either byte order.
pub(super) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    check_size(bytes.len())?;
    let (words, rest) = bytes.as_chunks::<4>();
    let is_big_endian = words.first() == Some(&MAGIC_NUMBER.to_be_bytes());
    let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    let words: Vec<u32> = words.iter().copied().map(read).collect();
    check_magic(&words)?;
    ensure!(rest.is_empty(), "the module is truncated: it ends inside a word");
    Ok(words)
}

pub(super) fn parse(words: &[u32]) -> Result<dr::Module> {
    check_size(size_of_val(words))?;
    check_magic(words)?;
    let words = prepared(words)?;
    let mut loader = SemanticLoader::default();
    parse_words(&words, &mut loader)
        .map_err(|cause| Error::failed(format!("the module is truncated or damaged: {cause}")))?;
    Ok(loader.loader.module())
}

fn check_size(bytes: usize) -> Result<()> {
    ensure!(bytes <= limits::BYTES, "the module is larger than {} MiB", limits::BYTES >> 20);
    Ok(())
}

fn check_magic(words: &[u32]) -> Result<()> {
    let is_spirv = words.first() == Some(&MAGIC_NUMBER);
    ensure!(is_spirv, "not a SPIR-V module: it does not start with the magic number");
    Ok(())
}

/// The module as rspirv can read it. Each `OpSpecConstantOp` is the operation that it stands for,
/// since rspirv misreads those with lists. What it would panic on, or does not know, is refused.
fn prepared(words: &[u32]) -> Result<Vec<u32>> {
    ensure!(words.len() >= HEADER_WORDS, "the module is truncated: it ends inside its header");
    let (mut prepared, mut start) = (words[..HEADER_WORDS].to_vec(), HEADER_WORDS);
    while let Some(first) = words.get(start) {
        let (length, byte) = ((first >> 16) as usize, start * 4);
        ensure!(length > 0, "the module is damaged: the instruction at byte {byte} has no length");
        let instruction = words.get(start..start + length).ok_or_else(|| {
            Error::failed(format!("the module is truncated inside the instruction at byte {byte}"))
        })?;
        match (Op::from_u32(first & 0xffff), instruction) {
            (Some(Op::Capability), &[_, number]) if Capability::from_u32(number).is_none() => {
                return Err(Error::skipped(format!("the capability with the number {number}")));
            }
            (Some(Op::SpecConstantOp), &[_, ty, id, operation, ref operands @ ..]) => {
                let is_allowed = Op::from_u32(operation).is_some_and(constants::can_specialize);
                ensure!(
                    is_allowed,
                    "OpSpecConstantOp at byte {byte} cannot have opcode {operation}"
                );
                prepared.extend([(length as u32 - 1) << 16 | operation, ty, id]);
                prepared.extend(operands);
            }
            _ => prepared.extend(instruction),
        }
        start += length;
    }
    Ok(prepared)
}

/// Leaves out line numbers and non-semantic instructions, which can stand anywhere.
#[derive(Default)]
struct SemanticLoader {
    loader: Loader,
    has_functions: bool,
    non_semantic_sets: std::collections::BTreeSet<u32>,
}

impl Consumer for SemanticLoader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, mut instruction: Instruction) -> ParseAction {
        self.has_functions |= instruction.class.opcode == Op::Function;
        match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::Nop | Op::Line | Op::NoLine, _) => {}
            (Op::ExtInstImport, [Operand::LiteralString(name)])
                if name.starts_with("NonSemantic.") || name.contains("DebugInfo") =>
            {
                self.non_semantic_sets.extend(instruction.result_id);
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, [Operand::IdRef(set), ..])
                if self.non_semantic_sets.contains(set) => {}
            // rspirv has no place outside a function for this one, but it has for its sibling.
            (Op::ExecutionModeId, _) => {
                let mode = Instruction::new(Op::ExecutionMode, None, None, instruction.operands);
                return self.loader.consume_instruction(mode);
            }
            (opcode, _) if !self.has_functions && constants::can_specialize(opcode) => {
                instruction.operands.insert(0, Operand::LiteralSpecConstantOpInteger(opcode));
                let Instruction { result_type, result_id, operands, .. } = instruction;
                let constant =
                    Instruction::new(Op::SpecConstantOp, result_type, result_id, operands);
                return self.loader.consume_instruction(constant);
            }
            _ => return self.loader.consume_instruction(instruction),
        }
        ParseAction::Continue
    }
}
