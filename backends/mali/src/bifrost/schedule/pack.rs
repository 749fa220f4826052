//! Fills a block's tuples and clauses greedily, from its end to its start.
//!
//! Going backwards, all readers of a result are placed before it is, so it is known whether the
//! result needs a write port or can live on a passthrough alone.

use rabench_allocators::Reg;
use smallvec::SmallVec;

use super::constants::{self, Fetch};
use super::demands::{Demands, Mask, Unit, members};
use super::ready::Ready;
use super::{Clause, Slot, Tuple};
use crate::bifrost::isa::{CLAUSE_SIZE, CLAUSE_TUPLES, PORTS, READ_PORTS};

/// The clauses, still without waits, for the instructions of a block after which `live` is live.
pub(super) fn block(block: &[Demands], mut live: Mask, ready: &mut Ready) -> Vec<Clause> {
    ready.reset(block);
    let mut clauses = Vec::new();
    while !ready.is_empty() {
        let mut clause = OpenClause { live, must_write: live, ..OpenClause::default() };
        while !clause.is_full() && clause.grow(block, ready) {}
        assert!(clause.flushes_to_zero.is_some(), "an empty clause holds any one instruction");
        live = clause.live;
        clauses.push(clause.close());
    }
    clauses.reverse();
    clauses
}

/// What the instructions of one tuple use between them.
#[derive(Clone, Copy, Default)]
struct Usage {
    has_add: bool,
    fetch: Fetch,
    reads: Mask,
    first_read: Option<Reg>,
    not_from_fma: Mask,
    not_from_previous: Mask,
    /// The results that spare the next tuple a read port.
    passed_on: Mask,
    write_back: Mask,
    /// Counts a register twice if both slots write it.
    write_ports: usize,
}

/// The end of a clause, which grows towards its start.
#[derive(Default)]
struct OpenClause {
    /// Last first.
    tuples: SmallVec<[Tuple; CLAUSE_TUPLES]>,
    fetches: SmallVec<[Fetch; CLAUSE_TUPLES]>,
    constant_words: usize,
    has_message: bool,
    /// The mode of its instructions, once it has one.
    flushes_to_zero: Option<bool>,
    /// What its instructions read or write.
    touched: Mask,
    /// What its message reads straight from the register file.
    staged: Mask,
    /// What is live before its instructions.
    live: Mask,
    /// The tuple after the one being filled.
    next: Usage,
    /// The results of the tuple being filled that a passthrough to `next` would not serve.
    must_write: Mask,
}

impl OpenClause {
    /// Tuples plus 64-bit constants, as if no constant were shared: sharing is settled at the end.
    fn size(&self) -> usize {
        self.tuples.len() + self.constant_words.div_ceil(2)
    }

    fn is_full(&self) -> bool {
        self.tuples.len() == CLAUSE_TUPLES || self.size() >= CLAUSE_SIZE
    }

    /// Whether `tuples` more tuples and one more constant would fit.
    fn has_room(&self, tuples: usize) -> bool {
        self.tuples.len() + tuples <= CLAUSE_TUPLES && self.size() + tuples < CLAUSE_SIZE
    }

    /// Puts one more tuple in front, unless nothing fits it.
    fn grow(&mut self, block: &[Demands], ready: &mut Ready) -> bool {
        let live_after = self.live;
        let mut usage = Usage::default();
        let add = match self.next.first_read {
            Some(reg) if count(self.next.reads) > READ_PORTS => {
                self.place(&mut usage, &Demands::relay(reg), Unit::Add);
                Slot::Relay(reg)
            }
            _ => self.fill(&mut usage, Unit::Add, block, ready),
        };
        let fma = match add {
            Slot::Input(index) if block[index as usize].fills_tuple => Slot::FirstHalf,
            _ => self.fill(&mut usage, Unit::Fma, block, ready),
        };
        // An empty last tuple stays: all that is ready has too many results to go there.
        if (fma, add) == (Slot::Empty, Slot::Empty) && !self.tuples.is_empty() {
            return false;
        }
        let write_back = members(usage.write_back.into()).map(|reg| Reg(reg as u8)).collect();
        self.tuples.push(Tuple { fma, add, write_back });
        self.fetches.push(usage.fetch);
        self.constant_words += usage.fetch.words();
        self.next = usage;
        self.must_write = live_after | self.staged;
        true
    }

    fn fill(
        &mut self,
        usage: &mut Usage,
        unit: Unit,
        block: &[Demands],
        ready: &mut Ready,
    ) -> Slot {
        let fits = |inst: &Demands| self.admits(inst) && self.tuple_admits(usage, inst, unit);
        let Some(index) = ready.take(block, fits) else { return Slot::Empty };
        self.place(usage, &block[index as usize], unit);
        Slot::Input(index)
    }

    /// Whether the rules for clauses let `inst` into the tuple being filled.
    fn admits(&self, inst: &Demands) -> bool {
        let misplaced =
            if self.tuples.is_empty() { inst.cannot_be_last() } else { inst.clause_last };
        let is_second_message = inst.is_message && self.has_message;
        !misplaced
            && !is_second_message
            && (inst.staging_reads | inst.staging_results) & self.touched == 0
            && self.flushes_to_zero.is_none_or(|mode| mode == inst.flushes_to_zero)
    }

    /// Whether the rules for tuples let `inst` join what has `usage`.
    fn tuple_admits(&self, usage: &Usage, inst: &Demands, unit: Unit) -> bool {
        let Some(joint) = self.joined(usage, inst, unit) else { return false };
        // A fourth read comes from a relay, in a tuple that is still to be added.
        let read_limit = READ_PORTS + usize::from(!usage.has_add && self.has_room(2));
        let write_limit = match self.tuples.len() {
            0 => 1,
            _ => PORTS.saturating_sub(count(self.next.reads & !joint.passed_on)),
        };
        inst.results & (usage.not_from_fma | self.next.not_from_previous) == 0
            && count(joint.reads) <= read_limit
            && joint.write_ports <= write_limit
            && (joint.fetch.words() == 0 || self.has_room(1))
    }

    /// `usage` with `inst` in `unit`, if that unit takes it and one fetch serves both.
    fn joined(&self, usage: &Usage, inst: &Demands, unit: Unit) -> Option<Usage> {
        Some(Usage {
            has_add: usage.has_add || unit == Unit::Add,
            fetch: usage.fetch.merge(inst.fetch[unit as usize]?)?,
            reads: usage.reads | inst.reads,
            first_read: usage.first_read.or(inst.first_read),
            not_from_fma: inst.not_from_fma,
            not_from_previous: usage.not_from_previous | inst.not_from_previous,
            passed_on: usage.passed_on | inst.first_result,
            write_back: usage.write_back | inst.write_back(self.must_write),
            write_ports: usage.write_ports + inst.write_ports(self.must_write),
        })
    }

    fn place(&mut self, usage: &mut Usage, inst: &Demands, unit: Unit) {
        *usage = self.joined(usage, inst, unit).expect("only what fits is placed");
        self.has_message |= inst.is_message;
        self.flushes_to_zero = Some(inst.flushes_to_zero);
        self.touched |= inst.all_reads() | inst.results | inst.staging_results;
        self.staged |= inst.staging_reads;
        self.live = inst.live_before(self.live);
    }

    fn close(mut self) -> Clause {
        self.tuples.reverse();
        self.fetches.reverse();
        let constants = constants::pool(&self.fetches);
        Clause { tuples: self.tuples.into_vec(), constants, ..Clause::default() }
    }
}

fn count(mask: Mask) -> usize {
    mask.count_ones() as usize
}
