//! Orders the candidates for eviction, by the spiller's own rule or by a user's policy.
//!
//! A policy gets its candidates in a list. The spiller's own rule needs none, and as the spiller is
//! generic over the two, it does not pay for one.

use super::{Candidate, EvictionPolicy};
use crate::contract::problem::Repeats;
use crate::shared::lists::reset;
use crate::{Problem, Word};

pub(crate) trait Ranking {
    /// Says that the spiller's problem is one that `repeats` has derived, or else the user's.
    #[inline]
    fn set_repeats(&mut self, _: Option<&Repeats>) {}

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
    /// What the policy is shown. It numbers words and instructions as the spiller's problem does, but
    /// for `repeats`.
    problem: &'a Problem,
    repeats: Option<Repeats>,
    /// The spiller's words of the candidates.
    words: Vec<Word>,
    policy: &'a mut P,
    candidates: Vec<Candidate>,
    priorities: Vec<f64>,
    /// By word. It is empty until the first choice.
    ranks: Vec<u64>,
}

impl<'a, P: ?Sized> ByPolicy<'a, P> {
    pub fn new(problem: &'a Problem, policy: &'a mut P) -> Self {
        let (words, candidates, priorities, ranks) = Default::default();
        Self { problem, repeats: None, words, policy, candidates, priorities, ranks }
    }
}

impl<P: EvictionPolicy + ?Sized> Ranking for ByPolicy<'_, P> {
    fn set_repeats(&mut self, repeats: Option<&Repeats>) {
        self.repeats = repeats.cloned();
    }

    fn prepare(&mut self, all: impl Iterator<Item = Candidate>) {
        let Self { problem, repeats, words, policy, candidates, priorities, ranks } = self;
        candidates.clear();
        candidates.extend(all);
        words.clear();
        words.extend(candidates.iter().map(|candidate| candidate.word));
        let Some(highest) = words.iter().max() else { return };
        if ranks.is_empty() {
            policy.start(problem);
        }
        ranks.resize(ranks.len().max(highest.index() + 1), 0);
        if let Some(repeats) = repeats {
            for Candidate { word, at, .. } in candidates.iter_mut() {
                (*word, *at) = (repeats.raise_word(problem, *word), repeats.raise_inst(*at));
            }
        }
        reset(priorities, candidates.len(), 0.0);
        policy.prioritise(problem, candidates, priorities);
        for (word, &priority) in words.iter().zip(&*priorities) {
            ranks[word.index()] = rank_of(priority);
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
