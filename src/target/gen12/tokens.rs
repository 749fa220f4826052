//! Gives each out-of-order instruction the token that it sets.
//!
//! Setting a token waits for its last holder. That costs a stall if the holder is still in flight,
//! and saves a `SYNC` if the instruction had to wait for it anyway.

use super::isa::{self, Annotation, Line, Listing, Mode, TOKENS};
use super::pending::{Pending, Position, Ranges};
use crate::ir::Opcode;
use crate::sim::machine::{Latency, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Policy {
    /// Each range takes the next token, as in Mesa.
    RoundRobin,
    /// Each range takes the token that costs least where it starts.
    LiveRange,
}

pub(super) fn assign(listing: &mut Listing, policy: Policy) {
    let ranges = Ranges::new(listing);
    let opcodes: Vec<_> = listing.lines().map(|line| line.inst.opcode).collect();
    let mut scan = Scan {
        policy,
        ranges: &ranges,
        tokens: vec![None; opcodes.len()],
        holders: Default::default(),
        dealt: 0,
        position: 0,
        now: 0,
    };
    for (block, incoming) in listing.blocks.iter_mut().zip(&ranges.incoming) {
        let mut pending = incoming.clone();
        // A range that comes round a loop starts here, as if its instruction had just issued.
        for writer in incoming.live() {
            if scan.assigned(writer).is_none() {
                let token = scan.token(writer, incoming, 0);
                scan.holders[usize::from(token)].queue(opcodes[writer as usize], scan.now);
            }
        }
        block.lines.iter_mut().for_each(|line| scan.line(line, &mut pending));
    }
}

/// Bit n stands for token n.
type TokenSet = u16;

/// What is known of a token's latest holder.
#[derive(Clone, Copy, Default)]
struct Holder {
    /// The cycles by which it should have read its sources, and be done.
    sources_read: u64,
    done: u64,
    no_mask: bool,
    /// The token is kept for the instructions of its range up to this one.
    kept_until: Position,
}

impl Holder {
    /// Passes the token on to an `opcode` that is ready at `now`, and says when that issues.
    fn queue(&mut self, opcode: Opcode, now: u64) -> u64 {
        let (issue, latency) = (now.max(self.done), Latency::of(opcode));
        (self.sources_read, self.done) = (issue + latency.sources, issue + latency.results);
        issue
    }
}

/// A linear scan over the listing.
struct Scan<'a> {
    policy: Policy,
    ranges: &'a Ranges,
    /// The token of each range that has started.
    tokens: Vec<Option<Token>>,
    holders: [Holder; TOKENS],
    dealt: usize,
    position: Position,
    /// An estimate of the cycle, as if the listing ran from top to bottom.
    now: u64,
}

impl Scan<'_> {
    fn line(&mut self, Line { inst, note }: &mut Line, pending: &mut Pending) {
        let mut awaited: TokenSet = 0;
        pending.wait(inst, |earlier, mode| {
            let Some(token) = self.assigned(earlier) else { return };
            let Holder { sources_read, done, no_mask, .. } = self.holders[usize::from(token)];
            self.now = self.now.max(if mode == Mode::Sources { sources_read } else { done });
            // Only a NoMask instruction can take over a wait for another.
            awaited |= TokenSet::from(note.no_mask || !no_mask) << token;
        });
        if isa::is_out_of_order(inst) {
            let token = self.token(self.position, pending, awaited);
            note.baked = Annotation::token(token, Mode::Set);
            pending.send(inst, self.position);

            let holder = &mut self.holders[usize::from(token)];
            self.now = holder.queue(inst.opcode, self.now);
            holder.no_mask = note.no_mask;
        }
        self.now += 1;
        self.position += 1;
    }

    fn assigned(&self, position: Position) -> Option<Token> {
        self.tokens[self.ranges.of(position) as usize]
    }

    /// The token of the instruction at `position`, which is chosen now if its range has none.
    fn token(&mut self, position: Position, pending: &Pending, awaited: TokenSet) -> Token {
        if let Some(token) = self.assigned(position) {
            return token;
        }
        let token = match self.policy {
            Policy::RoundRobin => self.dealt % TOKENS,
            Policy::LiveRange => self.cheapest(pending, awaited),
        };
        let range = self.ranges.of(position);
        self.tokens[range as usize] = Some(token as Token);
        self.holders[token].kept_until = self.holders[token].kept_until.max(range);
        self.dealt += 1;
        token as Token
    }

    /// The token that stalls least. Among equals: one that no live range holds, then one that is
    /// `awaited` here anyway, then the one that has been idle longest.
    fn cheapest(&self, pending: &Pending, awaited: TokenSet) -> usize {
        let live = pending.live().filter_map(|writer| self.assigned(writer));
        let live = live.fold(0, |set: TokenSet, token| set | 1 << token);
        let cost = |&token: &usize| {
            let Holder { done, kept_until, .. } = self.holders[token];
            let is_live = live >> token & 1 != 0 || kept_until > self.position;
            (done.saturating_sub(self.now), is_live, awaited >> token & 1 == 0, done)
        };
        (0..TOKENS).min_by_key(cost).expect("there are tokens")
    }
}
