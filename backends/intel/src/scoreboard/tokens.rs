//! Gives each out-of-order instruction the token that it sets.
//!
//! Setting a token waits for its last holder. That costs a stall if the holder is still in flight,
//! and saves a wait, often a `SYNC`, if this or a later instruction would have needed one.

use std::array::from_fn;

use super::note::{Mode, TOKENS, Token};
use super::pending::{Pending, Sharing};
use super::step::{Graph, Position, Step, Unit};

/// The token that each step sets. Each range takes the one that costs least where it starts.
pub(super) fn assign(graph: &Graph) -> Vec<Option<Token>> {
    let (incoming, sharing) = Pending::flow(graph);
    let mut scan = Scan {
        steps: &graph.steps,
        sharing: &sharing,
        tokens: vec![None; graph.steps.len()],
        holders: Default::default(),
        last_use: [0; TOKENS],
        position: 0,
        now: 0,
    };
    let mut starts = vec![[Holder::default(); TOKENS]; graph.blocks.len()];
    for (block, pending) in incoming.into_iter().enumerate() {
        scan.holders = starts[block];
        scan.block(&graph.steps[graph.blocks[block].steps.clone()], pending);
        for successor in graph.successors(block) {
            let known = starts[successor];
            starts[successor] =
                from_fn(|token| known[token].slower(scan.holders[token].after(scan.now)));
        }
    }
    (0..)
        .zip(&graph.steps)
        .map(|(at, step)| scan.assigned(at).filter(|_| step.sets_token()))
        .collect()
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
    /// Passes the token on to a `step` that is ready at `now`, and says when that issues.
    fn queue(&mut self, step: &Step, now: u64) -> u64 {
        let Unit::OutOfOrder(latency) = step.unit else { unreachable!("it sets a token") };
        let issue = now.max(self.done);
        *self =
            Self { sources_read: issue + 1 + latency.sources, done: issue + 1 + latency.results };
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
    steps: &'a [Step],
    sharing: &'a Sharing,
    /// The token of each range that has started.
    tokens: Vec<Option<Token>>,
    holders: [Holder; TOKENS],
    /// For each token, where the last instruction of its ranges so far ends.
    last_use: [Position; TOKENS],

    position: Position,
    /// An estimate of the cycles since the start of the block.
    now: u64,
}

impl Scan<'_> {
    fn block(&mut self, steps: &[Step], mut pending: Pending) {
        self.now = 0;
        // A range that comes round a loop starts here, as if its instruction had just issued.
        for writer in pending.live() {
            if self.assigned(writer).is_none() {
                let token = self.token(writer, &pending, 0);
                self.holders[usize::from(token)].queue(&self.steps[writer as usize], self.now);
            }
        }
        steps.iter().for_each(|step| self.step(step, &mut pending));
    }

    fn step(&mut self, step: &Step, pending: &mut Pending) {
        let (position, mut awaited) = (self.position, 0);
        pending.wait(step, |earlier, mode| {
            let Some(token) = self.assigned(earlier) else { return };
            let Holder { sources_read, done } = self.holders[usize::from(token)];
            self.now = self.now.max(if mode == Mode::Sources { sources_read } else { done });
            awaited |= TokenSet::from(self.can_settle(position, earlier)) << token;
        });
        if step.sets_token() {
            let token = self.token(position, pending, awaited);

            self.now = self.holders[usize::from(token)].queue(step, self.now);
            pending.settle(|it| self.assigned(it) == Some(token) && self.can_settle(position, it));
            pending.send(step, position);
        }
        self.now += 1;
        self.position += 1;
    }

    /// Only a NoMask instruction can wait for another.
    fn can_settle(&self, later: Position, earlier: Position) -> bool {
        self.steps[later as usize].no_mask || !self.steps[earlier as usize].no_mask
    }

    fn assigned(&self, position: Position) -> Option<Token> {
        self.tokens[self.sharing.range_of(position) as usize]
    }

    fn tokens_of(&self, positions: impl Iterator<Item = Position>) -> TokenSet {
        positions.filter_map(|it| self.assigned(it)).fold(0, |set, token| set | 1 << token)
    }

    /// The token of the instruction at `position`, which is chosen now if its range has none.
    fn token(&mut self, position: Position, pending: &Pending, awaited: TokenSet) -> Token {
        if let Some(token) = self.assigned(position) {
            return token;
        }
        let token = self.cheapest(position, pending, awaited);
        let range = self.sharing.range_of(position);
        self.tokens[range as usize] = Some(token as Token);
        self.last_use[token] = self.last_use[token].max(range + 1);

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
