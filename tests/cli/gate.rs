//! `rabench gate` on baselines that it runs again.

use crate::folder::{Folder, Output};

/// A project with two shaders, and the text of its baseline, `base/a.json`.
fn project() -> (Folder, String) {
    let folder = Folder::with(&[]);
    folder.expect(0, "generate -n 2 --instructions 80 --pressure 30 -o shaders");
    let settings = "-a linear-scan -t bifrost-v6 -r 24 --no-opt --filter *.bir --verify --seed 3";
    folder.expect(0, &format!("run shaders {settings} -f json -o base/a.json"));
    let baseline = folder.read("base/a.json");
    (folder, baseline)
}

#[test]
fn a_baseline_passes_in_another_clone_and_blessing_leaves_it_alone() {
    let (original, baseline) = project();
    let clone = Folder::with(&[("base/a.json", &baseline)]);
    std::fs::rename(original.path("shaders"), clone.path("shaders")).unwrap();
    assert!(clone.expect(0, "gate base").stdout.starts_with("PASS"));
    let Output { stdout, stderr } = clone.expect(0, "gate base --bless");
    assert!((stdout + &stderr).contains("up to date"));
    assert_eq!(clone.read("base/a.json"), baseline);
}

#[test]
fn a_regression_in_any_baseline_fails_until_it_is_blessed() {
    let (folder, baseline) = project();
    folder.write("base/0.json", &baseline.replace("\"threads\":", "\"threads\":1"));
    let output = folder.expect(1, "gate base").stdout;
    assert!(output.contains("total threads") && output.contains("PASS"), "{output}");
    assert!(
        folder.expect(1, "gate base/0.json base/a.json -f markdown").stdout.starts_with("### FAIL")
    );
    folder.expect(0, "gate base --bless");
    folder.expect(0, "gate base");
}

#[test]
fn what_cannot_be_run_again_is_refused_and_kept() {
    let (folder, baseline) = project();
    folder.write("broken.bir", "nonsense");
    for (old, new, cause) in [
        ("bifrost-v6", "voodoo", "voodoo"),
        ("[\"shaders\"]", "[\"gone\"]", "\"gone\" is not found"),
        ("[\"shaders\"]", "[\"broken.bir\"]", "an input cannot be read"),
        ("\"run\"", "\"other\"", "records no settings"),
        ("linear-scan", "exec:touch ran", "--allocator"),
    ] {
        let edited = baseline.replace(old, new);
        folder.write("b.json", &edited);
        assert!(folder.expect(2, "gate b.json --bless").stderr.contains(cause), "{cause}");
        assert_eq!(folder.read("b.json"), edited);
    }
    assert!(!folder.path("ran").exists());
    folder.expect(0, "gate b.json --allocator linear-scan");
    folder.expect(2, "gate shaders");
    folder.expect(2, "gate b.json absent.log");
}

#[test]
fn the_default_policy_guards_every_targets_occupancy() {
    for metric in ["threads", "waves", "maxwaves", "simd"] {
        let log = |occupancy| format!("a - FS shader: 10 inst, {occupancy} {metric}\n");
        let folder = Folder::with(&[("high", &log(16)), ("low", &log(8))]);
        assert!(folder.expect(1, "gate high low").stdout.contains(&format!("total {metric}")));
        folder.expect(0, "gate low high");
    }
}

#[test]
fn runs_with_different_settings_are_gated_only_on_request() {
    let folder = Folder::with(&[]);
    let run = |flags: &str, name: &str| {
        folder.stdout(&format!("run --filter *light-00* {flags} -o {name}.json"));
    };
    run("", "plain");
    folder.write(
        "loose.toml",
        "[waivers.all]
shaders = ['*']
checks = ['inst', 'tuples', 'clauses', 'threads', 'spills+fills']
reason = 'Only the settings matter'",
    );
    let gate = "gate plain.json other.json --policy loose.toml";
    for (flags, difference) in [
        ("--no-opt", "the passes left out differ: none and `--no-opt`"),
        ("--disable sink,cse", "none and `--disable cse --disable sink`"),
        ("--registers 32", "the register budgets differ: all and 32"),
        ("--target bifrost-v6", "the targets differ: \"bifrost\" and \"bifrost-v6\""),
        ("--seed 1", "the seeds differ: 0 and 1"),
    ] {
        run(flags, "other");
        folder.refuses(gate, difference);
        let verdict = folder.stdout(&format!("{gate} --allow-different-settings"));
        assert!(verdict.contains(difference), "{verdict}");
        assert!(folder.expect(0, "report plain.json other.json").stderr.contains(difference));
    }
    run("--allocator ssa --registers 64 --seed 0", "other");
    assert!(!folder.stdout(gate).contains("differ"));
}

#[test]
fn a_saved_problem_that_loses_its_tier_fails() {
    let folder = Folder::with(&[]);
    folder.write("a.bir", &folder.stdout("generate --pressure 40"));
    folder.write("a.problem.json", &folder.stdout("compile a.bir --no-opt --emit problem"));
    folder.stdout("run a.problem.json -o now.json");
    folder.write("was.json", &folder.read("now.json").replace("\"tier\":1", "\"tier\":0"));
    assert!(folder.expect(1, "gate was.json").stdout.contains("total tier: 0 -> 1"));
    assert!(!folder.stdout("gate now.json").contains("warning"));
}
