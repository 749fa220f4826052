use super::*;
use crate::results::tests::parsed;
use crate::results::{InputHash, Metric, Provenance, Row};

/// A log with a fragment shader for each item, named `s0`, `s1` and so on.
fn log(statistics: &[&str]) -> String {
    statistics.iter().enumerate().map(|(n, line)| format!("s{n} - FS shader: {line}\n")).collect()
}

fn report(before: &str, after: &str, options: Options, text: TextOptions) -> (String, Vec<String>) {
    let (before, after) = (parsed(before), parsed(after));
    let comparison = Comparison::new(&before, &after, options).unwrap();
    let mut bytes = Vec::new();
    comparison.write_text(text, &mut bytes).unwrap();
    (String::from_utf8(bytes).unwrap(), comparison.warnings())
}

fn plain(before: &str, after: &str) -> (String, Vec<String>) {
    report(before, after, Options::default(), TextOptions::default())
}

#[test]
fn the_text_is_shader_dbs() {
    let before = log(&["100 inst, 2:4 spills:fills", "50 inst", "40000 inst", "0 inst", "9 inst"])
        + "old - VS shader: 1 inst\nThread 0 took 1.50 seconds and so on\nThread 1 took 1 seconds";
    let after = log(&["90 inst, 2:0 spills:fills", "49 inst", "40001 inst", "4 inst", "9 inst"])
        + "new - VS shader: 1 inst\nThread 0 took 2.00 seconds";
    let changes_only = TextOptions { changes_only: true, ..TextOptions::default() };
    let expected = "\
instructions helped:   s1 FS:                                            50 -> 49 (-2.00%)
instructions helped:   s0 FS:                                            100 -> 90 (-10.00%) \
(spills: 2 -> 2 (0.00%); fills: 4 -> 0)

instructions HURT:   s2 FS:                                            40000 -> 40001 (<.01%)
instructions HURT:   s3 FS:                                            0 -> 4

fills helped:   s0 FS:                                            4 -> 0

LOST:   old VS

GAINED: new VS

total instructions in shared programs: 40159 -> 40153 (-0.01%)
instructions in affected programs: 40150 -> 40144 (-0.01%)
helped: 2
HURT: 2
helped stats (abs) min: 1 max: 10 x̄: 5.50 x̃: 5
helped stats (rel) min: 2.00% max: 10.00% x̄: 6.00% x̃: 6.00%
HURT stats (abs)   min: 1 max: 4 x̄: 2.50 x̃: 2
HURT stats (rel)   min: 0.00% max: <.01% x̄: <.01% x̃: <.01%
95% mean confidence interval for instructions value: -11.09 8.09
95% mean confidence interval for instructions %-change: -10.58% 4.58%
Inconclusive result (value mean confidence interval includes 0).

total fills in shared programs: 4 -> 0
fills in affected programs: 4 -> 0
helped: 1
HURT: 0

LOST:   1
GAINED: 1

Total CPU time (seconds): 2.50 -> 2 (-20.00%)
";
    assert_eq!(report(&before, &after, Options::default(), changes_only).0, expected);
}

#[test]
fn spills_and_fills_are_noted_only_if_the_earlier_row_has_both() {
    for (earlier, is_noted) in [("0:0", false), ("2:0", false), ("0:2", false), ("2:2", true)] {
        let before = log(&[&format!("10 inst, {earlier} spills:fills")]);
        let text = plain(&before, &log(&["20 inst, 5:5 spills:fills"])).0;
        assert_eq!(text.contains("(spills: "), is_noted, "{text}");
    }
}

#[test]
fn a_verdict_follows_the_metrics_direction() {
    let (low, high) = (log(&["1 inst, 1 threads"; 4]), log(&["2 inst, 2 threads"; 4]));
    let rise = plain(&low, &high).0;
    assert!(rise.contains("Instructions are HURT.") && rise.contains("Threads are helped."));
    let fall = plain(&high, &low).0;
    assert!(fall.contains("Instructions are helped.") && fall.contains("Threads are HURT."));
    assert!(!plain(&log(&["1 inst"; 3]), &log(&["2 inst"; 3])).0.contains("confidence"));
}

#[test]
fn a_verdict_needs_both_intervals_on_one_side() {
    let before = log(&["1000 inst", "1000 inst", "1000 inst", "11 inst"]);
    let after = log(&["990 inst", "990 inst", "990 inst", "1 inst"]);
    assert!(plain(&before, &after).0.contains("(%-change mean confidence interval includes 0)"));
    let before = log(&[["1000 inst", "1 inst"]; 20].concat());
    let after = log(&[["990 inst", "2 inst"]; 20].concat());
    assert!(plain(&before, &after).0.contains("interval disagree)."));
}

#[test]
fn a_change_of_loops_hides_a_shader_unless_ignored() {
    let (before, after) = (log(&["10 inst, 1 loops"]), log(&["30 inst, 0 loops"]));
    let text = plain(&before, &after).0;
    assert!(text.contains("total instructions in shared programs: 0 -> 0\n"));
    assert!(text.contains("total loops in shared programs: 1 -> 0\n"));
    let options = Options { ignore_loops: true, ..Options::default() };
    let text = report(&before, &after, options, TextOptions::default()).0;
    assert!(text.contains("total instructions in shared programs: 10 -> 30 (200.00%)\n"));
}

#[test]
fn options_select_stage_metrics_and_lines() {
    let before =
        "a - FS shader: 1 inst, 1 moves\na - VS shader: 5 inst, 5 moves\nb - FS shader: 1 inst";
    let after = "a - FS shader: 2 inst, 2 moves\na - VS shader: 6 inst, 5 moves";
    let options = |metric, stage: &str| Options {
        metrics: vec![metric],
        stage: Some(stage.to_owned()),
        ignore_loops: false,
    };
    let terse = TextOptions { summary_only: true, changes_only: true };
    let text = report(before, after, options(Metric::Moves, "VS"), terse).0;
    assert_eq!(text, "No changes.\n\nTotal CPU time (seconds): 0 -> 0\n");
    let text = report(before, after, options(Metric::Moves, "FS"), terse).0;
    assert!(
        text.starts_with("total moves in shared programs: 1 -> 2") && text.contains("LOST:   1")
    );

    let (before, after) = (parsed(before), parsed(after));
    let refusal = |options| Comparison::new(&before, &after, options).err().unwrap().to_string();
    assert!(refusal(options(Metric::Inst, "CS")).ends_with("the stages are: FS, VS"));
    assert!(refusal(options(Metric::Fills, "FS")).ends_with("they share: inst, moves"));
}

#[test]
fn spellings_fractions_and_gaps_are_compared() {
    let before =
        log(&["9 inst, 2.125000 cycles, 352 code size, 1 old", "1 inst, 100.458336 cycles"]);
    let after = log(&["8 instrs, 2.500000 cycles, 336 code size", "1 instrs, 100.458333 cycles"]);
    let (text, warnings) = plain(&before, &after);
    for line in [
        "total instructions in shared programs: 10 -> 9 (-10.00%)\n",
        "cycles in affected programs: 2.12 -> 2.50 (17.65%)\nhelped: 0\nHURT: 1\n",
        "total code size in shared programs: 352 -> 336 (-4.55%)\n",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
    let gap = "code size leaves out 1 shader without a value in both runs";
    assert_eq!(warnings, ["only the earlier run has old", gap]);
}

#[test]
fn repeats_are_kept_and_numbered() {
    let line = |count| format!("a - FS shader: {count} inst\n");
    let (text, warnings) = plain(&[1, 5, 7].map(line).concat(), &[1, 6].map(line).concat());
    assert!(text.starts_with("instructions HURT:   a#2 FS:") && text.contains("LOST:   a#3 FS"));
    assert!(text.contains("shared programs: 6 -> 7"));
    assert_eq!(warnings, ["a repeated name and stage is numbered for 2 shaders, such as a#2 FS"]);
}

/// A run in which shader `n` has `counts[n]` instructions, or fails if that is zero.
fn run(allocator: &str, counts: &[u32]) -> ResultSet {
    let row = |(n, &count): (usize, &u32)| {
        let count = f64::from(count);
        let metrics = vec![(Metric::Inst, count), (Metric::SolveNs, count * 1e6)];
        Row {
            shader: format!("<script>\u{1}{n}"),
            stage: "FS".to_owned(),
            input_hash: Some(InputHash::of(b"input")),
            outcome: if count == 0.0 {
                Err(crate::results::Miss::Failed("no room".into()))
            } else {
                Ok(metrics)
            },
        }
    };
    let provenance = Provenance { allocator: allocator.to_owned(), ..Provenance::default() };
    ResultSet::new(provenance, counts.iter().enumerate().map(row))
}

#[test]
fn unlike_runs_and_new_failures_are_pointed_out() {
    let (mut before, mut after) = (run("a", &[1, 2, 0]), run("a", &[1, 0, 0]));
    after.provenance.as_mut().unwrap().target = "valhall".to_owned();
    for (set, input) in [(&mut before, b"x"), (&mut after, b"y")] {
        let (shader, stage, outcome) = ("s".into(), "VS".into(), Ok(vec![(Metric::Inst, 1.0)]));
        set.push(Row { shader, stage, input_hash: Some(InputHash::of(input)), outcome });
    }
    let comparison = Comparison::new(&before, &after, Options::default()).unwrap();
    let expected = [
        "the targets differ: \"\" and \"valhall\"",
        "the inputs differ for 1 shader, such as s VS",
        "<script>\\u{1}1 FS now fails: no room",
    ];
    assert_eq!(comparison.warnings(), expected);
    assert!(comparison.has_new_failures());
    assert!(!Comparison::new(&after, &before, Options::default()).unwrap().has_new_failures());
}

#[test]
fn the_table_totals_only_shaders_that_all_compiled() {
    let others = [run("new", &[5, 10, 70]), run("picky", &[20, 20, 0]), run("broken", &[0; 3])];
    let expected = "\
Totals over the 2 shaders that the working allocators compiled, and the change from old.

                  old    new           picky           broken
instructions       30     15  -50.00%     40  +33.33%       -
solve (ms)      30.00  15.00  -50.00%  40.00  +33.33%       -
failed shaders      0      0               1                3
";
    assert_eq!(Bench::new(&run("old", &[10, 20, 70]), &others).table(&[]).to_string(), expected);
}

#[test]
fn the_folder_holds_results_text_and_charts() {
    let folder = tempfile::tempdir().unwrap();
    let baseline = run("old", &[10, 20, 30, 40, 50]);
    let others = [run("new:x=../y", &[9, 18, 31, 35, 900]), run("old", &[0; 5])];
    let paths = Bench::new(&baseline, &others).write_folder(folder.path()).unwrap();
    assert_eq!(paths.len(), 20);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 20);
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    for extension in ["log", "csv", "json"] {
        let file = |stem| read(&format!("{stem}.{extension}"));
        assert_eq!(plain(&file("old"), &file("new-x----y")).0, read("new-x----y-vs-old.txt"));
    }
    assert!(!read("new-x----y-vs-old.txt").contains("solve_ns"));
    assert!(read("old_3-vs-old.txt").contains("LOST:   5"));
    let totals = read("new-x----y-vs-old.totals.svg");
    assert!(totals.contains("+562.00%") && totals.contains("solve (ms)"));
    let shaders = read("new-x----y-vs-old.shaders.svg");
    assert!(shaders.contains("instructions: 3 helped, 2 hurt, 0 unchanged"));
    assert!(
        shaders.contains("Most hurt: &lt;script&gt;\\u{1}4 FS") && !shaders.contains("<script")
    );
}

#[test]
fn waves_of_different_sizes_are_not_compared() {
    let log = |a, b| parsed(&format!("a - FRAG shader: {a}\nb - FRAG shader: {b}\n"));
    let before = log("14 waves, 896 threads", "12 waves, 1536 threads");
    let after = log("8 waves, 1024 threads", "16 waves, 2048 threads");
    let comparison = Comparison::new(&before, &after, Options::default()).unwrap();
    let changes = comparison.metrics.iter().map(|it| (it.helped.len(), it.hurt.len()));
    assert_eq!(changes.collect::<Vec<_>>(), [(1, 0), (2, 0)]);
}
