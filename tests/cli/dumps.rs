//! A driver's dumps: reading them, importing them, and `driver` as an allocator.

use crate::folder::Folder;
use crate::samples::DUMP;

/// The rows of `arguments`, which have no times.
fn rows(dump: &str, arguments: &str) -> String {
    Folder::with(&[("a.txt", dump)]).expect(0, &format!("run a.txt -a driver {arguments}")).stdout
}

/// `DUMP` with one change.
fn changed(from: &str, to: &str) -> Folder {
    assert_eq!(DUMP.matches(from).count(), 1, "{from}");
    Folder::with(&[("a.txt", &DUMP.replace(from, to))])
}

#[test]
fn the_allocators_own_input_is_read_under_the_stage_of_its_statistics() {
    let output = Folder::with(&[("a.txt", DUMP)]).expect(0, "compile a.txt --print-after input");
    assert!(output.stdout.starts_with("after input:\nshader: MESA_SHADER_POSITION\n"));
    assert!(output.stdout.contains("%8 = PHI") && output.stderr.is_empty(), "{}", output.stderr);
}

#[test]
fn the_drivers_edits_and_registers_are_counted() {
    let rows = rows(DUMP, "--verify");
    let [position, compute] = rows.lines().collect::<Vec<_>>()[..] else { panic!("{rows}") };
    for figure in ["2 threads", "1:1 spills:fills", "20 spill_cost", "1 moves", "1 remats"] {
        assert!(position.contains(figure), "{figure}: {position}");
    }
    assert!(compute.contains("2 inst,") && compute.contains("1 threads"), "{compute}");
}

#[test]
fn what_a_log_adds_changes_nothing() {
    let each_line = |change: &dyn Fn(usize, &str) -> String| -> String {
        DUMP.lines().enumerate().map(|(number, line)| change(number, line) + "\n").collect()
    };
    for noisy in [
        each_line(&|n, line| format!("2026-03-31T23:59:{:02}.{n:07}Z {line}", n % 60)),
        each_line(&|n, line| format!("[{:5}.{n:06}] {line}", n / 3)),
        each_line(&|_, line| format!("\x1b[0;32m{line}\x1b[0m")),
        each_line(&|_, line| format!("{line}\nshader: loading blur.frag")),
        each_line(&|n, line| format!("{line}\r\n{n} frames in 5.0 seconds = 0.2 FPS\r")),
        each_line(&|_, line| format!("\x1b_bk;t=1700000000000\x07{line}")),
        each_line(&|_, line| format!("{line}\n{{\"event\": 1}}\n}} done")),
        each_line(&|_, line| format!("{line}\nshader: MESA_SHADER_FRAGMENT compiled")),
        // The prefix changes between the two programs.
        each_line(&|n, line| format!("{} {line}", if n < 72 { "[59s]" } else { "[1m 0s]" })),
        DUMP.replace("shader: MESA_SHADER_COMPUTE", "Linking... shader: MESA_SHADER_COMPUTE"),
    ] {
        // The hash of the input is not in a log.
        assert_eq!(rows(&noisy, ""), rows(DUMP, ""), "{noisy}");
    }
}

#[test]
fn a_wrong_register_fails_even_where_no_input_leads() {
    for (from, to, cause) in [
        ("r3 = FADD.f32 r0, u2", "r3 = FADD.f32 r1, u2", "wrong allocation"),
        ("r0 = MOV.i32 r3", "r4 = MOV.i32 r3", "wrong allocation"),
        ("r1 = LOAD.i32.tl #0x0", "r1 = LOAD.i32.tl #0x4", "wrong allocation"),
        ("r2 = MOV.i32 u3", "r2 = MOV.i32 u4", "wrong code"),
        ("r0:r1:r2,", "r0:r5:r2,", "at 58:22: expected `r1`"),
        ("r20 = FRCP", "r64 = FRCP", "runs past the last register"),
    ] {
        let folder = changed(from, to);
        let errors = folder.expect(1, "run a.txt -a driver --verify").stderr;
        assert!(errors.contains(cause), "{to}: {errors}");
        folder.expect(0, "run a.txt -a lcra --verify");
    }
}

#[test]
fn a_dump_without_the_exact_input_is_named_and_still_verified() {
    let early = "shader: MESA_SHADER_COMPUTE\nname: a\nblock0 {\n   1 = FADD.f32 u0, u1
   STORE.i32 1, u2, u2[1], byte_offset:0\n}\nblock0 {\n   r1 = MOV.i32 u1\n   r0 = FADD.f32 u0, r1
   STORE.i32 r0, u2, u2[1], byte_offset:0\n}\n";
    let folder = Folder::with(&[("a.txt", early), ("b.txt", &early.replace("i32 r0", "i32 r1"))]);
    let errors = folder.expect(0, "run a.txt -a driver --verify").stderr;
    assert!(errors.contains("1 program, first in a.txt: the dump has only"), "{errors}");
    folder.expect(1, "run b.txt -a driver --verify");
}

#[test]
fn driver_is_the_baseline_where_every_shader_has_it() {
    let folder = Folder::with(&[("a.txt", DUMP), ("b.bir", crate::samples::SHADER)]);
    let baseline = |arguments: &str| {
        let table = folder.expect(0, &format!("bench {arguments} -a lcra")).stdout;
        ["driver", "lcra-classic"].into_iter().find(|name| table.contains(name))
    };
    assert_eq!(baseline("a.txt"), Some("driver"));
    assert!(folder.read("reports/latest/lcra.json").contains(r#""no_opt":true"#));
    assert_eq!(baseline("a.txt b.bir"), Some("lcra-classic"));
    assert_eq!(baseline("a.txt --registers 24"), Some("lcra-classic"));
    assert!(folder.expect(1, "run b.bir -a driver").stderr.contains("no allocation by a driver"));
    folder.expect(2, "reduce a.txt -a driver");
    folder.expect(2, "fuzz -a driver");
}

#[test]
fn the_drivers_words_are_followed_like_any_allocators() {
    let text = Folder::with(&[("a.txt", DUMP)])
        .expect(0, "explain a.txt --stage position -a driver,lcra")
        .stdout;
    for part in ["lcra against driver", "move %6 from r3 to r0", "1 spill, 1 fill, 1 move"] {
        assert!(text.contains(part), "{part}: {text}");
    }
    let folder = changed("r2 = MOV.i32 u3", "r2 = IADD.u32 u3, #0x0");
    let text =
        folder.expect(0, "explain a.txt --stage position -a driver,lcra --verify -o a.html").stdout;
    assert!(text.contains("cannot be followed") && text.contains("spill_cost"), "{text}");
}

#[test]
fn an_import_has_each_program_once_with_all_that_the_dump_gave() {
    let other = DUMP.replace("FRCP", "FRSQ");
    let folder = Folder::with(&[("dumps/game/a.txt", DUMP), ("dumps/game/b.log", &(other + DUMP))]);
    assert!(
        folder.stdout("import dumps -o out").starts_with("3 programs for bifrost in out; 3 more")
    );
    let log = folder.read("out/stats.log");
    let names: Vec<_> = log.lines().map(|line| line.split_once(" - ").unwrap().0).collect();
    assert_eq!(names, ["game/a.pos.bir", "game/a.cs.bir", "game/b.cs.bir"]);
    assert!(log.contains("MESA_SHADER_POSITION shader: 11 instrs, 9 tuples"), "{log}");
    let imported =
        folder.expect(0, "run out/game/a.pos.bir out/game/a.cs.bir -a driver --verify").stdout;
    let renamed = imported.replace("a.pos.bir", "a.txt").replace("a.cs.bir", "a.txt");
    assert_eq!(renamed, rows(DUMP, "--verify"));
    assert!(folder.expect(2, "import dumps -o out").stderr.contains("out is not an empty folder"));
}

#[test]
fn an_import_stays_inside_its_folder_and_goes_on_past_damage() {
    let other = DUMP.replace("FRCP", "FRSQ");
    let folder = Folder::with(&[("x/a.txt", DUMP), ("y/a.txt", &other), ("notes.txt", "nothing")]);
    let errors = folder.expect(2, "import x/../y/a.txt x/a.txt notes.txt -o out").stderr;
    assert!(errors.contains("notes.txt:1:1: there is no program"), "{errors}");
    assert!(["out/x/y/a.pos.bir", "out/x/a.cs.bir"].iter().all(|it| folder.path(it).exists()));
}

#[test]
fn a_listing_picks_its_target() {
    let folder = Folder::with(&[]);
    folder.stdout("generate --target valhall -o shaders");
    folder.write("shaders/either.bir", "shader: MESA_SHADER_COMPUTE\nblock0 {\n}\n");
    assert!(folder.stdout("run shaders -f json").contains(r#""target":"valhall""#));
    assert!(folder.stdout("run shaders/either.bir -f json").contains(r#""target":"bifrost""#));
    assert!(
        folder.expect(1, "run shaders --target bifrost").stderr.contains("use --target valhall")
    );
}

#[test]
fn a_dump_that_is_cut_or_garbled_loses_nothing_in_silence() {
    let cut = &DUMP[..DUMP.find("block0 {\n        r0:r1").unwrap()];
    assert!(Folder::with(&[("a.txt", cut)]).expect(0, "run a.txt").stderr.contains("cut short"));
    let cut = &DUMP[..DUMP.rfind(" 1 clauses").unwrap()];
    let errors = Folder::with(&[("a.txt", cut)]).expect(0, "import a.txt -o out").stderr;
    assert!(errors.contains("no statistics for 1 program"), "{errors}");
    let garbled = changed("        STORE.i96 %9^", "[1m 0s]         STORE.i96 %9^");
    assert!(garbled.expect(2, "run a.txt").stderr.contains("a.txt:35:1: expected an opcode"));
}

#[test]
fn the_halves_of_a_vertex_shader_still_answer_to_its_name() {
    let folder = Folder::with(&[(
        "a.txt",
        &DUMP.replace("MESA_SHADER_COMPUTE shader", "MESA_SHADER_VARYING shader"),
    )]);
    assert_eq!(folder.stdout("compile a.txt --stage vertex").matches("shader:").count(), 2);
    let today = folder.stdout("run a.txt -f json");
    let released = today.replace("MESA_SHADER_POSITION", "MESA_SHADER_VERTEX").replace(
        r#"a.txt","stage":"MESA_SHADER_VARYING"#,
        r#"a.txt#2","stage":"MESA_SHADER_VERTEX"#,
    );
    folder.write("old.json", &released);
    folder.stdout("gate old.json");
    folder.refuses("gate old.json -a driver", "made with --no-opt");
}
