//! The tier that an allocation's registers earn, whichever one it claims.

use rabench_allocators::{Allocation, Edit, Inst, OperandId, Problem, RegSet};

/// The registers of preloads and fixed operands, which any tier may use.
pub fn named_registers(problem: &Problem) -> RegSet {
    let operands = (0..problem.operand_count()).map(|id| problem.operand(OperandId::new(id)));
    let fixed = operands.filter_map(|operand| Some((operand.value, operand.fixed?)));
    let named = fixed.chain(problem.preloads().iter().copied());
    named.fold(RegSet::EMPTY, |all, (value, base)| all | RegSet::span(base, problem.width(value)))
}

/// Moves a checked allocation up to the best tier that has every register which it chose to write.
/// The checker has seen to it that the claim is not too good.
///
/// A tier's ban on spilling is only a rule for allocators, unless `ban_is_binding`.
pub(super) fn promote(problem: &Problem, allocation: &mut Allocation, ban_is_binding: bool) {
    if allocation.tier == 0 {
        return;
    }
    let (mut written, mut imposed, mut spills) = (RegSet::EMPTY, RegSet::EMPTY, false);
    for inst in (0..problem.inst_count()).map(Inst::new) {
        let span = |id: OperandId| {
            let (value, base) = (problem.operand(id).value, allocation.registers[id.index()]);
            problem.value_size(value).span(base, problem.width(value))
        };
        let is_fixed = |id: &_| problem.operand(*id).fixed.is_some();
        problem.sources(inst).filter(is_fixed).for_each(|id| imposed |= span(id));
        problem.results(inst).filter(|id| !is_fixed(id)).for_each(|id| written |= span(id));
    }
    for (position, &(_, edit)) in allocation.edits.iter().enumerate() {
        let size = allocation.edit_size(position);
        spills |= matches!(edit, Edit::Spill { .. } | Edit::Fill { .. });
        written |= match edit {
            Edit::Move { to, .. } | Edit::Remat { to, .. } => size.span(to, 1),
            Edit::Swap(a, b) => size.span(a, 1) | size.span(b, 1),
            Edit::Fill { to, words, .. } => size.span(to, words.into()),
            Edit::Spill { .. } => RegSet::EMPTY,
        } - imposed;
    }
    allocation.recomputations(problem).for_each(|it| written |= it.span(problem) - imposed);
    let mut better = problem.tiers()[..allocation.tier].iter();
    let earned = better.position(|tier| {
        (written - tier.allowed).is_empty() && (tier.may_spill || !(spills && ban_is_binding))
    });
    if let Some(tier) = earned {
        (allocation.tier, allocation.obstacle) = (tier, None);
    }
}

#[cfg(test)]
mod tests {
    use rabench_allocators::{Operand, ProblemBuilder, Reg, Slot, Tier};

    use super::*;

    #[test]
    fn the_registers_written_decide_and_not_the_claim() {
        let tiers = [2, 4, 8].map(|n| Tier { allowed: RegSet::range(0..n), may_spill: n == 8 });
        let mut builder = ProblemBuilder::new(&tiers);
        builder.block(0);
        let result = builder.result(1);
        builder.inst(&[], &[Operand::new(result)]);
        builder.branch(&[], &[]);
        let problem = builder.finish();
        let earned = |reg, edit: Option<Edit>, ban_is_binding| {
            let edits = Vec::from_iter(edit.map(|edit| (Inst::new(1), edit)));
            let mut allocation = Allocation::new(2, vec![Reg(reg)], edits);
            promote(&problem, &mut allocation, ban_is_binding);
            allocation.tier
        };
        assert_eq!([1, 3, 4].map(|reg| earned(reg, None, true)), [0, 1, 2]);
        assert_eq!(earned(0, Some(Edit::Move { from: Reg(0), to: Reg(2) }), true), 1);
        let spill = Some(Edit::Spill { from: Reg(0), to: Slot(0), words: 1 });
        assert_eq!([false, true].map(|is_binding| earned(0, spill, is_binding)), [0, 2]);
    }
}
