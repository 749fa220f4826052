//! How good an allocation could be: `--bound`, what recomputation adds, and what `exact` proves.

use crate::folder::{Folder, allocators};
use crate::samples::SHADER;

/// A folder with four programs that spill at 24 registers.
fn crowded() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("a.bir", &folder.stdout("generate --instructions 150 --pressure 56 --count 4"));
    folder
}

#[test]
fn without_recomputation_no_allocator_is_below_the_bound() {
    let folder = crowded();
    let run = "a.bir --no-opt --registers 24 --disable recompute";
    let bounds = folder.figures(&format!("{run} --bound"), "spill_bound");
    assert!(bounds.len() == 4 && bounds.iter().all(|&bound| bound > 0.0), "{bounds:?}");
    for allocator in allocators() {
        let costs = folder.figures(&format!("{run} -a {allocator}"), "spill_cost");
        let holds = bounds.iter().zip(&costs).all(|(bound, cost)| bound <= cost);
        assert!(holds, "{allocator}: {costs:?} against {bounds:?}");
    }
    assert!(!folder.stdout(&format!("run {run}")).contains("spill_bound"));

    let summary =
        folder.stdout(&format!("bench {run} --bound -b lcra -a ssa --explain 0 --out out"));
    let row = summary.lines().find_map(|line| line.trim().strip_prefix("bound on spill cost"));
    let total = bounds.iter().sum::<f64>().to_string();
    assert_eq!(Vec::from_iter(row.expect(&summary).split_whitespace()), [&total, &total]);
}

#[test]
fn recomputation_saves_spills_unless_it_is_disabled() {
    let folder = Folder::with(&[("a.wgsl", include_str!("../../corpus/nature/atmosphere.wgsl"))]);
    let total = |flags: &str, metric| -> f64 {
        folder.figures(&format!("a.wgsl -a ssa --registers 20 {flags}"), metric).iter().sum()
    };
    assert!(total("--verify", "recomputes") > 0.0);
    assert_eq!(total("--disable recompute", "recomputes"), 0.0);
    assert!(total("", "spill_cost") < total("--disable recompute", "spill_cost"));
}

#[test]
fn exact_says_what_share_it_proved() {
    let folder = crowded();
    folder.write("b.bir", SHADER);
    let run = folder.expect(0, "run . -a exact --no-opt --registers 24 --format csv");
    assert_eq!(crate::folder::column(&run.stdout, "proven"), ["0", "0", "0", "0", "1"]);
    assert_eq!(run.stderr, "exact: proved 1 of 5 (20.0%) optimal without live-range splitting\n");
}
