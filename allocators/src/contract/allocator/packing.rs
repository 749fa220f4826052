//! Finds registers for one instruction's operands, taken alone, by a bounded depth-first search.
//!
//! Sources may overlap only where they want the same word, and results not at all.

use smallvec::SmallVec;

use crate::{Reg, RegSet, Word};

/// A source, a result or a tied pair of them: what one choice of register places.
pub(crate) struct Parcel<'a, B> {
    pub read: &'a [Word],
    /// How many registers it writes.
    pub written: usize,
    /// Where it can start, in the order in which to try that.
    pub bases: B,
}

/// The first register of each parcel, unless `effort` placements find no arrangement.
pub(crate) fn pack<B: Iterator<Item = Reg> + Clone>(
    parcels: &[Parcel<'_, B>],
    effort: u32,
) -> Option<SmallVec<[Reg; 8]>> {
    let mut search = Search { bases: SmallVec::new(), wanted: SmallVec::new(), effort };
    search.place(parcels, RegSet::EMPTY).then_some(search.bases)
}

/// The parcels placed so far.
struct Search {
    bases: SmallVec<[Reg; 8]>,
    /// What they need the registers to hold before the instruction.
    wanted: SmallVec<[(Reg, Word); 16]>,
    effort: u32,
}

impl Search {
    fn place<B: Iterator<Item = Reg> + Clone>(
        &mut self,
        parcels: &[Parcel<'_, B>],
        written: RegSet,
    ) -> bool {
        let Some((parcel, rest)) = parcels.split_first() else { return true };
        for base in parcel.bases.clone() {
            let span = RegSet::span(base, parcel.written);
            let collides = |&(reg, word): &(Reg, Word)| {
                let own = parcel.read.get(reg.index().wrapping_sub(base.index()));
                own.is_some_and(|&own| own.is_defined() && own != word)
            };
            if !(span & written).is_empty() || self.wanted.iter().any(collides) {
                continue;
            }
            let Some(effort) = self.effort.checked_sub(1) else { return false };
            self.effort = effort;
            let before = self.wanted.len();
            let defined = parcel.read.iter().enumerate().filter(|(_, word)| word.is_defined());
            self.wanted.extend(defined.map(|(offset, &word)| (base.plus(offset), word)));
            self.bases.push(base);
            if self.place(rest, written | span) {
                return true;
            }
            self.bases.pop();
            self.wanted.truncate(before);
        }
        false
    }
}
