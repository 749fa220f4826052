use super::*;
use crate::results::tests::parsed;

const PLAIN: &str = "1000 inst, 1000 tuples, 1000 clauses, 2 threads, 1 loops, 3:4 spills:fills";

/// A log of a large shader, and a small one of so many instructions.
fn log(large: &str, small: u32) -> String {
    format!("big - FS shader: {large}\napp/small - FS shader: {small} inst\n")
}

fn verdict(before: &str, after: &str, policy: &str) -> anyhow::Result<Verdict> {
    Verdict::new(&parsed(before), &parsed(after), &Policy::default().amended(policy)?)
}

fn broken(before: &str, after: &str, policy: &str) -> Vec<String> {
    let verdict = verdict(before, after, policy).unwrap();
    assert_eq!(verdict.passes(), verdict.regressions.is_empty());
    verdict.regressions.into_iter().map(|regression| regression.statement).collect()
}

/// What breaks when one part of the large shader's line is replaced.
fn edited(old: &str, new: &str, policy: &str) -> Vec<String> {
    assert!(PLAIN.contains(old));
    broken(&log(PLAIN, 0), &log(&PLAIN.replace(old, new), 0), policy)
}

#[test]
fn equal_runs_improvements_and_changes_up_to_a_limit_pass() {
    for (old, new) in [
        (PLAIN, PLAIN),
        (PLAIN, "9 inst, 9 tuples, 9 clauses, 4 threads, 1 loops, 0:0 spills:fills"),
        ("1000", "1001"),
        ("3:4", "4:3"),
    ] {
        assert_eq!(edited(old, new, ""), [""; 0], "{new}");
    }
}

#[test]
fn each_default_limit_on_a_total_fails() {
    let tenth = "1000 -> 1002 (+0.20%); the limit is a rise of 0.1%";
    for (old, new, statement) in [
        ("2 threads", "1 threads", "total threads: 2 -> 1 (-50.00%); the limit is no fall"),
        ("3:4", "4:4", "total spills+fills: 7 -> 8 (+14.29%); the limit is no rise"),
        ("3:4", "3:5", "total spills+fills: 7 -> 8 (+14.29%); the limit is no rise"),
        ("1000 inst", "1002 inst", &format!("total instructions: {tenth}")),
        ("1000 tuples", "1002 tuples", &format!("total tuples: {tenth}")),
        ("1000 clauses", "1002 clauses", &format!("total clauses: {tenth}")),
        (
            "2 threads, 1 loops",
            "1 threads, 0 loops",
            "total threads: 2 -> 1 (-50.00%); the limit is no fall",
        ),
    ] {
        assert_eq!(edited(old, new, ""), [statement]);
    }
}

#[test]
fn one_shader_fails_only_past_both_parts_of_its_limit() {
    let grown = |before, after| broken(&log("900 inst", before), &log("800 inst", after), "");
    assert!(grown(10, 15).is_empty() && grown(100, 110).is_empty());
    let statement = "instructions of 1 shader; the limit is a rise of 10% or 5, whichever is more";
    for (before, after) in [(10, 16), (100, 111), (0, 6)] {
        assert_eq!(grown(before, after), [statement]);
    }
}

#[test]
fn lost_and_failed_shaders_fail_unless_waived() {
    let (both, one) = (log(PLAIN, 1), format!("big - FS shader: {PLAIN}\n"));
    let failing = one.clone() + "app/small - FS shader failed: \"no room\"\n";
    assert_eq!(broken(&both, &one, ""), ["lost: 1 shader"]);
    for before in [&both, &one, &failing] {
        assert_eq!(broken(before, &failing, ""), ["failed: 1 shader"]);
    }
    assert!(broken(&one, &both, "").is_empty());
    let policy = "waivers.gone = { shaders = ['app/*'], checks = ['lost'], reason = 'Deleted' }";
    assert!(broken(&both, &one, policy).is_empty());
    assert_eq!(broken(&both, &failing, policy), ["failed: 1 shader"]);
}

#[test]
fn a_gated_metric_cannot_go_missing() {
    let missing = |name| format!("{name} is gated but missing from the later run: 1 shader");
    assert_eq!(edited(" 2 threads,", "", ""), [missing("threads")]);
    assert_eq!(edited("1000 inst, ", "", ""), [missing("instructions")]);
    assert_eq!(edited("3:4 spills:fills", "3 spills", ""), [missing("fills")]);
    let ungated = "a - FS shader: 3 sends";
    assert!(verdict(ungated, ungated, "").is_err());
    assert!(broken(ungated, ungated, "limits.sends.total.amount = 0").is_empty());
}

#[test]
fn a_baseline_row_that_stops_short_cannot_be_gated() {
    let before = format!("a - FS shader: {PLAIN}\nb - FS shader: 1000 inst, 1000 tup");
    let after = format!("a - FS shader: {PLAIN}\nb - FS shader: {PLAIN}");
    let error = verdict(&before, &after, "").err().unwrap().to_string();
    assert!(error.contains("has clauses for other shaders, but not for b FS"), "{error}");
}

#[test]
fn no_shaders_gain_in_occupancy_hides_anothers_loss() {
    for (metric, good, bad) in [("threads", 2, 1), ("waves", 8, 4), ("simd", 16, 8), ("tier", 0, 1)]
    {
        let log = |a, b| format!("a - FS shader: {a} {metric}\nb - FS shader: {b} {metric}");
        let (before, after) = (log(good, bad), log(bad, good));
        let statements = broken(&before, &after, "");
        assert!(statements[0].starts_with(&format!("{metric} of 1 shader")), "{statements:?}");
        assert_eq!(broken(&before, &after, &format!("limits.{metric}.total = {{}}")).len(), 1);
        let lenient = format!("limits.{metric}.total.amount = 1");
        assert!(broken(&before, &after, &lenient).is_empty());
    }
}

#[test]
fn each_drivers_names_for_spills_and_occupancy_are_gated() {
    let occupancy = "thread count,Max Waves,MaxWaves,Max Waves Per Core,Subgroups per SIMD,\
        Max warps/SM,Max dispatch width";
    let spills = "stp,ldp,stps,ldps,STP Count,LDP Count,TMU Spills,TMU Fills,Spill count,\
        Fill Count,Spilled SGPRs,Spilled VGPRs,spillsgprs,spillvgprs,Spills to memory,\
        Fills from memory,Spills to reg,Fills from reg,local";
    for (names, good, bad, gap) in [(occupancy, 4, 2, "no spill"), (spills, 0, 1, "no occupancy")] {
        for name in names.split(',') {
            let [good, bad] = [good, bad].map(|count| log(&format!("9 inst, {count} {name}"), 1));
            assert_eq!(broken(&good, &bad, "").len(), 1, "{name}");
            let better = verdict(&bad, &good, "").unwrap();
            assert!(better.passes() && better.warnings.last().unwrap().starts_with(gap), "{name}");
        }
    }
}

#[test]
fn a_gate_without_spills_or_occupancy_says_so() {
    let warnings = |line: &str, policy| {
        let log = format!("a - FS shader: {line}");
        verdict(&log, &log, policy).unwrap().warnings
    };
    let neither = "no spill or occupancy metric is gated; the baseline has: inst";
    assert_eq!(warnings("1 inst", ""), [neither]);
    assert!(warnings(PLAIN, "drop_defaults = ['threads']")[0].starts_with("no occupancy"));
    assert!(warnings(PLAIN, "").is_empty());
}

#[test]
fn times_are_shown_and_gated_only_on_request() {
    let (before, after) = (log("1 inst, 100 solve_ns", 1), log("1 inst, 200 solve_ns", 1));
    let shown = verdict(&before, &after, "").unwrap();
    assert!(shown.passes());
    assert_eq!(shown.totals.last().unwrap().values, (100.0, 200.0));
    assert_eq!(broken(&before, &after, "limits.solve_ns.total.percent = 50").len(), 1);
}

#[test]
fn a_policy_changes_only_what_it_names() {
    let loose = "version = 1\nlimits.Instructions.total.percent = 50";
    assert!(edited("1000 inst", "1100 inst", loose).is_empty());
    assert_eq!(edited("1000 inst", "1101 inst", loose).len(), 1);
    assert_eq!(edited("1000", "1002", loose).len(), 2);
    assert!(edited("3:4", "9:9", "drop_defaults = ['fills + spills']").is_empty());
}

#[test]
fn a_waiver_covers_only_its_shaders_and_checks() {
    let policy =
        |glob| format!("waivers.w = {{ shaders = ['{glob}'], checks = ['inst'], reason = 'r' }}");
    assert!(edited("1000 inst", "2000 inst", &policy("big")).is_empty());
    assert_eq!(edited("1000 tuples", "2000 tuples", &policy("big")).len(), 1);
    let other = verdict(&log("10 inst", 1), &log("20 inst", 1), &policy("app/*")).unwrap();
    assert_eq!(other.regressions.len(), 2);
    let gap = "no spill or occupancy metric is gated; the baseline has: inst";
    assert_eq!(other.warnings, [gap, "the waiver \"w\" excused nothing"]);
}

#[test]
fn a_bad_policy_is_refused_with_its_cause() {
    for (policy, cause) in [
        ("limit = 1", "unknown field `limit`"),
        ("limits.inst.totl.amount = 1", "unknown field `totl`"),
        ("limits.inst.total.percnt = 1", "unknown field `percnt`"),
        ("limits.isnt.total.amount = 1", "limits the metric \"isnt\""),
        ("limits.moves.total.amount = 1", "limits the metric \"moves\""),
        ("\nlimits.inst.total.amount = nan", "line 2: \"inst\": a limit is a number from 0 up"),
        ("limits.inst.total.amount = -1", "from 0 up"),
        ("[limits.inst]", "set `total`, `shader` or both"),
        ("limits.inst.total = {}\nlimits.instrs.total = {}", "another spelling"),
        ("limits.'inst+threads'.total = {}", "cannot be added"),
        ("version = 2\nnovelty = 1", "format version 2"),
        ("drop_defaults = ['moves']", "has no limits"),
        ("waivers.w = { shaders = ['*'], checks = ['inst'] }", "missing field `reason`"),
        ("waivers.w = { shaders = ['*'], checks = ['inst'], reason = ' ' }", "`reason` is empty"),
        ("waivers.w = { shaders = ['*'], checks = ['isnt'], reason = 'r' }", "has no limits"),
    ] {
        let error = verdict(&log(PLAIN, 1), &log(PLAIN, 1), policy).err().expect(policy);
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}

#[test]
fn the_worst_shaders_come_first_and_stay_text() {
    let line = |n, count| format!("<b>{n} - FS shader: {count} tuples\n");
    let before: String = (1..=12).map(|n| line(n, 100)).collect();
    let after: String = (1..=12).map(|n| line(n, 100 + n)).collect();
    let verdict = verdict(&before, &after, "").unwrap();
    let named = &verdict.regressions[0].shaders;
    assert_eq!([&named[0], &named[10]], ["<b>12 FS: 100 -> 112 (+12.00%)", "and 2 more"]);
    let mut markdown = Vec::new();
    verdict.write_markdown("<b>", &mut markdown).unwrap();
    let markdown = String::from_utf8(markdown).unwrap();
    assert!(markdown.starts_with("### FAIL") && !markdown.contains("<b>"), "{markdown}");
}

#[test]
fn the_manual_has_the_default_policy_and_valid_examples() {
    let manual = include_str!("../../../docs/gate.md");
    assert!(manual.contains(include_str!("default.toml")));
    for block in manual.split("```toml").skip(1) {
        Policy::default().amended(block.split("```").next().unwrap()).unwrap();
    }
}

#[test]
fn occupancy_goes_by_threads_where_waves_change_size() {
    let row = |figures: &str| format!("a - FRAG shader: 9 inst, {figures}\n");
    let passes = |old, new, policy| broken(&row(old), &row(new), policy).is_empty();
    let (double, single) = ("12 full, 8 waves", "13 full, 14 waves");
    let (ours, our_single) = ("12 full, 8 waves, 1024 threads", "13 full, 14 waves, 896 threads");
    for (more, fewer) in [(double, single), (double, "24 full, 8 waves"), (ours, our_single)] {
        assert!(passes(fewer, more, "") && !passes(more, fewer, ""), "{more} and {fewer}");
    }
    assert!(passes(single, ours, ""), "a driver's log can be the baseline of a run");
    assert!(!passes(our_single, ours, "[limits.waves]\nshader = { amount = 0 }"));
    // No Adreno 630 has these, so they count as they stand.
    assert!(!passes("9 full, 14 waves", "8 full, 8 waves", ""));
}
