//! The last resort for an instruction whose operands first fit cannot arrange: a bounded search.

use std::cmp::Reverse;

use super::equations::TierRegisters;
use crate::contract::allocator::{Parcel, pack};
use crate::{Inst, OperandId, Problem, Reg, RegSet};

/// How many placements the search tries before it gives up.
const EFFORT: u32 = 1 << 15;

/// Registers for the operands of `inst`, taken alone, in their order.
pub(super) fn pin_operands(
    problem: &Problem,
    file: &TierRegisters,
    inst: Inst,
) -> Option<Vec<Reg>> {
    let sources = problem.sources(inst).map(|id| [Some(id), problem.result_tied_to(inst, id)]);
    let untied = problem.results(inst).filter(|&id| problem.operand(id).tied.is_none());
    let mut pairs: Vec<_> = sources.chain(untied.map(|id| [None, Some(id)])).collect();

    let words = |id: Option<OperandId>| id.map_or(&[][..], |id| problem.operand_words(id));
    let within = |id: Option<OperandId>, registers| {
        id.map_or(!RegSet::EMPTY, |id| problem.legal_bases(problem.operand(id), registers))
    };
    let bases = |source, result| within(source, file.editable) & within(result, file.tier.allowed);
    pairs.sort_by_cached_key(|&[source, result]| {
        (bases(source, result).len(), Reverse(words(source).len().max(words(result).len())))
    });
    let parcel = |&[source, result]: &[_; 2]| Parcel {
        read: words(source),
        written: words(result).len(),
        bases: bases(source, result).iter(),
    };
    let found = pack(&pairs.iter().map(parcel).collect::<Vec<_>>(), EFFORT)?;

    let placed = pairs.into_iter().zip(found);
    let mut pins: Vec<_> = placed
        .flat_map(|(pair, base)| pair.into_iter().flatten().map(move |id| (id, base)))
        .collect();
    pins.sort_unstable();
    Some(pins.into_iter().map(|(_, base)| base).collect())
}
