//! How the time and memory of `rabench run` grow with a shader's size, and with the number of shaders.
//!
//! Time is processor time, which other work on the machine disturbs least. Both come from `/proc`.

mod common;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;

use self::common::{LOW_PRESSURE, Purpose, TARGETS};

/// How many times larger the large program is than the small one.
const GROWTH: usize = 10;
/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

fn main() -> anyhow::Result<ExitCode> {
    common::measuring_main("scale", |purpose| {
        if !cfg!(target_os = "linux") {
            println!("scale: only Linux tells the time and memory of a process");
            return Ok(());
        }
        let (targets, instructions, files) = match purpose {
            Purpose::Bench => (&TARGETS[..], 15_000, [1000, 20_000]),
            Purpose::Test => (&TARGETS[..1], 200, [2, 20]),
        };
        by_size(targets, instructions)?;
        by_number(files)
    })
}

fn by_size(targets: &[(&str, usize)], small: usize) -> anyhow::Result<()> {
    println!("scale: from {small} to {} instructions, with lcra", GROWTH * small);
    println!("target      blocks  pressure  passes  {:>21}  {:>19}", "seconds", "peak MiB");
    for &(target, spilling) in targets {
        for (depth, blocks) in [(0, "one"), (3, "many")] {
            for pressure in [LOW_PRESSURE, spilling] {
                let flags = format!("-t {target} --depth {depth} --pressure {pressure}");
                let generate = |size| common::generate(&format!("{flags} --instructions {size}"));
                let (small, large) = (generate(small)?, generate(GROWTH * small)?);
                // Only Adreno has an optional pass of its own.
                let modes = [("--no-opt", "none"), ("", "all")].into_iter();
                for (flag, passes) in
                    modes.take(if matches!(target, "bifrost" | "adreno") { 2 } else { 1 })
                {
                    let line = format!("run -t {target} {flag}");
                    // A tick is long, so the small program runs until it has done as much work.
                    let small = Cost::of(&line, small.path(), GROWTH)?;
                    let growth = small.growth_to(&Cost::of(&line, large.path(), 1)?);
                    println!("{target:10}  {blocks:6}  {pressure:8}  {passes:6}  {growth}");
                }
            }
        }
    }
    Ok(())
}

fn by_number(counts: [usize; 2]) -> anyhow::Result<()> {
    let peak = |count| {
        let folder = tempfile::tempdir()?;
        common::rabench(&format!("generate --count {count} --out"), &[folder.path()])?;
        let mib = Cost::of("run --jobs 2", folder.path(), 1)?.mib;
        println!("scale: {count} shaders, peak memory {mib:.1} MiB");
        anyhow::Ok(mib)
    };
    let [few, many] = counts;
    let (before, after) = (peak(few)?, peak(many)?);
    let bytes = (after - before) * f64::from(1 << 20) / (many - few) as f64;
    println!("scale: {bytes:.0} bytes for each further shader");
    Ok(())
}

/// What one run of a command takes.
struct Cost {
    seconds: f64,
    mib: f64,
}

impl Cost {
    /// The mean of `runs` runs, in the quickest of three tries.
    fn of(line: &str, input: &Path, runs: usize) -> anyhow::Result<Self> {
        let (mut seconds, mut kib) = (f64::INFINITY, 0);
        for _ in 0..3 {
            let start = seconds_of_children()?;
            for _ in 0..runs {
                kib = common::peak_kib(line, &[input])?.context("/proc gives no peak memory")?;
            }
            seconds = seconds.min((seconds_of_children()? - start) / runs as f64);
        }
        Ok(Self { seconds, mib: kib as f64 / 1024.0 })
    }

    fn growth_to(&self, large: &Self) -> String {
        let (time, memory) = (large.seconds / self.seconds, large.mib / self.mib);
        format!(
            "{:6.3} to {:5.2} {time:4.1}x  {:5.0} to {:4.0} {memory:4.1}x",
            self.seconds, large.seconds, self.mib, large.mib
        )
    }
}

/// The processor time of the children that have ended: `cutime` and `cstime` in proc(5).
fn seconds_of_children() -> anyhow::Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let (_, after_name) = stat.rsplit_once(')').context("/proc/self/stat has no name")?;
    let ticks = after_name.split_whitespace().skip(13).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}
