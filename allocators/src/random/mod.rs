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
use crate::{Problem, Reg, RegSet, Tier};

/// A valid problem that has a solution, so that any error from an allocator is a failure.
///
/// Its last tier may spill and has room for the operands of any one instruction. The tiers before
/// that can be too small, or exactly as large as the pressure.
pub fn solvable(seed: u64) -> Problem {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let style = Style::draw(&mut rng);
    let write = |tiers: &[Tier]| ProblemWriter::new(rng.clone(), &style, tiers).write(None);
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
        }
    }
}

/// A number below `end`, drawn in 32 bits so that it does not depend on the size of `usize`.
fn below(rng: &mut ChaCha8Rng, end: usize) -> usize {
    rng.random_range(0..end as u32) as usize
}

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).expect("there is something to choose from")
}
