//! Lowers register pressure to a limit, before any register is chosen.
//!
//! Before: liveness. After: a [`Residency`] in which no instruction has more words in the allowed
//! registers than fit, unless its own operands are more. Any residency is correct, as a word that
//! is read while it is not resident is filled there. Each block is scanned once, and edges are left
//! to the rewriter, so a loop needs no iteration.
//!
//! After Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": scan
//! each block, and where registers run out, evict the word whose next read is furthest away. It
//! departs from the paper in three ways. It works on words, so half a vector can be spilled. A word
//! that is already in memory is the cheaper victim. And an eviction takes effect at the victim's
//! last access instead of at the point of need, which leaves slack for the assignment.
//!
//! An [`EvictionPolicy`] can choose the victims instead.
//!
//! Most blocks evict nothing. A bound on the pressure shows that, and they are passed with a few
//! operations on sets.

mod entry;
mod policy;
mod ranking;
#[cfg(test)]
mod tests;
mod trim;

use smallvec::SmallVec;

pub use self::policy::{Candidate, EvictionPolicy};
pub(crate) use self::ranking::{ByGain, ByPolicy, Ranking};
use super::residency::release_at;
use super::room::{extra_for_sources, most_waste, room_across};
use super::sets::count_ones;
use super::{BlockSets, Liveness, NextUses, Residency};
use crate::shared::lists::{Marks, reset};
use crate::{Block, Inst, OperandId, Problem, RegSet, Word};

/// The distance of a word that is never read again.
const NEVER: u32 = u32::MAX;

/// The pressure-driven spiller. It only plans: a [`Rewriter`](crate::shared::edits::Rewriter)
/// places the stores and the code on the edges.
#[derive(Clone, Debug, Default)]
pub struct Spiller {
    next_uses: NextUses,
    /// By block: the words that it is offered in registers, before trimming, and those it leaves
    /// there.
    offered: BlockSets,
    exits: BlockSets,
    /// Of the offered: those that something reads from that register, and those that it leaves
    /// alone.
    needed: BlockSets,
    untouched: BlockSets,
    /// By block: the words that its successors need in registers.
    needed_later: BlockSets,
    /// Words that have been evicted somewhere, so that their store is paid for.
    in_memory: Marks,
    /// The words in registers at the current point.
    resident: Vec<Resident>,
    /// Each resident word's position in `resident`.
    position: Vec<u32>,
    /// For each component of each operand of the block, last first: where its word is read next.
    next_reads: Vec<u32>,
    candidates: Vec<entry::EntryCandidate>,
    /// By column: the distance from the end of the block.
    distances: Vec<f32>,
    /// Scratch, by word.
    number: Vec<u32>,
    marks: Marks,
    stored_phis: Vec<(Block, Word)>,
    released: Vec<u64>,
}

#[derive(Clone, Copy, Debug)]
struct Resident {
    word: Word,
    /// Where it is read next, counted from the start of the block.
    next_read: u32,
    /// `None` if nothing in this block has touched it.
    last_access: Option<Inst>,
}

/// The instruction that the scan has reached.
#[derive(Clone, Copy, Debug)]
struct Point {
    block: Block,
    inst: Inst,
    /// Counted from the start of the block.
    offset: u32,
}

impl Spiller {
    /// Plans for the registers `allowed`.
    ///
    /// Pressure is within the limit wherever an instruction's own operands leave that possible. The
    /// plan counts registers: it does not promise that vectors fit without moves, and it takes a
    /// half for a whole word.
    pub fn plan<'a>(
        &'a mut self,
        problem: &Problem,
        liveness: &'a Liveness,
        allowed: RegSet,
    ) -> Residency<'a> {
        self.plan_by(problem, liveness, allowed, &mut ByGain)
    }

    /// [`plan`](Self::plan), with `policy` to choose the words that go to memory.
    ///
    /// It also ranks the words that enter a loop, and those that enter a join which lacks room for
    /// all. It cannot keep a word there that an edge would have to fill, unless that is a phi or the
    /// loop reads it. At a join, the phis that more edges would have to fill go first.
    pub fn plan_with<'a>(
        &'a mut self,
        problem: &Problem,
        liveness: &'a Liveness,
        allowed: RegSet,
        policy: &mut (impl EvictionPolicy + ?Sized),
    ) -> Residency<'a> {
        self.plan_by(problem, liveness, allowed, &mut ByPolicy::new(problem, policy))
    }

    pub(crate) fn plan_by<'a>(
        &'a mut self,
        problem: &Problem,
        liveness: &'a Liveness,
        allowed: RegSet,
        ranking: &mut impl Ranking,
    ) -> Residency<'a> {
        let columns = &liveness.columns;
        self.next_uses.compute(problem, liveness);
        let Self { offered, exits, needed, untouched, needed_later, .. } = self;
        [offered, exits, needed, untouched, needed_later]
            .into_iter()
            .for_each(|it| it.reset(columns));
        self.in_memory.reset(problem.word_count());
        reset(&mut self.position, problem.word_count(), u32::MAX);
        self.number.resize(problem.word_count(), 0);
        liveness.residency().released.clone_into(&mut self.released);
        for block in problem.blocks() {
            let at_entry = allowed - problem.reserved_at_entry(block).unwrap_or_default();
            self.enter(problem, liveness, block, at_entry.len(), ranking);
            if !self.pass_without_evicting(problem, liveness, block, allowed) {
                self.scan_block(problem, liveness, block, allowed, ranking);
            }
        }
        self.trim(problem, liveness);
        log::debug!(
            "spilling lowers the pressure from {} to {}, with {} words in memory",
            liveness.peak_pressure(),
            allowed.len(),
            (0..problem.word_count()).filter(|&word| self.in_memory.contains(word)).count(),
        );
        let Self { needed, released, stored_phis, .. } = self;
        Residency { columns, entries: needed, released, stored_phis }
    }

    /// Does what [`scan_block`](Self::scan_block) would, if `block` is sure to have room for all
    /// that it touches.
    fn pass_without_evicting(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        block: Block,
        allowed: RegSet,
    ) -> bool {
        let columns_read =
            liveness.reads(block).iter().filter_map(|read| liveness.columns.of(read.0));
        columns_read.for_each(|column| self.needed.insert(block, column));
        let (offered, read) = (self.offered.row(block), self.needed.row_mut(block));
        let live = liveness.live_in.row(block).iter().zip(offered).zip(&*read);
        // The pressure counts the words that stay in memory all through the block. They take no
        // room.
        let absent = count_ones(live.map(|((live, offered), read)| live & !offered & !read));
        let limit = allowed.len() + absent;
        let fits = |inst| {
            let reserved = problem.reserved(inst).map_or(0, |reserved| (reserved & allowed).len());
            liveness.pressure(inst) + most_waste(problem, inst) + reserved <= limit
        };
        if !problem.insts(block).all(fits) {
            read.fill(0);
            return false;
        }
        let (live_out, unwritten) = (liveness.live_out.row(block), liveness.unwritten.row(block));
        let (exits, untouched) = (self.exits.row_mut(block), self.untouched.row_mut(block));
        for limb in 0..read.len() {
            exits[limb] = (offered[limb] | read[limb] | !unwritten[limb]) & live_out[limb];
            untouched[limb] = offered[limb] & !read[limb];
            read[limb] &= offered[limb];
        }
        true
    }

    /// Takes the words that `block` is offered to those that it leaves, evicting on the way.
    fn scan_block(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        block: Block,
        allowed: RegSet,
        ranking: &mut impl Ranking,
    ) {
        for word in self.offered.words(&liveness.columns, block) {
            self.position[word.index()] = self.resident.len() as u32;
            let next_read = self.next_uses.at_entry(liveness, block, word);
            self.resident.push(Resident { word, next_read, last_access: None });
        }
        self.find_next_reads(problem, liveness, block);
        for (offset, inst) in problem.insts(block).enumerate() {
            // Whatever is read while it is still untouched is needed from the entry.
            problem.for_each_word_read(inst, |word| {
                if self.find(word).is_some_and(|at| self.resident[at].last_access.is_none())
                    && let Some(column) = liveness.columns.of(word)
                {
                    self.needed.insert(block, column);
                }
            });
            let point = Point { block, inst, offset: offset as u32 };
            self.step(problem, point, problem.usable_at(inst, allowed), ranking);
        }
        debug_assert!(self.next_reads.is_empty(), "each component in {block} has taken its own");
        for Resident { word, last_access, .. } in self.resident.drain(..) {
            let column = liveness.columns.of(word).expect("it is live out");
            self.exits.insert(block, column);
            if last_access.is_none() {
                self.untouched.insert(block, column);
            }
        }
    }

    /// Stacks up, for each variable component of each operand, where its word is read after that.
    fn find_next_reads(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        let (known, next_read) = (&mut self.marks, &mut self.number);
        known.reset(problem.word_count());
        let length = problem.insts(block).len() as u32;
        self.next_uses.exit_row(problem, liveness, (block, 0), &mut self.distances);
        let after_block = |word| match liveness.columns.of(word) {
            Some(column) if liveness.live_out.has(block, column) => {
                (self.distances[column] as u32).saturating_add(length).min(NEVER - 1)
            }
            _ => NEVER,
        };
        for (offset, inst) in problem.insts(block).enumerate().rev() {
            for word in words(problem, problem.sources(inst).chain(problem.results(inst))).rev() {
                let is_read = known.contains(word.index());
                self.next_reads.push(if is_read {
                    next_read[word.index()]
                } else {
                    after_block(word)
                });
            }
            for word in words(problem, problem.sources(inst)) {
                known.insert(word.index());
                next_read[word.index()] = offset as u32;
            }
        }
    }

    /// Makes room twice: for the sources, and then for the results, which can take the registers of
    /// sources that die or are evicted once read.
    fn step(
        &mut self,
        problem: &Problem,
        point: Point,
        allowed: RegSet,
        ranking: &mut impl Ranking,
    ) {
        let (Point { inst, offset, .. }, limit) = (point, allowed.len());
        let mut read = SmallVec::<[(Word, u32); 8]>::new();
        for word in words(problem, problem.sources(inst)) {
            let next_read = self.next_reads.pop().expect("one for each component");
            if !read.iter().any(|&(other, _)| other == word) {
                self.access(Resident { word, next_read: offset, last_access: Some(inst) });
                read.push((word, next_read));
            }
        }
        let extra = match problem.plain(inst) {
            Some(plain) if plain.sources == read.len() => 0,
            _ => extra_for_sources(problem, inst, read.len()),
        };
        self.evict_down_to(problem, point, limit.saturating_sub(extra), ranking);
        for (word, next_read) in read {
            match next_read {
                NEVER => self.remove(word),
                _ => self.access(Resident { word, next_read, last_access: Some(inst) }),
            }
        }
        let room = match problem.plain(inst) {
            Some(plain) => limit.saturating_sub(plain.words.len() - plain.sources),
            None => room_across(problem, inst, allowed),
        };
        self.evict_down_to(problem, point, room, ranking);
        for word in words(problem, problem.results(inst)) {
            let next_read = self.next_reads.pop().expect("one for each component");
            if next_read != NEVER {
                self.access(Resident { word, next_read, last_access: Some(inst) });
            }
        }
    }

    fn find(&self, word: Word) -> Option<usize> {
        let position = self.position[word.index()] as usize;
        self.resident.get(position).is_some_and(|other| other.word == word).then_some(position)
    }

    fn access(&mut self, access: Resident) {
        let Some(position) = self.find(access.word) else {
            self.position[access.word.index()] = self.resident.len() as u32;
            return self.resident.push(access);
        };
        self.resident[position] = access;
    }

    fn remove(&mut self, word: Word) {
        if let Some(position) = self.find(word) {
            self.resident.swap_remove(position);
            if let Some(moved) = self.resident.get(position) {
                self.position[moved.word.index()] = position as u32;
            }
        }
    }

    /// Evicts words that are read after `point` until `limit` are left.
    fn evict_down_to(
        &mut self,
        problem: &Problem,
        point: Point,
        limit: usize,
        ranking: &mut impl Ranking,
    ) {
        let Point { inst, offset: now, .. } = point;
        if self.resident.len() > limit {
            ranking.prepare(self.evictable(point).map(|(_, candidate)| candidate));
        }
        while self.resident.len() > limit {
            let highest = self.evictable(point).max_by_key(|&(_, it)| (ranking.rank(it), it.word));
            let Some((&victim, _)) = highest else { return };
            let needs_store = self.in_memory.insert(victim.word.index());
            log::trace!(
                "{inst}: {} is evicted, as only {limit} words fit: its next read is {} ahead{}",
                victim.word,
                victim.next_read - now,
                if needs_store { "" } else { ", and it is stored already" },
            );
            self.release(problem, victim);
            self.remove(victim.word);
        }
    }

    /// The resident words that the instruction at `point` has no more need to read.
    #[inline]
    fn evictable(&self, point: Point) -> impl Iterator<Item = (&Resident, Candidate)> {
        let Point { block, inst: at, offset } = point;
        self.resident.iter().filter(move |it| it.next_read > offset).map(move |resident| {
            let (word, distance) = (resident.word, resident.next_read - offset);
            let stored = self.in_memory.contains(word.index());
            (resident, Candidate { word, at, block, entering: false, distance, stored })
        })
    }

    /// Ends a residency at its last access. An entry that is never accessed is trimmed later.
    fn release(&mut self, problem: &Problem, resident: Resident) {
        let Some(inst) = resident.last_access else { return };
        let is_accessed = release_at(problem, &mut self.released, inst, resident.word);
        debug_assert!(is_accessed, "{inst} is the last access to {}", resident.word);
    }
}

/// The components of `operands` that have to be kept somewhere.
fn words<'a>(
    problem: &'a Problem,
    operands: impl DoubleEndedIterator<Item = OperandId> + 'a,
) -> impl DoubleEndedIterator<Item = Word> + 'a {
    let all = operands.flat_map(|operand| problem.operand_words(operand));
    all.copied().filter(|&word| problem.is_variable(word))
}
