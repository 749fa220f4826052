//! Leaves SSA form, copying where Mesa does.
//!
//! Before: a valid Problem. After: code without phis or identities, in which a tied source and its
//! result are the same words of one node. Some copies are dead.
//!
//! Each phi has a variable that its predecessors write and that only its own block reads, so the
//! writes on one edge cannot disturb each other, and a producer in a predecessor can write it
//! early. A block that is its own predecessor takes neither shortcut on that edge.

use smallvec::SmallVec;

use super::code::{Access, Node, NodeCode, Op, WordMask, offsets};
use crate::shared::lists::reset;
use crate::{Block, Identity, IdentityKind, Inst, Operand, Origin, Problem, Value};

/// What is known about one value.
#[derive(Clone, Copy, Debug, Default)]
struct ValueInfo {
    /// Its node and its offset in it. A constant or undefined value that nothing defines has none.
    home: Option<(Node, u8)>,
    /// For a phi: its block and its variable.
    variable: Option<(Block, Node)>,
    /// The block whose instruction, identity or phi defines it.
    producer: Option<Block>,
    /// How often `home` is read.
    reads: u32,
}

/// The pass's buffers.
#[derive(Debug, Default)]
pub(super) struct OutOfSsa {
    infos: Vec<ValueInfo>,
}

impl OutOfSsa {
    pub fn lower(&mut self, problem: &Problem, code: &mut NodeCode) {
        code.clear();
        reset(&mut self.infos, problem.values().len(), ValueInfo::default());
        let mut pass = Lowerer { problem, code, infos: &mut self.infos };
        pass.survey();
        pass.let_producers_write_variables();
        pass.entry();
        let mut identities = problem.identities().peekable();
        for block in problem.blocks() {
            pass.read_variables(block);
            for inst in problem.insts(block) {
                while let Some(identity) = identities.next_if(|next| next.before == inst) {
                    pass.identity(block, &identity);
                }
                if inst == problem.terminator(block) {
                    pass.write_variables(block);
                }
                pass.inst(block, inst);
            }
            pass.code.end_block();
        }
    }
}

struct Lowerer<'a> {
    problem: &'a Problem,
    code: &'a mut NodeCode,
    infos: &'a mut [ValueInfo],
}

/// The block, if any, whose phi variables a read can use in place of the phis' own nodes.
type Within = Option<Block>;

/// The phis of `block`'s successor, each with its source, and where those sources are read.
/// Mesa lowers phis in block order, so only the copies on a back edge read variables.
fn edge(problem: &Problem, block: Block) -> impl Iterator<Item = (Value, Value, Within)> {
    problem.successors(block).first().into_iter().flat_map(move |&successor| {
        let within = (successor < block).then_some(block);
        let pairs = problem.phis(successor).iter().zip(problem.phi_sources(block));
        pairs.map(move |(&phi, &source)| (phi, source, within))
    })
}

impl Lowerer<'_> {
    /// Finds each value's producer, counts its reads and gives each phi its variable.
    fn survey(&mut self) {
        let problem = self.problem;
        let mut identities = problem.identities().peekable();
        for block in problem.blocks() {
            for &phi in problem.phis(block) {
                self.infos[phi.index()].variable = Some((block, self.code.add_node(phi)));
                self.infos[phi.index()].producer = Some(block);
            }
            let last = problem.terminator(block);
            while let Some(identity) = identities.next_if(|next| next.before <= last) {
                self.infos[identity.result.index()].producer = Some(block);
                // An alias outlives the block, so it cannot be one of a variable.
                let within = (identity.kind != IdentityKind::Split).then_some(block);
                for source in identity.sources.iter().flatten() {
                    self.count_read(source.value, within);
                }
            }
            for inst in problem.insts(block) {
                for source in problem.sources(inst) {
                    self.count_read(problem.operand(source).value, Some(block));
                }
                for result in problem.results(inst) {
                    self.infos[problem.operand(result).value.index()].producer = Some(block);
                }
            }
            edge(problem, block).for_each(|(_, source, within)| self.count_read(source, within));
        }
    }

    fn count_read(&mut self, value: Value, within: Within) {
        self.infos[value.index()].reads += u32::from(self.variable(value, within).is_none());
    }

    fn variable(&self, value: Value, within: Within) -> Option<Node> {
        let (block, node) = self.infos[value.index()].variable?;
        (within == Some(block)).then_some(node)
    }

    fn variable_of(&self, phi: Value) -> Node {
        self.infos[phi.index()].variable.expect("every phi has a variable").1
    }

    /// A value that only a phi reads, and that the predecessor produces, lives in the variable.
    fn let_producers_write_variables(&mut self) {
        let problem = self.problem;
        for block in problem.blocks().filter(|&block| problem.successors(block) != [block]) {
            for (phi, source, within) in edge(problem, block) {
                let info = self.infos[source.index()];
                if info.producer == Some(block)
                    && info.reads == 1
                    && self.variable(source, within).is_none()
                    && self.defined(source) != 0
                {
                    self.infos[source.index()].home = Some((self.variable_of(phi), 0));
                }
            }
        }
    }

    fn defined(&self, value: Value) -> WordMask {
        let words = self.problem.words(value).iter().rev();
        words.fold(0, |mask, word| mask << 1 | WordMask::from(word.is_defined()))
    }

    /// Where a value can be read, unless it is in no node.
    fn locate(&self, value: Value, within: Within) -> Option<(Node, u8)> {
        self.variable(value, within).map(|node| (node, 0)).or(self.infos[value.index()].home)
    }

    /// The node at whose start a value is written.
    fn define(&mut self, value: Value) -> Node {
        self.infos[value.index()].home.get_or_insert_with(|| (self.code.add_node(value), 0)).0
    }

    /// Puts component `index` of `value`, which is defined, into `to`.
    fn copy(&mut self, value: Value, index: usize, within: Within, to: Access) {
        if let Some((node, offset)) = self.locate(value, within) {
            self.code.push(Op::Move, &[Access::word(node, usize::from(offset) + index)], &[to]);
        } else {
            let word = self.problem.words(value)[index];
            debug_assert_eq!(self.problem.origin(word), Origin::Constant);
            self.code.push(Op::Remat(word), &[], &[to]);
        }
    }

    fn entry(&mut self) {
        let problem = self.problem;
        let preloads = problem.preloads().iter().map(|&(value, reg)| Access {
            fixed: Some(reg),
            ..Access::new(self.define(value), 0, problem.width(value))
        });
        let preloads: SmallVec<[Access; 16]> = preloads.collect();
        self.code.push(Op::Entry, &[], &preloads);
    }

    fn read_variables(&mut self, block: Block) {
        for &phi in self.problem.phis(block) {
            let to = Access::word(self.define(phi), 0);
            self.copy(phi, 0, Some(block), to);
        }
    }

    fn write_variables(&mut self, block: Block) {
        for (phi, source, within) in edge(self.problem, block) {
            let to = Access::word(self.variable_of(phi), 0);
            if self.defined(source) == 0 {
                self.code.push(Op::Undefined, &[], &[to]);
            } else if self.locate(source, within) != Some((to.node, 0)) {
                self.copy(source, 0, within, to);
            }
        }
    }

    /// A split names words of its vector's node. Anything else is copied word by word.
    fn identity(&mut self, block: Block, identity: &Identity) {
        let is_split = identity.kind == IdentityKind::Split;
        if is_split
            && self.infos[identity.result.index()].home.is_none()
            && let Some(first) = identity.sources[0]
            && let Some((node, offset)) = self.locate(first.value, None)
        {
            self.infos[identity.result.index()].home = Some((node, offset + first.index));
            return;
        }
        let (node, within) = (self.define(identity.result), (!is_split).then_some(block));
        for offset in offsets(self.defined(identity.result)) {
            let source = identity.sources[offset].expect("a defined component has a source");
            self.copy(source.value, source.index.into(), within, Access::word(node, offset));
        }
    }

    fn inst(&mut self, block: Block, inst: Inst) {
        let problem = self.problem;
        let mut writes = SmallVec::<[Access; 2]>::new();
        for result in problem.results(inst).map(|id| problem.operand(id)) {
            let node = self.define(result.value);
            writes.push(self.access(result, node, 0));
        }
        let mut reads = SmallVec::<[Access; 8]>::new();
        for (index, source) in problem.sources(inst).map(|id| problem.operand(id)).enumerate() {
            let tie = writes.iter().find(|write| write.tied.map(usize::from) == Some(index));
            let (node, offset) = match (tie, self.locate(source.value, Some(block))) {
                (None, Some(home)) => home,
                _ => {
                    let node = tie.map_or_else(|| self.code.add_node(source.value), |w| w.node);
                    for offset in offsets(self.defined(source.value)) {
                        self.copy(source.value, offset, Some(block), Access::word(node, offset));
                    }
                    (node, 0)
                }
            };
            reads.push(self.access(source, node, offset));
        }
        self.code.push(Op::Inst(inst), &reads, &writes);
    }

    fn access(&self, operand: Operand, node: Node, offset: u8) -> Access {
        let Operand { value, fixed, align, tied, .. } = operand;
        let (width, mask) = (self.problem.width(value) as u8, self.defined(value) << offset);
        Access { node, start: offset, width, mask, align, fixed, tied }
    }
}
