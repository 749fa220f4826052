//! The metric `runtime`, and the flags that change it or let an allocator gain by it.

use serde_json::{Value, json};

use crate::folder::Folder;

/// A loop of three trips around a load whose result is awaited.
const THREE_TRIPS: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() {
    var at = 0u;
    for (var trip = 0u; trip < 3u; trip++) { at = data[at & 7u]; }
    data[0] = at;
}";

/// Forty words are live for a moment, and then a loop chases pointers with few.
fn crowded_then_waiting() -> String {
    let each = |text: fn(usize) -> String| String::from_iter((0..40).map(text));
    let loads = each(|n| format!("let v{n} = data[{}];\n", 5 * n));
    let stores = each(|n| format!("data[{}] = v{n};\n", 7 * n + 1));
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main() {{
            {loads} {stores} var at = data[3];
            while at != 0u {{ while at > 9u {{ while at > 99u {{ at = data[at] - 1u; }} at--; }} at--; }}
            data[0] = at;
        }}"
    )
}

#[test]
fn spilling_for_occupancy_doubles_the_threads_only_where_that_is_faster() {
    let folder = Folder::with(&[("a.wgsl", &crowded_then_waiting())]);
    let before_and_after = |shader: &str, metric| {
        ["", "--spill-for-occupancy"]
            .map(|flag| folder.figures(&format!("{shader} -a ssa {flag}"), metric)[0])
    };
    assert_eq!(before_and_after("a.wgsl", "threads"), [1.0, 2.0]);
    let [before, after] = before_and_after("a.wgsl", "spills");
    assert!(before == 0.0 && after > 0.0);
    let [before, after] = before_and_after("a.wgsl", "runtime");
    assert!(after < 0.7 * before, "{before} -> {after}");
    folder.expect(0, "run a.wgsl --spill-for-occupancy --verify");

    // With nothing to wait for, more threads gain nothing.
    assert_eq!(before_and_after("a.wgsl --latency memory=1", "threads"), [1.0, 1.0]);
}

#[test]
fn spilling_for_occupancy_opens_every_tier_and_prices_it() {
    let folder = Folder::with(&[("a.wgsl", THREE_TRIPS)]);
    let may_spill = |problem: &Value| {
        Vec::from_iter(
            problem["tiers"].as_array().unwrap().iter().map(|it| it["may_spill"] == true),
        )
    };
    assert_eq!(may_spill(&folder.json("compile a.wgsl --emit problem")), [false, true]);
    let problem = folder.json("compile a.wgsl --emit problem --spill-for-occupancy");
    assert_eq!(may_spill(&problem), [true, true]);
    assert_eq!(problem["advice"]["threads"], json!([768, 384]));
    let runtime = |tier: usize| problem["worth"][tier]["runtime"].as_f64().unwrap();
    assert!(runtime(0) < runtime(1));
}

#[test]
fn a_profile_weighs_a_loop_by_its_trips() {
    let folder = Folder::with(&[("a.wgsl", THREE_TRIPS)]);
    for target in ["bifrost", "bifrost-v6", "valhall", "adreno", "gen12"] {
        let shader = format!("a.wgsl --disable unroll --target {target}");
        let problem = folder.json(&format!("compile {shader} --emit problem --profile"));
        let weights = problem["advice"]["weights"].as_array().unwrap();
        assert!(weights[0] == 64 && weights.contains(&json!(3 * 64)), "{target}: {weights:?}");
        let [assumed, counted] =
            ["", "--profile"].map(|flag| folder.figures(&format!("{shader} {flag}"), "runtime")[0]);
        assert!(counted < assumed, "{target}: {counted} against {assumed}");
    }
    for target in ["a630", "tgl"] {
        folder.refuses(&format!("run --profile --target {target}"), &format!("{target} lacks"));
    }
}

#[test]
fn a_latency_that_is_given_replaces_the_listed_one() {
    let folder = Folder::with(&[("a.wgsl", THREE_TRIPS)]);
    let figure = |flags: &str, metric| folder.figures(&format!("a.wgsl {flags}"), metric)[0];
    let listed = folder.stdout("list latencies");
    let listed = Vec::from_iter(listed.lines().skip(1).map(|line| {
        let (kind, cycles) = line.trim().split_once(' ').unwrap();
        (kind, cycles.trim().parse::<u32>().unwrap())
    }));
    let core = &folder.json("compile a.wgsl --emit problem --advice")["advice"]["core"];
    assert_eq!(listed.len(), 7);
    listed.iter().for_each(|&(kind, cycles)| assert_eq!(core["latencies"][kind], cycles));

    let usual = figure("", "runtime");
    let slow = figure("--latency memory=400,uniform=100 --latency texture=400", "runtime");
    assert!(slow > usual);
    assert_eq!(slow, figure("", "runtime_slow_memory"));
    assert_eq!(figure("--latency texture=400", "runtime"), usual);
}

#[test]
fn a_bad_latency_is_refused_with_what_would_be_right() {
    let folder = Folder::with(&[]);
    for (setting, hint) in [
        ("memory", "KIND=CYCLES"),
        ("cache=5", "the kinds are arithmetic, special"),
        ("memory=0", "1 to 30000"),
        ("memory=30001", "1 to 30000"),
        ("memory=2.5", "1 to 30000"),
    ] {
        folder.refuses(&format!("run --latency {setting}"), hint);
    }
}

#[test]
fn runs_with_other_latencies_or_weights_are_not_compared_in_silence() {
    let folder = Folder::with(&[("a.wgsl", THREE_TRIPS)]);
    folder.stdout("run a.wgsl -o before.json");
    let warnings = |flag: &str| {
        folder.stdout(&format!("run a.wgsl {flag} -o after.json"));
        folder.expect(0, "report before.json after.json").stderr
    };
    assert!(warnings("--latency memory=400").contains("latencies"));
    assert!(warnings("--profile").contains("weights of blocks"));
    assert_eq!(warnings("--spill-for-occupancy"), "");
}
