//! The program as LCRA sees it: statements that read and write parts of nodes, not in SSA form.

use std::ops::Range;

use crate::{Block, Inst, Problem, Reg, Slot, Value, Word};

/// A variable of up to 16 words that keeps the same consecutive registers for all its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(u32);

impl Node {
    pub fn new(index: usize) -> Node {
        Node(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Some words of a node, one bit each.
pub(super) type WordMask = u16;

/// The `width` words from `offset` on.
pub(super) fn span(offset: usize, width: usize) -> WordMask {
    (((1u32 << width) - 1) << offset) as WordMask
}

/// The offsets in a mask, lowest first.
pub(super) fn offsets(mut mask: WordMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// A read or write of consecutive words of a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub node: Node,
    pub start: u8,
    pub width: u8,
    /// The words that matter, counted from the node's first: all but a source's undefined ones.
    pub mask: WordMask,
    pub align: u8,
    pub fixed: Option<Reg>,
    /// For a write: the read of its statement that shares its registers.
    pub tied: Option<u8>,
}

impl Access {
    pub fn new(node: Node, offset: usize, width: usize) -> Access {
        let (start, mask) = (offset as u8, span(offset, width));
        Access { node, start, width: width as u8, mask, align: 1, fixed: None, tied: None }
    }

    pub fn word(node: Node, offset: usize) -> Access {
        Access::new(node, offset, 1)
    }

    pub fn offset(&self) -> usize {
        self.start.into()
    }

    pub fn end(&self) -> usize {
        usize::from(self.start + self.width)
    }
}

/// What a statement does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    /// Writes the preloads.
    Entry,
    /// Reads and writes the instruction's operands, in their order.
    Inst(Inst),
    /// Copies a word.
    Move,
    /// Writes a constant.
    Remat(Word),
    /// Starts a word's life with whatever its register holds.
    Undefined,
    Spill(Slot),
    Fill(Slot),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Statement {
    pub op: Op,
    first_read: u32,
    first_write: u32,
    end: u32,
}

impl Statement {
    /// Its part of [`NodeCode::accesses`]: reads, then writes.
    pub fn range(&self) -> Range<usize> {
        self.first_read as usize..self.end as usize
    }

    pub fn read_count(&self) -> usize {
        (self.first_write - self.first_read) as usize
    }
}

/// Statements in program order, in the blocks of the Problem.
#[derive(Debug, Default)]
pub(super) struct NodeCode {
    pub statements: Vec<Statement>,
    pub accesses: Vec<Access>,
    /// For each node, a value that it holds.
    pub values: Vec<Value>,
    /// For each block, the index of the statement after its last.
    block_ends: Vec<usize>,
}

impl NodeCode {
    pub fn clear(&mut self) {
        self.statements.clear();
        self.accesses.clear();
        self.values.clear();
        self.block_ends.clear();
    }

    pub fn node_count(&self) -> usize {
        self.values.len()
    }

    /// Names a node for the log, by the words of a value that it holds: `n7[w3 w4]`.
    pub fn name(&self, problem: &Problem, node: Node) -> String {
        let words = problem.words(self.values[node.index()]).iter();
        let words: Vec<_> = words
            .map(|word| if word.is_defined() { word.to_string() } else { "_".to_owned() })
            .collect();
        format!("n{}[{}]", node.0, words.join(" "))
    }

    pub fn add_node(&mut self, value: Value) -> Node {
        self.values.push(value);
        Node::new(self.values.len() - 1)
    }

    pub fn push(&mut self, op: Op, reads: &[Access], writes: &[Access]) {
        let first_read = self.accesses.len() as u32;
        self.accesses.extend_from_slice(reads);
        let first_write = self.accesses.len() as u32;
        self.accesses.extend_from_slice(writes);
        self.statements.push(Statement {
            op,
            first_read,
            first_write,
            end: self.accesses.len() as u32,
        });
    }

    pub fn end_block(&mut self) {
        self.block_ends.push(self.statements.len());
    }

    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.block_ends.len()).map(|block| self.block(Block::new(block)))
    }

    /// A block's part of `statements`.
    pub fn block(&self, block: Block) -> Range<usize> {
        let start = block.index().checked_sub(1).map_or(0, |before| self.block_ends[before]);
        start..self.block_ends[block.index()]
    }

    pub fn accesses(&self, statement: &Statement) -> &[Access] {
        &self.accesses[statement.range()]
    }

    pub fn reads(&self, statement: &Statement) -> &[Access] {
        &self.accesses[statement.first_read as usize..statement.first_write as usize]
    }

    pub fn writes(&self, statement: &Statement) -> &[Access] {
        &self.accesses[statement.first_write as usize..statement.end as usize]
    }

    /// Removes each statement whose flag is set. No access of a removed statement remains.
    pub fn remove_statements(&mut self, removed: &[bool]) {
        let mut kept = NodeCode { values: std::mem::take(&mut self.values), ..NodeCode::default() };
        kept.statements.reserve(self.statements.len());
        kept.accesses.reserve(self.accesses.len());
        for block in self.blocks() {
            for statement in
                block.filter(|&index| !removed[index]).map(|index| &self.statements[index])
            {
                kept.push(statement.op, self.reads(statement), self.writes(statement));
            }
            kept.end_block();
        }
        *self = kept;
    }

    /// Renumbers the nodes in the order in which first fit takes them, and drops unused ones.
    pub fn number_by_first_appearance(&mut self) {
        let mut numbers = vec![None; self.node_count()];
        let mut values = Vec::with_capacity(self.node_count());
        for statement in &self.statements {
            let (reads, writes) =
                self.accesses[statement.range()].split_at_mut(statement.read_count());
            for access in writes.iter_mut().chain(reads) {
                access.node = *numbers[access.node.index()].get_or_insert_with(|| {
                    values.push(self.values[access.node.index()]);
                    Node::new(values.len() - 1)
                });
            }
        }
        self.values = values;
    }
}
