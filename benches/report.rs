//! The time and peak memory of `rabench report` on two large logs, in each format.
//!
//! `RABENCH_ROWS` sets the number of rows in each log.

mod common;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::common::Purpose;

fn main() -> anyhow::Result<ExitCode> {
    common::measuring_main("report", |purpose| {
        let default = if purpose == Purpose::Bench { 500_000 } else { 100 };
        measure(std::env::var("RABENCH_ROWS").map_or(Ok(default), |rows| rows.parse())?)
    })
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
        let start = Instant::now();
        let peak = common::peak_kib(&format!("report {flags}"), &[&before, &after])?;
        let peak = peak.map_or("unknown".to_owned(), |kib| format!("{} MiB", kib >> 10));
        println!("{flags:18} {:6.2} s, peak memory {peak}", start.elapsed().as_secs_f64());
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
