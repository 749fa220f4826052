//! `rabench gate` on baselines that it runs again.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

/// Runs a command in `folder`, and gives all that it printed.
#[track_caller]
fn expect(folder: &Path, status: i32, line: &str) -> String {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_rabench"));
    let run = command.current_dir(folder).args(line.split_whitespace()).assert().code(status);
    String::from_utf8([&run.get_output().stdout[..], &run.get_output().stderr].concat()).unwrap()
}

/// A project with two shaders, and the text of its baseline, `base/a.json`.
fn project() -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    expect(folder.path(), 0, "generate -n 2 --instructions 80 --pressure 30 -o shaders");
    let settings = "-a linear-scan -t bifrost-v6 -r 24 --no-opt --filter *.bir --verify --seed 3";
    expect(folder.path(), 0, &format!("run shaders {settings} -f json -o base/a.json"));
    let baseline = fs::read_to_string(folder.path().join("base/a.json")).unwrap();
    (folder, baseline)
}

#[test]
fn a_baseline_passes_in_another_clone_and_blessing_leaves_it_alone() {
    let (original, baseline) = project();
    let elsewhere = TempDir::new().unwrap();
    let clone = &elsewhere.path().join("clone");
    fs::rename(original.path(), clone).unwrap();
    assert!(expect(clone, 0, "gate base").starts_with("PASS"));
    assert!(expect(clone, 0, "gate base --bless").contains("up to date"));
    assert_eq!(fs::read_to_string(clone.join("base/a.json")).unwrap(), baseline);
}

#[test]
fn a_regression_in_any_baseline_fails_until_it_is_blessed() {
    let (folder, baseline) = project();
    let folder = folder.path();
    fs::write(folder.join("base/0.json"), baseline.replace("\"threads\":", "\"threads\":1"))
        .unwrap();
    let output = expect(folder, 1, "gate base");
    assert!(output.contains("total threads") && output.contains("PASS"), "{output}");
    assert!(expect(folder, 1, "gate base/0.json base/a.json -f markdown").starts_with("### FAIL"));
    expect(folder, 0, "gate base --bless");
    expect(folder, 0, "gate base");
}

#[test]
fn what_cannot_be_run_again_is_refused_and_kept() {
    let (folder, baseline) = project();
    let folder = folder.path();
    fs::write(folder.join("broken.bir"), "nonsense").unwrap();
    for (old, new, cause) in [
        ("bifrost-v6", "voodoo", "voodoo"),
        ("[\"shaders\"]", "[\"gone\"]", "\"gone\" is not found"),
        ("[\"shaders\"]", "[\"broken.bir\"]", "an input cannot be read"),
        ("\"run\"", "\"other\"", "records no settings"),
        ("linear-scan", "exec:touch ran", "--allocator"),
    ] {
        let edited = baseline.replace(old, new);
        fs::write(folder.join("b.json"), &edited).unwrap();
        assert!(expect(folder, 2, "gate b.json --bless").contains(cause), "{cause}");
        assert_eq!(fs::read_to_string(folder.join("b.json")).unwrap(), edited);
    }
    assert!(!folder.join("ran").exists());
    expect(folder, 0, "gate b.json --allocator linear-scan");
    expect(folder, 2, "gate shaders");
    expect(folder, 2, "gate b.json absent.log");
}
