//! Small problems for the allocators' unit tests.

use crate::{
    Allocation, Component, Edit, IdentityKind, Operand, Problem, ProblemBuilder, RegSet, Registry,
    Tier, Value, check,
};

pub fn builder(registers: usize) -> ProblemBuilder {
    let mut builder =
        ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..registers), may_spill: true }]);
    builder.block(0);
    builder
}

pub fn define(builder: &mut ProblemBuilder) -> Value {
    let value = builder.result(1);
    builder.inst(&[], &[Operand::new(value)]);
    value
}

pub fn read(builder: &mut ProblemBuilder, values: &[Value]) {
    builder.inst(&values.iter().copied().map(Operand::new).collect::<Vec<_>>(), &[]);
}

pub fn collect(builder: &mut ProblemBuilder, values: &[Value]) -> Value {
    builder.identity(
        IdentityKind::Collect,
        values.iter().map(|&value| Some(Component { value, index: 0 })),
    )
}

/// Ends the last block, and validates the problem.
pub fn finish(mut builder: ProblemBuilder) -> Problem {
    builder.branch(&[], &[]);
    let problem = builder.finish();
    problem.validate().unwrap();
    problem
}

pub fn allocate(spec: &str, problem: &Problem) -> Allocation {
    let mut allocator = Registry::builtin().resolve(spec).unwrap().instantiate().unwrap();
    let allocation =
        allocator.allocate(problem).unwrap_or_else(|error| panic!("{error}\n{problem}"));
    check(problem, &allocation).unwrap_or_else(|error| panic!("{error}\n{problem}"));
    allocation
}

/// Ends the problem, and gives the moves, rematerialisations, spills and fills that it takes.
pub fn edits(spec: &str, builder: ProblemBuilder) -> [usize; 4] {
    let problem = finish(builder);
    let mut counts = [0; 4];
    for (_, edit) in allocate(spec, &problem).edits {
        counts[match edit {
            Edit::Move { .. } | Edit::Swap(..) => 0,
            Edit::Remat { .. } => 1,
            Edit::Spill { .. } => 2,
            Edit::Fill { .. } => 3,
        }] += 1;
    }
    counts
}
