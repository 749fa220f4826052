//! Reads a program in SSA form.

use std::iter::Peekable;

use super::cursor::{Cursor, Parsed};
use super::listing::{ALREADY_SPILLED, BlockReader, Names, is_in_memory, register};
use crate::ir::{Instruction, Program, Release, Stage, Value};

/// Value numbers are below this, which bounds the table that they index.
const NUMBER_LIMIT: u32 = 10_000_000;

/// Reads one program after another, reusing its table.
#[derive(Default)]
pub(super) struct ProgramReader {
    value_of_number: Vec<Option<Value>>,
}

impl ProgramReader {
    /// Reads blocks up to a line that `ends` the listing, and validates them.
    pub(super) fn read<'a>(
        &mut self,
        stage: Stage,
        lines: &mut Peekable<impl Iterator<Item = Cursor<'a>>>,
        ends: impl Fn(Cursor<'a>) -> bool,
    ) -> Parsed<Program> {
        let (mut program, value_of_number) = (Program::new(stage), &mut self.value_of_number);
        let mut reader = BlockReader::new(Values { program: &mut program, value_of_number });
        reader.names.program.blocks = reader.read(lines, ends)?;
        let Values { program: read, value_of_number } = &mut reader.names;
        for index in 0..read.value_count() {
            value_of_number[read.number(Value::new(index)) as usize] = None;
        }
        let verdict = read.validate();
        verdict.map_err(|invalid| reader.locate(&reader.names.program.blocks, invalid))?;
        Ok(program)
    }
}

struct Values<'a> {
    program: &'a mut Program,
    value_of_number: &'a mut Vec<Option<Value>>,
}

impl Names for Values<'_> {
    type Variable = Value;

    fn release(&self) -> Release {
        self.program.release
    }

    fn start_line(&mut self, line: &mut Cursor) -> Parsed<()> {
        if skip_sizes(line) {
            self.program.release = Release::Mesa26;
        } else if register(line.clone().word()).is_some() {
            return Err(
                line.fault("a result must be an SSA value: this listing is already allocated")
            );
        }
        Ok(())
    }

    fn is_next(line: Cursor) -> bool {
        matches!(line.peek(), b'%' | b'0'..=b'9')
    }

    fn read(&mut self, line: &mut Cursor) -> Parsed<Value> {
        let start = *line;
        line.eat("%");
        if is_in_memory(*line) {
            return Err(start.fault(ALREADY_SPILLED));
        }
        let number = line.word_as("a value number below 10,000,000", |word| {
            word.parse().ok().filter(|&number| number < NUMBER_LIMIT)
        })?;
        let index = number as usize;
        if index >= self.value_of_number.len() {
            self.value_of_number.resize(index + 1, None);
        }
        Ok(*self.value_of_number[index]
            .get_or_insert_with(|| self.program.new_numbered_value(number, 0)))
    }

    fn measure(&mut self, instruction: &mut Instruction<Value>) {
        for (index, &result) in instruction.results.iter().enumerate() {
            if self.program.width(result) == 0 {
                self.program
                    .set_width(result, instruction.result_width(index).min(Value::MAX_WIDTH));
            }
        }
    }
}

/// Skips the sizes such as `32x4,32` before Mesa 26's results, which the instruction implies, and
/// says whether there were any.
fn skip_sizes(line: &mut Cursor) -> bool {
    let mut ahead = *line;
    while ahead.word().starts_with("32") {
        if ahead.peek() == b'%' {
            *line = ahead;
            return true;
        }
        if !ahead.eat(",") {
            break;
        }
    }
    false
}
