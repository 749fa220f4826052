//! The JSON forms, and through them validation.

use rabench_allocators::{Allocation, Problem, Registry, check, random};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value as Json, json};

/// The problem and the allocation that the contract's page shows.
fn documented() -> [Json; 2] {
    let mut examples = include_str!("../../docs/contract.md").split("```json").skip(1);
    [(); 2].map(|()| examples.next().unwrap().split("```").next().unwrap().parse().unwrap())
}

#[test]
fn the_documented_forms_are_the_real_ones() {
    let [problem_form, allocation_form] = documented();
    let problem: Problem = serde_json::from_value(problem_form.clone()).unwrap();
    let allocation: Allocation = serde_json::from_value(allocation_form.clone()).unwrap();
    assert_eq!(check(&problem, &allocation), Ok(()));
    assert_eq!([json!(problem), json!(allocation)], [problem_form, allocation_form]);
    assert_eq!(
        problem.to_string(),
        "tier 0: r0-r3, may spill\n\
         preloaded: w0@r3\n\
         constants: w1\n\
         block0, depth 0\n  inst0: -> block1(w0)\n\
         block1(w2), depth 1\n  inst1: w3=0 <- [w2 w1 _]%2 clobbers r2\n  inst2: w3 -> block2 block3\n\
         block2, depth 1\n  inst3: -> block1(w3)\n\
         block3, depth 0\n  inst4: w3@r1 -> exit\n"
    );
}

#[test]
fn a_problem_comes_back_exactly() {
    for problem in (0..200).map(random::solvable) {
        let text = serde_json::to_string(&problem).unwrap();
        assert_eq!(serde_json::from_str::<Problem>(&text).unwrap(), problem);
    }
}

#[test]
fn each_broken_invariant_is_named() {
    let read = |source| json!({"sources": [source], "results": []});
    let operand = |field: &str, value: u8| read(json!({"value": 4, field: value}));
    let exit = "/blocks/3/insts/0";
    for (pointer, value, cause) in [
        ("/version", json!(2), "version 2 is unknown"),
        ("/tiers", json!([]), "there is no tier"),
        ("/tiers", json!(vec![json!({"allowed": [], "may_spill": true}); 65]), "limit of 64"),
        ("/values/0/words", json!([]), "v0 has 0 words"),
        ("/values/0/words", json!(vec![0; 17]), "v0 has 17 words"),
        (
            "/values/0",
            json!({"words": [0, 1], "origin": {"preload": 255}}),
            "past the last register",
        ),
        ("/values/1/origin", json!({"preload": 3}), "v1 is preloaded over another"),
        ("/values/1/words", json!([7]), "v1 must have the words [w1]"),
        ("/values/2/origin", json!({"phi": 9}), "v2 is not listed in program order"),
        ("/values/3/origin/identity/sources/0", json!([2, 1]), "takes word 1 of v2"),
        ("/values/3/origin/identity/kind", json!("split"), "not consecutive"),
        ("/values/3/origin/identity/kind", json!("move"), "not a whole value"),
        ("/blocks/1/phis", json!([]), "block1 must have the phis [v2]"),
        ("/blocks/3/insts", json!([]), "block3 has no terminator"),
        ("/blocks/1/successors", json!([2, 4]), "block4, which does not exist"),
        ("/blocks/1/successors", json!([2, 3, 1]), "from block1 to block1 is critical"),
        ("/blocks/1/successors", json!([2, 3, 0]), "block1 leads to the entry"),
        ("/blocks/2/successors", json!([3]), "block1 has phis but is no join"),
        ("/blocks/1/successors", json!([]), "block2 has no earlier predecessor"),
        ("/blocks/3/successors", json!([3]), "from block1 to block3 is critical"),
        ("/blocks/0/phi_sources", json!([]), "gives 0 sources to the 1 phis"),
        ("/blocks/0/phi_sources", json!([4]), "v4 is used at inst0, which its definition"),
        ("/blocks/2/phi_sources", json!([3]), "gives the vector v3 to a phi"),
        ("/blocks/1/insts/0/sources/0/value", json!(4), "v4 is used at inst1, which its"),
        ("/blocks/1/insts/0/results", json!([]), "inst1 does not write its result v4"),
        ("/blocks/1/insts/0/results/0/value", json!(2), "writes v2, which is not a new result"),
        ("/blocks/1/insts/0/results/0/tied", json!(1), "tied to source 1, which does not exist"),
        (exit, json!({"sources": [], "results": [{"value": 4}]}), "terminator has results"),
        (exit, json!({"sources": [], "results": [], "clobbers": [0]}), "terminator has clobbers"),
        (exit, read(json!({"value": 9})), "v9 is used at inst4, but does not exist"),
        (exit, read(json!({"value": 4, "fixed": 1, "align": 2})), "the misaligned r1"),
        (exit, read(json!({"value": 3, "fixed": 254})), "v3 at r254 runs past"),
        (exit, operand("align", 3), "has alignment 3"),
        (exit, operand("tied", 0), "inst4, source 0 (v4) is tied"),
        (exit, operand("fixd", 0), "unknown field `fixd`"),
    ] {
        let [mut form, _] = documented();
        *form.pointer_mut(pointer).unwrap() = value;
        let error = serde_json::from_value::<Problem>(form).expect_err(cause).to_string();
        assert!(error.contains(cause), "expected `{cause}`, not `{error}`");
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
    for problem in (0..).map(random::solvable).filter(|p| p.inst_count() < 40).take(100) {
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
