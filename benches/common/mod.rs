//! What the benchmarks share. They reach the compiler as a user does, through the `rabench` command.

#![allow(dead_code, reason = "each benchmark is a crate of its own, and uses a part of this")]

use std::path::Path;
use std::process::{Command, ExitCode, Output, Stdio};
use std::time::Duration;

use anyhow::ensure;
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use rabench::allocators::Registry;
use tempfile::NamedTempFile;

/// Each target, and a pressure at which it must spill.
pub const TARGETS: [(&str, usize); 5] =
    [("bifrost", 80), ("bifrost-v6", 80), ("valhall", 80), ("adreno", 220), ("gen12", 140)];
/// A pressure that fits every target.
pub const LOW_PRESSURE: usize = 24;

/// Set for a copy of a benchmark that acts as `rabench`, so that its memory is the command's.
const CHILD: &str = "RABENCH_BENCH_CHILD";

/// Runs `rabench` with the words of `line`, and then `paths`. It must succeed.
pub fn rabench(line: &str, paths: &[&Path]) -> anyhow::Result<Output> {
    run(&mut Command::new(env!("CARGO_BIN_EXE_rabench")), line, paths)
}

fn run(command: &mut Command, line: &str, paths: &[&Path]) -> anyhow::Result<Output> {
    let output = command.args(line.split_whitespace()).args(paths).output()?;
    ensure!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

/// A file of the programs that `rabench generate` makes with `flags`.
pub fn generate(flags: &str) -> anyhow::Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    std::fs::write(&file, rabench(&format!("generate {flags}"), &[])?.stdout)?;
    Ok(file)
}

/// Criterion with about a second for each benchmark, unless its flags ask for more.
pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args()
}

/// A group of benchmarks that take milliseconds each.
pub fn group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group
}

/// Why a benchmark runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Bench,
    /// `cargo test` runs it too, only to see that it works.
    Test,
}

/// The `main` of a benchmark that calls [`peak_kib`]. A filter that lacks its `name` skips it.
pub fn measuring_main(
    name: &str,
    measure: impl FnOnce(Purpose) -> anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    if std::env::var_os(CHILD).is_some() {
        let status = rabench::main(&Registry::builtin());
        eprint!("\n{}", own_peak_kib().unwrap_or_default());
        return Ok(status);
    }
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let filter = arguments.first().filter(|first| !first.starts_with('-'));
    if filter.is_none_or(|filter| name.contains(filter)) {
        let is_bench = arguments.iter().any(|flag| flag == "--bench");
        measure(if is_bench { Purpose::Bench } else { Purpose::Test })?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs a command as [`rabench`] does, and gives the most memory that it had resident, which Linux
/// alone tells.
pub fn peak_kib(line: &str, paths: &[&Path]) -> anyhow::Result<Option<u64>> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = run(command.env(CHILD, "1").stdout(Stdio::null()), line, paths)?;
    Ok(String::from_utf8(output.stderr)?.lines().last().and_then(|kib| kib.parse().ok()))
}

fn own_peak_kib() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.to_owned())
}
