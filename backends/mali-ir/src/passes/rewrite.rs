//! One forward walk over a program, in which each instruction is replaced by any number of others.
//!
//! Blocks are visited in reverse postorder. So what an instruction reads has been rewritten by the
//! time it is visited, unless it is a phi that reads along a back edge.

use crate::ir::{BlockId, Instruction, Opcode, Operand, Program, Source, Value};

pub(super) type Inst = Instruction<Value>;
pub(super) type Src = Source<Value>;

/// The part of the program that has been rewritten so far.
pub(super) struct Rewriter<'a> {
    program: &'a mut Program,
    block: BlockId,
    facts: Vec<Facts>,
    /// Whether the instruction being visited is relaxed, and so what is emitted for it.
    is_relaxed: bool,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    definition: Option<(BlockId, u32)>,
    replacement: Option<Operand<Value>>,
    /// How many sources read it, apart from those of the instruction that is being visited.
    reads: u32,
}

/// Hands each instruction to `visit`, which must [`keep`](Rewriter::keep) an instruction that
/// defines its results or [`replace`](Rewriter::replace) them. Unreachable blocks are dropped
/// first. Returns whether a phi's source was replaced after that phi's visit.
pub(super) fn rewrite(program: &mut Program, mut visit: impl FnMut(&mut Rewriter, Inst)) -> bool {
    drop_unreachable(program);
    let mut facts = vec![Facts::default(); program.value_count()];
    for value in program.instructions().flat_map(Inst::variables_read) {
        facts[value.index()].reads += 1;
    }
    let order = reverse_postorder(program);
    let mut rewriter = Rewriter { program, block: BlockId::ENTRY, facts, is_relaxed: false };
    let mut pending = Vec::new();
    for block in order {
        rewriter.block = block;
        // A block that has lost its last way in has no say in the phis after it.
        if block != BlockId::ENTRY && rewriter.program[block].predecessors.is_empty() {
            (0..rewriter.program[block].successors.len()).for_each(|_| rewriter.cut_edge(0));
            rewriter.program[block].instructions.clear();
        }
        // The block keeps its memory, so that blocks stay in order there.
        pending.append(&mut rewriter.program[block].instructions);
        for mut inst in pending.drain(..) {
            rewriter.is_relaxed =
                inst.results.first().is_some_and(|&it| rewriter.program.is_relaxed(it));
            rewriter.substitute(&mut inst);
            inst.variables_read().for_each(|value| rewriter.facts[value.index()].reads -= 1);
            visit(&mut rewriter, inst);
        }
    }
    rewriter.substitute_in_phis()
}

/// Drops the blocks that the entry does not reach.
pub(super) fn drop_unreachable(program: &mut Program) {
    let mut kept = reverse_postorder(program);
    if kept.len() < program.blocks.len() {
        kept.sort_unstable();
        program.rearrange(&kept);
    }
}

pub(super) fn reverse_postorder(program: &Program) -> Vec<BlockId> {
    let mut seen = vec![false; program.blocks.len()];
    let (mut order, mut stack) = (Vec::new(), vec![(BlockId::ENTRY, 0)]);
    while let Some((block, done)) = stack.pop() {
        let Some(&next) = program[block].successors.get(done) else {
            order.push(block);
            continue;
        };
        stack.push((block, done + 1));
        if !std::mem::replace(&mut seen[next.index()], true) {
            stack.push((next, 0));
        }
    }
    order.reverse();
    order
}

impl Rewriter<'_> {
    pub fn program(&self) -> &Program {
        self.program
    }

    /// The block that is being rewritten.
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// Appends `inst` to the block.
    pub fn keep(&mut self, inst: Inst) {
        let place = (self.block, self.program[self.block].instructions.len() as u32);
        inst.results.iter().for_each(|result| self.facts[result.index()].definition = Some(place));
        inst.variables_read().for_each(|value| self.facts[value.index()].reads += 1);
        self.program[self.block].instructions.push(inst);
    }

    /// Appends `inst` with a new one-word result in place of any that it has.
    pub fn emit(&mut self, mut inst: Inst) -> Src {
        let result = self.program.new_value(1);
        self.program.set_relaxed(result, self.is_relaxed);
        self.facts.push(Facts::default());
        inst.results = [result].into_iter().collect();
        self.keep(inst);
        result.into()
    }

    /// Makes all readers of `value` read `operand`, which is as wide and is not a preload.
    pub fn replace(&mut self, value: Value, operand: Operand<Value>) {
        let operand = if operand == Operand::Null { Operand::DontCare } else { operand };
        self.facts[value.index()].replacement = Some(operand);
        if let Operand::Variable(heir) = operand {
            self.facts[heir.index()].reads += self.facts[value.index()].reads;
        }
    }

    /// Makes the readers of `value` read `twin`, which computes the same and must now be as precise.
    pub fn share(&mut self, value: Value, twin: Value) {
        let is_relaxed = self.program.is_relaxed(value) && self.program.is_relaxed(twin);
        self.program.set_relaxed(twin, is_relaxed);
        self.replace(value, Operand::Variable(twin));
    }

    /// Makes `result` the first word of `operand`, without a move where that is possible.
    pub fn copy(&mut self, result: Value, operand: Operand<Value>) {
        if self.is_one_word(operand) {
            self.replace(result, operand);
        } else {
            self.keep(Inst::mov(result, Source::new(operand)));
        }
    }

    /// Whether `operand` can stand wherever a one-word value does.
    pub fn is_one_word(&self, operand: Operand<Value>) -> bool {
        match operand {
            Operand::Variable(value) => self.program.width(value) == 1,
            other => !matches!(other, Operand::Preload(_)),
        }
    }

    /// The rewritten instruction that defines what `source` reads, whatever its modifiers.
    pub fn definition(&self, source: Src) -> Option<&Inst> {
        let (block, index) = self.facts[source.variable()?.index()].definition?;
        Some(&self.program[block].instructions[index as usize])
    }

    /// The same, to change its modifiers.
    pub fn definition_mut(&mut self, source: Src) -> Option<&mut Inst> {
        let (block, index) = self.facts[source.variable()?.index()].definition?;
        Some(&mut self.program[block].instructions[index as usize])
    }

    /// How many sources read what `source` does, apart from those of the instruction being visited.
    pub fn other_reads(&self, source: Src) -> usize {
        source.variable().map_or(usize::MAX, |value| self.facts[value.index()].reads as usize)
    }

    /// Removes the edge from this block to its successor number `index`.
    pub fn cut_edge(&mut self, index: usize) {
        self.program.remove_edge(self.block, index);
    }

    fn replacement(&self, source: &Src) -> Option<Operand<Value>> {
        self.facts[source.variable()?.index()].replacement
    }

    fn substitute(&mut self, inst: &mut Inst) {
        for index in 0..inst.sources.len() {
            let Some(mut operand) = self.replacement(&inst.sources[index]) else { continue };
            // A split needs a value, and a constant descriptor would change the result's width.
            if matches!((inst.opcode, index), (Opcode::SplitI32, _) | (Opcode::Texc, 3))
                && !matches!(operand, Operand::Variable(_))
            {
                operand = self.emit(Inst::new(Opcode::MovI32, [], [Source::new(operand)])).operand;
                self.facts.last_mut().expect("it has just been made").reads = 1;
            }
            inst.sources[index].operand = operand;
        }
    }

    fn substitute_in_phis(self) -> bool {
        let mut changed = false;
        let phis = self.program.blocks.iter_mut().flat_map(|block| {
            block.instructions.iter_mut().take_while(|inst| inst.opcode == Opcode::Phi)
        });
        for source in phis.flat_map(|phi| &mut phi.sources) {
            if let Some(operand) = source.variable().and_then(|v| self.facts[v.index()].replacement)
            {
                source.operand = operand;
                changed = true;
            }
        }
        changed
    }
}
