//! Reads the blocks that Mesa prints after any one pass.

use std::collections::HashMap;

use rabench_backend::cfg::BlockId;

use super::line::{self, Fault, UNNUMBERED, excerpt};
use super::{Error, Line};
use crate::ir3::{Block, Program, Stage};

/// Mesa's largest programs have some 30,000.
const MOST_INSTRUCTIONS: usize = 1 << 20;

/// A program as it was printed. Nothing has been checked but that its edges name its blocks.
pub struct Listed {
    pub program: Program,
    /// By block: the line of its label, then those of its instructions.
    pub lines: Vec<Vec<usize>>,
    /// A feature whose instructions could not be read, and so are missing.
    pub unsupported: Option<&'static str>,
}

/// Mesa's number of the block that `text` starts, and whether threads rejoin there.
pub(super) fn label(text: &str) -> Option<(u64, bool)> {
    let rest = text.strip_prefix("(jp)");
    let number = rest.unwrap_or(text).strip_prefix("block")?.strip_suffix(" {")?;
    Some((number.parse().ok()?, rest.is_some()))
}

/// `heading` is the line to blame if there is no block.
pub(super) fn read(stage: Stage, heading: usize, lines: &[Line]) -> Result<Listed, Error> {
    let mut ids = HashMap::new();
    for line in lines {
        if let Some((number, _)) = label(line.text)
            && ids.insert(number, BlockId::new(ids.len())).is_some()
        {
            return Err(line.error(format!("there is already a block{number}")));
        }
    }
    let program = Program { stage, workgroup: None, blocks: Vec::new() };
    let listed = Listed { program, lines: Vec::new(), unsupported: None };
    let (mut reader, mut lines) = (Reader { ids, listed, count: 0 }, lines.iter());
    while let Some(line) = lines.next() {
        reader.block(line, &mut lines)?;
    }
    let program = &mut reader.listed.program;
    if program.blocks.is_empty() {
        return Err(Error { line: heading, cause: "no block follows this line".to_owned() });
    }
    let mut fresh = program.fresh_serials();
    let unnumbered = program.instructions_mut().filter(|inst| inst.serial == UNNUMBERED);
    unnumbered.for_each(|inst| inst.serial = fresh());
    Ok(reader.listed)
}

struct Reader {
    ids: HashMap<u64, BlockId>,
    listed: Listed,
    count: usize,
}

impl Reader {
    fn block(&mut self, first: &Line, rest: &mut std::slice::Iter<Line>) -> Result<(), Error> {
        let (_, reconverges) = label(first.text).ok_or_else(|| {
            first.error(format!("expected a line like `block0 {{`, not `{}`", excerpt(first.text)))
        })?;
        let (mut block, mut lines) =
            (Block { reconverges, ..Block::default() }, vec![first.number]);
        while let Some(line) = rest.next().filter(|line| label(line.text).is_none()) {
            let after = |start| line.text.strip_prefix(start);
            if line.text == "}" {
                self.listed.program.blocks.push(block);
                self.listed.lines.push(lines);
                return Ok(());
            } else if line.text == "/* keeps:" {
                rest.find(|line| line.text == "*/");
            } else if let Some(list) = after("pred:") {
                block.predecessors = self.edges(line, list)?;
            } else if let Some(list) = after("physical pred:") {
                block.physical_predecessors = self.edges(line, list)?;
            } else if let Some(list) = after("/* succs:") {
                block.successors = self.edges(line, list)?;
                block.diverges = list.contains("(div)");
            } else if let Some(list) = after("/* physical succs:") {
                block.physical_successors = self.edges(line, list)?;
            } else {
                self.instruction(line, &mut block)?;
                lines.resize(block.instructions.len() + 1, line.number);
            }
        }
        Err(first.error("this block has no `}`; the file may be cut short".to_owned()))
    }

    fn instruction(&mut self, line: &Line, block: &mut Block) -> Result<(), Error> {
        self.count += 1;
        if self.count > MOST_INSTRUCTIONS {
            return Err(line.error(format!("there are more than {MOST_INSTRUCTIONS} instructions")));
        }
        match line::instruction(line.text) {
            Ok((mut inst, target)) => {
                inst.target = target.map(|number| self.id(line, number)).transpose()?;
                block.instructions.push(inst);
            }
            Err(Fault::Unsupported(feature)) => self.listed.unsupported = Some(feature),
            Err(Fault::Malformed(cause)) => return Err(line.error(cause)),
        }
        Ok(())
    }

    fn edges(&self, line: &Line, list: &str) -> Result<Vec<BlockId>, Error> {
        let words = list.split([',', ' ']).filter(|it| !["", "*/", "(div)", "(con)"].contains(it));
        let edge = |word: &str| match word.strip_prefix("block").and_then(|it| it.parse().ok()) {
            Some(number) => self.id(line, number),
            None => Err(line.error(format!("expected a block, not `{}`", excerpt(word)))),
        };
        words.map(edge).collect()
    }

    fn id(&self, line: &Line, number: u64) -> Result<BlockId, Error> {
        let missing =
            || line.error(format!("there is no block{number}; the file may be cut short"));
        self.ids.get(&number).copied().ok_or_else(missing)
    }
}
