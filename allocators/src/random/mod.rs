//! Seeded problems that range over the whole contract, for testing allocators.
//!
//! Each seed first draws which features its problem has at all, so that plain problems occur as well
//! as those that combine everything. A seed gives the same problem on every machine, though not
//! in every version of this crate.

mod code;
mod flaw;
mod flow;
mod layout;
#[cfg(test)]
mod tests;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::code::ProblemWriter;
use self::flaw::Flaw;
use crate::shared::analysis::Liveness;
use crate::{Features, Problem, Reg, RegSet, Tier};

/// A valid problem that has a solution, so that any error from an allocator is a failure.
///
/// Its last tier may spill and has room for the operands of any one instruction. The tiers before
/// that can be too small, or exactly as large as the pressure.
pub fn solvable(seed: u64) -> Problem {
    solvable_with(seed, Features::NONE)
}

/// Like [`solvable`], but the problem can use any of `features`.
pub fn solvable_with(seed: u64, features: Features) -> Problem {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut style = Style::draw(&mut rng);
    style.draw_features(&mut rng, features);
    let write = |tiers: &[Tier]| {
        let widened = |tier: &Tier| Tier { allowed: tier.allowed | style.beyond_reach, ..*tier };
        let tiers: Vec<_> = tiers.iter().map(widened).collect();
        ProblemWriter::new(rng.clone(), &style, &tiers).write(None)
    };
    let file = Tier { allowed: style.file, may_spill: true };
    let problem = write(&[file]);
    let pressure = Liveness::new(&problem).peak_pressure();
    // The file's own registers first, so that a large enough tier contains it.
    let sized = |count: usize, may_spill| Tier {
        allowed: style.file.iter().chain((!style.file).iter()).take(count).collect(),
        may_spill,
    };
    let roomy = |spare: usize| sized(style.file.len().max(pressure + spare), true);
    match rng.clone().random_range(0..8) {
        0..3 => problem,
        3 => write(&[roomy(0)]),
        4 => write(&[sized(pressure, false), roomy(0)]),
        5 => write(&[sized(pressure, false), sized(pressure + 2, false), roomy(8)]),
        6 => write(&[sized(style.file.len() / 2, false), file]),
        _ => write(&[sized(2, false), sized(3, true), file]),
    }
}

/// A valid problem without a solution, so that any allocation is wrong.
pub fn unsolvable(seed: u64) -> Problem {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let style = Style::draw(&mut rng);
    let flaw = Flaw::draw(&mut rng, &style);
    let tiers =
        [false, flaw.defeats_spilling()].map(|may_spill| Tier { allowed: style.file, may_spill });
    ProblemWriter::new(rng, &style, &tiers).write(Some(flaw))
}

/// What one problem is like. The probabilities are per opportunity.
#[derive(Default)]
struct Style {
    /// The registers in which every instruction's operands fit.
    file: RegSet,
    /// Four registers outside the file, for fixed operands and preloads.
    outside: RegSet,
    /// How many words are carried along for later instructions to read.
    carried: usize,
    /// How many branches and loops there are.
    constructs: u32,
    /// The most instructions in a block, besides those that start and end the program.
    block_length: u32,
    max_width: u32,
    aligned: f64,
    fixed: f64,
    tied: f64,
    clobbering: f64,
    constant: f64,
    undefined: f64,
    /// How many of the carried words are halves. They reach as far as the file.
    halves: usize,
    /// Further registers of every tier, which halves do not reach.
    beyond_reach: RegSet,
    classes: f64,
    early: f64,
    apart: f64,
    has_inputs: bool,
    has_advice: bool,
}

impl Style {
    fn draw(rng: &mut ChaCha8Rng) -> Style {
        let size = pick(rng, &[4, 4, 5, 6, 8, 8, 12, 16, 16, 24, 32, 64, 100]);
        let low = if rng.random_bool(0.3) { below(rng, size) } else { size };
        let file =
            RegSet::range(0..low) | RegSet::range(0..size - low) << (low + 1 + below(rng, 32));
        let shift = pick(rng, &[0, 0, 0, 0, 3, 56]);
        let file = match rng.random_bool(0.1) {
            true => file << (Reg::LIMIT - 1 - file.last().map_or(0, Reg::index)),
            false => file << shift,
        };
        let elsewhere = pick(rng, &Vec::from((!file).bases(4, 4)));
        let carried = 1 + below(rng, size + size / 2);
        let mut sometimes = |probability| if rng.random_bool(0.6) { probability } else { 0.0 };
        Style {
            file,
            outside: RegSet::span(elsewhere, 4),
            carried,
            aligned: sometimes(0.4),
            fixed: sometimes(0.15),
            tied: sometimes(0.25),
            clobbering: sometimes(0.1),
            constant: sometimes(0.15),
            undefined: sometimes(0.1),
            constructs: pick(rng, &[0, 1, 1, 2, 3, 4, 6, 9]),
            block_length: pick(rng, &[1, 3, 6, 12]),
            max_width: pick(rng, &[1, 2, 4, 4, 8, 16]),
            ..Style::default()
        }
    }

    /// Draws nothing for a feature that is not allowed.
    fn draw_features(&mut self, rng: &mut ChaCha8Rng, allowed: Features) {
        let mut uses = |feature| allowed.contains(feature) && rng.random_bool(0.5);
        self.classes = if uses(Features::CLASSES) { 0.2 } else { 0.0 };
        self.early = if uses(Features::EARLY_CLOBBERS) { 0.4 } else { 0.0 };
        self.apart = if uses(Features::APART) { 0.6 } else { 0.0 };
        self.has_inputs = uses(Features::INPUTS);
        self.has_advice = uses(Features::RECOMPUTATION);
        if uses(Features::WIDE_VALUES) && self.file.len() >= 2 * Problem::MAX_WIDTH {
            self.max_width = (self.file.len() * 2 / 3).min(Problem::MAX_WIDE_WIDTH) as u32;
        }
        if uses(Features::HALVES) && self.reach() <= Reg::LIMIT / 2 {
            self.halves = 1 + below(rng, 2 * self.carried);
            self.carried += self.halves;
            self.beyond_reach = RegSet::range(0..pick(rng, &[0, 0, 1, 8])) << self.reach();
        }
    }

    fn reach(&self) -> usize {
        self.file.last().map_or(0, Reg::index) + 1
    }
}

/// A number below `end`, drawn in 32 bits so that it does not depend on the size of `usize`.
fn below(rng: &mut ChaCha8Rng, end: usize) -> usize {
    rng.random_range(0..end as u32) as usize
}

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).expect("there is something to choose from")
}

/// Draws nothing if `probability` is zero, so that a feature which is off changes no other draw.
fn chance(rng: &mut ChaCha8Rng, probability: f64) -> bool {
    probability > 0.0 && rng.random_bool(probability)
}
