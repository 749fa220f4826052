//! `compile`, `reduce`, `generate` and `fuzz`.

use crate::folder::{Folder, allocators};
use crate::samples::SHADER;

#[test]
fn a_reduced_listing_shows_what_the_input_did() {
    let folder = Folder::with(&[]);
    let large = folder.stdout("generate --instructions 300 --pressure 40");
    folder.write("large.bir", &large);
    let reduce = "reduce large.bir --no-opt --while threads<2 --while inst>0 -o";
    for input in ["large.bir", "./large.bir", "new/../large.bir"] {
        assert!(folder.expect(2, &format!("{reduce} {input}")).stderr.contains("it is the input"));
    }
    assert_eq!(folder.read("large.bir"), large);
    assert_eq!(folder.expect(0, &format!("{reduce} out/small.bir")).stdout, "");
    assert_eq!(folder.column("out/small.bir --no-opt", "threads"), ["1"]);
    assert!(folder.column("out/small.bir --no-opt", "inst")[0].parse::<u32>().unwrap() < 40);
}

#[test]
fn a_seed_decides_the_programs() {
    let folder = Folder::with(&[]);
    let [five, six] = [5, 6].map(|seed| folder.stdout(&format!("generate --seed {seed}")));
    assert_ne!(five, six);
    assert_eq!(folder.stdout("generate --seed 5 --count 2"), five + &six);
    let hashes = |flags| folder.column(&format!("--filter *light-0[01]* {flags}"), "input_hash");
    assert_eq!(hashes(""), hashes("--seed 0"));
    assert_ne!(hashes(""), hashes("--seed 1"));
}

#[test]
fn compile_prints_each_pass_that_is_asked_for() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    let listing = folder.stdout("compile a.bir");
    let passes = folder.stdout("list passes");
    for pass in passes.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
        let file =
            if pass == "shared" { "a630/bitonic_sort.cs.ir3 --target a630" } else { "a.bir" };
        let printed = folder.stdout(&format!("compile {file} --print-after {pass}"));
        assert!(printed.starts_with(&format!("after {pass}:\n")), "{pass}");
        assert!(pass == "shared" || printed.ends_with(&listing));
    }
    assert!(folder.stdout("compile a.bir --print-after input").contains(SHADER));
    assert!(folder.stdout("compile a.bir --print-after legalise").contains("8 = MOV.i32 u1"));
}

#[test]
fn fuzz_counts_each_allocators_cases_and_refuses_bad_settings() {
    let folder = Folder::with(&[]);
    let summary = folder.stdout("fuzz --count 20 --seed 7 --registers 24 --target bifrost-v6");
    assert!(summary.starts_with("seeds 7 to 26\n"), "{summary}");
    let passes = summary.matches("problems: 20 passed, 0 declined, 0 failed");
    assert_eq!(passes.count(), allocators().len());
    assert!(!folder.path("reports").exists());
    for flags in ["--count 0", "--count 1 --seconds 1", "--registers 3", "-a nobody", "-a lcra:x=1"]
    {
        folder.expect(2, &format!("fuzz {flags}"));
    }
}

#[test]
fn a_saved_problem_is_reduced_to_a_smaller_one_that_fails_alike() {
    let least = include_str!("../results/sources-do-not-fit.problem.json");
    let idle = r#"{"sources":[],"results":[]}"#;
    let large = least.replace(idle, &[idle; 6].join(","));
    let folder = Folder::with(&[("large.problem.json", &large)]);
    folder.expect(0, "reduce large.problem.json -o small.problem.json");
    let instructions = |text: &str| text.matches("\"sources\"").count();
    assert_eq!([instructions(&large), instructions(&folder.read("small.problem.json"))], [9, 4]);
    for name in ["large", "small"] {
        assert!(folder.expect(1, &format!("run {name}.problem.json")).stderr.contains("fit"));
    }
}
