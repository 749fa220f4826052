//! Files and folders, as users have them.

use crate::folder::{Folder, Output, column};
use crate::samples::{SHADER, TANGLE};

const COUNTER: &str = "@group(0) @binding(0) var<storage, read_write> b: array<u32>;
@compute @workgroup_size(1) fn one() { b[0] = b[1] + 1u; }
@compute @workgroup_size(1) fn two() { b[0] = b[1] * b[2]; }
";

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
    std::os::unix::fs::symlink("..", folder.path("game/sky/loop")).unwrap();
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
    assert!(folder.expect(1, "compile a.bir -t bifrost").stderr.contains("is for Valhall"));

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
    folder.write(
        "saved/s.problem.json",
        &folder.stdout("compile s.bir -r 24 --emit problem --advice"),
    );
    for metric in ["spills", "fills", "moves", "recomputes", "registers", "pressure"] {
        assert_eq!(folder.column("saved", metric), folder.column("s.bir -r 24", metric));
    }
    assert!(folder.expect(1, "run saved -r 32").stderr.contains("drop --registers"));
    for command in ["compile --emit allocation", "explain", "reduce"] {
        folder.refuses(&format!("{command} saved/s.problem.json -r 32"), "drop --registers");
        folder.refuses(&format!("{command} saved/s.problem.json --profile"), "its own tiers");
    }
    assert!(folder.expect(2, "compile saved/s.problem.json").stderr.contains("rabench run"));
}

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
