//! What users stored with a release opens whole in every later one.
//!
//! The files in `tests/stored/` are never rewritten. A new version of a format gets a new folder.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::folder::{Folder, allocators, column};

/// A copy of the stored files, with the allocators' Problems and Allocations in `pairs/`.
fn version_1() -> Folder {
    let folder = Folder::with(&[]);
    for (root, copy) in [("tests/stored/v1", ""), ("allocators/tests/stored/v1", "pairs")] {
        for entry in WalkDir::new(root).into_iter().map(Result::unwrap) {
            if let Ok(text) = fs::read_to_string(entry.path()) {
                let name = Path::new(copy).join(entry.path().strip_prefix(root).unwrap());
                folder.write(name.to_str().unwrap(), &text);
            }
        }
    }
    folder
}

#[test]
fn results_keep_every_figure_in_every_format() {
    let folder = version_1();
    folder.stdout("merge shard-2.json shard-1.json -o merged.json");
    let stored: Value = folder.read("results.json").parse().unwrap();
    let merged: Value = folder.read("merged.json").parse().unwrap();
    for row in [1, 3] {
        assert_eq!(merged["rows"][row], stored["rows"][row]);
    }
    for name in ["results.log", "results.csv", "results.json", "merged.json"] {
        let report = folder.expect(0, &format!("report results.json {name} -f json")).stdout;
        let report: Value = report.parse().unwrap();
        let metrics = report["metrics"].as_array().unwrap();
        assert_eq!((&report["compared"], metrics.len()), (&json!(2), 21), "{name}");
        for metric in metrics {
            let figure =
                |row: usize| stored["rows"][row][metric["metric"].as_str().unwrap()].as_f64();
            let total = figure(0).unwrap() + figure(2).unwrap();
            assert!((metric["after"].as_f64().unwrap() - total).abs() < 1e-6, "{name}: {metric}");
        }
    }
}

#[test]
fn a_baseline_is_run_again_with_its_settings_and_under_its_policy() {
    let folder = version_1();
    let settings = || folder.read("baseline.json").parse::<Value>().unwrap()["run"].take();
    let stored = settings();
    folder.write("worse.json", &folder.read("baseline.json").replace("\"moves\":", "\"moves\":9"));
    let verdict = folder.expect(1, "gate baseline.json worse.json --policy policy.toml").stdout;
    assert!(verdict.contains("remats+moves of 2 shaders"), "{verdict}");
    folder.expect(0, "gate worse.json --policy policy.toml --bless");
    fs::rename(folder.path("worse.json"), folder.path("baseline.json")).unwrap();
    for (key, value) in stored.as_object().unwrap() {
        assert_eq!(&settings()[key], value);
    }
}

#[test]
fn listings_and_problems_compile() {
    let folder = version_1();
    let arguments = "shaders/blend.bir shaders/loop.bir blend.problem.json --no-opt";
    let rows = folder.stdout(&format!("run {arguments} -f csv"));
    assert_eq!(column(&rows, "pressure"), ["4", "4", "4"]);
    assert_eq!(column(&rows, "loops"), ["0", "1", ""]);
}

#[test]
fn every_allocator_replays_problems_with_every_feature() {
    let folder = version_1();
    for allocator in allocators() {
        let pressures = folder.column(&format!("pairs --allocator {allocator}"), "pressure");
        assert_eq!(pressures, ["4", "2", "4", "11", "2"], "{allocator}");
    }
}

/// The command lines that `line` stands for: one for each choice among words joined by `|`.
fn alternatives(line: &str) -> Vec<String> {
    line.split_whitespace().fold(vec![String::new()], |starts, choices| {
        let extend = |start| choices.split('|').map(move |word| format!("{start} {word}"));
        starts.iter().flat_map(extend).collect()
    })
}

#[test]
fn every_command_flag_and_name_is_still_taken() {
    let folder = version_1();
    let list = folder.read("commands.txt");
    let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let commands: Vec<_> = lines.flat_map(alternatives).collect();
    assert_eq!(commands.len(), 176);
    for command in commands {
        folder.expect(0, &command);
    }
}

/// The files in `exec/` hold what rabench and `spill_all.py` said to each other, line by line.
#[cfg(unix)]
mod protocol_1 {
    use super::{column, version_1};
    use crate::folder::Output;

    /// Gives the stored answers in turn, and writes down both sides.
    const REPLAY: &str = r#"exec 3< "$1"
        while read -r request; do
            read -r stored_request <&3; read -r answer <&3
            printf '%s\n' "$request" "$answer" >> heard; printf '%s\n' "$answer"
        done"#;

    /// The rows that `inputs` get from the stored answers, if rabench sends what it did.
    #[track_caller]
    fn replay(conversation: &str, inputs: &str, status: i32) -> String {
        let folder = version_1();
        folder.write("replay.sh", REPLAY);
        let mut command = folder.command(&format!("run {inputs} --jobs 1 --format csv"));
        command.args(["--allocator", &format!("exec:timeout=60,sh replay.sh {conversation}")]);
        let rows = Output::of(command, status).stdout;
        assert_eq!(folder.read("heard"), folder.read(conversation));
        rows
    }

    #[test]
    fn saved_problems_are_sent_as_they_were_and_the_answers_are_taken() {
        let rows = replay("exec/problems.jsonl", "pairs", 1);
        assert_eq!(column(&rows, "fills"), ["", "12", "15", "11", "11"]);
        let refusal = &column(&rows, "error")[0];
        assert!(refusal.contains("unsupported"), "{refusal}");
    }

    /// A back end can know more than version 1 can say, and none of that may reach this program.
    #[test]
    fn shaders_are_sent_as_they_were_and_the_answers_are_taken() {
        let rows = replay("exec/listings.jsonl", "shaders/blend.bir shaders/loop.bir --no-opt", 0);
        assert_eq!(column(&rows, "fills"), ["7", "15"]);
    }
}
