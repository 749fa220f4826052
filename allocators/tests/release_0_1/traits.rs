//! The traits that generic code can count on. The compiler checks this file.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use rabench_allocators::analysis::{Liveness, NextUses, Residency, Spiller};
use rabench_allocators::edits::{Location, ParallelCopy, Rewriter, Source};
use rabench_allocators::{
    Allocation, Block, CheckError, Component, Edit, Entry, Error, Factory, Fault, Identity,
    IdentityKind, Ids, Inst, InvalidProblem, Loss, Mender, Obstacle, Operand, OperandId,
    OptionInfo, Options, Origin, Place, Problem, ProblemBuilder, Reg, RegSet, Registry, Slot,
    SpecError, Tier, Value, Word,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Compiles if each of the types meets the bounds.
macro_rules! all_are {
    ([$($bounds:tt)+]: $($type:ty),+) => {
        const _: () = {
            const fn meets<T: $($bounds)+>() {}
            $(meets::<$type>();)+
        };
    };
}

all_are!([Clone + Debug + Send + Sync + Unpin]: Entry, Factory, Registry);
all_are!([Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]:
    Allocation, Block, CheckError, Component, Edit, Error, Fault, Identity<'static>, IdentityKind,
    Ids<Block>, Inst, InvalidProblem, Liveness, Location, Loss, Mender, NextUses, Obstacle, Operand,
    OperandId, OptionInfo, Options, Origin, ParallelCopy, Place, Problem, ProblemBuilder, Reg,
    RegSet, Residency<'static>, Rewriter, Slot, Source, SpecError, Spiller, Tier, Value, Word);

all_are!([Copy]: Residency<'static>);
all_are!([Eq]: Allocation, CheckError, Error, InvalidProblem, Problem, SpecError);
all_are!([Copy + Eq]:
    Edit, Fault, Identity<'static>, IdentityKind, Location, Loss, Obstacle, Operand, OptionInfo,
    Origin, Source, Tier);
all_are!([Copy + Eq + Hash]: Component, RegSet);
all_are!([Copy + Ord + Hash]: Block, Inst, OperandId, Place, Reg, Slot, Value, Word);

all_are!([Default]:
    Allocation, Liveness, Mender, NextUses, Obstacle, ParallelCopy, Problem, Reg, RegSet, Registry,
    Rewriter, Spiller);
all_are!([Display]: Block, Edit, Inst, Obstacle, OperandId, Place, Problem, Reg, Value, Word);
all_are!([std::error::Error + 'static]: CheckError, Error, Fault, InvalidProblem, Loss, SpecError);
all_are!([Serialize + DeserializeOwned]:
    Allocation, Block, Edit, IdentityKind, Inst, Obstacle, OperandId, Problem, Reg, RegSet, Slot,
    Tier, Value, Word);
all_are!([Clone + DoubleEndedIterator + ExactSizeIterator]:
    Ids<Block>, Ids<Inst>, Ids<OperandId>, Ids<Value>, Ids<Word>);
all_are!([Iterator<Item = Word>]: Ids<Word>);
