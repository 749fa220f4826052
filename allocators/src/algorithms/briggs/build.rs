//! Builds the interference graph and the spill costs, in one forward pass.
//!
//! Results, phis, preloads and loads are nodes. So is each source with a constraint, to which its
//! words are copied just before the instruction: coalescing removes the copies that it can.
//!
//! After: two vregs of different nodes have an edge if they hold different words at once. It is enough
//! to add edges where a vreg begins, because in SSA form one of two overlapping live ranges is live
//! at the other's definition.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::class::Class;
use super::graph::{InterferenceGraph, Move, Node};
use super::spills::{Cut, Spills};
use crate::shared::analysis::Liveness;
use crate::shared::vreg::VReg;
use crate::{Block, Inst, OperandId, Origin, Problem, Reg, RegSet, Tier, Word};

/// The cost of a store or a fill, where that of rematerialising a constant is 1.
const MEMORY_COST: u64 = 2;

pub(super) fn build(
    problem: &Problem,
    liveness: &Liveness,
    spills: &Spills,
    tier: &Tier,
) -> InterferenceGraph {
    let mut builder = InterferenceBuilder {
        problem,
        spills,
        tier,
        graph: InterferenceGraph {
            operand_vregs: vec![None; problem.operand_count()],
            ..InterferenceGraph::default()
        },
        edges: Vec::new(),
        live: Vec::new(),
        defined_in: vec![None; problem.word_count()],
        charged: Vec::new(),
        weight: 0,
        deaths: 0,
    };
    for block in problem.blocks() {
        builder.enter(liveness, block);
        problem.insts(block).for_each(|inst| builder.add_inst(inst));
        builder.leave();
    }
    problem.blocks().for_each(|block| builder.join_phis(block));
    let InterferenceBuilder { mut graph, edges, .. } = builder;
    let both_ways = edges.iter().flat_map(|&[a, b]| [(a.index(), b), (b.index(), a)]);
    graph.neighbours.group(graph.node_of.len(), both_ways);
    graph.moves.sort_by_key(|copy| Reverse(copy.weight));
    graph
}

struct InterferenceBuilder<'a> {
    problem: &'a Problem,
    spills: &'a Spills,
    tier: &'a Tier,
    graph: InterferenceGraph,
    edges: Vec<[VReg; 2]>,
    live: Vec<LiveWord>,
    /// By word: the vreg of its definition, which it keeps unless it is spilled.
    defined_in: Vec<Option<VReg>>,
    /// By node.
    charged: Vec<ChargedAccesses>,
    /// The weight of the current block.
    weight: u64,
    /// Counts the points at which registers have come free or been destroyed.
    deaths: u32,
}

#[derive(Clone, Copy)]
struct LiveWord {
    word: Word,
    vreg: VReg,
    /// Its latest access in this block, and the count of deaths just after that.
    access: Option<(Inst, u32)>,
}

/// What a node's spill cost already includes. One store or fill moves a whole vector.
#[derive(Clone, Copy, Default)]
struct ChargedAccesses {
    has_store: bool,
    latest_load: Option<Inst>,
}

impl InterferenceBuilder<'_> {
    fn enter(&mut self, liveness: &Liveness, block: Block) {
        self.weight = self.problem.weight(block);
        let entering = self.spills.residency(liveness).at_entry(block);
        let known = |&word: &Word| Some((word, self.defined_in[word.index()]?));
        let old = entering.iter().filter_map(known);
        self.live.extend(old.map(|(word, vreg)| LiveWord { word, vreg, access: None }));
        for &word in entering {
            let vreg = self.defined_in[word.index()].unwrap_or_else(|| {
                let vreg = match self.problem.origin(word) {
                    Origin::Preload(reg) => self.add_copy_of_fixed(1, 1, reg),
                    _ => self.add_node(1, 1),
                };
                self.begin(word, vreg);
                self.add_cut(vreg, word, Cut::Entries(word));
                vreg
            });
            self.defined_in[word.index()] = Some(vreg);
            self.graph.entry_vregs.push(vreg);
        }
        self.graph.entry_vregs.close();
    }

    fn leave(&mut self) {
        while let Some(LiveWord { word, vreg, access }) = self.live.pop() {
            if let Some((inst, _)) = access {
                self.add_cut(vreg, word, Cut::Exit(word, inst));
            }
        }
    }

    /// Adds the moves into the phis of the successor of `block`.
    fn join_phis(&mut self, block: Block) {
        let weight = self.problem.weight(block);
        for (phi, source) in self.problem.phi_copies(block) {
            let vreg_of = |word: Word| {
                self.defined_in.get(word.index())?.filter(|_| !self.spills.is_spilled(word))
            };
            let (Some(to), from) = (vreg_of(phi), vreg_of(source)) else { continue };
            if !source.is_defined() || from == Some(to) {
                continue;
            }
            // Spilling one end alone puts a store or a fill on the edge.
            let cost = MEMORY_COST * weight;
            if let Some(from) = from {
                self.node(from).spill_cost += cost;
                self.graph.moves.push(Move { ends: [to, from], weight, shared_cost: 2 * cost });
            }
            if from.is_some() || self.problem.origin(source) == Origin::Constant {
                self.node(to).spill_cost += cost;
            }
        }
    }

    fn add_inst(&mut self, inst: Inst) {
        let problem = self.problem;
        problem.for_each_word_read(inst, |word| self.charge_read(word, inst));
        let mut constrained = SmallVec::<[(OperandId, Option<OperandId>); 4]>::new();
        for source in problem.sources(inst) {
            match (problem.operand_words(source), problem.result_tied_to(inst, source)) {
                (&[word], None) if problem.is_loose(source) => {
                    self.graph.operand_vregs[source.index()] =
                        word.is_defined().then(|| self.load(word));
                }
                (_, tie) => constrained.push((source, tie)),
            }
        }
        let mut copies = SmallVec::<[VReg; 16]>::new();
        for (source, tie) in constrained {
            self.gather(source, tie, &mut copies);
        }
        self.live.retain(|live| !copies.contains(&live.vreg));
        self.finish_accesses(inst, problem.sources(inst));

        let fixed = problem.results(inst).map(|result| problem.fixed_span(result));
        let fixed = fixed.filter(|span| !span.is_empty());
        for destroyed in fixed.chain(problem.clobbers(inst).copied()) {
            self.destroy(destroyed);
        }
        problem.results(inst).for_each(|result| self.write(result));
        self.finish_accesses(inst, problem.results(inst));
    }

    /// Counts the load that a read would need if its word were spilled. By Chaitin's rule there is
    /// none if nothing has died since the last access: the register would be of no use to others.
    fn charge_read(&mut self, word: Word, inst: Inst) {
        let Some(LiveWord { vreg, access, .. }) = self.find(word).map(|at| self.live[at]) else {
            return;
        };
        let cut = match access {
            Some((_, deaths)) if deaths == self.deaths => return,
            Some((last, _)) => Cut::Gap(word, last),
            None => Cut::Entries(word),
        };
        self.add_cut(vreg, word, cut);
        let charged = &mut self.charged[self.graph.node_of[vreg.index()]];
        if self.problem.origin(word) == Origin::Constant {
            self.node(vreg).spill_cost += self.weight;
        } else if charged.latest_load.replace(inst) != Some(inst) {
            self.node(vreg).spill_cost += MEMORY_COST * self.weight;
        }
    }

    /// Notes a way to shorten the range of `word`, and counts the store that it takes.
    fn add_cut(&mut self, vreg: VReg, word: Word, cut: Cut) {
        let origin = self.problem.origin(word);
        if !self.tier.may_spill && origin != Origin::Constant {
            return;
        }
        self.node(vreg).cuts.push(cut);
        let block = match origin {
            _ if self.spills.is_spilled(word) => return,
            Origin::Constant | Origin::Phi(_) => return,
            Origin::Preload(_) => Block::new(0),
            Origin::Result(inst) => self.problem.block_of(inst),
        };
        if !std::mem::replace(&mut self.charged[self.graph.node_of[vreg.index()]].has_store, true) {
            self.node(vreg).spill_cost += MEMORY_COST * self.problem.weight(block);
        }
    }

    /// The vreg of `word`, which is a new one if the word is in no register.
    fn load(&mut self, word: Word) -> VReg {
        self.find(word).map(|at| self.live[at].vreg).unwrap_or_else(|| {
            let vreg = self.add_node(1, 1);
            self.begin(word, vreg);
            vreg
        })
    }

    /// Makes the node of a constrained source, which is also that of the result tied to it. Adds
    /// the vregs that last only until the instruction to `copies`.
    fn gather(
        &mut self,
        source: OperandId,
        tie: Option<OperandId>,
        copies: &mut SmallVec<[VReg; 16]>,
    ) {
        let operands = || tie.into_iter().chain([source]).map(|id| self.problem.operand(id));
        let width =
            operands().fold(1, |width, operand| width.max(self.problem.width(operand.value)));
        let align = operands().fold(1, |align, operand| align.max(operand.align));
        let fixed = operands().find_map(|operand| operand.fixed);
        let first = match fixed {
            Some(base) => self.add_precoloured(width, base),
            None => self.add_node(width, align),
        };
        for id in tie.into_iter().chain([source]) {
            self.graph.operand_vregs[id.index()] = Some(first);
        }
        let words = self.problem.operand_words(source).iter().enumerate();
        for (component, &word) in words.filter(|(_, word)| word.is_defined()) {
            let (vreg, original) = (first.plus(component), self.find(word));
            if let Some(at) = original {
                self.add_move(vreg, self.live[at].vreg);
            }
            // A word that is loaded straight into a vector can go on living there.
            if original.is_some() || tie.is_some() || fixed.is_some() {
                copies.push(vreg);
            }
            self.begin(word, vreg);
        }
    }

    fn write(&mut self, result: OperandId) {
        let (operand, words) = (self.problem.operand(result), self.problem.operand_words(result));
        let first = match (self.graph.operand_vregs[result.index()], operand.fixed) {
            (_, Some(base)) => self.add_copy_of_fixed(words.len(), operand.align, base),
            (Some(tied), None) if !self.node(tied).is_precoloured => tied,
            (Some(tied), None) => {
                let base = self.node(tied).class.bases().first().unwrap_or_default();
                self.destroy(RegSet::span(base, words.len()));
                self.add_copy_of_fixed(words.len(), operand.align, base)
            }
            (None, None) => self.add_node(words.len(), operand.align),
        };
        self.graph.operand_vregs[result.index()] = Some(first);
        for (component, &word) in words.iter().enumerate() {
            self.begin(word, first.plus(component));
            self.defined_in[word.index()] = Some(first.plus(component));
        }
    }

    /// Ends the ranges that end at `operands`, and notes the access to the others.
    fn finish_accesses(&mut self, inst: Inst, operands: impl Iterator<Item = OperandId> + Clone) {
        for operand in operands.clone() {
            for (component, &word) in self.problem.operand_words(operand).iter().enumerate() {
                if self.spills.ending(operand) >> component & 1 != 0 {
                    self.live.retain(|live| live.word != word);
                    self.deaths += 1;
                }
            }
        }
        for &word in operands.flat_map(|operand| self.problem.operand_words(operand)) {
            if let Some(at) = self.find(word) {
                self.live[at].access = Some((inst, self.deaths));
            }
        }
    }

    /// Keeps every live vreg out of `registers`.
    fn destroy(&mut self, registers: RegSet) {
        self.deaths += 1;
        for live in &self.live {
            let node = &mut self.graph.nodes[self.graph.node_of[live.vreg.index()]];
            node.class.remove(registers >> (live.vreg.0 - node.vregs.start) as usize);
        }
    }

    /// Makes `vreg` live. It interferes with every live vreg that holds another word.
    fn begin(&mut self, word: Word, vreg: VReg) {
        let own = &self.graph.nodes[self.graph.node_of[vreg.index()]].vregs;
        let others =
            self.live.iter().filter(|live| live.word != word && !own.contains(&live.vreg.0));
        self.edges.extend(others.map(|live| [vreg, live.vreg]));
        self.live.push(LiveWord { word, vreg, access: None });
        self.graph.words[vreg.index()] = word;
    }

    fn find(&self, word: Word) -> Option<usize> {
        self.live.iter().position(|live| live.word == word)
    }

    fn node(&mut self, vreg: VReg) -> &mut Node {
        &mut self.graph.nodes[self.graph.node_of[vreg.index()]]
    }

    fn add_move(&mut self, to: VReg, from: VReg) {
        self.graph.moves.push(Move { ends: [to, from], weight: self.weight, shared_cost: 0 });
    }

    fn add_node(&mut self, width: usize, align: u8) -> VReg {
        self.push_node(
            width,
            Class::new(self.tier.allowed.bases(width, align.into()), align),
            false,
        )
    }

    fn add_precoloured(&mut self, width: usize, base: Reg) -> VReg {
        self.push_node(width, Class::new(RegSet::span(base, 1), 1), true)
    }

    /// Adds a node that is copied from the fixed register `base`. It may stay there, even outside
    /// the tier.
    fn add_copy_of_fixed(&mut self, width: usize, align: u8, base: Reg) -> VReg {
        let bases = self.tier.allowed.bases(width, align.into()) | RegSet::span(base, 1);
        let fixed = self.add_precoloured(width, base);
        let first = self.push_node(width, Class::new(bases, align), false);
        (0..width).for_each(|offset| self.add_move(first.plus(offset), fixed.plus(offset)));
        first
    }

    fn push_node(&mut self, width: usize, class: Class, is_precoloured: bool) -> VReg {
        let InterferenceGraph { nodes, node_of, words, .. } = &mut self.graph;
        let first = VReg(node_of.len() as u32);
        node_of.extend(std::iter::repeat_n(nodes.len(), width));
        words.resize(node_of.len(), Word::UNDEFINED);
        let vregs = first.0..first.plus(width).0;
        nodes.push(Node { vregs, class, is_precoloured, spill_cost: 0, cuts: Vec::new() });
        self.charged.push(ChargedAccesses::default());
        first
    }
}
