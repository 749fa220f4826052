//! Whether two runs set their allocators the same task.

use std::collections::BTreeSet;

use clap::ValueEnum;

use crate::results::{Provenance, ResultSet};
use crate::targets::Target;

/// A clause for each setting that differs and changes the figures. The allocator is what is being
/// compared, as is its freedom to spill for occupancy, and other paths or filters show as shaders lost
/// and gained, so none of those counts.
pub(crate) fn different_settings(before: &ResultSet, after: &ResultSet) -> Vec<String> {
    let (Some(a), Some(b)) = (&before.provenance, &after.provenance) else { return Vec::new() };
    let mut clauses = Vec::new();
    let mut compare = |what: &str, setting: fn(&Provenance) -> String| {
        let (a, b) = (setting(a), setting(b));
        clauses.extend((a != b).then(|| format!("the {what} differ: {a} and {b}")));
    };
    compare("targets", |run| format!("{:?}", run.target));
    compare("register budgets", |run| budget(run).map_or("all".into(), |count| count.to_string()));
    compare("passes left out", passes_left_out);
    compare("macros", |run| format!("{:?}", BTreeSet::from_iter(&run.defines)));
    compare("constants", |run| format!("{:?}", BTreeSet::from_iter(&run.constants)));
    compare("weights of blocks", |run| if run.profile { "counted" } else { "by depth" }.to_owned());
    compare("latencies", |run| format!("{:?}", BTreeSet::from_iter(&run.latencies)));
    // The seed makes the bundled programs. On files it only picks the inputs of `--verify`.
    if a.inputs.is_empty() && b.inputs.is_empty() {
        compare("seeds", |run| run.seed.unwrap_or(0).to_string());
    }
    clauses
}

/// The budget, unless it is the whole register file.
fn budget(run: &Provenance) -> Option<u32> {
    let all = Target::from_str(&run.target, false).ok().map(|target| *target.budgets.end());
    run.registers.filter(|&count| Some(count as usize) != all)
}

fn passes_left_out(run: &Provenance) -> String {
    let disabled = BTreeSet::from_iter(&run.disabled_passes).into_iter();
    let flags = disabled.map(|pass| format!("--disable {}", pass.escape_debug()));
    let flags: Vec<_> =
        run.no_opt.then(|| "--no-opt".to_owned()).into_iter().chain(flags).collect();
    if flags.is_empty() { "none".to_owned() } else { format!("`{}`", flags.join(" ")) }
}
