//! Keeps the depth scheduler within a number of live words.
//!
//! At any moment the block is its unplaced instructions in their old order, then the placed ones.
//! Sinking one instruction changes the pressure only at those that it passes, and by no more than
//! the words that it reads anew less those that it writes. A move is admitted if that sum is not
//! positive, or leaves them all within the limit. So no pressure rises to above the limit.

use rabench_allocators::{Inst, Origin, Problem, Word};

/// The distinct words that an instruction reads and writes.
#[derive(Default)]
pub(super) struct Footprint {
    reads: Vec<Word>,
    writes: Vec<Word>,
    /// The registers that hold constants or undefined words, just while it reads them.
    fleeting: usize,
}

impl Footprint {
    pub fn of(problem: &Problem, inst: Inst) -> Self {
        let words = |id| problem.words(problem.operand(id).value).iter().copied();
        let (mut reads, fleeting): (Vec<_>, Vec<_>) =
            problem.sources(inst).flat_map(words).partition(|&word| is_variable(problem, word));
        reads.sort_unstable();
        reads.dedup();
        let writes = problem.results(inst).flat_map(words).collect();
        Self { reads, writes, fleeting: fleeting.len() }
    }

    /// Its effect, given which words are live after it.
    fn demand(&self, is_live: impl Fn(Word) -> bool) -> Demand {
        let born = self.reads.iter().filter(|&&word| !is_live(word)).count() as isize;
        let ended = self.writes.iter().filter(|&&word| is_live(word)).count() as isize;
        let (growth, dead) = (born - ended, self.writes.len() as isize - ended);
        Demand { growth, peak: dead.max(growth + self.fleeting as isize) }
    }
}

fn is_variable(problem: &Problem, word: Word) -> bool {
    word.is_defined() && problem.origin(word) != Origin::Constant
}

/// How many more registers are taken than just after an instruction.
struct Demand {
    /// Just before it.
    growth: isize,
    /// At its fullest.
    peak: isize,
}

/// When each word was last found to be read. Stamps only rise, so nothing is ever cleared.
pub(super) struct Stamps {
    placed: Vec<usize>,
    passed: Vec<usize>,
    now: usize,
}

impl Stamps {
    pub fn new(problem: &Problem) -> Self {
        let never = vec![0; problem.word_count()];
        Self { placed: never.clone(), passed: never, now: 0 }
    }
}

/// The pressure in one block, as it is filled from its end. The scheduler passes over the unplaced
/// nodes, latest first, and then places one.
pub(super) struct Pressure<'a> {
    footprints: &'a [Footprint],
    stamps: &'a mut Stamps,
    /// The stamp of the words that are read from the placed instructions on.
    block: usize,
    limit: isize,
    /// The words live before the placed instructions.
    live: isize,
    /// Relative to `live`: the demand of all those passed over.
    passed: Demand,
}

impl<'a> Pressure<'a> {
    pub fn new(
        footprints: &'a [Footprint],
        live_out: impl Iterator<Item = Word>,
        limit: usize,
        stamps: &'a mut Stamps,
    ) -> Self {
        stamps.now += 1;
        let block = stamps.now;
        let is_new =
            |word: &Word| std::mem::replace(&mut stamps.placed[word.index()], block) != block;
        let live = live_out.filter(is_new).count() as isize;
        let passed = Demand { growth: 0, peak: 0 };
        Self { footprints, stamps, block, limit: limit as isize, live, passed }
    }

    fn demand_if_placed(&self, node: usize) -> Demand {
        self.footprints[node].demand(|word| self.stamps.placed[word.index()] == self.block)
    }

    /// Whether `node` may sink below those passed over. It is not asked of the latest node.
    pub fn admits(&self, node: usize) -> bool {
        let Demand { growth, peak } = self.demand_if_placed(node);
        let fits = |more: isize| self.live + more <= self.limit;
        (peak <= 0 || fits(peak)) && (growth <= 0 || fits(self.passed.peak + growth))
    }

    pub fn pass_over(&mut self, node: usize) {
        let (footprint, Stamps { placed, passed, now }) =
            (&self.footprints[node], &mut *self.stamps);
        let Demand { growth, peak } = footprint
            .demand(|word| placed[word.index()] == self.block || passed[word.index()] == *now);
        footprint.reads.iter().for_each(|word| passed[word.index()] = *now);
        self.passed.peak = self.passed.peak.max(self.passed.growth + peak);
        self.passed.growth += growth;
    }

    /// Puts `node` before those placed so far, and forgets what was passed over.
    pub fn place(&mut self, node: usize) {
        self.live += self.demand_if_placed(node).growth;
        for word in &self.footprints[node].reads {
            self.stamps.placed[word.index()] = self.block;
        }
        self.stamps.now += 1;
        self.passed = Demand { growth: 0, peak: 0 };
    }
}
