//! The `rabench` command, run as a user would.

use std::fs;
use std::process::Stdio;

use rabench::allocators::Registry;
use tempfile::TempDir;

const SHADER: &str = "shader: MESA_SHADER_FRAGMENT
block0 {
   0 = MOV.i32 r60
   1 = LD_VAR_IMM.v2.store.f32.center fau.y, index:0
   2, 3 = SPLIT.i32 1
   4 = FMA.f32 2, u0, u1
   5 = COLLECT.i32 4, 4, 3, #0x3f800000
   6 = ATEST 0, 4, atest-param
   7 = BLEND.f32 5, 6, blend_descriptor_0, blend_descriptor_0[1], _.h00, sr_count:4, sr_count_2:2
}
";

/// A loop whose phis swap, with critical edges into and out of it, a branch on a uniform and an
/// unreachable block.
const TANGLE: &str = "shader: MESA_SHADER_COMPUTE
block0 {
   0 = MOV.i32 r60
   1 = MOV.i32 r61
   BRANCHZ.i16.eq u0.h00, #0x0 -> block3
} -> block3 block1
block1 {
   2 = PHI 0, 3, #0x1
   3 = PHI 1, 2, #0x2
   BRANCHZ.i16.eq 2.h00, #0x0 -> block1
} -> block1 block2 from block0 block1 block4
block2 {
} -> block3 from block1
block3 {
   4 = PHI u1, 3
   STORE.i32 4, 0, 1, byte_offset:0
} from block0 block2
block4 {
   JUMP #0x0 -> block1
} -> block1
";

const BLEND_SHADER: &str = "shader: MESA_SHADER_BLEND
block0 {
   0 = MOV.i32 r48
   1 = MOV.i32 r60
   2 = MOV.i32 r0
   3 = FADD.f32 2, u0
   4 = COLLECT.i32 3, 2, 2, 3
   5 = BLEND.f32 4, 1, #0x1, #0x2, _.h00, sr_count:4, sr_count_2:0
   JUMP 0
}
";

/// A folder to run commands in.
struct Folder(TempDir);

struct Output {
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> Output {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_rabench"));
        let run = command.current_dir(&self.0).args(line.split_whitespace()).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        Output { stdout: text(&run.get_output().stdout), stderr: text(&run.get_output().stderr) }
    }

    /// What a command prints that succeeds without a complaint.
    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        let Output { stdout, stderr } = self.expect(0, line);
        assert_eq!(stderr, "");
        stdout
    }

    /// One column of what `run` gives for these arguments.
    #[track_caller]
    fn column(&self, arguments: &str, name: &str) -> Vec<String> {
        column(&self.stdout(&format!("run --format csv {arguments}")), name)
    }
}

fn column(csv: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).expect(name);
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}

fn allocators() -> Vec<&'static str> {
    Registry::builtin().defaults().map(|entry| entry.name()).collect()
}

#[test]
fn a_reduced_listing_shows_what_the_input_did() {
    let folder = Folder::with(&[]);
    let large = folder.stdout("generate --instructions 300 --pressure 40");
    folder.write("large.bir", &large);
    let reduce = "reduce large.bir --no-opt --while threads<2 --while inst>0 -o";
    for input in ["large.bir", "./large.bir", "new/../large.bir"] {
        assert!(folder.expect(2, &format!("{reduce} {input}")).stderr.contains("it is the input"));
    }
    assert_eq!(fs::read_to_string(folder.0.path().join("large.bir")).unwrap(), large);
    assert_eq!(folder.expect(0, &format!("{reduce} out/small.bir")).stdout, "");
    assert_eq!(folder.column("out/small.bir --no-opt", "threads"), ["1"]);
    assert!(folder.column("out/small.bir --no-opt", "inst")[0].parse::<u32>().unwrap() < 40);
}

#[test]
fn each_budget_gets_a_folder_and_the_page_plots_them_all() {
    let folder = Folder::with(&[]);
    folder.write("a.bir", &folder.stdout("generate --pressure 40"));
    let refused = folder.expect(2, "--out x --registers 24,8 a.bir");
    assert!(refused.stderr.contains("20 to 64") && refused.stdout.is_empty());
    assert!(folder.stdout("--out x --registers 24,64,24 a.bir").ends_with("index.html\n"));
    let read = |name: &str| fs::read_to_string(folder.0.path().join("x").join(name)).unwrap();
    let page = read("index.html");
    assert!(page.contains("Spill cost against the register budget"));
    for registers in [24, 64] {
        let cost = column(&read(&format!("registers-{registers}/lcra-classic.csv")), "spill_cost");
        assert_eq!(cost[0] == "0", registers == 64);
        let row =
            format!("{registers}/index.html\">{registers} registers</a></th><td>{}<", cost[0]);
        assert_eq!(page.matches(&row).count(), 1, "{row}");
    }
    folder.expect(2, "run --registers 24,64 a.bir");
}

#[test]
fn without_a_command_all_allocators_are_compared_on_the_bundled_shaders() {
    let folder = Folder::with(&[]);
    let summary = folder.stdout("");
    assert!(summary.ends_with("index.html\n"), "{summary}");
    for allocator in allocators() {
        assert!(summary.contains(allocator));
        assert!(folder.0.path().join(format!("reports/latest/{allocator}.json")).is_file());
    }
    let report = folder.stdout("report reports/latest/lcra-classic.log reports/latest/lcra.csv");
    let written = folder.0.path().join("reports/latest/lcra-vs-lcra-classic.txt");
    assert_eq!(report, fs::read_to_string(written).unwrap());
}

#[test]
fn every_allocator_compiles_awkward_programs_for_every_target_and_budget() {
    let folder = Folder::with(&[("a.bir", SHADER), ("b.bir", TANGLE), ("c.bir", BLEND_SHADER)]);
    for allocator in allocators() {
        for (flags, threads) in [("", "2"), ("--registers 24", "2"), ("--target bifrost-v6", "1")] {
            assert_eq!(
                folder.column(&format!(". -a {allocator} {flags}"), "threads"),
                [threads; 3]
            );
        }
    }
    assert_eq!(folder.column(".", "loops"), ["0", "1", "0"]);
}

#[test]
fn pressure_costs_threads_and_then_spills() {
    let folder = Folder::with(&[]);
    for pressure in [12, 44, 90] {
        folder.stdout(&format!("generate --pressure {pressure} --out shaders"));
    }
    assert_eq!(folder.column("shaders --no-opt", "pressure"), ["12", "44", "90"]);
    assert_eq!(folder.column("shaders --no-opt", "threads"), ["2", "1", "1"]);
    let spills = |flags| -> Vec<_> {
        let counts = folder.column(&format!("shaders --no-opt {flags}"), "spills");
        counts.iter().map(|count| count != "0").collect()
    };
    assert_eq!(spills(""), [false, false, true]);
    assert_eq!(spills("--registers 32"), [false, true, true]);
}

#[test]
fn a_seed_decides_the_programs() {
    let folder = Folder::with(&[]);
    let [five, six] = [5, 6].map(|seed| folder.stdout(&format!("generate --seed {seed}")));
    assert_ne!(five, six);
    assert_eq!(folder.stdout("generate --seed 5 --count 2"), five + &six);
    let hashes = |flags| folder.column(&format!("--filter *light-0[01]* {flags}"), "input_hash");
    assert_eq!(hashes(""), hashes("--seed 0"));
    assert_ne!(hashes(""), hashes("--seed 1"));
}

#[test]
fn rows_are_named_below_the_folder_that_was_given() {
    let two = format!("{SHADER}{TANGLE}{SHADER}");
    let folder = Folder::with(&[
        ("game/sky/b.bir", SHADER),
        ("game/a.bir", SHADER),
        ("game/notes.txt", "no shader"),
        ("old/game/a.bir", SHADER),
        ("ui/a.bir", SHADER),
        ("dump.txt", &two),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", folder.0.path().join("game/sky/loop")).unwrap();
    let names = |paths| folder.column(paths, "shader");
    assert_eq!(names("game"), ["a.bir", "sky/b.bir"]);
    assert_eq!(names("ui/ game/sky/.."), ["ui/a.bir", "game/a.bir", "game/sky/b.bir"]);
    assert_eq!(names("game old/game --filter */a.bir"), ["game/a.bir", "old/game/a.bir"]);
    assert_eq!(names("game/a.bir ui/a.bir game/sky/b.bir"), ["game/a.bir", "ui/a.bir", "b.bir"]);
    assert_eq!(names("dump.txt"), ["dump.txt", "dump.txt", "dump.txt#2"]);
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let saved = format!("\u{feff}{}", SHADER.replace('\n', "\r\n"));
    let hashes = Folder::with(&[("a.bir", SHADER), ("b.bir", &saved)]).column(".", "input_hash");
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_bad_shader_is_named_and_the_rest_go_on() {
    let folder = Folder::with(&[("a.bir", &SHADER.replace("u1", "u256")), ("z.bir", SHADER)]);
    let failed = folder.expect(1, "run . --format csv");
    assert!(failed.stderr.starts_with("error: a.bir (MESA_SHADER_FRAGMENT), with lcra: "));
    assert_eq!(column(&failed.stdout, "threads"), ["", "2"]);
    assert!(folder.expect(1, "compile a.bir").stderr.contains("is for Valhall"));

    folder.write("m.bir", &SHADER.replace("FMA", "FNA"));
    let unreadable = folder.expect(2, "run . --format csv");
    assert!(unreadable.stderr.contains("m.bir:6:8: "), "{}", unreadable.stderr);
    assert_eq!(column(&unreadable.stdout, "threads"), ["", "", "2"]);
    assert_eq!(folder.expect(2, "bench .").stderr.lines().count(), 2);
}

#[test]
fn a_saved_problem_replays_to_the_same_allocation() {
    let folder = Folder::with(&[]);
    folder.write("s.bir", &folder.stdout("generate --pressure 40 --count 2"));
    folder.write("saved/s.problem.json", &folder.stdout("compile s.bir -r 24 --emit problem"));
    for metric in ["spills", "fills", "moves", "registers", "pressure"] {
        assert_eq!(folder.column("saved", metric), folder.column("s.bir -r 24", metric));
    }
    assert!(folder.expect(1, "run saved -r 32").stderr.contains("drop --registers"));
    assert!(folder.expect(2, "compile saved/s.problem.json").stderr.contains("rabench run"));
}

#[test]
fn compile_prints_each_pass_that_is_asked_for() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    let listing = folder.stdout("compile a.bir");
    let passes = folder.stdout("list passes");
    for pass in passes.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
        let printed = folder.stdout(&format!("compile a.bir --print-after {pass}"));
        assert!(printed.starts_with(&format!("after {pass}:\n")) && printed.ends_with(&listing));
    }
    assert!(folder.stdout("compile a.bir --print-after input").contains(SHADER));
    assert!(folder.stdout("compile a.bir --print-after legalise").contains("8 = MOV.i32 u1"));
}

#[test]
fn bad_usage_says_what_would_be_right() {
    let folder = Folder::with(&[("a.bir", SHADER), ("empty/notes.txt", "")]);
    for (line, hint) in [
        ("run --allocator lrca", "lcra-classic"),
        ("bench --baseline lrca", "lcra-classic"),
        ("run --allocator lcra:fast=on", "unknown option `fast`"),
        ("run --target mali", "bifrost-v6"),
        ("run --registers 8", "20 to 64"),
        ("run --disable dce", "legalise"),
        ("run --disable legalise", "required"),
        ("run missing", "cannot read missing"),
        ("run empty", ".bir"),
        ("run . --filter b*", "like `a.bir`"),
        ("compile a.bir --print-after ra", "allocate"),
        ("generate --pressure 2", "from 8"),
    ] {
        let output = folder.expect(2, line);
        assert!(output.stderr.contains(hint) && output.stdout.is_empty(), "{}", output.stderr);
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    for line in ["generate --count 1000000", "run --filter *light*", "list"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_rabench"));
        command.args(line.split(' ')).stdout(writer).stderr(Stdio::piped());
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn fuzz_counts_each_allocators_cases_and_refuses_bad_settings() {
    let folder = Folder::with(&[]);
    let summary = folder.stdout("fuzz --count 20 --seed 7 --registers 24 --target bifrost-v6");
    assert!(summary.starts_with("seeds 7 to 26\n"), "{summary}");
    let passes = summary.matches("problems: 20 passed, 0 declined, 0 failed");
    assert_eq!(passes.count(), allocators().len());
    assert!(!folder.0.path().join("reports").exists());
    for flags in ["--count 0", "--count 1 --seconds 1", "--registers 3", "-a nobody", "-a lcra:x=1"]
    {
        folder.expect(2, &format!("fuzz {flags}"));
    }
}

#[test]
fn verify_reports_what_ran_and_what_did_not_end() {
    let endless = "shader: MESA_SHADER_COMPUTE
block0 {\n} -> block1\nblock1 {\n   JUMP #0x0 -> block1\n} -> block1 from block0 block1\n";
    let folder = Folder::with(&[("a.bir", endless), ("b.bir", SHADER)]);
    let warning =
        "warning: a.bir (MESA_SHADER_COMPUTE) is not verified: the program ran out of steps\n";
    let Output { stdout, stderr } = folder.expect(0, "run . --verify --seed 3 --format csv");
    let summary = "lcra: 1 of 2 (50.0%) programs ran to their end and agreed, \
        reaching 1 of 3 (33.3%) blocks and 0 of 0 spills and fills\n";
    assert_eq!(stderr, format!("{warning}{summary}"));
    // A program without branches runs twice.
    let executed = (2 * column(&stdout, "inst")[1].parse::<u32>().unwrap()).to_string();
    assert_eq!(column(&stdout, "executed_inst"), ["", &executed]);

    let table = folder.expect(0, "bench . --verify --baseline lcra").stdout;
    let total = table.lines().find(|line| line.starts_with("executed_inst")).unwrap();
    assert_eq!(total.split_whitespace().nth(1), Some(&*executed));
    assert_eq!(folder.expect(0, "compile a.bir --verify").stderr, warning);
    assert!(folder.expect(0, "compile b.bir --verify").stderr.contains("1 of 1 (100.0%) blocks"));
    for idle in ["run . --seed 1", "compile b.bir --verify --emit problem"] {
        assert!(folder.expect(2, idle).stderr.contains("--verify"));
    }
}

const COUNTER: &str = "@group(0) @binding(0) var<storage, read_write> b: array<u32>;
@compute @workgroup_size(1) fn one() { b[0] = b[1] + 1u; }
@compute @workgroup_size(1) fn two() { b[0] = b[1] * b[2]; }
";

#[test]
fn skipped_shaders_are_named_and_are_no_failures() {
    let folder = Folder::with(&[("s/a.bir", SHADER), ("s/b.geom", "?"), ("s/common.glsl", "?")]);
    let remark = "skipped: b.geom (MESA_SHADER_GEOMETRY): geometry shaders\n";
    let bench = folder.expect(0, "bench s -a lcra -o out");
    assert_eq!(bench.stderr, remark);
    let words = bench.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("failed shaders 0 0 skipped shaders 1 1"), "{words}");
    assert_eq!(folder.expect(0, "compile s/b.geom").stderr, remark.replace("b.geom", "s/b.geom"));
    assert!(folder.expect(2, "compile s/common.glsl").stderr.contains("gives no stage"));
    folder.expect(0, "gate out/lcra.json out/lcra.json");
    folder.expect(0, "run s --shard 1/1 -f json -o shard.json");
    assert!(
        folder.expect(0, "merge shard.json").stdout.contains(r#""skipped":"geometry shaders""#)
    );
}

#[test]
fn sources_give_a_row_for_each_entry_point_and_fail_alone() {
    let saved = format!("\u{feff}{}", COUNTER.replace('\n', "\r\n"));
    let folder = Folder::with(&[
        ("a.wgsl", COUNTER),
        ("b.WGSL", &saved),
        ("c.wgsl", "\nfn"),
        ("d.spv", "?"),
    ]);
    let Output { stdout, stderr } = folder.expect(1, "run . -f csv");
    assert_eq!(
        column(&stdout, "shader"),
        ["a.wgsl", "a.wgsl#2", "b.WGSL", "b.WGSL#2", "c.wgsl", "d.spv"]
    );
    for name in ["inst", "input_hash"] {
        let cells = column(&stdout, name);
        assert!(cells[..2] == cells[2..4] && !cells[0].is_empty(), "{stdout}");
    }
    assert!(stderr.contains("c.wgsl:2: ") && stderr.contains("d.spv: "), "{stderr}");
    assert!(folder.stdout("compile a.wgsl").contains("STORE"));
    assert!(
        folder
            .expect(0, "reduce a.wgsl --while inst>0")
            .stdout
            .contains("shader: MESA_SHADER_COMPUTE")
    );
}

#[cfg(feature = "glsl")]
#[test]
fn a_change_to_an_included_file_changes_the_input_hash() {
    let folder = Folder::with(&[("s/a.vert", "#include \"../b.h\""), ("b.h", "void main() {}")]);
    let before = folder.column("s", "input_hash");
    folder.write("b.h", "void main() { }");
    assert_ne!(folder.column("s", "input_hash"), before);
}

#[cfg(feature = "glsl")]
#[test]
fn the_deepest_statements_within_the_limits_fit_the_stack() {
    let shader =
        |value: String| format!("attribute float a; void main() {{ float x = ({value}); }}");
    let [sum, list] = [("+a", 4000), (",a", 64_000)]
        .map(|(item, count)| shader(format!("a{}", item.repeat(count))));
    let folder = Folder::with(&[("a.vert", &sum), ("b.vert", &list)]);
    assert_eq!(folder.column(".", "error"), ["", ""]);
}
