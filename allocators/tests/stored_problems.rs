//! Random problems, through their JSON form.

use rabench_allocators::{Features, Problem, Registry, check, random};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value as Json, json};

/// Every other one can have features.
fn problem(seed: u64) -> Problem {
    random::solvable_with(seed, [Features::NONE, Features::VERSION_2][seed as usize % 2])
}

#[test]
fn only_what_version_1_lacks_takes_version_2() {
    for problem in (0..200).map(problem) {
        let mut form = json!(problem.without_advice());
        assert_eq!(form["version"], if problem.features().is_empty() { 1 } else { 2 });
        form["version"] = json!(1);
        assert_eq!(serde_json::from_value::<Problem>(form).is_ok(), problem.features().is_empty());
    }
}

#[test]
fn a_problem_comes_back_exactly() {
    for problem in (0..300).map(problem) {
        let text = serde_json::to_string(&problem).unwrap();
        assert_eq!(serde_json::from_str::<Problem>(&text).unwrap(), problem);
    }
}

fn numbers(json: &mut Json) -> Vec<&mut Json> {
    match json {
        Json::Number(_) => vec![json],
        Json::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Json::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        _ => Vec::new(),
    }
}

/// Validation is all that protects allocators from a file.
#[test]
fn a_damaged_problem_is_refused_or_safe_to_allocate() {
    let registry = Registry::builtin();
    let instance = |name| registry.resolve(name).unwrap().instantiate().unwrap();
    let names = registry.entries().iter().map(|entry| entry.name());
    let mut allocators: Vec<_> = names.map(|name| (name, instance(name))).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let (mut refused, mut accepted) = (0, 0);
    for problem in (0..).map(problem).filter(|p| p.inst_count() < 40).take(100) {
        let intact = json!(problem);
        for _ in 0..20 {
            let mut form = intact.clone();
            let mut numbers = numbers(&mut form);
            let near = rng.random_range(0..30);
            let index = rng.random_range(0..numbers.len());
            *numbers[index] = json!([near, near, near, 255, u32::MAX].choose(&mut rng));
            let Ok(damaged) = serde_json::from_value::<Problem>(form) else {
                refused += 1;
                continue;
            };
            accepted += 1;
            for (name, allocator) in &mut allocators {
                let Ok(allocation) = allocator.allocate(&damaged) else { continue };
                assert_eq!(check(&damaged, &allocation), Ok(()), "{name}\n{damaged}");
            }
        }
    }
    assert!(refused > 200 && accepted > 200, "{refused} refused and {accepted} accepted");
}
