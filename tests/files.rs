//! Runs the commands in each `tests/files/**/*.bir`, and compares what they print with the `.out`
//! file beside it. `BLESS=1 cargo test --test files` rewrites those. See `docs/testing.md`.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use walkdir::WalkDir;

const DIRECTIVE: &str = "// run:";

/// Each command of `case`, with its output, its errors and any exit status but 0.
fn transcript(case: &Path) -> String {
    let name = case.file_name().unwrap().to_str().unwrap();
    let mut transcript = String::new();
    for line in fs::read_to_string(case).unwrap().lines() {
        let Some(command) = line.strip_prefix(DIRECTIVE) else { continue };
        let command = command.trim().replace("$FILE", name);
        let output = Command::new(env!("CARGO_BIN_EXE_rabench"))
            .args(shlex::split(&command).expect("quotes are closed"))
            .current_dir(case.parent().unwrap())
            .output()
            .unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
        assert!(!stderr.contains("panicked"), "{}: {stderr}", case.display());
        write!(transcript, "$ rabench {command}\n{stdout}{stderr}").unwrap();
        if !output.status.success() {
            writeln!(transcript, "[exit {}]", output.status.code().unwrap()).unwrap();
        }
    }
    assert!(!transcript.is_empty(), "{} has no `{DIRECTIVE}` line", case.display());
    transcript
}

#[test]
fn every_listing_gives_its_expected_output() {
    let is_blessing = env::var_os("BLESS").is_some_and(|value| value == "1");
    let (mut cases, mut differences) = (0, String::new());
    for entry in WalkDir::new("tests/files").sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.is_dir() {
            continue;
        }
        let (case, expectation) = (path.with_extension("bir"), path.with_extension("out"));
        if path != case {
            assert!(path == expectation && case.exists(), "{} is no test's", path.display());
            continue;
        }
        cases += 1;
        let found = transcript(&case);
        let expected = fs::read_to_string(&expectation).unwrap_or_default().replace("\r\n", "\n");
        if found != expected && is_blessing {
            fs::write(expectation, found).unwrap();
        } else if found != expected {
            let diff = similar::TextDiff::from_lines(&expected, &found);
            let name = expectation.to_string_lossy();
            write!(differences, "{}", diff.unified_diff().header(&name, "found")).unwrap();
        }
    }
    assert!(cases > 0, "there is no test in tests/files");
    assert!(
        differences.is_empty(),
        "\n{differences}\nIf that is right, run: BLESS=1 cargo test --test files"
    );
}
