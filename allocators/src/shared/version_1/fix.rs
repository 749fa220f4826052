//! Replaces classes by fixed registers.

use std::cmp::Reverse;

use crate::shared::placement::{Placement, Request, SearchLimit};
use crate::{Inst, OperandId, Problem, Reg, RegSet};

/// Fixes each operand that has a class, and returns the first tier that can have it there. The
/// tiers before that one are dropped. `None` if there is no such tier.
///
/// The registers are in that tier and all later ones. A fixed operand could be outside, but the
/// operand that it stands for cannot.
pub(super) fn classes(problem: &mut Problem) -> Option<usize> {
    let (first, bases) = (0..problem.tiers().len()).find_map(|first| {
        let common =
            problem.tiers()[first..].iter().fold(!RegSet::EMPTY, |all, it| all & it.allowed);
        let mut bases = Vec::new();
        let mut insts = (0..problem.inst_count()).map(Inst::new);
        insts.try_for_each(|inst| place(problem, inst, common, &mut bases))?;
        Some((first, bases))
    })?;
    problem.fix_classes(&bases, first);
    Some(first)
}

/// All operands of `inst` are placed, so that those which stay free are sure to have room.
fn place(
    problem: &Problem,
    inst: Inst,
    file: RegSet,
    bases: &mut Vec<(OperandId, Reg)>,
) -> Option<()> {
    let has_class =
        |request: &Request| request.operands().any(|id| problem.operand(id).class.is_some());
    let all =
        || Request::for_untied_sources(problem, inst).chain(Request::for_results(problem, inst));
    if !all().any(|request| has_class(&request)) {
        return Some(());
    }
    let mut requests: Vec<_> = all().map(|it| (it, it.bases(problem, file, file))).collect();
    requests.sort_by_key(|(request, bases)| (bases.len() > 1, Reverse(request.width())));
    let placement = Placement::new(None).search(
        SearchLimit::Brief,
        requests.iter().map(|it| it.0),
        |index, _| requests[index].1.iter(),
        |_| true,
    )?;
    for ((request, _), &base) in requests.iter().zip(placement.bases()) {
        bases.extend(request.operands().filter(|_| has_class(request)).map(|id| (id, base)));
    }
    Some(())
}
