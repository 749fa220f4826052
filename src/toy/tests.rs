//! Each command, on the made-up back end.

use std::fs;
use std::process::ExitCode;

use rabench_allocators::{Allocation, Allocator, Entry, Error, Problem, Registry};
use tempfile::TempDir;

use super::Program;
use crate::cli::execute_line;
use crate::results::{Metric, ResultSet};

/// `lcra`, less its last edit.
struct Forgetful(Box<dyn Allocator>);

impl Allocator for Forgetful {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let mut allocation = self.0.allocate(problem)?;
        allocation.edits.pop();
        Ok(allocation)
    }
}

/// A folder with a program that fits four registers, one that does not, and a source.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("light.toy"), Program::mixing(2, 0).to_string()).unwrap();
        fs::write(folder.path().join("heavy.toy"), Program::mixing(12, 0).to_string()).unwrap();
        fs::write(folder.path().join("passed-over.wgsl"), "").unwrap();
        Self(folder)
    }

    /// Runs `rabench` with `arguments`, in which `@` stands for the folder.
    fn run(&self, arguments: &str) -> ExitCode {
        let forgetful = Entry::new("forgetful", "", |_| {
            Ok(Forgetful(Registry::builtin().resolve("lcra")?.instantiate()?))
        });
        let registry = Registry::builtin().with(forgetful.only_on_request());
        let folder = shlex::try_quote(self.0.path().to_str().unwrap()).unwrap();
        execute_line(&format!("rabench {}", arguments.replace('@', &folder)), &registry)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn it_is_benchmarked_verified_reported_and_gated() {
    let folder = Folder::new();
    assert_eq!(folder.run("bench @ -t toy -r 4 --verify -o @/out"), ExitCode::SUCCESS);
    let results = ResultSet::read(&folder.0.path().join("out/lcra.json")).unwrap();
    let names: Vec<_> = results.entries().iter().map(|entry| &*entry.shader).collect();
    assert_eq!(names, ["heavy.toy", "light.toy"]);
    let figure = |metric, row| results.column(&metric).unwrap().get(row).unwrap();
    assert_eq!([figure(Metric::Spills, 1), figure(Metric::ExecutedInst, 1)], [0.0, 6.0]);
    assert!(figure(Metric::Spills, 0) > 0.0 && figure(Metric::Inst, 0) > 36.0);
    assert!(folder.read("out/index.html").contains("heavy.toy"));
    assert_eq!(folder.run("gate @/out/lcra.json"), ExitCode::SUCCESS);
    assert_eq!(folder.run("gate @/out/lcra.json -a forgetful"), ExitCode::FAILURE);
}

#[test]
fn it_is_explained_in_its_own_words() {
    let folder = Folder::new();
    let status = folder.run("explain @/heavy.toy -t toy -r 4 -a lcra,ssa -o @/why.html");
    assert_eq!(status, ExitCode::SUCCESS);
    let page = folder.read("why.html");
    assert!(["line11", "out 12", "Spill {"].iter().all(|text| page.contains(text)), "{page}");
}

#[test]
fn it_is_reduced_while_it_spills() {
    let folder = Folder::new();
    let status = folder.run("reduce @/heavy.toy -t toy -r 3 --while spills>0 -o @/small.toy");
    assert_eq!(status, ExitCode::SUCCESS);
    let lines = Program::parse(&folder.read("small.toy")).unwrap().0.len();
    // Four words have to be written, and then read, two at a time at best.
    assert!((6..12).contains(&lines), "{lines}");
}

#[test]
fn it_is_fuzzed_and_a_failure_is_saved_as_its_listing() {
    let folder = Folder::new();
    assert_eq!(folder.run("fuzz -t toy -n 20 -o @"), ExitCode::SUCCESS);
    assert_eq!(folder.run("fuzz -t toy -r 3 -n 1 -a forgetful -o @"), ExitCode::FAILURE);
    assert_eq!(folder.run("compile @/forgetful-0.toy -t toy -r 3 -a forgetful"), ExitCode::FAILURE);
    assert_eq!(folder.run("compile @/forgetful-0.toy -t toy -r 3 --verify"), ExitCode::SUCCESS);
}
