//! Shares one register file between halves and whole words.
//!
//! Before: an allocator that knows words of one size, and keeps out of
//! [reserved](Problem::reserved) registers. After: an allocation in which two halves share a
//! register, and a register holds halves at one point and a whole word at another.
//!
//! The allocator runs in two rounds, the more constrained size first:
//!
//! 1. The halves, in a file of halves. At each instruction they are kept to [as many
//!    registers](band) as the whole words can spare there.
//! 2. The whole words, around the registers that the halves [turned out to use](occupancy) there.
//!
//! ```text
//!          inst0   inst1   inst2   inst3
//! r0       h0 h1   h0 h1   h0      h0
//! r1       h2 h3   h2 h3   w5      w5
//! r2       w4      w4      w4      w6
//! ```
//!
//! Before an instruction, the edits of whole words run first. They empty what the halves reserve,
//! and write nothing in it, so no parallel copy ever mixes sizes.
//!
//! A register stays with one size for a whole instruction, unless none is spare there. A result then
//! takes the register of a dying source of the other size. If a tier fails all the same, it is
//! tried again with a whole register for each half.

mod band;
mod occupancy;
#[cfg(test)]
mod tests;

use self::band::Band;
use self::occupancy::Used;
use crate::analysis::Liveness;
use crate::shared::version_1::{self, Lowered};
use crate::{
    Allocation, Edit, Error, Features, Inst, Obstacle, Operand, OperandId, Problem, Reg, RegSet,
    Size, Tier, fastest_tier,
};

/// The allocation of any problem, by a `solve` that knows no halves.
///
/// Beside the problem to solve, that gets one which is fit to show to a user: a valid one, which
/// numbers its words and instructions as the first does.
#[inline]
pub(crate) fn allocate(
    problem: &Problem,
    mut solve: impl FnMut(&Problem, &Problem) -> Result<Allocation, Error>,
) -> Result<Allocation, Error> {
    if !problem.features().contains(Features::HALVES) {
        return solve(problem, problem);
    }
    fastest_tier(problem, by_tier(problem, solve))
}

/// [`allocate`] for one tier at a time of a problem with halves. `solve` sees only that tier.
pub(crate) fn by_tier(
    problem: &Problem,
    mut solve: impl FnMut(&Problem, &Problem) -> Result<Allocation, Error>,
) -> impl FnMut(&Tier) -> Result<Allocation, Error> {
    let liveness = Liveness::new(problem);
    let parts = [Size::Whole, Size::Half].map(|size| Part::new(problem, size));
    move |tier| {
        if let Some(obstacle) = liveness.rules_out(problem, tier) {
            return Err(Error::DoesNotFit(obstacle));
        }
        match in_two_rounds(problem, tier, &parts, &mut |part| solve(part, problem)) {
            Err(Error::DoesNotFit(obstacle)) => {
                log::debug!("two rounds do not fit, so each half takes a whole register");
                version_1::allocate(problem, &[*tier], Lowered::OnlyHalves, |form| {
                    solve(form, form)
                })
                .map_err(|_| Error::DoesNotFit(obstacle))
            }
            outcome => outcome,
        }
    }
}

/// The words of one size.
struct Part {
    problem: Problem,
    /// By its operands: the whole problem's.
    originals: Vec<OperandId>,
    liveness: Liveness,
}

impl Part {
    fn new(problem: &Problem, size: Size) -> Self {
        let (problem, originals) = problem.part(size);
        Self { liveness: Liveness::new(&problem), problem, originals }
    }

    /// The registers that the fixed operands of `inst` take.
    fn fixed_at(&self, inst: Inst) -> RegSet {
        let operands = self.problem.sources(inst).chain(self.problem.results(inst));
        operands.fold(RegSet::EMPTY, |all, id| all | self.problem.fixed_span(id))
    }
}

/// Whether `inst` writes only halves, and those after it has read its sources.
fn narrows(whole: &Part, halves: &Part, inst: Inst) -> bool {
    whole.problem.results(inst).len() == 0
        && halves.problem.results(inst).len() > 0
        && !halves.problem.clobbers_early(inst)
}

/// Whether `inst` reads halves, and writes only one whole word that can go anywhere.
fn widens(whole: &Part, halves: &Part, inst: Inst) -> bool {
    let (problem, mut results) = (&whole.problem, whole.problem.results(inst));
    let is_free = |it: Operand| it == Operand::new(it.value) && problem.width(it.value) == 1;
    results.len() == 1
        && results.all(|id| is_free(problem.operand(id)))
        && halves.problem.results(inst).len() == 0
        && halves.problem.sources(inst).len() > 0
}

fn in_two_rounds(
    problem: &Problem,
    tier: &Tier,
    [whole, halves]: &[Part; 2],
    solve: &mut impl FnMut(&Problem) -> Result<Allocation, Error>,
) -> Result<Allocation, Error> {
    let band = Band::new(problem, tier, whole, halves);
    log::debug!("the halves go first, in {} registers", band.halves.len() / 2);
    let mut in_band = halves.problem.clone();
    in_band.confine(Tier { allowed: band.halves, ..*tier }, band.reserved);
    band.clobbers.into_iter().for_each(|(inst, halves)| in_band.add_clobbers(inst, halves));
    let of_halves = solve(&in_band)?;

    let mut around = whole.problem.clone();
    let used = (0..).map(Inst::new).zip(occupancy::by_inst(&halves.problem, &of_halves));
    let reserved = used.map(|(inst, Used { before, results, after })| {
        let is_tight = whole.liveness.pressure(inst) > (tier.allowed - before - results).len();
        if is_tight && narrows(whole, halves, inst) {
            // To the whole words this result is a clobber, which a dying source need not avoid.
            around.add_clobbers(inst, results);
            return before;
        }
        if let Some(freed) = (before - after).first()
            && is_tight
            && !tier.may_spill
            && widens(whole, halves, inst)
        {
            around.fix_result(inst, freed);
        }
        before | results
    });
    let reserved: Vec<_> = reserved.collect();
    let collides = |inst: &Inst| !(reserved[inst.index()] & whole.fixed_at(*inst)).is_empty();
    if let Some(inst) = (0..problem.inst_count()).map(Inst::new).find(collides) {
        return Err(Error::DoesNotFit(Obstacle { value: None, at: Some(inst) }));
    }
    log::debug!("the whole words go round them");
    around.confine(*tier, reserved);
    let of_whole = solve(&around)?;

    let mut registers = vec![Reg(0); problem.operand_count()];
    for (part, allocation) in [(whole, &of_whole), (halves, &of_halves)] {
        let pairs = part.originals.iter().zip(&allocation.registers);
        pairs.for_each(|(id, &base)| registers[id.index()] = base);
    }
    Ok(merge(registers, &of_whole.edits, &of_halves.edits))
}

/// Interleaves the edits, and moves the slots of the halves past those of the whole words.
fn merge(registers: Vec<Reg>, whole: &[(Inst, Edit)], halves: &[(Inst, Edit)]) -> Allocation {
    let slots_end = |&(_, edit): &(Inst, Edit)| match edit {
        Edit::Spill { to: slot, words, .. } | Edit::Fill { from: slot, words, .. } => {
            slot.index() + usize::from(words)
        }
        _ => 0,
    };
    let first_slot = 2 * whole.iter().map(slots_end).max().unwrap_or(0);
    let mut allocation = Allocation::new(0, registers, Vec::new());
    let mut whole = whole.iter().peekable();
    for &(inst, mut edit) in halves {
        allocation.edits.extend(std::iter::from_fn(|| whole.next_if(|it| it.0 <= inst)));
        if let Edit::Spill { to: slot, .. } | Edit::Fill { from: slot, .. } = &mut edit {
            *slot = slot.plus(first_slot);
        }
        allocation.push_edit(inst, edit, Size::Half);
    }
    allocation.edits.extend(whole);
    allocation
}
