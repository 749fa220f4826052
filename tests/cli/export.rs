//! Problems and allocations as files: `compile --emit` and `export`.

use rabench::allocators::{Allocation, Problem, check};
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::samples::{SHADER, TANGLE};

#[test]
fn advice_is_emitted_on_request() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    let emit = |flags: &str| folder.json(&format!("compile a.bir --emit problem {flags}"));
    let (plain, advised) = (emit(""), emit("--advice"));
    assert_eq!([&plain["version"], &plain["advice"]], [&json!(1), &Value::Null]);
    assert_eq!([&advised["version"], &advised["blocks"]], [&json!(2), &plain["blocks"]]);
    let advice = &advised["advice"];
    assert_eq!([&advice["kinds"][0], &advice["repeatable"][0]], [&json!("varying"), &json!(true)]);
    assert_eq!(emit("--advice --disable recompute")["advice"]["repeatable"], Value::Null);
    folder.refuses("compile a.bir --advice", "--advice goes with --emit problem");
}

#[test]
fn an_emitted_allocation_answers_the_emitted_problem() {
    let folder = Folder::with(&[]);
    folder.write("a.bir", &folder.stdout("generate --instructions 150 --pressure 56"));
    let problem = folder.stdout("compile a.bir -r 24 --emit problem --advice");
    let answer = folder.stdout("compile a.bir -r 24 --emit allocation -a ssa");
    let allocation: Allocation = serde_json::from_str(&answer).unwrap();
    assert!(!allocation.edits.is_empty());
    check(&serde_json::from_str::<Problem>(&problem).unwrap(), &allocation).unwrap();

    folder.write("a.problem.json", &problem);
    assert_eq!(folder.stdout("compile a.problem.json --emit allocation -a ssa"), answer);
    folder.refuses("compile a.bir --emit allocation --print-after input", "would mix text");
}

#[test]
fn export_writes_each_problem_with_its_answer_and_an_index() {
    let folder = Folder::with(&[("in/a.bir", SHADER), ("in/deep/b.bir", TANGLE)]);
    assert_eq!(folder.stdout("export in -a ssa --out out"), "2 problems in out\n");
    let index = folder.read("out/index.jsonl");
    let index = Vec::from_iter(index.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    let shaders = [("a.bir", "MESA_SHADER_FRAGMENT"), ("deep/b.bir", "MESA_SHADER_COMPUTE")];
    assert_eq!(index.len(), shaders.len());
    for (line, (shader, stage)) in index.iter().zip(shaders) {
        assert_eq!([&line["shader"], &line["stage"]], [shader, stage]);
        let file = format!("out/{}", line["problem"].as_str().unwrap());
        let emitted = |form: &str| folder.stdout(&format!("compile in/{shader} --emit {form}"));
        assert_eq!(folder.read(&file), emitted("problem --advice"));
        let answer = folder.read(&file.replace(".problem.", ".allocation."));
        assert_eq!(answer, emitted("allocation -a ssa"));
    }
    assert_eq!(folder.column("out", "shader").len(), 2);
    folder.refuses("export in --out out", "out");
    folder.refuses("export in --bound --out other", "go with `run`");
}

#[test]
fn export_names_a_file_that_it_cannot_read_and_keeps_the_rest() {
    let folder = Folder::with(&[("in/a.bir", SHADER), ("in/b.bir", "nonsense")]);
    assert!(folder.expect(2, "export in --out out").stderr.contains("b.bir"));
    assert_eq!(folder.read("out/index.jsonl").lines().count(), 1);
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 2);
}
