//! The trait that every allocator implements, and the loop over the tiers that most of them use.

mod constraints;

pub(crate) use constraints::FixedRegisters;

use crate::{Allocation, Edit, Features, Obstacle, Problem, Tier};

/// A register allocator.
pub trait Allocator {
    /// Solves `problem`, which is valid.
    ///
    /// `&mut self` is for reusing buffers: the answer must depend on the problem alone.
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error>;

    /// The features that it handles. An instance from a [`Registry`](crate::Registry) takes any
    /// problem: it hands on one with other features in its version 1 form, or declines it.
    fn features(&self) -> Features {
        Features::NONE
    }
}

/// Why an allocator has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The allocator found no way to fit the problem into the registers.
    #[error("does not fit: {0}")]
    DoesNotFit(Obstacle),
    /// The problem uses a part of the contract that the allocator lacks.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

/// Runs a one-tier allocator on each tier, best first, until the problem fits.
///
/// Sets the answer's [`tier`](Allocation::tier) and [`obstacle`](Allocation::obstacle). Any error
/// but [`Error::DoesNotFit`] ends the search.
pub fn first_tier_that_fits(
    problem: &Problem,
    mut allocate: impl FnMut(&Tier) -> Result<Allocation, Error>,
) -> Result<Allocation, Error> {
    let mut obstacle = None;
    for (index, tier) in problem.tiers().iter().enumerate() {
        let spilling = if tier.may_spill { ", may spill" } else { "" };
        log::debug!("tier {index}: trying {} registers{spilling}", tier.allowed.len());
        let outcome = allocate(tier);
        match &outcome {
            Ok(found) => log::debug!("tier {index}: fits with {} edits", found.edits.len()),
            Err(error) => log::debug!("tier {index}: {error}"),
        }
        match outcome {
            Ok(allocation) => return Ok(Allocation { tier: index, obstacle, ..allocation }),
            Err(Error::DoesNotFit(place)) => obstacle = Some(place),
            Err(error) => return Err(error),
        }
    }
    Err(Error::DoesNotFit(obstacle.unwrap_or_default()))
}

/// Like [`first_tier_that_fits`], but goes on to later tiers while they could be faster, by the
/// problem's [estimate](Problem::runtime). That is so where a tier was reached by spilling.
/// Without an estimate, the first that fits is taken.
pub fn fastest_tier(
    problem: &Problem,
    mut allocate: impl FnMut(&Tier) -> Result<Allocation, Error>,
) -> Result<Allocation, Error> {
    let mut best = first_tier_that_fits(problem, &mut allocate)?;
    let mut latest_has_paid = pays_for_its_tier(problem, &best);
    for (index, tier) in problem.tiers().iter().enumerate().skip(best.tier + 1) {
        let rivals = latest_has_paid.then(|| problem.runtime(&best).zip(problem.worth(index)));
        let Some((to_beat, _)) = rivals.flatten().filter(|(time, worth)| worth.runtime < *time)
        else {
            break;
        };
        let found = match allocate(tier) {
            Ok(found) => Allocation { tier: index, ..found },
            Err(Error::DoesNotFit(_)) => continue,
            Err(error) => return Err(error),
        };
        latest_has_paid = pays_for_its_tier(problem, &found);
        let time = problem.runtime(&found).unwrap_or(f64::INFINITY);
        log::debug!(
            "tier {index}: about {time:.2} cycles, against {to_beat:.2} in tier {}",
            best.tier
        );
        if time < to_beat {
            best = found;
        }
    }
    Ok(best)
}

/// Whether a later tier could save `allocation` its spills.
fn pays_for_its_tier(problem: &Problem, allocation: &Allocation) -> bool {
    allocation.tier + 1 < problem.tiers().len()
        && allocation.edits.iter().any(|(_, edit)| matches!(edit, Edit::Fill { .. }))
}
