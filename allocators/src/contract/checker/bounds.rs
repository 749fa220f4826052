//! Every register that an edit reads exists, and so does the first of every source.
//!
//! The dataflow cannot see to that: it never looks at a copy that nothing needs, or at an undefined
//! word of a source. A back end still has to encode both. Writes are held to the tier by `rules`.

use super::{CheckError, Fault};
use crate::{Allocation, Edit, Inst, OperandId, Problem, Recomputation, Reg, Size};

/// Takes an allocation that obeys the rules.
pub(super) fn check(problem: &Problem, allocation: &Allocation) -> Result<(), CheckError> {
    let size = file_size(problem);
    let missing = |base: Reg, width: usize, of: Size| {
        of.span(base, width).iter().find(|reg| reg.index() >= size).map(Fault::NoSuchRegister)
    };
    for (position, &(inst, edit)) in allocation.edits.iter().enumerate() {
        let fault = match edit {
            Edit::Move { from, .. } => missing(from, 1, allocation.edit_size(position)),
            Edit::Spill { from, words, .. } => {
                missing(from, words.into(), allocation.edit_size(position))
            }
            // These write every register that they name.
            Edit::Swap(..) | Edit::Remat { .. } | Edit::Fill { .. } => None,
        };
        fault.map_or(Ok(()), |fault| Err(CheckError::of_edit(inst, edit, fault)))?;
    }
    for Recomputation { position, sources, .. } in allocation.recomputations(problem) {
        let (inst, edit) = allocation.edits[position];
        let fault = sources.iter().find_map(|&base| missing(base, 1, Size::Whole));
        fault.map_or(Ok(()), |fault| Err(CheckError::of_edit(inst, edit, fault)))?;
    }
    for inst in (0..problem.inst_count()).map(Inst::new) {
        for id in problem.sources(inst) {
            // The dataflow accounts for its defined words. An undefined tail may run on, since the
            // machine can have more registers than the problem names.
            let first = problem
                .value_size(problem.operand(id).value)
                .register(allocation.registers[id.index()]);
            if first.index() >= size {
                return Err(CheckError::of_operand(
                    problem,
                    inst,
                    id,
                    Fault::NoSuchRegister(first),
                ));
            }
        }
    }
    Ok(())
}

/// A register file has no gaps, so it reaches to the highest register that the problem names.
fn file_size(problem: &Problem) -> usize {
    let operands = (0..problem.operand_count()).map(|id| problem.operand(OperandId::new(id)));
    let fixed = operands.filter_map(|operand| Some((operand.value, operand.fixed?)));
    let placed = problem.preloads().iter().copied().chain(fixed);
    let ends = placed.map(|(value, base)| base.index() + problem.width(value));
    let tiers = problem.tiers().iter().filter_map(|tier| tier.allowed.last());
    ends.chain(tiers.map(|last| last.index() + 1)).max().unwrap_or(1)
}
