//! FROZEN: all that release 0.1's `rabench` offers as a library. A change that needs an edit here is
//! a break. `allocators/tests/release_0_1/` covers the items below `rabench::allocators`.

use std::process::ExitCode;

use rabench::allocators::{Registry, check, random};

// It reads the process's arguments, so it is run by the other tests here, through the binary.
const _: fn(&Registry) -> ExitCode = rabench::main;

/// Someone who depends on `rabench` alone gets the allocators crate itself, with its default features.
#[test]
fn the_allocators_come_whole() {
    let registry: rabench_allocators::Registry = Registry::builtin();
    let problem = random::solvable(0);
    for spec in ["lcra", "regalloc2", "exact:effort=5000"] {
        let mut allocator = registry.resolve(spec).unwrap().instantiate().unwrap();
        assert_eq!(check(&problem, &allocator.allocate(&problem).unwrap()), Ok(()), "{spec}");
    }
}
