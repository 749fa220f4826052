//! Checks that a program is well-formed SSA. Every later stage relies on these rules.

use super::{
    Block, BlockId, Class, Dominators, Instruction, Modifier, Opcode, Operand, Position, Program,
    Registers, Source, Value,
};

/// How many registers a thread can name.
const REGISTERS: usize = 64;

/// A rule that a program breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{block}{part}: {cause}")]
pub struct Invalid {
    /// The block at fault.
    pub block: BlockId,
    /// What in it is at fault.
    pub part: Part,
    /// The rule.
    pub cause: String,
}

/// A place in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Its lists of neighbours as a whole.
    Edges,
    /// The successor with this index.
    Successor(usize),
    /// The predecessor with this index.
    Predecessor(usize),
    /// The instruction with this index.
    Instruction(usize),
    /// An operand of the instruction with this index.
    Operand(usize, Position),
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Part::Edges => Ok(()),
            Part::Successor(index) => write!(f, ", successor {index}"),
            Part::Predecessor(index) => write!(f, ", predecessor {index}"),
            Part::Instruction(index) | Part::Operand(index, _) => {
                write!(f, ", instruction {index}")
            }
        }
    }
}

/// Returns the fault unless `$holds`.
macro_rules! require {
    ($holds:expr, $block:expr, $part:expr, $($cause:tt)*) => {
        if !$holds {
            return Err(Invalid { block: $block, part: $part, cause: format!($($cause)*) });
        }
    };
}

impl Program {
    /// Checks every rule in `docs/listing.md`, and reports the first that is broken.
    pub fn validate(&self) -> Result<(), Invalid> {
        require!(!self.blocks.is_empty(), BlockId::ENTRY, Part::Edges, "the program has no block");
        check_edges(&self.blocks)?;
        let mut definitions = vec![None; self.value_count()];
        for id in self.block_ids() {
            check_order(id, &self[id])?;
            check_exit(id, &self[id])?;
            for index in 0..self[id].instructions.len() {
                check_shape(id, index, &self[id])?;
                record_results(self, id, index, &mut definitions)?;
            }
        }
        let uses = Uses { program: self, definitions, dominators: Dominators::new(&self.blocks) };
        self.block_ids().try_for_each(|id| uses.check_block(id))
    }
}

/// Checks the rules that still hold once a program is on registers.
pub(super) fn validate_allocated(blocks: &[Block<Registers>]) -> Result<(), Invalid> {
    check_edges(blocks)?;
    for (id, block) in (0..).map(BlockId::new).zip(blocks) {
        check_order(id, block)?;
        check_exit(id, block)?;
        for (index, inst) in block.instructions.iter().enumerate() {
            let (opcode, part) = (inst.opcode, Part::Instruction(index));
            require!(opcode.class() != Class::Meta, id, part, "no {opcode} outlasts allocation");
            check_shape(id, index, block)?;
            (0..inst.results.len())
                .try_for_each(|at| check_width(inst.result_width(at), id, part))?;
            (0..inst.sources.len())
                .try_for_each(|at| check_width(inst.source_width(at).max(1), id, part))?;
            for Registers { base, count } in inst.variables_read().chain(inst.results.clone()) {
                let fits = base.index() + usize::from(count) <= REGISTERS;
                require!(fits, id, part, "the operand at {base} runs past the last register");
            }
        }
    }
    Ok(())
}

/// Successor and predecessor lists describe the same edges, each once.
fn check_edges<V>(blocks: &[Block<V>]) -> Result<(), Invalid> {
    let ids = || (0..blocks.len()).map(BlockId::new);
    let exists = |block: BlockId| block.index() < blocks.len();
    for id in ids() {
        let successors = &blocks[id.index()].successors;
        for (index, &next) in successors.iter().enumerate() {
            let part = Part::Successor(index);
            require!(index < 2, id, part, "a block has at most two successors");
            require!(exists(next), id, part, "this successor does not exist");
            require!(next != BlockId::ENTRY, id, part, "nothing may branch to the first block");
            require!(!successors[..index].contains(&next), id, part, "this successor is repeated");
        }
    }
    let mut confirmed = vec![[false; 2]; blocks.len()];
    for id in ids() {
        for (index, &from) in blocks[id.index()].predecessors.iter().enumerate() {
            let part = Part::Predecessor(index);
            require!(exists(from), id, part, "this predecessor does not exist");
            let edge = blocks[from.index()].successors.iter().position(|&next| next == id);
            require!(edge.is_some(), id, part, "this predecessor lacks the block after its `->`");
            let repeated = edge
                .is_some_and(|edge| std::mem::replace(&mut confirmed[from.index()][edge], true));
            require!(!repeated, id, part, "this predecessor is repeated");
        }
    }
    for (id, confirmed) in ids().zip(confirmed) {
        for (index, &listed) in confirmed[..blocks[id.index()].successors.len()].iter().enumerate()
        {
            let part = Part::Successor(index);
            require!(listed, id, part, "this successor lacks the block after its `from`");
        }
    }
    Ok(())
}

/// Phis come first and a branch last, and only a branch has a target.
fn check_order<V>(id: BlockId, block: &Block<V>) -> Result<(), Invalid> {
    let phis = block.phis().len();
    for (index, instruction) in block.instructions.iter().enumerate() {
        let (opcode, part) = (instruction.opcode, Part::Instruction(index));
        if opcode == Opcode::Phi {
            require!(index < phis, id, part, "a PHI must come before other instructions");
            require!(id != BlockId::ENTRY, id, part, "the first block cannot have a PHI");
        }
        if opcode.is_branch() {
            require!(
                index + 1 == block.instructions.len(),
                id,
                part,
                "a branch must end its block"
            );
        } else {
            require!(instruction.target.is_none(), id, part, "{opcode} is not a branch");
        }
    }
    Ok(())
}

/// The branch, or the lack of one, leads to just the block's successors.
fn check_exit<V: Copy>(id: BlockId, block: &Block<V>) -> Result<(), Invalid> {
    let ways = block.successors.len();
    if let Some(branch) = block.branch() {
        let part = Part::Instruction(block.instructions.len() - 1);
        // A blend shader returns by a jump to an address in a register, which has neither.
        let agrees = branch.target == block.successors.first().copied();
        require!(agrees, id, part, "a branch's target must be its block's first successor");
        if ways == 2 {
            require!(branch.opcode != Opcode::Jump, id, part, "a JUMP has only one successor");
        } else if ways == 1 {
            let is_conditional = branch.variables_read().next().is_some();
            require!(!is_conditional, id, part, "a branch on a value needs two successors");
        }
    } else {
        require!(ways < 2, id, Part::Edges, "a block with two successors must end in a branch");
    }
    if let Some(next) = block.fall_through() {
        let (is_next, part) = (next.index() == id.index() + 1, Part::Successor(ways - 1));
        require!(
            is_next,
            id,
            part,
            "no branch leads to this successor, so it must be the next block"
        );
    }
    Ok(())
}

fn check_shape<V: Copy>(id: BlockId, index: usize, block: &Block<V>) -> Result<(), Invalid> {
    let Instruction { opcode, modifiers, results, sources, .. } = &block.instructions[index];
    let (info, part) = (opcode.info(), Part::Instruction(index));
    // These become additions, to which any other modifier would mean something else.
    if matches!(
        opcode,
        Opcode::FabsnegF32 | Opcode::FabsnegV2f16 | Opcode::FclampF32 | Opcode::FclampV2f16
    ) {
        let only_clamps = modifiers.iter().all(|modifier| matches!(modifier, Modifier::Clamp(_)));
        require!(only_clamps, id, part, "{opcode} takes no modifier but a clamp");
    }
    if modifiers.result_half().is_some() {
        let computes =
            matches!(opcode.class(), Class::Alu | Class::MultiplyAdd | Class::SpecialFunction);
        let is_one_word = results.len() == 1 && block.instructions[index].result_width(0) == 1;
        let may = computes && is_one_word && *opcode != Opcode::MovI32;
        require!(may, id, part, "{opcode} cannot write half of a register");
    }
    if *opcode == Opcode::Phi {
        let (found, wanted) = (sources.len(), block.predecessors.len());
        require!(
            found == wanted,
            id,
            part,
            "a PHI takes a source per predecessor: {wanted}, not {found}"
        );
    }
    let counts = [("result", results.len(), info.results), ("source", sources.len(), info.sources)];
    for (noun, found, wanted) in counts {
        if let Some(wanted) = wanted.map(usize::from) {
            let plural = if wanted == 1 { "" } else { "s" };
            require!(
                found == wanted,
                id,
                part,
                "{opcode} has {wanted} {noun}{plural}, not {found}"
            );
        }
    }
    Ok(())
}

/// The block and instruction that define a value.
type Definition = Option<(BlockId, usize)>;

fn record_results(
    program: &Program,
    id: BlockId,
    index: usize,
    definitions: &mut [Definition],
) -> Result<(), Invalid> {
    let instruction = &program[id].instructions[index];
    for (position, &value) in instruction.results.iter().enumerate() {
        let part = Part::Operand(index, Position::Result(position));
        require!(value.index() < definitions.len(), id, part, "the result is another program's");
        let (number, width) = (program.number(value), instruction.result_width(position));
        check_width(width, id, part)?;
        let earlier = definitions[value.index()].replace((id, index));
        require!(earlier.is_none(), id, part, "value {number} is defined twice");
        // The width of a value with two definitions is that of its first.
        let declared = program.width(value);
        require!(declared == width, id, part, "value {number} has {declared} words, not {width}");
    }
    Ok(())
}

fn check_width(width: usize, id: BlockId, part: Part) -> Result<(), Invalid> {
    let limit = Value::MAX_WIDTH;
    let fits = (1..=limit).contains(&width);
    require!(
        fits,
        id,
        part,
        "the instruction makes this operand {width} words wide, not 1 to {limit}"
    );
    Ok(())
}

/// What is needed to check sources.
struct Uses<'a> {
    program: &'a Program,
    definitions: Vec<Definition>,
    dominators: Dominators,
}

impl Uses<'_> {
    fn check_block(&self, id: BlockId) -> Result<(), Invalid> {
        for (index, instruction) in self.program[id].instructions.iter().enumerate() {
            for position in 0..instruction.sources.len() {
                self.check_source(id, index, position)?;
            }
        }
        Ok(())
    }

    fn check_source(&self, id: BlockId, index: usize, position: usize) -> Result<(), Invalid> {
        let instruction = &self.program[id].instructions[index];
        let (opcode, source) = (instruction.opcode, &instruction.sources[position]);
        let part = Part::Operand(index, Position::Source(position));
        let width = instruction.source_width(position);
        if opcode == Opcode::SplitI32 {
            require!(source.variable().is_some(), id, part, "only a value can be split");
        }
        if !source.is_null() {
            check_width(width, id, part)?;
        }
        match source.operand {
            Operand::Variable(value) => {
                let definition = self.definitions.get(value.index());
                require!(definition.is_some(), id, part, "the source is another program's");
                let (number, words) = (self.program.number(value), self.program.width(value));
                let definition = self.definitions[value.index()];
                require!(definition.is_some(), id, part, "value {number} is never defined");
                // A phi reads at the end of the predecessor.
                let read = match opcode {
                    Opcode::Phi => (self.program[id].predecessors[position], usize::MAX),
                    _ => (id, index),
                };
                let arrives = definition.is_some_and(|written| self.precedes(written, read));
                require!(arrives, id, part, "value {number} is not defined on every path to here");
                require!(
                    width <= words,
                    id,
                    part,
                    "{width} words are read, but value {number} has {words}"
                );
            }
            Operand::Preload(reg) => {
                let at_entry = opcode == Opcode::MovI32 && id == BlockId::ENTRY;
                require!(
                    at_entry,
                    id,
                    part,
                    "only a MOV.i32 in the first block can read a register"
                );
                require!(reg.index() < REGISTERS, id, part, "there is no register {reg}");
            }
            _ => require!(
                covers(opcode, source, width),
                id,
                part,
                "{width} words are read, so this must be a value"
            ),
        }
        Ok(())
    }

    /// Whether every path to `read` passes `written` first.
    fn precedes(&self, written: (BlockId, usize), read: (BlockId, usize)) -> bool {
        if written.0 == read.0 {
            written.1 < read.1
        } else {
            self.dominators.dominates(written.0, read.0) || !self.dominators.is_reachable(read.0)
        }
    }
}

/// Whether a source that is in no register can supply `width` words.
fn covers(opcode: Opcode, source: &Source<Value>, width: usize) -> bool {
    let is_whole_slot = matches!(source.operand, Operand::Uniform { high: false, .. });
    width <= 1 || (opcode.is_wide_add() && is_whole_slot)
}
