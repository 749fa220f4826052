//! Poses a Problem, block by block.

use super::{BlockData, IdentityData, InstData, Span};
use crate::{
    Block, Component, IdentityKind, Inst, Operand, Origin, Problem, Reg, RegSet, Tier, Value, Word,
};

/// Builds a [`Problem`] in program order.
///
/// Each block is a call to [`block`](Self::block), its phis, its instructions and identities, and
/// one of [`jump`](Self::jump) and [`branch`](Self::branch). Values and words are numbered in the
/// order of their creation. Nothing is validated here, so that posing stays cheap.
///
/// # Panics
///
/// If a phi or terminator comes before any block, or an identity names a component that does not
/// exist.
#[derive(Clone, Debug)]
pub struct ProblemBuilder {
    problem: Problem,
}

impl ProblemBuilder {
    /// Starts a problem with these tiers, best first.
    pub fn new(tiers: &[Tier]) -> Self {
        Self::recycling(Problem::default(), tiers)
    }

    /// Like [`new`](Self::new), in the memory of a problem that has served its purpose.
    pub fn recycling(mut problem: Problem, tiers: &[Tier]) -> Self {
        tiers.clone_into(&mut problem.tiers);
        problem.origins.clear();
        problem.values.clear();
        problem.value_words.clear();
        problem.preloads.clear();
        problem.identities.clear();
        problem.components.clear();
        problem.blocks.clear();
        problem.neighbours.clear();
        problem.phis.clear();
        problem.phi_sources.clear();
        problem.insts.clear();
        problem.operands.clear();
        problem.scalar_words.clear();
        problem.clobber_sets.clear();
        Self { problem }
    }

    /// The components of a value made so far.
    #[inline]
    pub fn words(&self, value: Value) -> &[Word] {
        self.problem.words(value)
    }

    /// A value that is in the registers from `base` on at the entry.
    pub fn preload(&mut self, base: Reg, width: usize) -> Value {
        let value = self.fresh((0..width).map(|offset| Origin::Preload(base.plus(offset))));
        self.problem.preloads.push((value, base));
        value
    }

    /// A one-word constant. Ask once for each, so that a register that holds it can serve all uses.
    #[inline]
    pub fn constant(&mut self) -> Value {
        self.fresh([Origin::Constant])
    }

    /// A value with no defined component.
    pub fn undefined(&mut self, width: usize) -> Value {
        self.problem.value_words.extend(std::iter::repeat_n(Word::UNDEFINED, width));
        self.close_value()
    }

    /// Starts the next block.
    pub fn block(&mut self, loop_depth: u32) -> Block {
        let (insts, phis) = (self.problem.insts.len(), self.problem.phis.len());
        let (insts, phis) = (Span::new(insts, insts), Span::new(phis, phis));
        self.problem.blocks.push(BlockData { loop_depth, insts, phis, ..BlockData::default() });
        Block::new(self.problem.blocks.len() - 1)
    }

    /// Adds a phi to the current block.
    pub fn phi(&mut self) -> Value {
        self.current_block().phis.end += 1;
        let value = self.fresh([Origin::Phi(Block::new(self.problem.blocks.len() - 1))]);
        self.problem.phis.push(value);
        value
    }

    /// A value for the next instruction to write.
    #[inline]
    pub fn result(&mut self, width: usize) -> Value {
        self.fresh(std::iter::repeat_n(Origin::Result(self.next_inst()), width))
    }

    /// A value made of existing components, at this point of the program. `None` is undefined.
    #[inline]
    pub fn identity(
        &mut self,
        kind: IdentityKind,
        sources: impl IntoIterator<Item = Option<Component>>,
    ) -> Value {
        let start = self.problem.components.len();
        for source in sources {
            let word = source.map_or(Word::UNDEFINED, |c| self.words(c.value)[c.index as usize]);
            self.problem.value_words.push(word);
            self.problem.components.push(source);
        }
        let (before, result) = (self.next_inst(), self.close_value());
        let sources = Span::new(start, self.problem.components.len());
        self.problem.identities.push(IdentityData { kind, before, result, sources });
        result
    }

    /// Adds an instruction. Its results are the values that [`result`](Self::result) has made since
    /// the last one.
    #[inline]
    pub fn inst(&mut self, sources: &[Operand], results: &[Operand]) -> Inst {
        let inst = self.next_inst();
        let Problem { operands, scalar_words, values, value_words, insts, .. } = &mut self.problem;
        let first_source = operands.len() as u32;
        let mut is_plain = true;
        for &operand in sources.iter().chain(results) {
            let words = values.get(operand.value.index()).map(|span| &value_words[span.range()]);
            let word = if let Some(&[word]) = words { word } else { Word::UNDEFINED };
            is_plain &= word.is_defined() && operand == Operand::new(operand.value);
            operands.push(operand);
            scalar_words.push(word);
        }
        let (first_result, end) = (first_source + sources.len() as u32, operands.len() as u32);
        insts.push(InstData { first_source, first_result, end, clobbers: u32::MAX, is_plain });
        inst
    }

    /// Says which registers `inst` destroys.
    pub fn clobber(&mut self, inst: Inst, registers: RegSet) {
        if !registers.is_empty() {
            self.problem.insts[inst.index()].clobbers = self.problem.clobber_sets.len() as u32;
            self.problem.insts[inst.index()].is_plain = false;
            self.problem.clobber_sets.push(registers);
        }
    }

    /// Ends the block with one successor, giving a source to each of that block's phis.
    pub fn jump(&mut self, target: Block, phi_sources: impl IntoIterator<Item = Value>) -> Inst {
        let start = self.problem.phi_sources.len();
        self.problem.phi_sources.extend(phi_sources);
        self.current_block().phi_sources = Span::new(start, self.problem.phi_sources.len());
        self.branch(&[], &[target])
    }

    /// Ends the block with a terminator that reads `sources` and has several successors, or none.
    pub fn branch(&mut self, sources: &[Operand], successors: &[Block]) -> Inst {
        let terminator = self.inst(sources, &[]);
        let start = self.problem.neighbours.len();
        self.problem.neighbours.extend_from_slice(successors);
        let block = self.current_block();
        block.insts.end = terminator.0 + 1;
        block.successors = Span::new(start, start + successors.len());
        terminator
    }

    /// The finished problem.
    pub fn finish(mut self) -> Problem {
        let Problem { blocks, neighbours, .. } = &mut self.problem;
        // A counting sort of the edges by target. Validation reports targets that do not exist.
        for target in neighbours.iter() {
            if let Some(block) = blocks.get_mut(target.index()) {
                block.predecessors.end += 1;
            }
        }
        let mut next = neighbours.len();
        for block in blocks.iter_mut() {
            let count = block.predecessors.end as usize;
            block.predecessors = Span::new(next, next);
            next += count;
        }
        neighbours.resize(next, Block(0));
        for source in 0..blocks.len() {
            for edge in blocks[source].successors.range() {
                if let Some(block) = blocks.get_mut(neighbours[edge].index()) {
                    neighbours[block.predecessors.end as usize] = Block::new(source);
                    block.predecessors.end += 1;
                }
            }
        }
        self.problem
    }

    #[inline]
    fn next_inst(&self) -> Inst {
        Inst::new(self.problem.insts.len())
    }

    fn current_block(&mut self) -> &mut BlockData {
        self.problem.blocks.last_mut().expect("a block has been started")
    }

    #[inline]
    fn fresh(&mut self, origins: impl IntoIterator<Item = Origin>) -> Value {
        for origin in origins {
            self.problem.value_words.push(Word::new(self.problem.origins.len()));
            self.problem.origins.push(origin);
        }
        self.close_value()
    }

    /// Makes a value of the words pushed since the last one.
    #[inline]
    fn close_value(&mut self) -> Value {
        let start = self.problem.values.last().map_or(0, |span| span.end as usize);
        self.problem.values.push(Span::new(start, self.problem.value_words.len()));
        Value::new(self.problem.values.len() - 1)
    }
}
