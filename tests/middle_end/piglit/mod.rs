//! An outside judge of meaning: piglit's shader tests, with their own uniforms and probes, through
//! the front end, the passes, `lcra` and Bifrost's machine.
//!
//! `RABENCH_PIGLIT=FOLDER cargo test piglit` runs a folder of them. Without it, only the project's
//! own tests in that format run.

mod draw;
mod script;
mod stage;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rabench_backend::{decode, isolate};
use rayon::prelude::*;
use walkdir::WalkDir;

/// Why a test did not pass.
#[derive(Debug, PartialEq)]
enum Miss {
    Failed(String),
    /// It needs this, which the runner or the harness lacks.
    NotRun(String),
}

fn not_run<T>(need: &str) -> Result<T, Miss> {
    Err(Miss::NotRun(need.to_owned()))
}

const OWN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/middle_end/piglit/own");

/// The tests that are known to fail: a file's name, and then the reason.
fn known_failures() -> BTreeMap<&'static str, &'static str> {
    include_str!("known-failures.txt").lines().filter_map(|line| line.split_once(": ")).collect()
}

fn run_folder(folder: &Path) -> Vec<(PathBuf, Result<(), Miss>)> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let paths = entries
        .map(|it| it.into_path())
        .filter(|it| it.extension() == Some("shader_test".as_ref()));
    let run = |path: PathBuf| {
        let text = decode(&fs::read(&path).unwrap());
        let outcome = isolate(|| Ok::<_, String>(script::run(&path, &text)));
        (path, outcome.unwrap_or_else(|panic| Err(Miss::Failed(panic))))
    };
    Vec::from_iter(paths).into_par_iter().map(run).collect()
}

#[test]
fn piglit_tests_pass() {
    let folder = env::var_os("RABENCH_PIGLIT").map(PathBuf::from);
    let outcomes = run_folder(folder.as_deref().unwrap_or(OWN.as_ref()));
    let (known, mut needs, mut surprises) = (known_failures(), BTreeMap::<_, usize>::new(), 0);
    // Past the test harness, which shows the output only of a test that fails.
    let mut out = io::stderr().lock();
    for (path, outcome) in &outcomes {
        let reason = known.get(&*path.file_name().unwrap().to_string_lossy());
        match (outcome, reason) {
            (Err(Miss::NotRun(need)), _) => *needs.entry(need).or_default() += 1,
            (Err(Miss::Failed(_)), Some(reason)) => {
                writeln!(out, "known: {}: {reason}", path.display()).unwrap()
            }
            (Ok(()), None) => {}
            (outcome, _) => {
                surprises += 1;
                writeln!(out, "unexpected: {}: {outcome:?}", path.display()).unwrap();
            }
        }
    }
    needs.iter().for_each(|(need, count)| writeln!(out, "not run, for {need}: {count}").unwrap());
    let (passed, left_out) =
        (outcomes.iter().filter(|it| it.1.is_ok()).count(), needs.values().sum::<usize>());
    let failed = outcomes.len() - passed - left_out;
    writeln!(out, "piglit: {passed} passed, {failed} failed, {left_out} not run").unwrap();
    assert!(
        passed > 0 && surprises == 0,
        "{passed} passed, and {surprises} outcomes are unexpected"
    );
    assert!(folder.is_some() || left_out == 0, "each of the project's own tests must run");
}

#[test]
fn piglit_probes_can_fail() {
    let text = "[fragment shader]
        uniform float x; void main() { gl_FragColor = vec4(gl_FragCoord.x > x); }
        [test]
        uniform float x 240
        draw rect -1 -1 2 2
        probe all rgba 0 0 0 0";
    assert!(matches!(script::run("a.shader_test".as_ref(), text), Err(Miss::Failed(_))));
    assert_eq!(script::run("a.shader_test".as_ref(), &text.replace("240", "260")), Ok(()));
}
