//! A bounded depth-first search for a placement of all requests.
//!
//! Taking each request's best register can strand a later one. In r0-r3, a scalar that takes r1
//! leaves no room for a vector of three. The search then goes back and tries the next best.
//!
//! It finds the first solution in the order of the caller's preferences. It skips only choices that
//! cannot lead to one, so it misses a solution only at its [`SearchLimit`], which also ends it.
//! Preferences can leave gaps that no small change closes, as when eight vectors must fill the file.
//! So at the limit it searches once more, with the lowest bases first.

use super::{Placement, Request};
use crate::{Reg, RegSet};

/// How many bases one search may try. Placing vectors is bin packing, so a proof that they do not
/// fit can take exponential time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum SearchLimit {
    /// For a caller that can make room and ask again, and may do so once for each register.
    Brief = 20_000,
    /// For one that loses the tier.
    Thorough = 1 << 20,
}

/// Some of the two moments at which an instruction needs registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Phases {
    pub read: bool,
    pub write: bool,
}

impl Phases {
    const BOTH: Self = Self { read: true, write: true };

    fn union(self, other: Self) -> Self {
        Self { read: self.read || other.read, write: self.write || other.write }
    }

    fn intersects(self, other: Self) -> bool {
        self.read && other.read || self.write && other.write
    }
}

impl Placement {
    /// Places all of `requests`, in their order, if it finds a way. Nothing may be placed yet.
    ///
    /// `candidates` gives the bases to try for the request with some index, best first, given those
    /// before it. They must satisfy the request's own constraints, and may depend only on the
    /// requests with which it competes.
    ///
    /// `leaves_room` says whether all else that needs a register can still have one. It prunes
    /// partial placements, so it must never turn true again when a request is added.
    pub fn search<'a, C: IntoIterator<Item = Reg>>(
        mut self,
        limit: SearchLimit,
        requests: impl Iterator<Item = Request<'a>> + Clone,
        candidates: impl Fn(usize, &Placement) -> C,
        leaves_room: impl Fn(&Placement) -> bool,
    ) -> Option<Self> {
        debug_assert!(self.bases.is_empty(), "a request's index is that of its base");
        if !leaves_room(&self) {
            return None;
        }
        let (tries_left, leaves_room) = (limit as u32, &leaves_room);
        let mut search = Backtracking { candidates: &candidates, leaves_room, tries_left };
        let mut is_found = search.extend(&mut self, requests.clone()).is_ok();
        if !is_found && search.tries_left == 0 {
            log::trace!("operand placement packs from the bottom after {tries_left} tries");
            let candidates =
                |index, placed: &Placement| RegSet::from_iter(candidates(index, placed)).iter();
            let mut search = Backtracking { candidates, leaves_room, tries_left };
            is_found = search.extend(&mut self, requests).is_ok();
        }
        is_found.then_some(self)
    }
}

struct Backtracking<F, R> {
    candidates: F,
    leaves_room: R,
    tries_left: u32,
}

impl<C, F, R> Backtracking<F, R>
where
    C: IntoIterator<Item = Reg>,
    F: Fn(usize, &Placement) -> C,
    R: Fn(&Placement) -> bool,
{
    /// Adds `requests` to `placed`, or leaves it as it was and says in which phases they collided.
    fn extend<'a>(
        &mut self,
        placed: &mut Placement,
        mut requests: impl Iterator<Item = Request<'a>> + Clone,
    ) -> Result<(), Phases> {
        let Some(request) = requests.next() else { return Ok(()) };
        let (reads, mut blamed) = (placed.reads.len(), request.phases());
        for base in (self.candidates)(placed.bases.len(), placed) {
            self.tries_left = self.tries_left.checked_sub(1).ok_or(Phases::BOTH)?;
            if !placed.admits(&request, base) {
                continue;
            }
            placed.push(&request, base);
            let outcome = match (self.leaves_room)(placed) {
                true => self.extend(placed, requests.clone()),
                false => Err(Phases::BOTH),
            };
            let Err(conflict) = outcome else { return Ok(()) };
            placed.pop(&request, reads);
            // Backjumping: if the results do not fit, no other place for a source will help them.
            if !conflict.intersects(request.phases()) {
                return Err(conflict);
            }
            blamed = blamed.union(conflict);
        }
        Err(blamed)
    }
}
