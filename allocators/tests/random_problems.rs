//! Every built-in allocator, on random problems.

use std::cell::Cell;

use rabench_allocators::{Allocator, Error, Features, Problem, Registry, check, random};

/// Most large problems are left out, since an allocator that spills one value a round is slow on them.
fn sample(generate: fn(u64) -> Problem, count: usize) -> Vec<(u64, Problem)> {
    let is_kept = |(seed, problem): &(u64, Problem)| problem.word_count() < 120 || seed % 32 == 0;
    (0..).map(|seed| (seed, generate(seed))).filter(is_kept).take(count).collect()
}

fn instance(name: &str) -> Box<dyn Allocator> {
    // Enough for proofs on the smallest problems, and quick to run out on the others.
    let spec = if name == "exact" { "exact:effort=5000" } else { name };
    Registry::builtin().resolve(spec).unwrap().instantiate().unwrap()
}

/// Runs `test` on one instance of each allocator, for each problem, and reports all that fail.
fn for_each_allocator(
    problems: &[(u64, Problem)],
    test: impl Fn(&str, &mut dyn Allocator, &Problem) -> Result<(), String>,
) {
    let mut report = String::new();
    for name in Registry::builtin().entries().iter().map(|entry| entry.name()) {
        let mut allocator = instance(name);
        let (seeds, causes): (Vec<_>, Vec<_>) = problems
            .iter()
            .filter_map(|(seed, problem)| {
                let cause = test(name, allocator.as_mut(), problem).err()?;
                Some((*seed, format!("seed {seed}: {cause}\n{problem}")))
            })
            .unzip();
        if let Some(shortest) = causes.iter().min_by_key(|cause| cause.len()) {
            let (count, first) = (seeds.len(), &seeds[..seeds.len().min(10)]);
            report += &format!("\n{name} fails {count} seeds, first {first:?}\n{shortest}");
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn solvable_problems_are_solved() {
    for_each_allocator(&sample(random::solvable, 2000), |_, allocator, problem| {
        let allocation = allocator.allocate(problem).map_err(|error| error.to_string())?;
        check(problem, &allocation).map_err(|error| format!("{error}\n{allocation:?}"))
    });
}

/// An allocator that lacks a feature declines wide values, and must seldom decline anything else.
#[test]
fn problems_of_version_2_are_solved() {
    let problems = sample(|seed| random::solvable_with(seed, Features::VERSION_2), 700);
    let declined = Cell::new(0);
    for_each_allocator(&problems, |_, allocator, problem| match allocator.allocate(problem) {
        Ok(allocation) => {
            check(problem, &allocation).map_err(|error| format!("{error}\n{allocation:?}"))
        }
        Err(Error::Unsupported(_)) if !allocator.features().contains(problem.features()) => {
            let is_wide = problem.features().contains(Features::WIDE_VALUES);
            declined.set(declined.get() + usize::from(!is_wide));
            Ok(())
        }
        Err(error) => Err(error.to_string()),
    });
    assert!(declined.get() < problems.len() / 100, "{declined:?}");
}

#[test]
fn unsolvable_problems_do_not_fit() {
    for_each_allocator(&sample(random::unsolvable, 300), |_, allocator, problem| {
        match allocator.allocate(problem) {
            Err(Error::DoesNotFit(_)) => Ok(()),
            answer => Err(format!("{answer:?}")),
        }
    });
}

#[test]
fn a_used_instance_answers_like_a_new_one() {
    // A failure must leave nothing behind either.
    let mut problems = [sample(random::solvable, 200), sample(random::unsolvable, 50)].concat();
    problems.sort_by_key(|&(seed, _)| seed);
    for_each_allocator(&problems, |name, used, problem| {
        let is_same = used.allocate(problem) == instance(name).allocate(problem);
        is_same.then_some(()).ok_or_else(|| "the answers differ".to_owned())
    });
}

/// The coalescer once left registers busy where a vector holds one half twice.
#[test]
fn lcra_solves_a_problem_with_copies_of_halves() {
    let problem =
        serde_json::from_str(include_str!("found/copies-of-halves.problem.json")).unwrap();
    check(&problem, &instance("lcra").allocate(&problem).unwrap()).unwrap();
}
