//! What users stored with a release opens whole in every later one.
//!
//! The files in `tests/stored/` are never rewritten. A new version of a format gets a new folder.

use std::fs;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::folder::{Folder, column};

fn version_1() -> Folder {
    let (folder, root) = (Folder::with(&[]), "tests/stored/v1");
    for entry in WalkDir::new(root).into_iter().map(Result::unwrap) {
        if let Ok(text) = fs::read_to_string(entry.path()) {
            folder.write(entry.path().strip_prefix(root).unwrap().to_str().unwrap(), &text);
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
