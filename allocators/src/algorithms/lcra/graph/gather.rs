//! Makes the nodes in which constrained sources are read.
//!
//! A source gets a node of its own, so that its alignment or fixed register binds its words for one
//! tick only. Each component has an affinity to its word's vreg, and is a copy if that is not met.
//!
//! A word that is read again and again in the same place of a vector, beside ever new partners, could
//! be copied each time: think of texture lookups at `[x1 y]`, `[x2 y]` and `[x3 y]`. So such vectors
//! share one node, in which the copy of `y` stays.
//!
//! That is a loss if the machine reads its sources late and the lookups are close together: `x2` could
//! not be written until the first had let go of `x1`. Then each gets registers of its own.

use log::trace;

use super::{GraphBuilder, Tick};
use crate::shared::forecast::Slot;
use crate::shared::vreg::VReg;
use crate::{Inst, Operand, OperandId, Problem, Word};

/// How many of a block's latest vectors are remembered, which bounds the search, and for how many
/// ticks: a copy that is kept takes a register all the while.
const REMEMBERED: usize = 4;
const LONGEST_WAIT: Tick = 96;

/// A vector that was gathered in this block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gathered {
    source: OperandId,
    first: VReg,
    at: Tick,
    /// Whether a later vector can have its node.
    can_share: bool,
    /// Until which slot of the forecast it is held, if its instruction reads late.
    held_until: Option<Slot>,
}

impl Gathered {
    /// Whether other `words` that are read in `slot` would have to wait for its registers.
    fn is_in_the_way(&self, problem: &Problem, words: &[Word], slot: Option<Slot>) -> bool {
        slot < self.held_until && problem.operand_words(self.source) != words
    }
}

impl GraphBuilder {
    /// Finds the node of `source`, which is also that of a result tied to it. All of an instruction's
    /// share one tick. Copies stay only if there `is_room` for them.
    pub(super) fn gather(
        &mut self,
        problem: &Problem,
        inst: Inst,
        source: OperandId,
        tie: Option<OperandId>,
        is_room: bool,
    ) {
        let (operand, result) = (problem.operand(source), tie.map(|it| problem.operand(it)));
        let words = problem.words(operand.value);
        if let Some(first) = self.already_in_a_row(operand, words).filter(|_| tie.is_none()) {
            self.graph.operand_vregs[source.index()] = first;
            return;
        }
        let written = result.map_or(0, |result| problem.width(result.value));
        let align = result.map_or(1, |result| result.align).max(operand.align);
        let fixed = operand.fixed.or(result.and_then(|result| result.fixed));
        let can_share = is_room && tie.is_none() && fixed.is_none() && operand.class.is_none();
        let issue = self.forecast.of(problem, inst);
        let slot = issue.map(|it| it.start);
        let earlier = can_share.then(|| self.take_similar(problem, operand, words, slot)).flatten();
        let first = match earlier {
            Some(earlier) => earlier.first,
            None => self.add_node(words.len().max(written), align, fixed),
        };
        self.limit(problem, first, operand);
        if earlier.is_some() {
            trace!(
                "{} keeps its copies for another read",
                self.graph.name(self.graph.node_of(first))
            );
        }
        for id in tie.into_iter().chain([source]) {
            self.graph.operand_vregs[id.index()] = first;
        }
        let now = self.graph.now;
        for (component, &word) in words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
            let kept = earlier.filter(|it| problem.operand_words(it.source)[component] == word);
            // A word that was loaded into this vreg has lived on in it after that read.
            let free_from =
                self.graph.segments(first.plus(component)).next().map_or(0, |it| it.end);
            let start = kept.map_or(now, |earlier| free_from.clamp(earlier.at + 1, now));
            match (first.plus(component), self.current(word)) {
                (vreg, Some(current)) if vreg == current => {}
                (vreg, Some(current)) => {
                    self.copy(current, vreg, start);
                    // Coalescing both with the word would put this vector on top of that one.
                    let has_word = |it: &&Gathered| {
                        problem.operand_words(it.source).get(component) == Some(&word)
                    };
                    let is_held = self
                        .gathered
                        .iter()
                        .filter(has_word)
                        .any(|it| it.is_in_the_way(problem, words, slot));
                    if kept.is_none() && !is_held {
                        self.add_affinity(vreg, current);
                    }
                }
                // A word that is loaded straight into a vector goes on living in that vreg.
                (vreg, None) if component >= written => self.begin(vreg, word),
                // Here the tied result overwrites it.
                (vreg, None) => self.graph.cover(vreg, now, now + 1, VReg::NONE),
            }
        }
        let held_until = issue.filter(|it| it.released > it.start).map(|it| it.released);
        if can_share || held_until.is_some() {
            self.gathered.drain(..(self.gathered.len() + 1).saturating_sub(REMEMBERED));
            self.gathered.push(Gathered { source, first, at: now, can_share, held_until });
        }
    }

    /// Makes `vreg` hold the word of `original` from `start` to the end of this tick. Meanwhile the
    /// two can share a register.
    ///
    /// A kept copy can start before `original` does, if the word was reloaded between the two reads.
    /// It may still share that register, although until the reload another word or a clobber can
    /// have it. The walk then copies again.
    fn copy(&mut self, original: VReg, vreg: VReg, start: Tick) {
        let end = self.graph.now + 1;
        let since = std::mem::replace(&mut self.graph.vregs[original.index()].since, end);
        self.graph.cover(original, since, start, VReg::NONE);
        self.graph.cover(original, since.max(start), end, vreg);
        self.graph.cover(vreg, start, end, original);
    }

    /// The earlier vector whose node saves the most copies, if any saves some.
    fn take_similar(
        &mut self,
        problem: &Problem,
        operand: Operand,
        words: &[Word],
        slot: Option<Slot>,
    ) -> Option<Gathered> {
        let saving = |earlier: &Gathered| {
            let (node, held) =
                (self.graph.node_of(earlier.first), problem.operand_words(earlier.source));
            let suits = earlier.can_share
                && !earlier.is_in_the_way(problem, words, slot)
                && held.len() == words.len()
                && self.graph.nodes[node].align == operand.align;
            if !suits || !(1..=LONGEST_WAIT).contains(&(self.graph.now - earlier.at)) {
                return 0;
            }
            let savings = words.iter().zip(held).enumerate().map(|(component, (&word, &held))| {
                let since = |vreg: VReg| self.graph.vregs[vreg.index()].since;
                match self.current(word) {
                    // The earlier word still lives in that vreg, which outweighs any saving.
                    _ if word != held
                        && self.current(held) == Some(earlier.first.plus(component)) =>
                    {
                        -(Problem::MAX_WIDE_WIDTH as i32)
                    }
                    Some(_) if word == held => 1,
                    // It was live beside the word that it replaces, so it must be copied in.
                    Some(vreg) if since(vreg) <= earlier.at => -1,
                    _ => 0,
                }
            });
            savings.sum()
        };
        let savings = self.gathered.iter().map(saving).enumerate();
        let (best, _) = savings.filter(|it| it.1 > 0).max_by_key(|it| it.1)?;
        Some(self.gathered.remove(best))
    }

    /// The first vreg of `words`, if they are consecutive vregs of a node that suits `operand`.
    fn already_in_a_row(&self, operand: Operand, words: &[Word]) -> Option<VReg> {
        let first = self
            .current(words[0])
            .filter(|_| operand.fixed.is_none() && operand.class.is_none())?;
        let (node, offset) =
            (&self.graph.nodes[self.graph.node_of(first)], self.graph.offset_of(first));
        let suits = offset + words.len() <= node.width.into()
            && node.align >= operand.align
            && offset % usize::from(operand.align) == 0;
        let follows = |(component, &word)| self.current(word) == Some(first.plus(component));
        (suits && words.iter().enumerate().all(follows)).then_some(first)
    }
}
