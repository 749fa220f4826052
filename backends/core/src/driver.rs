//! What a real driver made of a program, as its dump shows.

use rabench_allocators::{Allocation, Edit, OperandId, Problem, RegSet, Size};

use crate::Finished;

/// What a file has of the driver's own work on one program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DriverOutput {
    pub listing: Option<DriverListing>,
    /// The figures of its line of statistics, after `shader:`.
    pub statistics: Option<String>,
}

/// A program as the driver's allocator left it. It stays text until `driver` runs, so that damage
/// to it stops no other allocator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriverListing {
    pub text: String,
    /// The line of its file on which `text` starts, counted from 1.
    pub first_line: usize,
}

impl DriverListing {
    /// In any back end's listings, the line between a program and the driver's form of it.
    pub const HEADING: &str = "driver:";
}

/// The driver's allocation, taken through our back end.
pub struct Adopted<C> {
    pub finished: Finished<C>,
    pub usage: Usage,
    /// The same as an answer to the Problem, if the listing has the Problem's instructions in their
    /// order. The checker can then prove it on every path, and `explain` can follow its words.
    pub allocation: Option<Allocation>,
}

/// What an allocation takes, which is all that its metrics depend on.
pub struct Usage {
    pub tier: usize,
    /// The whole registers of the instructions' operands.
    pub registers: RegSet,
    /// Each edit, with the depth of the loops around it.
    pub edits: Vec<(u32, Edit, Size)>,
    /// How many more edits recompute a result.
    pub recomputes: usize,
}

impl Usage {
    /// That of a checked allocation.
    pub(crate) fn of(problem: &Problem, allocation: &Allocation) -> Self {
        let spans = allocation.registers.iter().enumerate().map(|(index, &base)| {
            let value = problem.operand(OperandId::new(index)).value;
            problem.value_size(value).span(base, problem.width(value))
        });
        let repeated = allocation.recomputations(problem).map(|it| it.span(problem));
        let edits = allocation.edits.iter().enumerate();
        let edits = edits.filter(|(_, (_, edit))| problem.repeated_by(*edit).is_none());
        let edits = edits.map(|(position, &(inst, edit))| {
            (problem.loop_depth(problem.block_of(inst)), edit, allocation.edit_size(position))
        });
        Self {
            tier: allocation.tier,
            registers: spans.chain(repeated).fold(RegSet::EMPTY, |all, span| all | span),
            edits: edits.collect(),
            recomputes: allocation.recomputations(problem).count(),
        }
    }
}
