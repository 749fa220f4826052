//! Gives each out-of-order instruction the token that it sets.
//!
//! Setting a token waits for its last holder. That costs a stall if the holder is still in flight,
//! and saves a wait, often a `SYNC`, if this or a later instruction would have needed one.

use std::array::from_fn;

use rabench_mali_ir::ir::Opcode;
use rabench_mali_ir::sim::machine::{Latency, Token};

use super::isa::{self, Annotation, Line, Listing, Mode, TOKENS};
use super::pending::{Pending, Position, Ranges};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Policy {
    /// Each range takes the next token, as in Mesa.
    RoundRobin,
    /// Each range takes the token that costs least where it starts.
    LiveRange,
}

pub(super) fn assign(listing: &mut Listing, policy: Policy) {
    let ranges = Ranges::new(listing);
    let mut scan = Scan {
        policy,
        ranges: &ranges,
        kinds: listing.lines().map(|line| (line.inst.opcode, line.note.no_mask)).collect(),
        tokens: vec![None; listing.lines().count()],
        holders: Default::default(),
        last_use: [0; TOKENS],
        dealt: 0,
        position: 0,
        now: 0,
    };
    let mut ends: Vec<[Holder; TOKENS]> = Vec::new();
    for (block, incoming) in listing.blocks.iter_mut().zip(&ranges.incoming) {
        let earlier = block.edges.predecessors.iter().filter_map(|from| ends.get(from.index()));
        scan.holders = from_fn(|token| {
            earlier.clone().map(|end| end[token]).fold(Holder::default(), Holder::slower)
        });
        scan.block(&mut block.lines, incoming.clone());
        ends.push(scan.holders.map(|holder| holder.after(scan.now)));
    }
}

/// Bit n stands for token n.
type TokenSet = u16;

/// The cycles by which a token's holder should have read its sources, and be done.
#[derive(Clone, Copy, Default)]
struct Holder {
    sources_read: u64,
    done: u64,
}

impl Holder {
    /// Passes the token on to an `opcode` that is ready at `now`, and says when that issues.
    fn queue(&mut self, opcode: Opcode, now: u64) -> u64 {
        let (issue, Latency { sources, results }) = (now.max(self.done), Latency::of(opcode));
        *self = Self { sources_read: issue + 1 + sources, done: issue + 1 + results };
        issue
    }

    /// The same, counted from `cycle`.
    fn after(self, cycle: u64) -> Self {
        let Self { sources_read, done } = self;
        Self { sources_read: sources_read.saturating_sub(cycle), done: done.saturating_sub(cycle) }
    }

    fn slower(self, other: Self) -> Self {
        let Self { sources_read, done } = other;
        Self { sources_read: self.sources_read.max(sources_read), done: self.done.max(done) }
    }
}

/// A linear scan over the listing.
struct Scan<'a> {
    policy: Policy,
    ranges: &'a Ranges,
    /// Each instruction's opcode, and whether it is NoMask.
    kinds: Vec<(Opcode, bool)>,
    /// The token of each range that has started.
    tokens: Vec<Option<Token>>,
    holders: [Holder; TOKENS],
    /// For each token, where the last instruction of its ranges so far ends.
    last_use: [Position; TOKENS],
    dealt: usize,
    position: Position,
    /// An estimate of the cycles since the start of the block.
    now: u64,
}

impl Scan<'_> {
    fn block(&mut self, lines: &mut [Line], mut pending: Pending) {
        self.now = 0;
        // A range that comes round a loop starts here, as if its instruction had just issued.
        for writer in pending.live() {
            if self.assigned(writer).is_none() {
                let token = self.token(writer, &pending, 0);
                self.holders[usize::from(token)].queue(self.kinds[writer as usize].0, self.now);
            }
        }
        lines.iter_mut().for_each(|line| self.line(line, &mut pending));
    }

    fn line(&mut self, Line { inst, note }: &mut Line, pending: &mut Pending) {
        let (position, mut awaited) = (self.position, 0);
        pending.wait(inst, |earlier, mode| {
            let Some(token) = self.assigned(earlier) else { return };
            let Holder { sources_read, done } = self.holders[usize::from(token)];
            self.now = self.now.max(if mode == Mode::Sources { sources_read } else { done });
            awaited |= TokenSet::from(self.can_settle(position, earlier)) << token;
        });
        if isa::is_out_of_order(inst) {
            let token = self.token(position, pending, awaited);
            note.baked = Annotation::token(token, Mode::Set);
            self.now = self.holders[usize::from(token)].queue(inst.opcode, self.now);
            pending.settle(|it| self.assigned(it) == Some(token) && self.can_settle(position, it));
            pending.send(inst, position);
        }
        self.now += 1;
        self.position += 1;
    }

    /// Only a NoMask instruction can wait for another.
    fn can_settle(&self, later: Position, earlier: Position) -> bool {
        self.kinds[later as usize].1 || !self.kinds[earlier as usize].1
    }

    fn assigned(&self, position: Position) -> Option<Token> {
        self.tokens[self.ranges.of(position) as usize]
    }

    fn tokens_of(&self, positions: impl Iterator<Item = Position>) -> TokenSet {
        positions.filter_map(|it| self.assigned(it)).fold(0, |set, token| set | 1 << token)
    }

    /// The token of the instruction at `position`, which is chosen now if its range has none.
    fn token(&mut self, position: Position, pending: &Pending, awaited: TokenSet) -> Token {
        if let Some(token) = self.assigned(position) {
            return token;
        }
        let token = match self.policy {
            Policy::RoundRobin => self.dealt % TOKENS,
            Policy::LiveRange => self.cheapest(position, pending, awaited),
        };
        let range = self.ranges.of(position);
        self.tokens[range as usize] = Some(token as Token);
        self.last_use[token] = self.last_use[token].max(range + 1);
        self.dealt += 1;
        token as Token
    }

    /// The token that stalls least. Among equals: one that no live range needs, then one that is
    /// `awaited` here, then one that may be awaited later, then the one that has been idle longest.
    fn cheapest(&self, position: Position, pending: &Pending, awaited: TokenSet) -> usize {
        let holders = || pending.all().flatten();
        let claimed = self.tokens_of(holders().filter(|&it| !self.can_settle(position, it)));
        let held = self.tokens_of(holders());
        let cost = |&token: &usize| {
            let is_in = |set: TokenSet| set >> token & 1 != 0;
            let (stall, last_use) =
                (self.holders[token].after(self.now).done, self.last_use[token]);
            let is_needed = is_in(claimed) || last_use > self.position;
            (stall, is_needed, !is_in(awaited), !is_in(held), last_use)
        };
        (0..TOKENS).min_by_key(cost).expect("there are tokens")
    }
}
