//! `ssa` with a user's eviction policy.

use super::Ssa;
use crate::shared::analysis::{ByPolicy, EvictionPolicy};
use crate::shared::halves;
use crate::{Allocation, Allocator, Error, Features, Problem};

/// The `ssa` allocator, with `P` to choose the words that it spills.
///
/// Halves and whole words are planned apart, so the candidates of a choice have one size.
///
/// ```
/// use rabench_allocators::{Evicting, Problem, analysis::Candidate};
///
/// let furthest = Evicting::new(|_: &Problem, it: &Candidate| f64::from(it.distance));
/// ```
pub struct Evicting<P> {
    ssa: Ssa,
    policy: P,
}

impl<P: EvictionPolicy> Evicting<P> {
    /// An allocator that asks `policy`.
    pub fn new(policy: P) -> Self {
        Self { ssa: Ssa::default(), policy }
    }
}

impl<P: EvictionPolicy> Allocator for Evicting<P> {
    fn features(&self) -> Features {
        self.ssa.features()
    }

    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        halves::allocate(problem, |part, whole| {
            self.ssa.solve(part, &mut ByPolicy::new(whole, &mut self.policy))
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::analysis::Candidate;
    use crate::{check, random};

    fn problems() -> impl Iterator<Item = (u64, Problem)> {
        let features = [Features::NONE, Features::VERSION_2];
        (0..1000).map(move |seed| (seed, random::solvable_with(seed, features[seed as usize % 2])))
    }

    #[test]
    fn the_rule_of_ssa_as_a_policy_gives_its_allocations() {
        let mut evicting = Evicting::new(|_: &Problem, it: &Candidate| {
            f64::from(it.distance) * if it.stored && !it.entering { 2.0 } else { 1.0 }
        });
        for (seed, problem) in problems() {
            assert_eq!(evicting.allocate(&problem), Ssa::default().allocate(&problem), "{seed}");
        }
    }

    /// Checks what it is shown, and answers at random.
    struct Erratic<'a> {
        rng: ChaCha8Rng,
        started: Option<usize>,
        asked: &'a mut [usize; 2],
    }

    impl EvictionPolicy for Erratic<'_> {
        fn start(&mut self, problem: &Problem) {
            assert_eq!(problem.validate(), Ok(()));
            self.started = Some(problem.word_count());
        }

        fn priority(&mut self, problem: &Problem, it: &Candidate) -> f64 {
            assert_eq!(self.started, Some(problem.word_count()));
            assert!(problem.is_variable(it.word) && problem.block_of(it.at) == it.block);
            self.asked[usize::from(it.entering)] += 1;
            [f64::NAN, f64::INFINITY, -1.0, self.rng.random()][self.rng.random_range(0..4)]
        }
    }

    #[test]
    fn any_policy_gives_a_correct_allocation() {
        let mut asked = [0; 2];
        for (seed, problem) in problems() {
            let rng = ChaCha8Rng::seed_from_u64(seed);
            let found = Evicting::new(Erratic { rng, started: None, asked: &mut asked })
                .allocate(&problem)
                .unwrap_or_else(|e| panic!("seed {seed}: {e}"));
            check(&problem, &found).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        }
        assert!(asked.iter().all(|&count| count > 100), "{asked:?}");
    }
}
