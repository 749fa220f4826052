//! The problems that this crate derives from a user's, for its own allocators.

use super::{Advice, InstData, Span};
use crate::{Block, Features, Inst, Operand, OperandId, Problem, Reg, RegSet, Size, Tier, Value};

impl Problem {
    /// The registers that other words than this problem's use at `inst`, if there are any.
    ///
    /// The edits before `inst` must take every word out of them, and neither those edits nor the
    /// instruction may write one, but for a fixed result. Only a [`part`](Self::part) has such registers.
    #[inline]
    pub(crate) fn reserved(&self, inst: Inst) -> Option<RegSet> {
        self.reserved.get(inst.index()).copied().filter(|reserved| !reserved.is_empty())
    }

    /// Those in which no word can enter `block`, because some edge could not bring it there.
    #[inline]
    pub(crate) fn reserved_at_entry(&self, block: Block) -> Option<RegSet> {
        self.reserved.first()?;
        let edges = self.predecessors(block).iter();
        edges.filter_map(|&from| self.reserved(self.terminator(from))).reduce(|a, b| a | b)
    }

    /// Those of `registers` that are not [`reserved`](Self::reserved) at `inst`.
    #[inline]
    pub(crate) fn usable_at(&self, inst: Inst, registers: RegSet) -> RegSet {
        self.reserved.get(inst.index()).map_or(registers, |&reserved| registers - reserved)
    }

    #[inline]
    pub(crate) fn reserves_registers(&self) -> bool {
        !self.reserved.is_empty()
    }

    /// Gives a [`part`](Self::part) its one tier, and the reserved registers of each instruction.
    pub(crate) fn confine(&mut self, tier: Tier, reserved: Vec<RegSet>) {
        debug_assert_eq!(reserved.len(), self.inst_count());
        (self.tiers, self.reserved) = (vec![tier], reserved);
    }

    /// Makes `inst` of a [`part`](Self::part) clobber `registers` too.
    pub(crate) fn add_clobbers(&mut self, inst: Inst, registers: RegSet) {
        self.clobber_sets.push(registers | self.clobbers(inst).copied().unwrap_or_default());
        let data = &mut self.insts[inst.index()];
        (data.clobbers, data.is_plain) = (self.clobber_sets.len() as u32 - 1, false);
    }

    /// Fixes the one result of `inst` in a [`part`](Self::part). It may be a reserved register.
    pub(crate) fn fix_result(&mut self, inst: Inst, register: Reg) {
        let data = &mut self.insts[inst.index()];
        self.operands[data.first_result as usize].fixed = Some(register);
        data.is_plain = false;
    }

    /// The problem of the words of one size, as if they were whole, with the original of each of
    /// its operands. For halves, its registers are halves.
    ///
    /// Blocks, instructions, values and words keep their numbers. Those of the other size are
    /// listed and never occur, so a part would not pass validation. It has no identities.
    pub(crate) fn part(&self, size: Size) -> (Problem, Vec<OperandId>) {
        let is_kept = |value: &Value| self.value_size(*value) == size;
        let renumbered = |sets: &[RegSet]| match size {
            Size::Whole => sets.to_vec(),
            Size::Half => sets.iter().map(|set| set.halves()).collect(),
        };
        let wishes = self.advice.wishes.iter().filter(|wish| self.word_size(wish[0]) == size);
        let mut part = Problem {
            origins: self.origins.clone(),
            values: self.values.clone(),
            value_words: self.value_words.clone(),
            preloads: self.preloads.iter().copied().filter(|it| is_kept(&it.0)).collect(),
            blocks: self.blocks.clone(),
            neighbours: self.neighbours.clone(),
            clobber_sets: renumbered(&self.clobber_sets),
            features: self.features - Features::HALVES,
            classes: renumbered(&self.classes),
            advice: Advice {
                wishes: wishes.cloned().collect(),
                edit_costs: self.edit_costs(),
                timings: self.advice.timings.clone(),
                kinds: self.advice.kinds.clone(),
                weights: self.advice.weights.clone(),
                core: self.advice.core,
                ..Advice::default()
            },
            ..Problem::default()
        };
        for (block, data) in self.blocks().zip(&mut part.blocks) {
            let append = |list: &mut Vec<Value>, values: &[Value]| {
                let start = list.len();
                list.extend(values.iter().copied().filter(is_kept));
                Span::new(start, list.len())
            };
            data.phis = append(&mut part.phis, self.phis(block));
            data.phi_sources = append(&mut part.phi_sources, self.phi_sources(block));
        }
        let mut originals = Vec::new();
        for (inst, data) in (0..).map(Inst::new).zip(&self.insts) {
            let has_size = |id: &OperandId| is_kept(&self.operand(*id).value);
            let first_source = originals.len();
            originals.extend(self.sources(inst).filter(has_size));
            let first_result = originals.len();
            originals.extend(self.results(inst).filter(has_size));

            let mut is_plain = self.clobbers(inst).is_none();
            for &id in &originals[first_source..] {
                let earlier = |tied: u8| self.sources(inst).take(tied.into()).filter(has_size);
                let tied = self.operand(id).tied.map(|tied| earlier(tied).count() as u8);
                part.operands.push(Operand { tied, ..self.operand(id) });
                part.scalar_words.push(self.scalar_words[id.index()]);
                is_plain &= self.is_loose(id) && self.scalar_words[id.index()].is_defined();
            }
            part.insts.push(InstData {
                first_source: first_source as u32,
                first_result: first_result as u32,
                end: originals.len() as u32,
                is_plain,
                ..*data
            });
        }
        (part, originals)
    }

    /// Replaces every class by the fixed register that `bases` gives its operand, if any, and drops
    /// the tiers before `first_tier`.
    pub(crate) fn fix_classes(&mut self, bases: &[(OperandId, Reg)], first_tier: usize) {
        bases.iter().for_each(|&(id, base)| self.operands[id.index()].fixed = Some(base));
        self.operands.iter_mut().for_each(|operand| operand.class = None);
        self.classes.clear();
        self.features = self.features - Features::CLASSES;
        self.tiers.drain(..first_tier);
    }
}
