//! Orders the candidates for eviction, by the spiller's own rule or by a user's policy.
//!
//! A policy gets its candidates in a list. The spiller's own rule needs none, and as the spiller is
//! generic over the two, it does not pay for one.

use super::{Candidate, EvictionPolicy};
use crate::Problem;
use crate::shared::lists::reset;

pub(crate) trait Ranking {
    /// Shows all the candidates of a choice, before any is ranked.
    #[inline]
    fn prepare(&mut self, _: impl Iterator<Item = Candidate>) {}

    /// The highest is evicted first.
    fn rank(&self, candidate: Candidate) -> u64;
}

/// The spiller's own rule: the distance gained for each instruction spent.
///
/// Within a block, that is a fill, and a store unless it is paid for. So a stored word that is read
/// 6 ahead goes before a fresh one that is read 10 ahead. Words enter a block by distance alone.
pub(crate) struct ByGain;

impl Ranking for ByGain {
    #[inline]
    fn rank(&self, Candidate { distance, stored, entering, .. }: Candidate) -> u64 {
        u64::from(distance) << u8::from(stored && !entering)
    }
}

/// Asks a policy once for each choice, however many words that evicts.
pub(crate) struct ByPolicy<'a, P: ?Sized> {
    /// What the policy is shown. It numbers words and instructions as the spiller's problem does.
    problem: &'a Problem,
    policy: &'a mut P,
    candidates: Vec<Candidate>,
    priorities: Vec<f64>,
    /// By word. It is empty until the first choice.
    ranks: Vec<u64>,
}

impl<'a, P: ?Sized> ByPolicy<'a, P> {
    pub fn new(problem: &'a Problem, policy: &'a mut P) -> Self {
        Self { problem, policy, candidates: Vec::new(), priorities: Vec::new(), ranks: Vec::new() }
    }
}

impl<P: EvictionPolicy + ?Sized> Ranking for ByPolicy<'_, P> {
    fn prepare(&mut self, all: impl Iterator<Item = Candidate>) {
        let Self { problem, policy, candidates, priorities, ranks } = self;
        candidates.clear();
        candidates.extend(all);
        if candidates.is_empty() {
            return;
        }
        if ranks.is_empty() {
            ranks.resize(problem.word_count(), 0);
            policy.start(problem);
        }
        reset(priorities, candidates.len(), 0.0);
        policy.prioritise(problem, candidates, priorities);
        for (candidate, &priority) in candidates.iter().zip(&*priorities) {
            ranks[candidate.word.index()] = rank_of(priority);
        }
    }

    fn rank(&self, candidate: Candidate) -> u64 {
        self.ranks[candidate.word.index()]
    }
}

/// An integer that is ordered as `priority` is.
fn rank_of(priority: f64) -> u64 {
    // The sign of a NaN differs between machines, and adding zero takes the sign from a zero.
    let priority = if priority.is_nan() { f64::NEG_INFINITY } else { priority + 0.0 };
    if priority < 0.0 { !priority.to_bits() } else { priority.to_bits() | 1 << 63 }
}

#[test]
fn ranks_are_ordered_as_priorities_are() {
    let rising = [f64::NEG_INFINITY, -2.0, -1.0, -5e-324, 0.0, 5e-324, 1.0, 2.0, f64::INFINITY];
    assert!(rising.map(rank_of).is_sorted_by(|a, b| a < b));
    assert_eq!([f64::NAN, -f64::NAN, -0.0].map(rank_of), [0, 0, 4].map(|at| rank_of(rising[at])));
}
