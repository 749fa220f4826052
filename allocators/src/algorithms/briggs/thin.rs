//! Spills before the first round where the pressure is far beyond the registers.
//!
//! Words that are live at once have an edge for each pair, so the graph grows with the square of
//! the pressure, only for most of them to be spilled. This spills the cheapest with no graph, and
//! leaves the close decisions to the colouring.

use std::collections::BTreeSet;

use super::spills::{Cut, Spills, spill_price};
use crate::shared::analysis::Liveness;
use crate::{Origin, Problem, Tier, Word};

/// The highest pressure at which a program is coloured as it is.
const MAX_PRESSURE: usize = 256;
/// Beyond that, this many words for each register are left to choose from.
const WORDS_PER_REGISTER: usize = 2;

/// One end of a word's live range in a block.
#[derive(Clone, Copy)]
enum Event {
    Begin(Word),
    End(Word),
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// The weight of its accesses.
    cost: u64,
    /// How many ranges begin within its own, which stands in for its degree.
    overlaps: u64,
}

/// The live ranges of all blocks, laid end to end.
struct Ranges {
    events: Vec<Event>,
    /// By word.
    usages: Vec<Usage>,
    /// By word: what `begun` was just after it began, if it is live.
    live_since: Vec<Option<u64>>,
    begun: u64,
    pressure: usize,
    peak_pressure: usize,
}

/// The cuts that bring an excessive pressure down. Their words are loaded for every read.
pub(super) fn cuts(
    problem: &Problem,
    liveness: &Liveness,
    spills: &Spills,
    tier: &Tier,
) -> Vec<Cut> {
    if problem.word_count() <= MAX_PRESSURE {
        return Vec::new();
    }
    let ranges = Ranges::new(problem, liveness, spills);
    if ranges.peak_pressure <= MAX_PRESSURE {
        return Vec::new();
    }
    let can_spill = |word| tier.may_spill || problem.origin(word) == Origin::Constant;
    let victims = ranges.victims(WORDS_PER_REGISTER * tier.allowed.len(), can_spill);
    let mut cuts: Vec<_> = victims.iter().copied().map(Cut::Entries).collect();
    for inst in problem.blocks().flat_map(|block| problem.insts(block)) {
        let operands = problem.sources(inst).chain(problem.results(inst));
        let words = operands.flat_map(|operand| problem.operand_words(operand));
        cuts.extend(words.filter(|word| victims.contains(word)).map(|&word| Cut::Gap(word, inst)));
    }
    cuts
}

impl Ranges {
    fn new(problem: &Problem, liveness: &Liveness, spills: &Spills) -> Self {
        let mut ranges = Self {
            events: Vec::new(),
            usages: vec![Usage::default(); problem.word_count()],
            live_since: vec![None; problem.word_count()],
            begun: 0,
            pressure: 0,
            peak_pressure: 0,
        };
        for block in problem.blocks() {
            let (start, weight) = (ranges.events.len(), problem.weight(block));
            spills.residency(liveness).at_entry(block).iter().for_each(|&word| ranges.begin(word));
            let operands = |inst| problem.sources(inst).chain(problem.results(inst));
            for operand in problem.insts(block).flat_map(operands) {
                let words = problem.operand_words(operand).iter().enumerate();
                for (component, &word) in words.filter(|(_, word)| word.is_defined()) {
                    ranges.begin(word);
                    ranges.usages[word.index()].cost += weight;
                    if spills.ending(operand) >> component & 1 != 0 {
                        ranges.end(word);
                    }
                }
            }
            for at in start..ranges.events.len() {
                if let Event::Begin(word) = ranges.events[at] {
                    ranges.end(word);
                }
            }
            for (phi, source) in problem.phi_copies(block) {
                for word in [phi, source].into_iter().filter(|word| word.is_defined()) {
                    ranges.usages[word.index()].cost += weight;
                }
            }
        }
        ranges
    }

    /// Does nothing if `word` is live.
    fn begin(&mut self, word: Word) {
        if self.live_since[word.index()].is_none() {
            self.begun += 1;
            self.live_since[word.index()] = Some(self.begun);
            self.pressure += 1;
            self.peak_pressure = self.peak_pressure.max(self.pressure);
            self.events.push(Event::Begin(word));
        }
    }

    /// Does nothing unless `word` is live.
    fn end(&mut self, word: Word) {
        if let Some(since) = self.live_since[word.index()].take() {
            self.usages[word.index()].overlaps += self.begun - since;
            self.pressure -= 1;
            self.events.push(Event::End(word));
        }
    }

    /// Wherever more than `limit` words that can be spilled are live, takes the cheapest.
    fn victims(&self, limit: usize, can_spill: impl Fn(Word) -> bool) -> BTreeSet<Word> {
        let priced = |word: Word| {
            let Usage { cost, overlaps } = self.usages[word.index()];
            (spill_price(cost, overlaps), word)
        };
        let (mut live, mut victims) = (BTreeSet::new(), BTreeSet::new());
        for &event in &self.events {
            match event {
                Event::Begin(word) if can_spill(word) && !victims.contains(&word) => {
                    live.insert(priced(word));
                    if live.len() > limit {
                        victims.extend(live.pop_first().map(|(_, cheapest)| cheapest));
                    }
                }
                Event::Begin(_) => {}
                Event::End(word) => _ = live.remove(&priced(word)),
            }
        }
        victims
    }
}
