//! From bytes to rspirv's instructions.

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{self, Instruction, Loader, ModuleHeader, Operand};
use rspirv::spirv::{MAGIC_NUMBER, Op};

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
    check_instructions(words)?;
    let mut loader = SemanticLoader::default();
    parse_words(words, &mut loader)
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

/// Refuses what rspirv would panic on: an instruction that runs past the end, and an
/// `OpSpecConstantOp` of an operation that cannot be one.
fn check_instructions(words: &[u32]) -> Result<()> {
    ensure!(words.len() >= HEADER_WORDS, "the module is truncated: it ends inside its header");
    let mut start = HEADER_WORDS;
    while let Some(first) = words.get(start) {
        let (length, byte) = ((first >> 16) as usize, start * 4);
        ensure!(length > 0, "the module is damaged: the instruction at byte {byte} has no length");
        let instruction = words.get(start..start + length).ok_or_else(|| {
            Error::failed(format!("the module is truncated inside the instruction at byte {byte}"))
        })?;
        if let (true, Some(&operation)) =
            (first & 0xffff == Op::SpecConstantOp as u32, instruction.get(3))
        {
            let is_allowed = Op::from_u32(operation).is_some_and(constants::can_specialize);
            ensure!(is_allowed, "OpSpecConstantOp at byte {byte} cannot have opcode {operation}");
        }
        start += length;
    }
    Ok(())
}

/// Leaves out line numbers and non-semantic instructions, which can stand anywhere.
#[derive(Default)]
struct SemanticLoader {
    loader: Loader,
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

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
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
            _ => return self.loader.consume_instruction(instruction),
        }
        ParseAction::Continue
    }
}
