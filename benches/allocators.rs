//! Times each built-in allocator alone, on generated programs.
//!
//! The problems come from the `rabench` command, as saved problems do for any other program.

use std::hint::black_box;
use std::process::Command;

use criterion::{BenchmarkId, Criterion, Throughput};
use rabench::allocators::{Problem, Registry, check};

/// Name, instructions and pressure: one for each tier of Bifrost, and one that must spill.
const WORKLOADS: [(&str, usize, usize); 3] =
    [("full-occupancy", 100, 16), ("half-occupancy", 500, 44), ("spilling", 1000, 80)];
/// How many programs a workload has, so that no branch predictor learns it by heart.
const PROGRAMS: usize = 8;

fn rabench(command: impl FnOnce(&mut Command) -> &mut Command) -> Vec<u8> {
    let output = command(&mut Command::new(env!("CARGO_BIN_EXE_rabench"))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn problems(instructions: usize, pressure: usize) -> Vec<Problem> {
    let generate =
        format!("generate --count {PROGRAMS} --instructions {instructions} --pressure {pressure}");
    let listings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&listings, rabench(|command| command.args(generate.split(' ')))).unwrap();
    let json = rabench(|command| command.args(["compile", "--emit=problem"]).arg(listings.path()));
    serde_json::Deserializer::from_slice(&json).into_iter().map(Result::unwrap).collect()
}

fn allocators(criterion: &mut Criterion) {
    let workloads = WORKLOADS.map(|(name, size, pressure)| (name, problems(size, pressure)));
    let registry = Registry::builtin();
    for entry in registry.defaults() {
        let mut allocator = registry.resolve(entry.name()).unwrap().instantiate().unwrap();
        let mut group = criterion.benchmark_group(entry.name());
        group.sample_size(20);
        for (name, problems) in &workloads {
            for problem in problems {
                check(problem, &allocator.allocate(problem).unwrap()).unwrap();
            }
            let instructions: usize = problems.iter().map(Problem::inst_count).sum();
            group.throughput(Throughput::Elements(instructions as u64));
            group.bench_function(BenchmarkId::from_parameter(name), |bencher| {
                bencher.iter(|| {
                    problems.iter().for_each(|problem| drop(black_box(allocator.allocate(problem))))
                });
            });
        }
        group.finish();
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    allocators(&mut criterion);
    criterion.final_summary();
}
