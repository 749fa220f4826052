//! The time and peak memory of `rabench report` on two large logs, in each format.
//!
//! `RABENCH_ROWS` sets the number of rows in each log.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::ensure;
use rabench::allocators::Registry;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Set for a copy of this program that acts as `rabench`, so that its memory is the command's.
const CHILD: &str = "RABENCH_BENCH_CHILD";

fn main() -> anyhow::Result<ExitCode> {
    if std::env::var_os(CHILD).is_some() {
        let status = rabench::main(&Registry::builtin());
        eprint!("{}", peak_mib().map_or("unknown".to_owned(), |mib| format!("{mib} MiB")));
        return Ok(status);
    }
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let filter = arguments.first().filter(|first| !first.starts_with('-'));
    if filter.is_none_or(|filter| "report".contains(filter)) {
        // `cargo test` runs a benchmark too, without this flag, only to see that it works.
        let default = if arguments.iter().any(|flag| flag == "--bench") { 500_000 } else { 100 };
        measure(std::env::var("RABENCH_ROWS").map_or(Ok(default), |rows| rows.parse())?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(rows: usize) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let [before, after] = ["before.log", "after.log"].map(|name| folder.path().join(name));
    write_log(&before, rows, false)?;
    write_log(&after, rows, true)?;
    let size = fs::metadata(&before)?.len() >> 20;
    println!("report: two logs of {rows} rows and {size} MiB; a third of the shaders change");
    for flags in
        ["--summary-only", "--format=text", "--format=markdown", "--format=json", "--format=csv"]
    {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(CHILD, "1").args(["report", flags]).args([&before, &after]);
        let start = Instant::now();
        let output = command.stdout(Stdio::null()).output()?;
        let (seconds, said) = (start.elapsed().as_secs_f64(), String::from_utf8(output.stderr)?);
        ensure!(output.status.success(), "report {flags} failed: {said}");
        println!("{flags:18} {seconds:6.2} s, peak memory {said}");
    }
    Ok(())
}

/// Writes Panfrost's lines. The later log has them in another order, as a threaded run would.
fn write_log(path: &Path, rows: usize, is_later: bool) -> anyhow::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    for row in 0..rows {
        let shader = if is_later { rows - 1 - row } else { row };
        let mut random = ChaCha8Rng::seed_from_u64(shader as u64);
        let mut inst: u32 = random.random_range(20..3000);
        if is_later && shader % 3 == 0 {
            inst = random.random_range(inst * 90 / 100..=inst * 105 / 100);
        }
        let (tuples, spills) = (inst * 3 / 4, inst.saturating_sub(2800) / 8);
        let cycles = f64::from(tuples) / 24.0;
        writeln!(
            out,
            "shaders/game-{}/{shader}.shader_test - MESA_SHADER_FRAGMENT shader: {inst} inst, \
             {tuples} tuples, {} clauses, {cycles:.6} cycles, {cycles:.6} arith, 0.500000 texture, \
             0.250000 vary, 1.000000 ldst, {} quadwords, {} threads, {} loops, \
             {spills}:{} spills:fills",
            shader / 1000,
            tuples / 6,
            tuples * 7 / 8,
            if inst > 2000 { 1 } else { 2 },
            shader % 4,
            2 * spills,
        )?;
    }
    Ok(out.flush()?)
}

/// The most memory that this process has had resident, which Linux alone tells.
fn peak_mib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? >> 10)
}
