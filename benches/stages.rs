//! Times each stage of the pipeline, as `rabench compile --time-passes` reports it.

mod common;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;

/// The stages that are mostly the target's own. The others are timed on the first target alone.
const BACK_END: [&str; 6] = ["legalise", "depth", "pose", "apply", "schedule", "validate-code"];

/// Compiles `file`, and gives each stage that ran with its time.
fn time_stages(target: &str, file: &Path) -> anyhow::Result<Vec<(String, Duration)>> {
    let table = common::rabench(&format!("compile --time-passes -t {target}"), &[file])?.stderr;
    let stage = |line: &str| {
        let mut cells = line.split_whitespace();
        let (name, ms) = cells.next().zip(cells.nth_back(1)).context("a row lacks its time")?;
        Ok((name.to_owned(), Duration::from_secs_f64(ms.parse::<f64>()? / 1e3)))
    };
    String::from_utf8(table)?.lines().skip(1).map(stage).collect()
}

fn main() -> anyhow::Result<()> {
    let mut criterion = common::criterion();
    for (position, (target, pressure)) in common::TARGETS.into_iter().enumerate() {
        let flags = format!("-t {target} --count 2 --instructions 1000 --pressure {pressure}");
        let file = common::generate(&flags)?;
        let mut group = common::group(&mut criterion, &format!("stages/{target}"));
        for (row, (name, _)) in time_stages(target, file.path())?.iter().enumerate() {
            // Only Adreno does anything in `depth`.
            let is_idle = name == "depth" && target != "adreno";
            if !is_idle && (position == 0 || BACK_END.contains(&name.as_str())) {
                let time = |_| time_stages(target, file.path()).unwrap()[row].1;
                group.bench_function(name, |bencher| {
                    bencher.iter_custom(|runs| (0..runs).map(time).sum())
                });
            }
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
