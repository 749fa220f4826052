//! Reads a program on registers, as Mesa's allocator leaves it.

use super::cursor::{Cursor, Fault, Parsed};
use super::listing::{BlockReader, Names, register};
use crate::ir::validate::validate_allocated;
use crate::ir::{Block, Instruction, Operand, Registers, Release, Value};

/// Reads and validates the blocks in `text`.
pub(super) fn read(text: &str, release: Release) -> Parsed<Vec<Block<Registers>>> {
    let mut reader = BlockReader::new(Allocated(release));
    let blocks = reader.read(&mut Cursor::lines(text).peekable(), |_| false)?;
    if blocks.is_empty() {
        return Err(Fault { offset: 0, cause: "no block follows".to_owned() });
    }
    validate_allocated(&blocks).map_err(|invalid| reader.locate(&blocks, invalid))?;
    Ok(blocks)
}

struct Allocated(Release);

impl Names for Allocated {
    type Variable = Registers;

    fn release(&self) -> Release {
        self.0
    }

    fn start_line(&mut self, _: &mut Cursor) -> Parsed<()> {
        Ok(())
    }

    fn is_next(mut line: Cursor) -> bool {
        register(line.word()).is_some()
    }

    /// Mesa 26 lists each register of a vector, and 22.3 only the first. Either way only the first
    /// is encoded, so the width comes from the instruction.
    fn read(&mut self, line: &mut Cursor) -> Parsed<Registers> {
        let base = line.word_as("a register", register)?;
        let mut next = base.index();
        while line.eat(":") {
            next += 1;
            let is_next = |word| register(word).filter(|reg| reg.index() == next);
            line.word_as(&format!("`r{next}`, as a vector's registers are consecutive"), is_next)?;
        }
        Ok(Registers::one(base))
    }

    fn measure(&mut self, instruction: &mut Instruction<Registers>) {
        let count = |width: usize| width.clamp(1, Value::MAX_WIDTH) as u8;
        for index in 0..instruction.results.len() {
            instruction.results[index].count = count(instruction.result_width(index));
        }
        for index in 0..instruction.sources.len() {
            let width = instruction.source_width(index);
            if let Operand::Variable(registers) = &mut instruction.sources[index].operand {
                registers.count = count(width);
            }
        }
    }
}
