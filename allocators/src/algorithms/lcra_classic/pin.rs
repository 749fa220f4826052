//! The last resort for an instruction whose operands first fit cannot arrange: a bounded search.

use std::cmp::Reverse;

use super::equations::TierRegisters;
use crate::shared::placement::{Placement, Request, SearchLimit};
use crate::{Inst, Problem, Reg};

/// Registers for the operands of `inst`, taken alone, in their order.
pub(super) fn pin_operands(
    problem: &Problem,
    file: &TierRegisters,
    inst: Inst,
) -> Option<Vec<Reg>> {
    let of_source = |id| Request::new(problem, Some(id), problem.result_tied_to(inst, id));
    let untied = Request::for_results(problem, inst).filter(|it| it.source.is_none());
    let mut requests: Vec<_> = problem.sources(inst).map(of_source).chain(untied).collect();

    let bases = |request: &Request| request.bases(problem, file.editable, file.tier.allowed);
    requests.sort_by_cached_key(|request| (bases(request).len(), Reverse(request.width())));
    let candidates = |index: usize, _: &Placement| bases(&requests[index]).iter();
    let found = Placement::default().search(
        SearchLimit::Thorough,
        requests.iter().copied(),
        candidates,
        |_| true,
    )?;

    let placed = requests.iter().zip(found.bases());
    let mut pins: Vec<_> =
        placed.flat_map(|(request, &base)| request.operands().map(move |id| (id, base))).collect();
    pins.sort_unstable();
    Some(pins.into_iter().map(|(_, base)| base).collect())
}
