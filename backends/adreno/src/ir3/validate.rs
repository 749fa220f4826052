//! What a program in SSA form must be like for the back end to take it.

use std::collections::{HashMap, HashSet};

use rabench_allocators::Problem;
use rabench_backend::cfg::{BlockId, Dominators};

use super::{Block, Category, Instruction, Kind, Name, Opcode, Operand, Program, Stage};

/// A broken rule, and the place that breaks it.
#[derive(Debug)]
pub struct Invalid {
    pub block: usize,
    /// The instruction, unless the block as a whole is at fault.
    pub index: Option<usize>,
    pub cause: String,
}

type Validity = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($cause:tt)+) => {
        if !$holds {
            return Err(format!($($cause)+));
        }
    };
}

/// An `end` has one for each output, of which Mesa allows 34.
const MOST_SOURCES: usize = 64;

impl Program {
    /// The first thing in it that Mesa can print and the back end does not model.
    pub fn unsupported(&self) -> Option<String> {
        use Stage::*;
        if !matches!(self.stage, Vertex | Binning | Fragment | Compute) {
            return Some(format!("the stage {}", self.stage.name()));
        }
        self.instructions().find_map(|inst| {
            // Mesa expands these into control flow once they have registers.
            let is_macro = inst.opcode.name().ends_with(".macro")
                && inst.opcode.category() != Category::Texture;
            if is_macro || matches!(inst.opcode, Opcode::Alias | Opcode::Ldlv | Opcode::Chmask) {
                return Some(format!("the instruction `{}`", inst.opcode.name()));
            }
            if inst.repeat > 0 {
                return Some("an instruction that repeats before allocation".to_owned());
            }
            inst.operands().find_map(|operand| match operand.kind {
                _ if operand.width() > Problem::MAX_WIDE_WIDTH => {
                    Some(format!("an array of more than {} registers", Problem::MAX_WIDE_WIDTH))
                }
                Kind::Value { is_shared: true, element, pinned, .. }
                    if element.is_some() || pinned.is_some() || operand.is_tied() =>
                {
                    Some("an array, a tie or a pin in shared registers".to_owned())
                }
                Kind::Value { pinned: Some(_), .. } if operand.is_half => {
                    Some("a pinned half register".to_owned())
                }
                _ => None,
            })
        })
    }

    /// Checks the graph, the shape of each instruction, and that definitions dominate their uses.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.validate_graph()?;
        let (mut definitions, mut serials) = (HashMap::new(), HashSet::new());
        self.check_each(|block, index, inst| {
            validate_shape(inst)?;
            self.validate_position(block, index, inst)?;
            ensure!(serials.insert(inst.serial), "two instructions are numbered {}", inst.serial.0);
            for result in &inst.results {
                let Some(name) = result.name() else { continue };
                let is_new = definitions.insert(name, (block, index, result)).is_none();
                ensure!(is_new && name.serial == inst.serial, "{name} is not a new value");
            }
            Ok(())
        })?;
        let scopes = Scopes { definitions, dominators: Dominators::new(&self.blocks) };
        self.check_each(|block, index, inst| {
            let mut sources = inst.sources.iter().enumerate();
            sources.try_for_each(|(position, source)| match inst.opcode {
                Opcode::Phi => {
                    let from = self.blocks[block].predecessors[position];
                    scopes.validate_use(source, from.index(), usize::MAX)
                }
                _ => scopes.validate_use(source, block, index),
            })
        })
    }

    fn check_each<'a>(
        &'a self,
        mut check: impl FnMut(usize, usize, &'a Instruction) -> Validity,
    ) -> Result<(), Invalid> {
        for (block, contents) in self.blocks.iter().enumerate() {
            for (index, inst) in contents.instructions.iter().enumerate() {
                let invalid = |cause| Invalid { block, index: Some(index), cause };
                check(block, index, inst).map_err(invalid)?;
            }
        }
        Ok(())
    }

    fn validate_graph(&self) -> Result<(), Invalid> {
        let mut arrivals = vec![[Vec::new(), Vec::new()]; self.blocks.len()];
        for (from, block) in self.blocks.iter().enumerate() {
            for (kind, edges) in [&block.successors, &block.physical_successors].iter().enumerate()
            {
                edges.iter().for_each(|to| arrivals[to.index()][kind].push(BlockId::new(from)));
            }
        }
        arrivals.iter().enumerate().try_for_each(|(block, arrivals)| {
            let invalid = |cause| Invalid { block, index: None, cause };
            self.validate_edges(block, arrivals).map_err(invalid)
        })
    }

    fn validate_edges(&self, index: usize, arrivals: &[Vec<BlockId>; 2]) -> Validity {
        let block = &self.blocks[index];
        for (listed, arrivals) in
            [&block.predecessors, &block.physical_predecessors].iter().zip(arrivals)
        {
            let mut listed = listed.to_vec();
            listed.sort();
            ensure!(listed == *arrivals, "its predecessors are not the blocks that lead to it");
        }
        match arrivals[0].first() {
            None => ensure!(index == 0, "no block leads to it"),
            Some(first) => ensure!(first.index() < index, "no earlier block leads to it"),
        }
        let last = block.instructions.last().map(|inst| inst.opcode);
        let count = block.successors.len();
        let fits = last.and_then(Opcode::successor_counts).is_some_and(|it| it.contains(&count));
        ensure!(fits, "it does not end with an instruction that has {count} successors");
        let is_last = index + 1 == self.blocks.len();
        ensure!(is_last == (count == 0), "the last block, and no other, ends the program");
        let is_join = |to: &BlockId| self.blocks[to.index()].predecessors.len() > 1;
        ensure!(count < 2 || !block.successors.iter().any(is_join), "it has a critical edge");
        let is_paired = match count {
            _ if !matches!(last, Some(Opcode::Predt | Opcode::Predf)) => true,
            2 => self.starts_predication(index),
            _ => index > 0 && self.starts_predication(index - 1),
        };
        ensure!(is_paired, "`predt` and `predf` do not enclose two arms of one block each");
        Ok(())
    }

    /// Whether the two blocks after this one are its arms, under opposite predicates.
    pub fn starts_predication(&self, index: usize) -> bool {
        let [head, first, second, ..] = &self.blocks[index..] else { return false };
        let end = |block: &Block| block.instructions.last().map(|inst| inst.opcode);
        let ends = [head, first, second].map(end);
        use Opcode::{Jump, Predf, Predt};
        matches!(
            ends,
            [Some(Predt), Some(Predf), Some(Jump)] | [Some(Predf), Some(Predt), Some(Jump)]
        ) && head.successors == [index + 1, index + 2].map(BlockId::new)
            && first.successors == second.successors
    }

    fn validate_position(&self, block: usize, index: usize, inst: &Instruction) -> Validity {
        let Block { instructions, predecessors, .. } = &self.blocks[block];
        let previous = index.checked_sub(1).map(|index| instructions[index].opcode);
        if inst.opcode.is_input() {
            ensure!(block == 0 && previous.is_none_or(Opcode::is_input), "an input comes late");
        } else if inst.opcode == Opcode::Phi {
            ensure!(previous.is_none_or(|it| it == Opcode::Phi), "a phi comes late");
            let count = predecessors.len();
            ensure!(
                count > 0 && inst.sources.len() == count,
                "a phi needs a source for each predecessor"
            );
        } else if inst.is_terminator() {
            ensure!(index + 1 == instructions.len(), "`{}` must end its block", inst.opcode.name());
            let reads_value = inst.sources.iter().any(|source| source.name().is_some());
            ensure!(inst.opcode == Opcode::End || !reads_value, "a branch reads only predicates");
        }
        Ok(())
    }
}

fn validate_shape(inst: &Instruction) -> Validity {
    let name = inst.opcode.name();
    ensure!(
        !inst.is_edit && inst.target.is_none() && inst.nops == 0,
        "`{name}` is from after register allocation"
    );
    for operand in inst.operands() {
        let is_allocated = operand.register().is_some_and(|it| it.is_general() || it.is_shared());
        ensure!(
            !is_allocated && !matches!(operand.kind, Kind::Indexed { .. }),
            "`{operand}` has its register; give the listing `AFTER: create_parallel_copies`"
        );
        let is_scalar = operand.register().is_some() || operand.element().is_some();
        ensure!(!is_scalar || operand.mask == 1, "`{operand}` cannot be a vector");
        if let Kind::Value { pinned, element, .. } = operand.kind {
            let is_inside = |it: super::Element| (0..it.size as i16).contains(&it.offset);
            ensure!(
                element.is_none_or(|it| it.is_indexed || is_inside(it)),
                "`{operand}` is outside its array"
            );
            let last = pinned.map(|first| first.plus(operand.width() - 1));
            ensure!(last.is_none_or(|it| it.is_general()), "`{operand}` is outside the registers");
        }
    }
    for result in &inst.results {
        let is_fixed = result.register().is_some() && inst.opcode.category() != Category::Meta;
        ensure!(result.name().is_some() || is_fixed, "`{name}` cannot write `{result}`");
    }
    let tied = |operands: &[Operand]| -> Vec<_> {
        let tied = operands.iter().filter(|operand| operand.is_tied());
        tied.map(|it| it.name().map(|_| (it.is_half, it.element(), it.width()))).collect()
    };
    let ties = tied(&inst.results);
    ensure!(
        ties == tied(&inst.sources) && !ties.contains(&None),
        "the tied operands do not pair off"
    );
    match inst.opcode.category() {
        Category::Meta => validate_meta(inst),
        category => {
            let least = match (category, inst.opcode) {
                (_, Opcode::Movmsk) => 0,
                (Category::Alu3, _) => 3,
                (Category::Move | Category::Alu2 | Category::Special, _) => 1,
                (_, Opcode::Br | Opcode::Ball | Opcode::Bany | Opcode::Kill | Opcode::Demote) => 1,
                (_, Opcode::Braa | Opcode::Brao | Opcode::Stc) => 2,
                _ => 0,
            };
            let fits = (least..=MOST_SOURCES).contains(&inst.sources.len());
            ensure!(fits, "`{name}` cannot have {} sources", inst.sources.len());
            Ok(())
        }
    }
}

fn validate_meta(inst: &Instruction) -> Validity {
    let (results, sources) = (&inst.results[..], &inst.sources[..]);
    let is_value = |source: &Operand| source.name().is_some();
    // Whether `source` can give `width` words to `result`.
    let gives = |source: &Operand, result: &Operand, width: usize| match source.kind {
        Kind::Value { .. } => source.is_half == result.is_half && source.width() == width,
        Kind::Constant(_) | Kind::Immediate(_) => width == 1,
        kind => kind == Kind::Undefined,
    };
    let fits = match (inst.opcode, results, sources) {
        (Opcode::Input, [result], []) => result.element().is_none(),
        (Opcode::TexPrefetch, [result], _) => {
            result.element().is_none() && sources.iter().all(is_value)
        }
        (Opcode::Split, [result], [source]) => {
            is_value(source)
                && gives(source, result, source.width())
                && source.is_shared() == result.is_shared()
                && result.width() == 1
                && (inst.offset as usize) < source.width()
        }
        (Opcode::Collect, [result], _) => {
            sources.len() == result.width() && sources.iter().all(|it| gives(it, result, 1))
        }
        (Opcode::ParallelCopy, ..) => {
            results.len() == sources.len()
                && results.iter().zip(sources).all(|(result, it)| gives(it, result, result.width()))
        }
        (Opcode::Phi, [result], _) => sources.iter().all(|source| {
            let is_alike = is_value(source) && source.is_shared() == result.is_shared();
            source.kind == Kind::Undefined || is_alike && gives(source, result, result.width())
        }),
        _ => false,
    };
    ensure!(fits, "the sources of `{}` do not fit its results", inst.opcode.name());
    Ok(())
}

struct Scopes<'a> {
    /// The block, the place in it and the operand.
    definitions: HashMap<Name, (usize, usize, &'a Operand)>,
    dominators: Dominators,
}

impl Scopes<'_> {
    fn validate_use(&self, source: &Operand, block: usize, index: usize) -> Validity {
        let Some(name) = source.name() else { return Ok(()) };
        let Some(&(home, position, definition)) = self.definitions.get(&name) else {
            return Err(format!("{name} is never defined"));
        };
        let dominates = self.dominators.dominates(BlockId::new(home), BlockId::new(block));
        ensure!(
            dominates && (home, position) < (block, index),
            "{name} is not defined on every path to here"
        );
        let shape = |it: &Operand| (it.is_half, it.is_shared(), it.width());
        ensure!(shape(source) == shape(definition), "`{source}` was defined as `{definition}`");
        Ok(())
    }
}
