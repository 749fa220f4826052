//! Builds the graph in one forward pass.
//!
//! Before: a residency, which says where each word is meant to be in a register. After: wherever a
//! word is resident, exactly one vreg is its *current* one and has a segment there. Each operand has a
//! vreg, and each copy that the placement could save has an affinity.
//!
//! An instruction takes up to three ticks: for its constrained sources, its clobbers and its results.
//! Sources that die end before the second, so results can reuse their registers, and only what lives
//! across the instruction meets the clobbers. An early clobber begins in the first tick.

use log::trace;
use smallvec::SmallVec;

use super::blocks::BoundaryVRegs;
use super::gather::Gathered;
use super::{Affinity, ConstraintGraph, Node, Tick, VRegData};
use crate::algorithms::lcra::spill::Batch;
use crate::shared::analysis::{Liveness, Residency, ones};
use crate::shared::forecast::Forecast;
use crate::shared::lists::reset;
use crate::shared::vreg::VReg;
use crate::{Inst, Operand, OperandId, Plain, Problem, Reg, RegSet, Word};

#[derive(Clone, Debug, Default)]
pub(in crate::algorithms::lcra) struct GraphBuilder {
    pub graph: ConstraintGraph,
    /// That of the problem which is built next.
    pub forecast: Forecast,
    /// The live vreg of each word.
    pub(super) vreg_of: Vec<VReg>,
    pub(super) boundary: BoundaryVRegs,
    pub(super) gathered: Vec<Gathered>,
    /// The pressure up to which there is room to keep copies. Pressure does not count them, so an
    /// eighth of the file is left as a margin.
    easy_pressure: usize,
    affinities: Vec<Affinity>,
    /// The nodes that were fixed when they were made.
    fixed: Vec<u32>,
    /// The weight of the current block.
    pub(super) weight: u32,
    /// By instruction, if there are batches: its first tick.
    pub(super) ticks: Vec<Tick>,
}

impl GraphBuilder {
    pub fn build(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        (residency, batches): (Residency<'_>, &[Batch]),
        registers: usize,
        coalesce: bool,
    ) {
        self.easy_pressure = if coalesce { registers - registers / 8 } else { 0 };
        self.graph.nodes.clear();
        self.graph.vregs.clear();
        self.graph.segments.clear();
        self.graph.clobbers.clear();
        self.graph.reserved.clear();
        self.graph.affinity_masks.clear();
        self.graph.entry_vregs.clear();
        self.graph.now = 0;
        reset(&mut self.graph.operand_vregs, problem.operand_count(), VReg::NONE);
        reset(&mut self.vreg_of, problem.word_count(), VReg::NONE);
        self.boundary.start(liveness.columns.count());
        self.affinities.clear();
        self.fixed.clear();
        self.ticks.clear();
        for block in problem.blocks() {
            self.weight = problem.weight(block) as u32;
            self.gathered.clear();
            let start = self.graph.now;
            self.enter(problem, residency, block);
            self.reserve(start, problem.reserved_at_entry(block));
            for inst in problem.insts(block) {
                // A source that dies here is last live in the tick before.
                let start = self.graph.now.saturating_sub(1);
                if !batches.is_empty() {
                    self.ticks.push(self.graph.now);
                }
                match problem.plain(inst) {
                    Some(plain) => self.add_plain_inst(problem, liveness, residency, plain),
                    None => self.add_inst(problem, liveness, residency, inst),
                }
                self.reserve(start, problem.reserved(inst));
            }
            self.leave(liveness, block);
        }
        self.end_all();
        self.find_wishes(problem);
        for join in problem.blocks().filter(|&block| problem.predecessors(block).len() > 1) {
            for &predecessor in problem.predecessors(join) {
                self.weight = problem.weight(predecessor) as u32;
                self.add_edge_affinities(liveness, predecessor, join);
            }
        }
        if !coalesce {
            self.affinities.clear();
        }
        batches.iter().for_each(|batch| self.add_batch(problem, liveness, batch));
        let ConstraintGraph { nodes, vregs, affinities, reuse, banks, operand_vregs, .. } =
            &mut self.graph;
        reuse.compute(problem, &self.forecast, operand_vregs, vregs.len());
        banks.compute(problem, operand_vregs, vregs.len());
        let by_node = |affinity: Affinity| (vregs[affinity.own.index()].node as usize, affinity);
        affinities.group(nodes.len(), self.affinities.iter().copied().map(by_node));
    }

    /// [`add_inst`](Self::add_inst) for a plain instruction. Its sources begin no vreg but by a load,
    /// which has a tick of its own, so one tick is enough.
    #[inline]
    fn add_plain_inst(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        residency: Residency<'_>,
        plain: Plain<'_>,
    ) {
        let (first, released) = (plain.operands.start, residency.released_of(&plain));
        let (sources, results) = plain.words.split_at(plain.sources);
        for (id, &word) in (first..).zip(sources) {
            self.graph.operand_vregs[id] = self.read(problem, word);
        }
        for (id, &released) in (first..).zip(&released[..plain.sources]) {
            if released & !liveness.reread_constants(OperandId::new(id)) != 0 {
                self.end_word(sources[id - first]);
            }
        }
        for (id, &word) in (first + plain.sources..).zip(results) {
            let vreg = self.add_node(1, 1, None);
            self.graph.operand_vregs[id] = vreg;
            self.begin(vreg, word);
        }
        self.tick();
        for (&word, &released) in results.iter().zip(&released[plain.sources..]) {
            if released != 0 {
                self.end_word(word);
            }
        }
    }

    fn add_inst(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        residency: Residency<'_>,
        inst: Inst,
    ) {
        let has_ties = problem.results(inst).any(|result| problem.operand(result).tied.is_some());
        // Loads take ticks of their own, so they come before the tick that the gathered vectors share.
        let mut constrained = SmallVec::<[(OperandId, Option<OperandId>); 4]>::new();
        for source in problem.sources(inst) {
            let operand = problem.operand(source);
            let tie = has_ties.then(|| problem.result_tied_to(inst, source)).flatten();
            match *problem.words(operand.value) {
                [word] if operand == Operand::new(operand.value) && tie.is_none() => {
                    self.graph.operand_vregs[source.index()] = self.read(problem, word);
                }
                _ => constrained.push((source, tie)),
            }
        }
        for &(source, tie) in &constrained {
            self.gather(problem, inst, source, tie, liveness.pressure(inst) <= self.easy_pressure);
            trace!(
                "{inst} reads a source in {}",
                self.graph.name(self.graph.node_of(self.graph.operand_vregs[source.index()]))
            );
        }
        let is_early = |&result: &OperandId| problem.operand(result).is_early_and_untied();
        problem.results(inst).filter(is_early).for_each(|result| self.write(problem, result));
        self.tick();
        for source in problem.sources(inst) {
            let released = residency.wide_released(source) & !liveness.reread_constants(source);
            self.end_components(problem, source, released);
        }
        if let Some(&clobbers) = problem.clobbers(inst) {
            self.clobber(clobbers);
        }
        for result in problem.results(inst).filter(|result| !is_early(result)) {
            self.write(problem, result);
        }
        self.tick();
        for result in problem.results(inst) {
            self.end_components(problem, result, residency.wide_released(result));
        }
    }

    #[inline]
    fn reserve(&mut self, start: Tick, registers: Option<RegSet>) {
        if let Some(registers) = registers {
            self.graph.reserved.push((start..self.graph.now, registers));
        }
    }

    fn find_wishes(&mut self, problem: &Problem) {
        let ConstraintGraph { wishes, definitions, operand_vregs, .. } = &mut self.graph;
        wishes.compute(problem);
        if wishes.is_empty() {
            return definitions.clear();
        }
        reset(definitions, problem.word_count(), VReg::NONE);
        for result in (0..problem.inst_count()).flat_map(|inst| problem.results(Inst::new(inst))) {
            for (component, word) in problem.operand_words(result).iter().enumerate() {
                definitions[word.index()] = operand_vregs[result.index()].plus(component);
            }
        }
    }

    /// Narrows the affinity mask of the node that starts at `first` to the class of `operand`.
    pub(super) fn limit(&mut self, problem: &Problem, first: VReg, operand: Operand) {
        if operand.class.is_some() {
            let node = self.graph.node_of(first);
            let earlier =
                self.graph.affinity_mask(&self.graph.nodes[node]).unwrap_or(!RegSet::EMPTY);
            self.graph.nodes[node].mask = Some(self.graph.affinity_masks.len() as u32);
            self.graph.affinity_masks.push(earlier & problem.legal_bases(operand, !RegSet::EMPTY));
        }
    }

    fn clobber(&mut self, clobbers: RegSet) {
        self.graph.clobbers.push((self.graph.now, clobbers));
        self.tick();
        // A word that arrives in one of these has to move anyway, so it gets a home to move to.
        let ConstraintGraph { nodes, vregs, .. } = &mut self.graph;
        self.fixed.retain(|&node| {
            let node = &mut nodes[node as usize];
            let is_live =
                |vreg: VReg| self.vreg_of.get(vregs[vreg.index()].word.index()) == Some(&vreg);
            let mut live = node.vregs().enumerate().filter(|&(_, vreg)| is_live(vreg)).peekable();
            let is_still_live = live.peek().is_some();
            node.fixed.take_if(|base| live.any(|(offset, _)| clobbers.contains(base.plus(offset))));
            is_still_live && node.fixed.is_some()
        });
    }

    /// The vreg in which a scalar source is read, which is a new one if the word has to be loaded.
    #[inline]
    fn read(&mut self, problem: &Problem, word: Word) -> VReg {
        match self.current(word) {
            Some(vreg) => vreg,
            None if word.is_defined() => self.load(problem, word),
            None => VReg::NONE,
        }
    }

    #[inline(never)]
    fn load(&mut self, problem: &Problem, word: Word) -> VReg {
        let vreg = self.add_node(1, 1, None);
        let node = self.graph.node_of(vreg);
        trace!("n{node} is a load of {word}, which is in no register");
        self.graph.nodes[node].is_constant = !problem.is_variable(word);
        self.begin(vreg, word);
        self.tick();
        vreg
    }

    #[inline]
    fn write(&mut self, problem: &Problem, result: OperandId) {
        let operand = problem.operand(result);
        let words = problem.words(operand.value);
        let mut first = self.graph.operand_vregs[result.index()];
        if first == VReg::NONE {
            first = self.add_node(words.len(), operand.align, operand.fixed);
            self.graph.operand_vregs[result.index()] = first;
        }
        self.limit(problem, first, operand);
        for (component, &word) in words.iter().enumerate() {
            self.begin(first.plus(component), word);
        }
    }

    /// Adds a node, and returns its first vreg.
    #[inline]
    pub(super) fn add_node(&mut self, width: usize, align: u8, fixed: Option<Reg>) -> VReg {
        let ConstraintGraph { nodes, vregs, .. } = &mut self.graph;
        let (first, node) = (VReg(vregs.len() as u32), nodes.len() as u32);
        let vreg = VRegData { node, segment: u32::MAX, word: Word::UNDEFINED, since: 0 };
        vregs.extend(std::iter::repeat_n(vreg, width));
        nodes.push(Node {
            first,
            width: width as u8,
            align,
            fixed,
            mask: None,
            is_constant: false,
            area: 0,
        });
        self.fixed.extend(fixed.map(|_| node));
        first
    }

    /// Ends the present tick. The vregs that are live now constrain each other.
    #[inline]
    pub(super) fn tick(&mut self) {
        self.graph.now += 1;
    }

    /// Notes a copy between two nodes. Within one node, no placement could save it.
    #[inline]
    pub(super) fn add_affinity(&mut self, own: VReg, other: VReg) {
        self.add_bias(own, other, 0);
    }

    /// Notes that it saves an instruction if `other` is `distance` registers after `own`.
    #[inline]
    pub(super) fn add_bias(&mut self, own: VReg, other: VReg, distance: i8) {
        if own != VReg::NONE
            && other != VReg::NONE
            && self.graph.node_of(own) != self.graph.node_of(other)
        {
            let affinity = Affinity { own, other, distance, weight: self.weight };
            self.affinities.extend([
                affinity,
                Affinity { own: other, other: own, distance: -distance, ..affinity },
            ]);
        }
    }

    /// The live vreg of `word`.
    #[inline]
    pub(super) fn current(&self, word: Word) -> Option<VReg> {
        self.vreg_of.get(word.index()).copied().filter(|&vreg| vreg != VReg::NONE)
    }

    #[inline]
    pub(super) fn begin(&mut self, vreg: VReg, word: Word) {
        debug_assert_eq!(self.current(word), None, "{word} would have two current vregs");
        let data = &mut self.graph.vregs[vreg.index()];
        (data.word, data.since) = (word, self.graph.now);
        self.vreg_of[word.index()] = vreg;
    }

    #[inline]
    pub(super) fn end(&mut self, vreg: VReg) {
        let VRegData { word, since, .. } = self.graph.vregs[vreg.index()];
        self.graph.cover(vreg, since, self.graph.now, VReg::NONE);
        self.vreg_of[word.index()] = VReg::NONE;
    }

    #[inline]
    pub(super) fn end_word(&mut self, word: Word) {
        if let Some(vreg) = self.current(word) {
            self.end(vreg);
        }
    }

    #[inline]
    fn end_components(&mut self, problem: &Problem, operand: OperandId, components: u64) {
        let words = problem.operand_words(operand);
        ones([components]).for_each(|component| self.end_word(words[component]));
    }
}
