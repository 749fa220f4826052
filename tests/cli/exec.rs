//! `--allocator exec:COMMAND`, with shell scripts that keep to the protocol or break it.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::folder::{Folder, Output, STILL_RUNNING, column};

/// One instruction, without operands.
const PROBLEM: &str = r#"{"version": 1, "values": [],
    "tiers": [{"allowed": [0], "may_spill": false}, {"allowed": [0, 1], "may_spill": true}],
    "blocks": [{"loop_depth": 0, "phis": [], "successors": [], "phi_sources": [],
                "insts": [{"sources": [], "results": []}]}]}"#;

const GREET: &str = r#"echo $$ >> started; read hello; echo '{"protocol": 1}'"#;
const SOLVE: &str = r#"answer '"allocation": {"tier": 1, "registers": [], "proven": true}'"#;

/// Three problems, and the allocator `sh mine.sh`.
struct Setup(Folder);

impl Setup {
    fn with_script(script: &str) -> Self {
        let setup = Self(Folder::with(&[("mine.sh", script)]));
        for name in ["a", "b", "c"] {
            setup.0.write(&format!("{name}.problem.json"), PROBLEM);
        }
        setup
    }

    /// The script greets, then runs `body` for each request.
    fn serving(body: &str) -> Self {
        Self::with_script(&format!(
            r#"answer() {{ echo "{{\"id\": $id, $1}}"; }}
            {GREET}; id=0
            while read -r request; do id=$((id + 1)); echo >> asked; {body}; done"#
        ))
    }

    fn command(&self, line: &str, spec: &str) -> Command {
        let mut command = self.0.command(line);
        command.args(["--allocator", spec]);
        command
    }

    /// Standard output and standard error.
    #[track_caller]
    fn expect(&self, status: i32, line: &str, spec: &str) -> [String; 2] {
        let Output { stdout, stderr } = Output::of(self.command(line, spec), status);
        [stdout, stderr]
    }

    /// Each problem's cause of failure.
    #[track_caller]
    fn causes(&self, spec: &str) -> Vec<String> {
        let [json, _] = self.expect(1, "run . --jobs 1 --format json", spec);
        let results: serde_json::Value = serde_json::from_str(&json).unwrap();
        let rows = results["rows"].as_array().unwrap().iter();
        rows.map(|row| row["error"].as_str().unwrap_or_default().to_owned()).collect()
    }

    fn processes(&self) -> usize {
        self.0.read("started").lines().count()
    }

    fn make_pipe(&self, name: &str) -> std::path::PathBuf {
        let path = self.0.path(name);
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        path
    }
}

#[test]
fn a_fault_fails_one_shader_and_the_next_gets_a_working_process() {
    for (fault, cause, processes) in [
        ("echo oops >&2; exit 3", "(exit status: 3)\n  its standard error ends with:\n  | oops", 2),
        ("kill -s KILL $$", "ended without an answer (signal: 9", 2),
        ("exec >&-; sleep 600", "closed its output", 2),
        ("echo hello", "bad JSON: expected value at line 1 column 1, in `hello`", 2),
        (r#"answer '"alocation": 1'"#, "unknown field `alocation`", 2),
        (r#"answer '"failed": "a", "unsupported": "b"'"#, "exactly one of", 2),
        (r#"id=9; answer '"failed": "a"'"#, "`id` is not that of the request", 2),
        ("cat /dev/zero", "bytes without ending the line", 2),
        (r#"answer '"allocation": {"tier": 2, "registers": []}'"#, "wrong allocation: ", 1),
        (r#"answer '"does_not_fit": {"at": 0}'"#, "does not fit: no register is left at inst0", 1),
        (r#"answer '"unsupported": "phis"'"#, "unsupported: phis", 1),
        (r#"answer '"failed": "no luck"'"#, "no luck", 1),
    ] {
        let setup = Setup::serving(&format!(
            "if [ $(wc -l < asked) -eq 2 ]; then {fault}; else {SOLVE}; fi"
        ));
        let causes = setup.causes("exec:timeout=300,sh mine.sh");
        assert!(causes[1].contains(cause), "{fault}: {causes:?}");
        assert_eq!((&*causes[0], &*causes[2], setup.processes()), ("", "", processes), "{fault}");
    }
}

#[test]
fn a_child_that_never_reads_or_never_stops_complaining_runs_out_of_time() {
    for script in ["sleep 600", "yes >&2", "yes ''"] {
        let setup = Setup::with_script(&format!("{GREET}; {script}"));
        // More than a pipe holds.
        let inst = r#"{"sources": [], "results": []}"#;
        let large = PROBLEM.replace(inst, &[inst; 10_000].join(","));
        setup.0.write("b.problem.json", &large);
        for cause in setup.causes("exec:timeout=0.2,sh mine.sh") {
            assert!(cause.contains("within the time limit of 0.2 s") && cause.len() < 10_000);
        }
    }
}

#[test]
fn a_slow_shader_is_named_with_its_allocator_while_it_runs() {
    // The script answers only once the test has read the name, so no clock decides the outcome.
    let setup = Setup::serving(&format!("until [ -e go ]; do sleep 0.1; done; {SOLVE}"));
    let spec = "exec:timeout=300,sh mine.sh";
    let mut command = setup.command("run b.problem.json", spec);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.contains(spec)).unwrap();
    setup.0.write("go", "");
    assert!(child.wait().unwrap().success());
    assert!(line.starts_with(&format!("{STILL_RUNNING}b.problem.json (")), "{line}");
    assert!(line.ends_with(&format!("), with {spec}")), "{line}");
    assert_eq!(lines.filter(|line| line.starts_with(STILL_RUNNING)).count(), 0);
}

#[test]
fn carriage_returns_byte_order_marks_and_blank_lines_are_passed_over() {
    for format in [r"%s\r\n", r"\357\273\277%s\n", r"\357\273\277\n \r\n%s\n\n"] {
        let setup = Setup::with_script(&format!(
            r#"answer() {{ printf '{format}' "{{\"id\": $id, $1}}"; }}
            read hello; printf '{format}' '{{"protocol": 1}}'; id=0
            while read -r request; do id=$((id + 1)); {SOLVE}; done"#
        ));
        let [rows, _] = setup.expect(0, "run . --jobs 1", "exec:timeout=300,sh mine.sh");
        assert_eq!(rows.matches("1 proven").count(), 3, "{format}: {rows}");
    }
}

#[test]
fn a_failed_handshake_is_named() {
    for (script, cause) in [
        (
            r#"echo '{"protocol": 3, "features": 1}'"#,
            "speaks protocol 3, and rabench speaks 1 and 2",
        ),
        (
            r#"echo '{"protocol": 2, "features": ["half"]}'"#,
            "unknown feature `half`; choose from halves",
        ),
        (r#"echo '{"protocol": 2, "decides": "all"}'"#, "expected `allocations` or `evictions`"),
        ("yes", "bad JSON"),
        ("exit 1", "exit status: 1"),
    ] {
        for found in Setup::with_script(script).causes("exec:sh mine.sh") {
            assert!(found.starts_with("no handshake: ") && found.contains(cause), "{found}");
        }
    }
}

#[test]
fn a_command_that_cannot_start_is_bad_usage() {
    let setup = Setup::with_script("");
    for (spec, hint) in [
        ("exec:./absent a", "cannot start `./absent`"),
        ("exec:./mine.sh", "cannot start `./mine.sh`"),
        ("exec:", "name a program"),
        ("exec:sh 'mine.sh", "quote"),
        ("exec:timeout=0,sh mine.sh", "above 0"),
        ("exec:timeout=nan,sh mine.sh", "above 0"),
    ] {
        let [stdout, stderr] = setup.expect(2, "bench .", spec);
        assert!(stderr.contains(hint) && stdout.is_empty(), "{stderr}");
    }
}

#[test]
fn bench_passes_the_words_on_untouched_and_reports_the_proofs() {
    let setup = Setup::serving(&format!(r#"printf '%s|' "$@" > arguments; {SOLVE}"#));
    let spec = "lcra,exec:sh mine.sh a,b=1, 'c, ../d' $HOME;*";
    let [summary, _] = setup.expect(0, "bench . --jobs 1 --out out", spec);
    assert_eq!(setup.0.read("arguments"), "a,b=1,|c, ../d|$HOME;*|");
    assert_eq!(setup.processes(), 1);
    let words = summary.split_whitespace().collect::<Vec<_>>().join(" ");
    // It claims the second tier, but uses no register that the first lacks.
    assert!(words.contains("proved 3 of 3") && words.contains("pressure allows 0 0 0"), "{words}");
    assert!(setup.0.read("out/exec-sh-mine-sh-a-b-1---c-----d---home--.csv").contains(",proven,"));
}

#[test]
fn fuzz_keeps_one_process_a_thread() {
    let setup = Setup::serving(r#"answer '"unsupported": "all"'"#);
    setup.expect(0, "fuzz --count 10 --jobs 2", "exec:sh mine.sh");
    // A problem with halves can be asked in two forms.
    assert!((20..=30).contains(&setup.0.read("asked").lines().count()));
    assert!(setup.processes() <= 2);
}

#[test]
fn a_child_gets_to_finish_when_its_input_ends() {
    let setup = Setup::serving(SOLVE);
    setup.0.write("outer.sh", "sh mine.sh; echo done > profile");
    setup.expect(0, "run .", "exec:sh outer.sh");
    assert_eq!(setup.0.read("profile"), "done\n");
}

#[test]
fn no_descendant_outlives_the_run_however_that_ends() {
    for is_killed in [false, true] {
        let then = if is_killed { "wait" } else { SOLVE };
        let setup =
            Setup::serving(&format!("(sleep 60; echo survived) > pipe & read go < go; {then}"));
        // A named pipe reaches its end only when every process that holds it is dead.
        let [pipe, go] = ["pipe", "go"].map(|name| setup.make_pipe(name));
        let mut command = setup.command("run a.problem.json", "exec:timeout=300,sh mine.sh");
        let mut rabench = command.stdout(Stdio::null()).spawn().unwrap();
        let mut pipe = fs::File::open(pipe).unwrap();
        fs::write(go, "\n").unwrap();
        if is_killed {
            rabench.kill().unwrap();
        }
        assert_eq!(rabench.wait().unwrap().success(), !is_killed);
        let mut said = String::new();
        pipe.read_to_string(&mut said).unwrap();
        assert_eq!(said, "");
    }
}

#[test]
fn a_program_sees_only_the_features_and_the_version_that_it_states() {
    let problem = r#"{"version": 2, "features": ["inputs"], "advice": {"threads": [64]},
        "tiers": [{"allowed": [0], "may_spill": true}],
        "values": [{"words": [0], "origin": {"result": 0}}],
        "blocks": [{"loop_depth": 0, "phis": [], "successors": [], "phi_sources": [], "insts": [
            {"sources": [], "results": [{"value": 0}]}, {"sources": [], "results": []}]}]}"#;
    for (hello, version, form) in [
        (r#"{"protocol": 1, "features": ["inputs"]}"#, 1, 1),
        (r#"{"protocol": 2, "features": ["halves"]}"#, 1, 1),
        (r#"{"protocol": 2, "features": ["halves", "inputs"]}"#, 2, 0),
    ] {
        let setup = Setup::with_script(&format!(
            r#"read hello; echo '{hello}'; read -r request; printf %s "$request" > heard
            echo '{{"id": 1, "allocation": {{"tier": 0, "registers": [0]}}}}'; read end"#
        ));
        setup.0.write("a.problem.json", problem);
        let [log, _] = setup.expect(0, "run a.problem.json", "exec:sh mine.sh");
        let heard: serde_json::Value = setup.0.read("heard").parse().unwrap();
        assert_eq!(heard["problem"]["version"], version, "{hello}");
        assert_eq!(heard["problem"].get("advice").is_some(), version == 2, "{hello}");
        assert!(log.contains(&format!("{form} version_1_form")), "{log}");
    }
}

/// Three words, of which the first two are read in turn once the third is written.
fn crowded(tiers: &str) -> String {
    format!(
        r#"{{"version": 1, "tiers": [{tiers}],
        "values": [{{"words": [0], "origin": {{"result": 0}}}}, {{"words": [1], "origin": {{"result": 1}}}},
                   {{"words": [2], "origin": {{"result": 2}}}}],
        "blocks": [{{"loop_depth": 0, "phis": [], "successors": [], "phi_sources": [], "insts": [
            {{"sources": [], "results": [{{"value": 0}}]}}, {{"sources": [], "results": [{{"value": 1}}]}},
            {{"sources": [], "results": [{{"value": 2}}]}},
            {{"sources": [{{"value": 0}}], "results": []}}, {{"sources": [{{"value": 1}}], "results": []}}]}}]}}"#
    )
}

const TWO_REGISTERS: &str = r#"{"allowed": [0, 1], "may_spill": true}"#;
const EVICTIONS: &str = r#"{"protocol": 2, "decides": "evictions"}"#;

impl Setup {
    /// Three [`crowded`] problems, and a script that greets with `hello`.
    fn deciding(hello: &str, tiers: &str, body: &str) -> Self {
        let setup = Self::serving(body);
        setup.0.write("mine.sh", &setup.0.read("mine.sh").replace(r#"{"protocol": 1}"#, hello));
        for name in ["a", "b", "c"] {
            setup.0.write(&format!("{name}.problem.json"), &crowded(tiers));
        }
        setup
    }
}

#[test]
fn homes_are_completed_in_the_first_tier_that_has_them_and_fits() {
    let tiers = r#"{"allowed": [0, 1], "may_spill": false}, {"allowed": [0, 1, 2], "may_spill": false},
        {"allowed": [0, 1, 2, 3], "may_spill": false}"#;
    for (tiers, homes, tier, fills) in [
        (tiers, "[0, 1, 1]", "1", "0"),
        (tiers, "[0, 1, 3]", "2", "0"),
        (tiers, "[null, 200, 0]", "1", "0"),
        (TWO_REGISTERS, "[0, 1, 2]", "0", "1"),
    ] {
        let body = format!(r#"answer '"homes": {homes}'"#);
        let setup = Setup::deciding(r#"{"protocol": 2}"#, tiers, &body);
        let [csv, _] = setup.expect(0, "run a.problem.json --format csv", "exec:sh mine.sh");
        assert_eq!([column(&csv, "tier"), column(&csv, "fills")], [[tier], [fills]], "{homes}");
    }
}

#[test]
fn a_policy_is_asked_as_the_manual_shows() {
    let manual = include_str!("../../docs/protocol.md");
    let shown =
        manual.lines().find_map(|it| it.strip_prefix("→ ").filter(|it| it.contains("candidates")));
    let body = r#"printf %s "$request" > heard; answer '"priorities": [1, 2]'"#;
    let setup = Setup::deciding(EVICTIONS, TWO_REGISTERS, body);
    setup.expect(0, "run . --jobs 1", "exec:sh mine.sh");
    let json = |text: &str| text.parse::<serde_json::Value>().unwrap();
    // The third question is the first about its problem.
    let mut expected = json(&shown.unwrap().replace('…', &crowded(TWO_REGISTERS)));
    expected["id"] = 3.into();
    assert_eq!(json(&setup.0.read("heard")), expected);
}

#[test]
fn a_bad_partial_answer_fails_one_shader() {
    let policy = (EVICTIONS, r#"answer '"priorities": [1, 2]'"#);
    let homes = (r#"{"protocol": 2}"#, r#"answer '"homes": [0, 1, 0]'"#);
    let old = (r#"{"protocol": 1, "decides": "evictions"}"#, r#"answer '"failed": ""'"#);
    for ((hello, good), fault, cause, processes) in [
        (policy, r#"answer '"priorities": [1]'"#, "1 `priorities` for 2 candidates", 2),
        (policy, r#"answer '"priorities": [1, null]'"#, "null, expected f64", 2),
        (policy, homes.1, "exactly one of `priorities`, `does_not_fit`", 2),
        (policy, "echo oops >&2; exit 3", "ends with:\n  | oops", 2),
        (policy, "sleep 600", "within the time limit of 3 s", 2),
        (policy, r#"answer '"failed": "no luck"'"#, "no luck", 1),
        (homes, r#"answer '"homes": [0]'"#, "1 `homes` for 3 words", 2),
        (homes, r#"answer '"homes": [0, 1, 256]'"#, "`256`, expected u8", 2),
        (homes, policy.1, "exactly one of `allocation`, `homes`,", 2),
        (old, homes.1, "`homes` needs protocol 2", 2),
    ] {
        let body = format!("if [ $(wc -l < asked) -eq 2 ]; then {fault}; else {good}; fi");
        let setup = Setup::deciding(hello, TWO_REGISTERS, &body);
        let causes = setup.causes("exec:timeout=3,sh mine.sh");
        assert!(causes[1].contains(cause), "{fault}: {causes:?}");
        assert_eq!((&*causes[0], &*causes[2], setup.processes()), ("", "", processes), "{fault}");
    }
}

/// Builds the example, since a run of only these tests does not.
#[cfg(feature = "glsl")]
fn rust_example() -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("build --offline --workspace --example furthest --message-format json".split(' '));
    let messages = Output::of(cargo, 0).stdout;
    let mut messages = messages.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    messages.find_map(|it| Some(it["executable"].as_str()?.to_owned())).unwrap()
}

#[test]
#[cfg(feature = "glsl")]
fn the_example_policies_are_short_and_spill_about_as_little_as_ssa() {
    let root = env!("CARGO_MANIFEST_DIR");
    let script = format!("{root}/examples/python/furthest.py");
    for source in [&script, &format!("{root}/allocators/examples/furthest.rs")] {
        assert!(fs::read_to_string(source).unwrap().lines().count() < 30, "{source}");
    }
    let has_python = Command::new("python3").arg("--version").output().is_ok();
    let (setup, program) = (Setup::with_script(""), rust_example());
    for target in ["bifrost --registers 24", "a630 --registers 24", "tgl --registers 48"] {
        let run = |spec: &str| {
            let [csv, _] = setup.expect(0, &format!("run --format csv --target {target}"), spec);
            csv
        };
        let costs = |csv: &str| -> Vec<u64> {
            column(csv, "spill_cost").iter().map(|cost| cost.parse().unwrap()).collect()
        };
        let rust = run(&format!("exec:timeout=300,'{program}'"));
        let [ours, ssa] = [&rust, &run("ssa")].map(|csv| costs(csv).iter().sum::<u64>());
        assert!(ssa > 0 && ours.abs_diff(ssa) * 50 <= ssa, "{target}: {ours} against {ssa}");
        if has_python {
            let python = run(&format!("exec:timeout=300,python3 '{script}'"));
            assert_eq!(costs(&python), costs(&rust), "{target}");
            if !target.starts_with("bifrost") {
                assert!(column(&python, "version_1_form").iter().all(|it| it == "0"), "{target}");
            }
        }
    }
}

#[test]
fn the_files_of_a_command_are_recorded_and_its_time_is_counted() {
    let setup = Setup::serving(&format!("sleep 0.05; {SOLVE}"));
    let run = |weights: &str, shard: &str| {
        setup.0.write("weights", weights);
        let line = format!("run . --shard {shard}/2 -o {shard}.json");
        setup.expect(0, &line, "mine=exec:timeout=60,sh mine.sh --model=weights . /dev/null");
        serde_json::from_str::<serde_json::Value>(&setup.0.read(&format!("{shard}.json"))).unwrap()
    };
    let [first, second] = [run("", "1"), run("a", "2")];
    let [old, new] = [&first, &second].map(|it| it["run"]["files"].as_object().unwrap());
    assert_eq!(Vec::from_iter(old.keys()), ["mine.sh", "weights"]);
    assert_eq!(
        [&old["weights"], &new["weights"]],
        ["fnv:cbf29ce484222325", "fnv:af63dc4c8601ec8c"]
    );
    assert_eq!(old["mine.sh"], new["mine.sh"]);

    let Output { stdout, stderr } = setup.0.expect(0, "merge 1.json 2.json");
    assert!(stderr.contains("1.json and 2.json differ") && !stdout.contains("\"files\""));
    let whole: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    // A sleep never ends early.
    assert!(whole["rows"][0]["solve_ns"].as_u64().unwrap() >= 50_000_000);
}
