//! Reads the blocks of one program.

use std::collections::HashMap;
use std::iter::Peekable;

use rabench_allocators::Reg;
use smallvec::SmallVec;

use super::cursor::{Cursor, Fault, Parsed};
use crate::ir::{
    Block, BlockId, Field, Immediates, Instruction, Invalid, Modifier, Modifiers, Opcode, Operand,
    Part, Position, Release, Source, Special, Swizzle,
};

/// What is wrong with a listing that has operands in memory.
pub(super) const ALREADY_SPILLED: &str = "this is in memory, so the listing is from after Mesa's SSA spiller: \
    give the one before its `spill_registers=` line";

/// How a listing names its variables: as SSA values or as registers.
pub(super) trait Names {
    type Variable: Copy;

    /// The Mesa that printed the listing, as far as is known.
    fn release(&self) -> Release;

    /// Skips whatever comes before an instruction's results.
    fn start_line(&mut self, line: &mut Cursor) -> Parsed<()>;

    /// Whether a variable comes next.
    fn is_next(line: Cursor) -> bool;

    fn read(&mut self, line: &mut Cursor) -> Parsed<Self::Variable>;

    /// Gives the variables of a whole instruction their widths.
    fn measure(&mut self, instruction: &mut Instruction<Self::Variable>);
}

type Results<V> = SmallVec<[V; 2]>;

/// Reads one listing.
pub(super) struct BlockReader<N> {
    pub names: N,
    /// Where each part of the program starts in the text. Per block: each instruction's results,
    /// opcode and sources; then the closing brace, the successors and the predecessors.
    marks: Vec<u32>,
}

impl<N: Names> BlockReader<N> {
    pub(super) fn new(names: N) -> Self {
        Self { names, marks: Vec::new() }
    }

    /// Reads blocks up to a line that `ends` the listing. They are yet to be validated.
    pub(super) fn read<'a>(
        &mut self,
        lines: &mut Peekable<impl Iterator<Item = Cursor<'a>>>,
        ends: impl Fn(Cursor<'a>) -> bool,
    ) -> Parsed<Vec<Block<N::Variable>>> {
        // Until all blocks are known, a `BlockId` holds the number in the text.
        let (mut labels, mut blocks) = (HashMap::new(), Vec::new());
        while let Some(header) = lines.next_if(|&line| labels.is_empty() || !ends(line)) {
            let mut line = header;
            let label = read_label(&mut line)?;
            line.expect("{")?;
            line.expect_end()?;
            if labels.insert(label, BlockId::new(labels.len())).is_some() {
                return Err(header.fault(format!("this program already has a {label}")));
            }
            blocks.push(self.read_block(header, lines)?);
        }
        blocks.iter_mut().for_each(|block| resolve_labels(block, &labels));
        Ok(blocks)
    }

    fn read_block<'a>(
        &mut self,
        header: Cursor,
        lines: &mut impl Iterator<Item = Cursor<'a>>,
    ) -> Parsed<Block<N::Variable>> {
        let mut block = Block::default();
        // Mesa 26 sinks a loop's counter to the end of its block, and on Bifrost past the `JUMP`.
        // Its scheduler puts the jump last again, so that is where it is read.
        let mut jump = None;
        for mut line in lines {
            let is_jump = self.names.release() == Release::Mesa26 && line.clone().word() == "JUMP";
            if (is_jump || line.peek() == b'}')
                && let Some(jump) = jump.take()
            {
                block.instructions.push(self.read_instruction(jump)?);
            }
            if is_jump {
                jump = Some(line);
                continue;
            }
            if line.peek() == b'}' {
                self.mark(line);
                line.expect("}")?;
                block.successors = self.read_neighbours("->", &mut line)?;
                block.predecessors = self.read_neighbours("from", &mut line)?;
                line.expect_end()?;
                block.instructions.shrink_to_fit();
                return Ok(block);
            }
            if line.peek() == b'b' && line.eat("block") {
                break;
            }
            block.instructions.push(self.read_instruction(line)?);
        }
        Err(header.fault("this block has no closing `}`"))
    }

    fn read_neighbours(
        &mut self,
        keyword: &str,
        line: &mut Cursor,
    ) -> Parsed<SmallVec<[BlockId; 2]>> {
        let mut blocks = SmallVec::new();
        if line.eat(keyword) {
            while blocks.is_empty() || line.peek() == b'b' {
                self.mark(*line);
                blocks.push(read_label(line)?);
            }
        }
        Ok(blocks)
    }

    fn read_instruction(&mut self, mut line: Cursor) -> Parsed<Instruction<N::Variable>> {
        if is_in_memory(line) {
            return Err(line.fault(ALREADY_SPILLED));
        }
        let (results, half) = self.read_results(&mut line)?;
        self.mark(line);
        let mut instruction = Instruction::new(read_opcode(&mut line)?, [], []);
        instruction.results = results;
        if let Some(half) = half {
            instruction = instruction.with(half);
        }
        while line.eat(".") {
            let start = line;
            let modifier = line.word_as("a modifier", |word| {
                Modifier::from_name(word).filter(|modifier| !modifier.is_on_operand())
            })?;
            add_modifier(&mut instruction.modifiers, modifier, start)?;
        }
        // Mesa prints a comma before each immediate, even if no source comes first.
        line.eat(",");
        let mut more = !line.is_at_end() && line.peek() != b'-';
        while more {
            if N::is_next(line) || !read_immediate(&mut line, &mut instruction.immediates)? {
                instruction.sources.push(self.read_source(&mut line)?);
                let start = line;
                if instruction.sources.len() == 3 && line.eat(".bytes") {
                    add_modifier(&mut instruction.modifiers, Modifier::Bytes, start)?;
                }
            }
            more = line.eat(",");
        }
        if line.eat("->") {
            instruction.target = Some(read_label(&mut line)?);
        }
        if !line.is_at_end() {
            return Err(line.expected("`,` or the end of the line"));
        }
        self.names.measure(&mut instruction);
        Ok(instruction)
    }

    /// Reads the results, and the half that they name if they name one.
    fn read_results(
        &mut self,
        line: &mut Cursor,
    ) -> Parsed<(Results<N::Variable>, Option<Modifier>)> {
        let (mut results, mut half) = (SmallVec::new(), None);
        self.names.start_line(line)?;
        if N::is_next(*line) {
            while results.is_empty() || line.eat(",") {
                self.mark(*line);
                results.push(self.names.read(line)?);
            }
            if line.eat(".") {
                half = Some(line.word_as("`h00` or `h11`", |word| {
                    let is_half = |half: &_| matches!(half, Modifier::LowHalf | Modifier::HighHalf);
                    Modifier::from_name(word).filter(is_half)
                })?);
            }
            line.expect("=")?;
        }
        Ok((results, half))
    }

    fn read_source(&mut self, line: &mut Cursor) -> Parsed<Source<N::Variable>> {
        self.mark(*line);
        let last_use = line.eat("^");
        let operand = match N::is_next(*line) {
            true => Operand::Variable(self.names.read(line)?),
            false => read_fixed_operand(line)?,
        };
        let mut source = Source::new(operand);
        // Mesa 26 puts the mark after the operand.
        source.last_use = last_use | line.eat("^");
        while !line.clone().eat(".bytes") && line.eat(".") {
            line.word_as("`abs`, `neg` or a swizzle, each at most once", |word| {
                match word {
                    "abs" if !source.abs => source.abs = true,
                    "neg" if !source.neg => source.neg = true,
                    _ if source.swizzle != Swizzle::IDENTITY => return None,
                    _ => source.swizzle = Swizzle::from_name(word)?,
                }
                Some(())
            })?;
        }
        Ok(if source.is_null() { Source::NULL } else { source })
    }

    fn mark(&mut self, line: Cursor) {
        self.marks.push(line.offset() as u32);
    }

    /// Finds the place in the text that the validator means, by counting marks.
    pub(super) fn locate(
        &self,
        blocks: &[Block<N::Variable>],
        Invalid { block, part, cause }: Invalid,
    ) -> Fault {
        let marks_of = |instructions: &[Instruction<N::Variable>]| -> usize {
            instructions.iter().map(|inst| inst.results.len() + 1 + inst.sources.len()).sum()
        };
        let earlier: usize = (blocks[..block.index()].iter())
            .map(|b| marks_of(&b.instructions) + 1 + b.successors.len() + b.predecessors.len())
            .sum();
        let Block { instructions, successors, .. } = &blocks[block.index()];
        let opcode = |at: usize| marks_of(&instructions[..at]) + instructions[at].results.len();
        let within = match part {
            Part::Operand(at, Position::Result(index)) => marks_of(&instructions[..at]) + index,
            Part::Instruction(at) => opcode(at),
            Part::Operand(at, Position::Source(index)) => opcode(at) + 1 + index,
            Part::Edges => marks_of(instructions),
            Part::Successor(index) => marks_of(instructions) + 1 + index,
            Part::Predecessor(index) => marks_of(instructions) + 1 + successors.len() + index,
        };
        Fault { offset: self.marks[earlier + within] as usize, cause }
    }
}

/// Turns the text's block numbers into places. An unknown one gets a place that does not exist,
/// for the validator to report.
fn resolve_labels<V>(block: &mut Block<V>, labels: &HashMap<BlockId, BlockId>) {
    let Block { instructions, successors, predecessors, .. } = block;
    let mut target = None;
    if let Some(last) = instructions.last_mut().filter(|last| last.opcode.is_branch()) {
        // Mesa prints no target for a branch into the program's empty tail.
        last.target = last.target.or(successors.first().copied());
        target = last.target.as_mut();
    }
    for label in successors.iter_mut().chain(predecessors).chain(target) {
        *label = labels.get(label).copied().unwrap_or(BlockId::new(labels.len()));
    }
}

/// Whether a name such as `m3` is next.
pub(super) fn is_in_memory(mut line: Cursor) -> bool {
    line.eat("m") && line.peek().is_ascii_digit()
}

fn add_modifier(modifiers: &mut Modifiers, modifier: Modifier, at: Cursor) -> Parsed<()> {
    if modifiers.try_push(modifier) {
        return Ok(());
    }
    Err(at.fault(format!("there are more than {} modifiers", Modifiers::LIMIT)))
}

fn read_label(line: &mut Cursor) -> Parsed<BlockId> {
    line.word_as("a block's name such as `block1`", |word| {
        word.strip_prefix("block")?.parse::<u32>().ok().map(|number| BlockId::new(number as usize))
    })
}

/// Reads the longest opcode: a name, and a type if the table has that name with one.
fn read_opcode(line: &mut Cursor) -> Parsed<Opcode> {
    let start = *line;
    let name = line.word();
    let mut typed = *line;
    let suffix = if typed.eat(".") { typed.word() } else { "" };
    let mut candidates = Opcode::with_stem(name);
    if let Some(opcode) = candidates.clone().find(|opcode| opcode.suffix() == Some(suffix)) {
        *line = typed;
        return Ok(opcode);
    }
    candidates.find(|opcode| opcode.suffix().is_none()).ok_or_else(|| {
        let types: Vec<_> = Opcode::with_stem(name).map(Opcode::name).collect();
        match types.as_slice() {
            [] if name == "MEMMOV" => start.fault(ALREADY_SPILLED),
            [] => start.expected("an opcode"),
            _ => start.fault(format!("this opcode needs one of its types: {}", types.join(", "))),
        }
    })
}

/// Reads `name:N` if that is next, and says whether it was.
fn read_immediate(line: &mut Cursor, immediates: &mut Immediates) -> Parsed<bool> {
    let (start, mut ahead) = (*line, *line);
    if !line.peek().is_ascii_lowercase() || ahead.word().is_empty() || ahead.peek() != b':' {
        return Ok(false);
    }
    let field = line.word_as("the name of an immediate", Field::from_name)?;
    line.expect(":")?;
    let value = line.word_as("a decimal number of at most 32 bits", |word| word.parse().ok())?;
    if immediates.get(field).is_some() {
        return Err(start.fault(format!("`{field}` is given twice")));
    }
    if !immediates.try_set(field, value) {
        return Err(start.fault(format!("there are more than {} immediates", Immediates::LIMIT)));
    }
    Ok(true)
}

/// Reads any operand but a variable.
fn read_fixed_operand<V>(line: &mut Cursor) -> Parsed<Operand<V>> {
    if line.eat("#") {
        return line.word_as("a constant from `0x0` to `0xffffffff`", |word| {
            u32::from_str_radix(word.strip_prefix("0x")?, 16).ok().map(Operand::Constant)
        });
    }
    if line.eat("fau.y") {
        return Ok(Operand::DontCare);
    }
    if is_in_memory(*line) {
        return Err(line.fault(ALREADY_SPILLED));
    }
    let mut operand = line.word_as("an operand", |word| {
        // Mesa 22.3 misspells it.
        let word = if word == "wrap-id" { Special::WarpId.name() } else { word };
        let uniform = || word.strip_prefix('u')?.parse().ok();
        (uniform().map(|slot| Operand::Uniform { slot, high: false }))
            .or_else(|| register(word).map(Operand::Preload))
            .or_else(|| Special::from_name(word).map(|slot| Operand::Special { slot, high: false }))
            .or_else(|| (word == "_").then_some(Operand::Null))
    })?;
    if let Operand::Uniform { high, .. } | Operand::Special { high, .. } = &mut operand
        && line.eat("[")
    {
        *high =
            line.word_as("`0` or `1`", |word| matches!(word, "0" | "1").then(|| word == "1"))?;
        line.expect("]")?;
    }
    Ok(operand)
}

pub(super) fn register(word: &str) -> Option<Reg> {
    word.strip_prefix('r')?.parse().ok().map(Reg)
}
