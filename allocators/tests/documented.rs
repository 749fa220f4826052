//! The manual's examples of problems, allocations and allocators.

use rabench_allocators::{Allocation, Edit, Obstacle, Problem, check};
use serde::Deserialize;
use serde_json::{Value as Json, json};

const CONTRACT: &str = include_str!("../../docs/contract.md");
const GUIDE: &str = include_str!("../../docs/writing-an-allocator.md");
const PROTOCOL: &str = include_str!("../../docs/protocol.md");

/// The text of a page's fenced blocks in one language.
fn blocks(page: &'static str, language: &str) -> impl Iterator<Item = &'static str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(move |(label, _)| label.trim() == language).map(|(_, text)| text)
}

/// The first problem and allocation that the contract's page shows.
fn documented() -> [Json; 2] {
    let forms: Vec<Json> = blocks(CONTRACT, "json").map(|text| text.parse().unwrap()).collect();
    [forms[0].clone(), forms[1].clone()]
}

#[test]
fn the_example_of_version_2_is_written_and_solved_as_shown() {
    let forms: Vec<Json> = blocks(CONTRACT, "json").map(|text| text.parse().unwrap()).collect();
    let [_, _, problem, allocation, _, _] = forms.try_into().unwrap();
    let read =
        (Problem::deserialize(&problem).unwrap(), Allocation::deserialize(&allocation).unwrap());
    assert_eq!(check(&read.0, &read.1), Ok(()));
    assert_eq!(json!(read), json!([problem, allocation]));

    for (pointer, wrong, message) in [
        ("/features", json!(["halves", "inputs"]), "its `features` must be"),
        ("/half_reach", json!(129), "halves reach 129 registers, not 1 to 128"),
        ("/classes", json!([]), "is in a class that does not exist"),
        ("/blocks/0/insts/1/sources/0", json!({"value": 0, "fixed": 0}), "cannot be fixed"),
        ("/blocks/0/insts/1/results/0", json!({"value": 1, "tied": 0}), "of another size"),
        ("/blocks/0/insts/1/results/0", json!({"value": 1, "apart": true}), "(v1) is apart"),
        ("/advice/wishes", json!([[0, 2]]), "mixes sizes"),
        ("/advice/wishes", json!([[0, 9]]), "w9, which is no result"),
        ("/advice/threads", json!([1, 2]), "2 thread counts are given for 1 tiers"),
    ] {
        let mut damaged = problem.clone();
        *damaged.pointer_mut(pointer).unwrap() = wrong;
        let error = Problem::deserialize(&damaged).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_examples_are_excerpts_of_code_that_is_run() {
    let code = |text: &'static str| -> Vec<_> {
        text.lines().filter(|line| !line.trim_start().starts_with("///")).collect()
    };
    for (page, language, source) in [
        (CONTRACT, "rust", include_str!("../src/contract/allocator/mod.rs")),
        (GUIDE, "python", include_str!("../../examples/python/furthest.py")),
        (
            GUIDE,
            "rust",
            concat!(
                include_str!("../examples/furthest.rs"),
                include_str!("../../examples/first-fit.rs")
            ),
        ),
    ] {
        let excerpts: Vec<_> = blocks(page, language).map(code).collect();
        assert!(!excerpts.is_empty());
        for excerpt in excerpts {
            assert!(code(source).windows(excerpt.len()).any(|run| run == excerpt), "{excerpt:#?}");
        }
    }
}

#[test]
fn the_example_of_recomputation_is_right_only_with_its_source_in_place() {
    let forms: Vec<Json> = blocks(CONTRACT, "json").map(|text| text.parse().unwrap()).collect();
    let problem = Problem::deserialize(&forms[4]).unwrap();
    let mut allocation = Allocation::deserialize(&forms[5]).unwrap();
    assert_eq!(check(&problem, &allocation), Ok(()));
    allocation.remat_sources[0].0 = 1;
    assert!(check(&problem, &allocation).unwrap_err().to_string().contains("recomputing"));
}

#[test]
fn the_objects_in_the_text_are_edits_and_obstacles() {
    let spans = [CONTRACT, PROTOCOL].into_iter().flat_map(|page| page.split("```").step_by(2));
    let spans = spans.flat_map(|prose| prose.split('`').skip(1).step_by(2));
    let objects: Vec<_> = spans.filter(|span| span.starts_with('{')).collect();
    let (edits, obstacles): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|text| serde_json::from_str::<Edit>(text).is_ok());
    assert_eq!((edits.len(), obstacles.len()), (5, 3));
    for text in obstacles {
        serde_json::from_str::<Obstacle>(text).expect(text);
    }
}

#[test]
fn the_reply_of_the_protocol_solves_its_request() {
    let lines = blocks(PROTOCOL, "text").take(2).flat_map(str::lines);
    let messages: Vec<Json> =
        lines.map(|line| line.trim_start_matches(['→', '←']).parse().unwrap()).collect();
    let [hello, echo, request, reply] = messages.try_into().unwrap();
    assert_eq!((hello, &request["id"]), (echo, &reply["id"]));
    let problem = Problem::deserialize(&request["problem"]).unwrap();
    assert_eq!(check(&problem, &Allocation::deserialize(&reply["allocation"]).unwrap()), Ok(()));
}

#[test]
fn the_checker_gives_the_documented_error() {
    let [problem, allocation] = documented();
    let problem = Problem::deserialize(problem).unwrap();
    let mut allocation = Allocation::deserialize(allocation).unwrap();
    allocation.edits.pop();
    let error = check(&problem, &allocation).unwrap_err().to_string();
    let shown = blocks(CONTRACT, "text").next().unwrap();
    assert_eq!(Vec::from_iter(error.lines()), Vec::from_iter(shown.lines()));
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
fn each_broken_invariant_is_named() {
    let read = |source| json!({"sources": [source], "results": []});
    let operand = |field: &str, value: u8| read(json!({"value": 4, field: value}));
    let exit = "/blocks/3/insts/0";
    for (pointer, value, cause) in [
        ("/version", json!(3), "version 3 is unknown"),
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
