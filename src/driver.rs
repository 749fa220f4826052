//! `driver`: the allocation that a real driver made, offered as one more allocator.

use anyhow::ensure;
use rabench_allocators::{Allocation, Allocator, Entry, Error, Factory, Problem, Registry};

pub(crate) const NAME: &str = "driver";
const SUMMARY: &str = "The driver's own allocation, from a dump or an imported listing";

/// Holds the name in the registry. The answer is in a shader's file and not in its Problem, so the
/// runner asks the back end for it instead.
struct Placeholder;

impl Allocator for Placeholder {
    fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
        Err(Error::Unsupported("a program that no driver has seen".to_owned()))
    }
}

/// `registry` with `driver`, unless the caller has an allocator of that name.
pub(crate) fn add_to(registry: Registry) -> Registry {
    if registry.entries().iter().any(|entry| entry.name() == NAME) {
        return registry;
    }
    registry.with(Entry::new(NAME, SUMMARY, |_| Ok(Placeholder)).only_on_request())
}

/// Whether the name is this one's in `registry`.
pub(crate) fn is_in(registry: &Registry) -> bool {
    registry.resolve(NAME).is_ok_and(|factory| is_driver(&factory))
}

pub(crate) fn is_driver(factory: &Factory) -> bool {
    factory.entry().summary() == SUMMARY
}

/// For a command that makes programs of its own.
pub(crate) fn refuse<'a>(mut allocators: impl Iterator<Item = &'a Factory>) -> anyhow::Result<()> {
    let cause = "`driver` has allocations only for the programs of a dump, as they stand";
    ensure!(!allocators.any(is_driver), cause);
    Ok(())
}
