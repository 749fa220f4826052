//! Lets an allocator that knows only version 1 of the contract solve a problem of version 2.
//!
//! The problem is [lowered](lower) to a form without features, and the answer to that is
//! [raised](raise). Every answer that is right for the form is right for the problem.
//! `docs/contract.md` lists what each feature becomes, and what that loses.
//!
//! An early clobber is tied to a *guard*: a new source that only holds the registers. A later use of
//! the sources would not do: an allocator could serve that use from a copy, and put the result on the
//! original.

mod fix;
mod lower;
mod raise;
#[cfg(test)]
mod tests;

pub(crate) use self::lower::Lowered;
use self::lower::{Form, Reach, Role};
use crate::{
    Allocation, Allocator, CheckError, Edit, Error, Fault, Features, Obstacle, OperandId, Problem,
    Tier, check,
};

/// Gives an allocator no feature that it does not handle.
pub(crate) struct Adapter<A>(pub A);

impl<A: Allocator> Allocator for Adapter<A> {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        if self.0.features().contains(problem.features()) {
            return self.0.allocate(problem);
        }
        if problem.features().contains(Features::WIDE_VALUES) {
            return Err(Error::Unsupported(format!(
                "values of more than {} words",
                Problem::MAX_WIDTH
            )));
        }
        allocate(problem, problem.tiers(), Lowered::All, |form| self.0.allocate(form))
    }

    fn features(&self) -> Features {
        self.0.features()
    }
}

/// The allocation of `problem` in one of `tiers` that follows from what `solve` makes of its form.
pub(crate) fn allocate(
    problem: &Problem,
    tiers: &[Tier],
    lowered: Lowered,
    mut solve: impl FnMut(&Problem) -> Result<Allocation, Error>,
) -> Result<Allocation, Error> {
    let mut attempt =
        |reach| solve_form(problem, &Form::new(problem, tiers, lowered, reach)?, &mut solve);
    let within_reach = attempt(Reach::CutTiers);

    // Fixing every half operand costs copies, but leaves the rest of the file to whole words.
    let is_beyond =
        |tier: &Tier| tier.allowed.last().is_some_and(|last| last.index() >= problem.half_reach());
    let has_choice = problem.features().contains(Features::HALVES)
        && (within_reach.is_err() || tiers.iter().any(is_beyond));
    let accesses = |answer: &Result<Allocation, Error>| {
        let is_access = |it: &&(_, Edit)| matches!(it.1, Edit::Spill { .. } | Edit::Fill { .. });
        answer.as_ref().map_or(usize::MAX, |it| it.edits.iter().filter(is_access).count())
    };
    match within_reach {
        failed @ Err(Error::Failed(_)) => failed,
        answer if !has_choice || accesses(&answer) == 0 => answer,
        answer => std::cmp::min_by_key(answer, attempt(Reach::FixHalves), accesses),
    }
}

/// A guard is made in the tier, even for a result that is fixed outside it and could be wider than
/// any run of registers that the tier has.
fn has_guard_without_room(problem: &Problem) -> bool {
    let lacks_room = |id| {
        let (operand, width) = (problem.operand(id), problem.operand_words(id).len());
        operand.early_clobber
            && operand.fixed.is_some()
            && problem.tiers().iter().all(|tier| tier.allowed.bases(width, 1).is_empty())
    };
    problem.features().contains(Features::EARLY_CLOBBERS)
        && (0..problem.operand_count()).map(OperandId::new).any(lacks_room)
}

fn solve_form(
    problem: &Problem,
    form: &Form,
    solve: &mut impl FnMut(&Problem) -> Result<Allocation, Error>,
) -> Result<Allocation, Error> {
    debug_assert_eq!(form.problem.validate(), Ok(()), "{}", form.problem);
    let is_lossy =
        [Features::HALVES, Features::CLASSES].iter().any(|&it| problem.features().contains(it))
            || has_guard_without_room(problem);
    // The allocator can name an instruction that does not exist. Its values are not the problem's.
    let place = |obstacle: Obstacle| {
        let step = obstacle.at.and_then(|inst| form.steps.get(inst.index()));
        Obstacle { value: None, at: step.map(|step| step.inst) }
    };
    let answer = solve(&form.problem).map_err(|error| match error {
        Error::DoesNotFit(_) if is_lossy => Error::Unsupported(format!(
            "{}: without them, the problem does not fit",
            problem.features()
        )),
        Error::DoesNotFit(obstacle) => Error::DoesNotFit(place(obstacle)),
        other => other,
    })?;
    check(&form.problem, &answer).map_err(|error| {
        Error::Failed(format!("wrong allocation of the version 1 form: {error}"))
    })?;
    let raised = raise::allocation(problem, form, &answer)
        .ok_or_else(|| Error::Unsupported("halves: one is read beyond their reach".to_owned()))?;
    // The guard of a fixed result is a fixed source, so the form lets edits use its registers.
    if form.steps.iter().any(|step| matches!(step.role, Role::Guards))
        && let Err(CheckError { fault: Fault::Forbidden(reg), .. }) = check(problem, &raised)
    {
        return Err(Error::Unsupported(format!(
            "early clobbers: {reg} is used, and is not in the tier"
        )));
    }
    Ok(Allocation {
        obstacle: answer.obstacle.map(place),
        // A proof about a form that has lost something says nothing about the problem.
        proven: answer.proven.map(|proven| proven && !is_lossy),
        ..raised
    })
}
