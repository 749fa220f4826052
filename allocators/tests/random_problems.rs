//! Every built-in allocator, on random problems.

use rabench_allocators::{Allocator, Error, Registry, check, random};

fn instance(name: &str) -> Box<dyn Allocator> {
    Registry::builtin().resolve(name).unwrap().instantiate().unwrap()
}

/// Runs `test` on one instance of each allocator, for each seed, and reports all that fail.
fn for_each_allocator(
    seeds: u64,
    test: impl Fn(&str, &mut dyn Allocator, u64) -> Result<(), String>,
) {
    let mut report = String::new();
    for name in Registry::builtin().entries().iter().map(|entry| entry.name()) {
        let mut allocator = instance(name);
        let (failed, causes): (Vec<_>, Vec<_>) = (0..seeds)
            .filter_map(|seed| Some((seed, test(name, allocator.as_mut(), seed).err()?)))
            .unzip();
        if let Some(shortest) = causes.iter().min_by_key(|cause| cause.len()) {
            let (count, first) = (failed.len(), &failed[..failed.len().min(10)]);
            report += &format!("\n{name} fails {count} seeds, first {first:?}. One:\n{shortest}");
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn solvable_problems_are_solved() {
    for_each_allocator(3000, |_, allocator, seed| {
        let problem = random::solvable(seed);
        let answer = allocator.allocate(&problem);
        let allocation = answer.map_err(|error| format!("seed {seed}: {error}\n{problem}"))?;
        check(&problem, &allocation)
            .map_err(|error| format!("seed {seed}: {error}\n{problem}{allocation:?}"))
    });
}

#[test]
fn unsolvable_problems_do_not_fit() {
    for_each_allocator(300, |_, allocator, seed| {
        let problem = random::unsolvable(seed);
        match allocator.allocate(&problem) {
            Err(Error::DoesNotFit(_)) => Ok(()),
            answer => Err(format!("seed {seed}: {answer:?}\n{problem}")),
        }
    });
}

#[test]
fn a_used_instance_answers_like_a_new_one() {
    for_each_allocator(300, |name, used, seed| {
        // A failure must leave nothing behind either.
        let problem = if seed % 4 == 0 { random::unsolvable(seed) } else { random::solvable(seed) };
        let is_same = used.allocate(&problem) == instance(name).allocate(&problem);
        is_same.then_some(()).ok_or_else(|| format!("seed {seed}: the answers differ\n{problem}"))
    });
}
