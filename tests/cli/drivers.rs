//! `gate` and `report` on what drivers and CI jobs leave behind: the files in `tests/results/`.

use std::fs;

use crate::folder::Folder;

fn files() -> Folder {
    let folder = Folder::with(&[]);
    for file in fs::read_dir("tests/results").unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path(file.file_name().to_str().unwrap())).unwrap();
    }
    folder
}

#[test]
fn spills_and_lost_occupancy_fail_under_any_drivers_name() {
    let folder = files();
    for (pair, statement) in [
        ("adreno-spill", "total stp+ldp: 0 -> 100"),
        ("thread-count", "total threads: 4 -> 2"),
        ("traded", "threads of 1 shader; the limit is no fall\n  a.frag"),
        ("radeonsi", "a.shader_test PS: 10 -> 3"),
    ] {
        let verdict = folder.expect(1, &format!("gate {pair}.before.log {pair}.after.log")).stdout;
        assert!(verdict.contains(statement), "{verdict}");
    }
}

#[test]
fn a_fall_in_occupancy_is_hurt_under_the_drivers_own_name() {
    let folder = files();
    for (pair, line) in [("thread-count", "thread count HURT:"), ("radeonsi", "Max Waves HURT:")] {
        let report = folder.stdout(&format!("report {pair}.before.log {pair}.after.log"));
        assert!(report.contains(line) && !report.contains("helped:   a"), "{report}");
    }
}

#[test]
fn a_log_that_is_cut_short_is_refused() {
    files().refuses("gate cut.log spill.log", "cut.log:2: the log is cut short");
}

#[test]
fn a_loggers_prefix_loses_no_shader() {
    for log in ["logging-prefix", "bracket-prefix"] {
        assert!(
            files().stdout(&format!("gate {log}.log plain.log")).contains("2 shaders compared")
        );
    }
}

#[test]
fn fossilizes_statistics_are_compared_and_gated() {
    let (folder, table) = (files(), "pipeline-statistics.csv");
    let report = folder.stdout(&format!("report {table} {table}"));
    assert!(report.contains("total vgprs in shared programs: 96 -> 96"), "{report}");
    assert!(!report.contains("hash") && !report.contains("duration"), "{report}");
    folder.write("spills.csv", &folder.read(table).replacen("48,0,0", "48,0,3", 1));
    let verdict = folder.expect(1, &format!("gate {table} spills.csv")).stdout;
    assert!(verdict.contains("game.foz/00a1b2c3d4e5f600 vertex: 0 -> 3"), "{verdict}");
}
