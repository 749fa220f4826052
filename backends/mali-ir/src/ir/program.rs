//! Blocks and whole programs.

use rabench_allocators::RegSet;
use rabench_backend::cfg::Node;
use smallvec::SmallVec;

use super::spelled::spelled;
use super::{BlockId, Instruction, Interface, Isa, Opcode, Operand, Value};

spelled! {
    /// A shader stage, under Mesa's name. `Position` and `Varying` are halves of a vertex shader.
    Stage {
        Vertex = "MESA_SHADER_VERTEX", Position = "MESA_SHADER_POSITION",
        Varying = "MESA_SHADER_VARYING", Fragment = "MESA_SHADER_FRAGMENT",
        Compute = "MESA_SHADER_COMPUTE", Kernel = "MESA_SHADER_KERNEL", Blend = "MESA_SHADER_BLEND",
    }
}

/// The release of Mesa that a program follows: in its spelling, and in what becomes of it once it
/// has its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Release {
    /// Mesa 22.3. Sources and generated programs follow it too.
    #[default]
    Mesa22,
    /// Mesa 26, whose listings give the size of each result.
    Mesa26,
}

/// What a source asks for the loop that starts in a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    /// Nothing, or there is no loop.
    #[default]
    IfShort,
    Always,
    Never,
}

/// A basic block: phis, other instructions, then at most one branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block<V> {
    /// Its instructions, in order.
    pub instructions: Vec<Instruction<V>>,
    /// At most two blocks, the branch's target first.
    pub successors: SmallVec<[BlockId; 2]>,
    /// The blocks that lead here, in the order of each phi's sources.
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// A listing does not record it.
    pub unroll: Unroll,
}

impl<V> Default for Block<V> {
    fn default() -> Self {
        Self {
            instructions: Vec::new(),
            successors: SmallVec::new(),
            predecessors: SmallVec::new(),
            unroll: Unroll::IfShort,
        }
    }
}

impl<V> Node for Block<V> {
    fn successors(&self) -> &[BlockId] {
        &self.successors
    }

    fn predecessors(&self) -> &[BlockId] {
        &self.predecessors
    }
}

impl<V> Block<V> {
    /// The phis with which it starts.
    pub fn phis(&self) -> &[Instruction<V>] {
        let count = self.instructions.iter().take_while(|inst| inst.opcode == Opcode::Phi).count();
        &self.instructions[..count]
    }

    /// The branch with which it ends, if any.
    pub fn branch(&self) -> Option<&Instruction<V>> {
        self.instructions.last().filter(|last| last.opcode.is_branch())
    }

    /// How many instructions it has, apart from a branch.
    pub fn len_before_branch(&self) -> usize {
        self.instructions.len() - usize::from(self.branch().is_some())
    }

    /// Whether it ends in a branch that can only go one way.
    pub fn jumps(&self) -> bool {
        self.successors.len() == 1 && self.branch().is_some()
    }

    /// The successor that it reaches without branching, which is laid out right after it.
    pub fn fall_through(&self) -> Option<BlockId> {
        self.successors.get(usize::from(self.branch().is_some())).copied()
    }
}

/// A shader in SSA form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The stage that it runs in.
    pub stage: Stage,
    /// Whose messages it uses. A listing that does not say counts as Bifrost's until
    /// [`for_isa`](Self::for_isa) has judged it.
    pub isa: Isa,
    /// The Mesa that printed it.
    pub release: Release,
    /// Its blocks, in the order in which they are laid out.
    pub blocks: Vec<Block<Value>>,
    /// Present if it was compiled from a source.
    pub interface: Option<Interface>,
    widths: Vec<u8>,
    relaxed: Vec<bool>,
    /// What each value is called in the listing.
    numbers: Vec<u32>,
    /// A number above all of `numbers`.
    next_number: u32,
}

impl Program {
    /// A program without blocks or values.
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            isa: Isa::Bifrost,
            release: Release::default(),
            blocks: Vec::new(),
            interface: None,
            widths: Vec::new(),
            relaxed: Vec::new(),
            numbers: Vec::new(),
            next_number: 0,
        }
    }

    /// A program for `isa` with an empty entry block.
    pub fn with_entry(stage: Stage, isa: Isa) -> Self {
        Self { isa, blocks: vec![Block::default()], ..Self::new(stage) }
    }

    /// The preloaded registers that it reads.
    pub fn preloads(&self) -> RegSet {
        let sources = self.instructions().flat_map(|inst| &inst.sources);
        let preloads = sources.filter_map(|source| match source.operand {
            Operand::Preload(reg) => Some(reg),
            _ => None,
        });
        preloads.collect()
    }

    /// Makes a value of `width` words.
    pub fn new_value(&mut self, width: usize) -> Value {
        self.new_numbered_value(self.next_number, width)
    }

    pub(super) fn new_numbered_value(&mut self, number: u32, width: usize) -> Value {
        self.widths.push(width as u8);
        self.relaxed.push(false);
        self.numbers.push(number);
        self.next_number = self.next_number.max(number + 1);
        Value::new(self.widths.len() - 1)
    }

    /// How many values it has: the length of a table indexed by them.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.widths.len()
    }

    /// How many words `value` has.
    #[inline]
    pub fn width(&self, value: Value) -> usize {
        self.widths[value.index()].into()
    }

    /// Changes how many words `value` has.
    pub fn set_width(&mut self, value: Value, width: usize) {
        self.widths[value.index()] = width as u8;
    }

    /// Whether the source lets `value` be computed in 16 bits. A listing does not record it.
    pub fn is_relaxed(&self, value: Value) -> bool {
        self.relaxed[value.index()]
    }

    pub fn set_relaxed(&mut self, value: Value, is_relaxed: bool) {
        self.relaxed[value.index()] = is_relaxed;
    }

    /// Makes a value with the width and precision of `original`.
    pub fn new_value_like(&mut self, original: Value) -> Value {
        let value = self.new_value(self.width(original));
        self.set_relaxed(value, self.is_relaxed(original));
        value
    }

    /// What `value` is called in the listing.
    pub fn number(&self, value: Value) -> u32 {
        self.numbers[value.index()]
    }

    /// `instruction` with the listing's numbers for its values, ready to print.
    pub fn numbered(&self, instruction: &Instruction<Value>) -> Instruction<u32> {
        instruction.map_variables(|_, value| self.number(value))
    }

    /// Appends an empty block.
    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId::new(self.blocks.len() - 1)
    }

    /// Makes `to` the next successor of `from`, and `from` the next predecessor of `to`.
    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    /// The place of `from` among the predecessors of `to`, and so among its phis' sources.
    #[inline]
    pub fn edge_index(&self, from: BlockId, to: BlockId) -> usize {
        let index = self[to].predecessors.iter().position(|&other| other == from);
        index.expect("an edge is listed at both ends")
    }

    /// Its blocks' ids, in order.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// All its instructions, in order.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<Value>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// All its instructions, in order, to change.
    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction<Value>> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }
}

impl std::ops::Index<BlockId> for Program {
    type Output = Block<Value>;

    #[inline]
    fn index(&self, block: BlockId) -> &Block<Value> {
        &self.blocks[block.index()]
    }
}

impl std::ops::IndexMut<BlockId> for Program {
    #[inline]
    fn index_mut(&mut self, block: BlockId) -> &mut Block<Value> {
        &mut self.blocks[block.index()]
    }
}
