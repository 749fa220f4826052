//! Turns an allocation of the version 1 form into one of the problem.

use super::lower::{Content, Form, Position, Role};
use crate::edits::{Location, ParallelCopy, Source};
use crate::{Allocation, Edit, Features, Inst, OperandId, Problem, RegSet, Size, Slot};

/// `answer` has passed the checker. `None` if it reads a half in a register that halves do not
/// reach: an edit can bring it to one that some source is fixed to.
pub(super) fn allocation(
    problem: &Problem,
    form: &Form,
    answer: &Allocation,
) -> Option<Allocation> {
    let locate = |(id, offset): Position, size| {
        let base = answer.registers[id.index()];
        match size {
            Size::Whole => Some(base.plus(offset)),
            Size::Half => {
                (base.index() < problem.half_reach()).then(|| base.plus(base.index() + offset))
            }
        }
    };
    let base =
        |(original, &id)| locate((id, 0), problem.value_size(problem.operand(original).value));
    let registers =
        (0..).map(OperandId::new).zip(&form.operands).map(base).collect::<Option<_>>()?;
    let mut raised = Allocation::new(form.first_tier + answer.tier, registers, Vec::new());

    let (mut edits, mut copies) = (answer.edits.iter().peekable(), ParallelCopy::default());
    let mut guards = Guards::default();
    for (lowered, step) in (0..).map(Inst::new).zip(&form.steps) {
        while let Some(&(_, mut edit)) = edits.next_if(|edit| edit.0 == lowered) {
            if let Edit::Remat { word, .. } = &mut edit {
                *word = form.constants[form.constants.partition_point(|it| it.0 < *word)].1;
            }
            raised.edits.extend(guards.filter(edit).map(|edit| (step.inst, edit)));
        }
        let written = form.problem.results(lowered).map(|id| {
            RegSet::span(answer.registers[id.index()], form.problem.operand_words(id).len())
        });
        let written = written.fold(RegSet::EMPTY, |all, span| all | span);
        match &step.role {
            Role::Original
                if lowered == Inst(0) && problem.features().contains(Features::INPUTS) =>
            {
                follow_inputs(&mut raised.edits, written);
            }
            Role::Original => guards = Guards::default(),
            Role::Guards => guards = Guards(written.iter().map(Location::from).collect()),
            &Role::Copies(size, ref pairs) => {
                for &(content, to) in pairs {
                    let from = match content {
                        Content::At(position) => locate(position, size)?.into(),
                        Content::Constant(word) => Source::Constant(word),
                    };
                    copies.add(from, locate(to, size)?);
                }
                copies.sequence(RegSet::EMPTY, Slot(0), |it| raised.push_edit(step.inst, it, size));
            }
        }
    }
    Some(raised)
}

/// Moves edits from before the inputs to after them. They can only have loaded constants, and what
/// they put in the registers of the inputs was lost anyway.
fn follow_inputs(edits: &mut Vec<(Inst, Edit)>, inputs: RegSet) {
    edits.retain(|(_, edit)| match *edit {
        Edit::Remat { to, .. } | Edit::Move { to, .. } => !inputs.contains(to),
        _ => true,
    });
    edits.iter_mut().for_each(|edit| edit.0 = Inst(1));
}

/// The places that hold guards. A guard has no content, so an edit that only carries one is dropped.
#[derive(Default)]
struct Guards(Vec<Location>);

impl Guards {
    /// Follows `edit`, and returns what is needed of it.
    fn filter(&mut self, edit: Edit) -> Option<Edit> {
        let mut carries_only_guards = |pairs: &mut dyn Iterator<Item = (Location, Location)>| {
            pairs.fold(true, |all, (from, to)| self.set(to, self.0.contains(&from)) && all)
        };
        let is_dropped = match edit {
            Edit::Move { from, to } => {
                carries_only_guards(&mut [(from.into(), to.into())].into_iter())
            }
            Edit::Spill { from, to, words } => carries_only_guards(
                &mut (0..words.into()).map(|n| (from.plus(n).into(), to.plus(n).into())),
            ),
            Edit::Fill { from, to, words } => carries_only_guards(
                &mut (0..words.into()).map(|n| (from.plus(n).into(), to.plus(n).into())),
            ),
            Edit::Remat { to, .. } => self.set(to.into(), false),
            Edit::Swap(a, b) => {
                let [in_a, in_b] = [a, b].map(|reg| self.0.contains(&reg.into()));
                return match (self.set(a.into(), in_b), self.set(b.into(), in_a)) {
                    (true, true) => None,
                    (true, false) => Some(Edit::Move { from: a, to: b }),
                    (false, true) => Some(Edit::Move { from: b, to: a }),
                    (false, false) => Some(edit),
                };
            }
        };
        (!is_dropped).then_some(edit)
    }

    /// Returns `is_guard`.
    fn set(&mut self, place: Location, is_guard: bool) -> bool {
        self.0.retain(|other| *other != place);
        self.0.extend(is_guard.then_some(place));
        is_guard
    }
}
