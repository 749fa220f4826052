//! The target `a630`, from Freedreno's dumps to its statistics.

use crate::folder::Folder;

/// What Mesa 26.1 prints for a loop whose phis swap, without the passes that rabench passes over.
const DUMP: &str = include_str!("a630.txt");

/// Mesa's own figures for it.
const FIGURES: &str = "FRAG shader: 28 inst, 13 nops, 15 non-nops, 1 mov, 0 cov, 40 dwords";

fn changed(from: &str, to: &str) -> Folder {
    assert!(DUMP.contains(from), "{from}");
    Folder::with(&[("a.txt", &DUMP.replace(from, to))])
}

fn figure(folder: &Folder, arguments: &str, name: &str) -> u32 {
    folder.column(arguments, name)[0].parse().unwrap()
}

#[test]
fn a_dump_picks_the_target_and_the_driver_has_mesas_figures() {
    let row = Folder::with(&[("a.txt", DUMP)]).expect(0, "run a.txt -a driver --verify").stdout;
    for part in [FIGURES, " 3 full,", " 1 (ss),", " 2 (sy),", " 16 waves,", " 2 moves,"] {
        assert!(row.contains(part), "{part}: {row}");
    }
}

#[test]
fn an_import_keeps_the_drivers_allocation_and_statistics() {
    let folder = Folder::with(&[("dumps/a.txt", DUMP), ("dumps/b.txt", DUMP)]);
    assert!(folder.stdout("import dumps -o out").starts_with("1 program for a630"));
    assert!(folder.read("out/stats.log").starts_with(&format!("a.fs.ir3 - {FIGURES}")));
    assert!(folder.expect(0, "run out -a driver --verify").stdout.contains(FIGURES));
}

#[test]
fn what_a_log_adds_changes_nothing() {
    let rows = |text: &str| Folder::with(&[("a.txt", text)]).stdout("run a.txt -a driver");
    for noisy in [
        DUMP.replace("MESA: info: ", ""),
        DUMP.replace("MESA: info: ", "12-31 08:00:00.001  71  71 I MESA    : "),
        DUMP.replace("MESA: info: ", "2026-03-31T23:59:00Z MESA: info: \x1b[0;32m"),
        DUMP.replace('\n', "\r\nshader: loading blur.frag\r\n"),
    ] {
        assert_eq!(rows(&noisy), rows(DUMP), "{noisy}");
    }
}

#[test]
fn a_wrong_register_of_the_drivers_fails() {
    for (from, to) in [
        ("rsq r1.z, r0.z", "rsq r1.z, r0.w"),
        ("(f32)(x)r1.y", "(f32)(x)r1.x"),
        ("swz.u32u32 r0.z, r0.w, r0.w, r0.z", "swz.u32u32 r0.z, r1.w, r1.w, r0.z"),
    ] {
        let folder = changed(from, to);
        assert!(
            folder.expect(1, "run a.txt -a driver").stderr.contains("wrong allocation"),
            "{to}"
        );
        folder.expect(0, "run a.txt -a lcra --verify");
    }
}

#[test]
fn what_is_not_supported_is_skipped_by_name_and_damage_has_its_line() {
    let errors = changed("unnamed FRAG", "unnamed GEOM").expect(0, "run a.txt").stderr;
    assert!(errors.contains("skipped") && errors.contains("GEOM"), "{errors}");
    let errors =
        changed("rsq ssa_45:22, ssa_22:12", "rsq ssa_45:22, ssa_99:1").expect(2, "run a.txt");
    let line = DUMP.lines().position(|line| line.contains("rsq ssa")).unwrap() + 1;
    assert!(errors.stderr.contains(&format!("a.txt:{line}:")), "{}", errors.stderr);
}

#[test]
fn every_allocator_verifies_the_bundled_listings_in_any_budget() {
    let folder = Folder::with(&[]);
    let table = folder.expect(0, "bench --target a630 --verify --registers 192,32 --explain 1 -a lcra,ssa,linear-scan --baseline ssa");
    assert!(table.stdout.contains("(ss)"), "{}", table.stdout);
    for metric in ["stp", "ldp"] {
        let [roomy, tight] = [192, 32].map(|registers| {
            figure(
                &folder,
                &format!("--target a630 --registers {registers} --filter *skinning*"),
                metric,
            )
        });
        assert!(roomy == 0 && tight > 0, "{metric}: {roomy}, {tight}");
    }
}

#[test]
fn a_workgroup_that_fits_one_wave_never_doubles_it() {
    let listing = include_str!("../../corpus/a630/occlusion_cull.cs.ir3");
    let size = |threads: &str| {
        let folder = Folder::with(&[("a.ir3", &listing.replace("workgroup_size: 64", threads))]);
        figure(&folder, "a.ir3", "threads") / figure(&folder, "a.ir3", "waves")
    };
    assert_eq!(["workgroup_size: 64", "workgroup_size: 65"].map(size), [64, 128]);
}

#[test]
fn explain_and_reduce_speak_ir3() {
    let folder = Folder::with(&[("a.txt", DUMP)]);
    let text = folder.expect(0, "explain a.txt -a driver,lcra").stdout;
    assert!(text.contains("swap") && text.contains("ssa_4"), "{text}");
    folder.expect(0, "reduce a.txt -a lcra --while (sy)>0 -o small.ir3");
    assert!(folder.read("small.ir3").lines().count() < 25, "{}", folder.read("small.ir3"));
    assert!(figure(&folder, "small.ir3 --verify", "(sy)") > 0);
}

#[test]
fn a_copy_of_the_drivers_is_not_taken_for_one_that_shared_registers_need() {
    let listing = "shader: CL
block0 {
	_meta:in sssa_1:1
	_meta:in ssa_2:2
	_meta:collect sssa_3:3 (wrmask=0x3), sssa_1:1, sssa_1:1
	_meta:collect ssa_4:4 (wrmask=0x3), ssa_2:2, ssa_2:2
	stl ssa_2:2, ssa_4:4 (wrmask=0x3), imm[0x2]
	end
}
driver:
block0 {
	_meta:in sr48.x
	_meta:in r0.x
	mov.u32u32 r0.y, r0.x
	mov.u32u32 sr48.y, sr48.x
	stl r0.x, r0.x (wrmask=0x3), imm[0x2]
	end
}
";
    let folder =
        Folder::with(&[("a.ir3", listing), ("b.ir3", &listing.replace("u32 r0.y", "u32 r0.z"))]);
    folder.expect(0, "run a.ir3 -a driver --verify");
    assert!(folder.expect(1, "run b.ir3 -a driver").stderr.contains("wrong allocation"));
}

#[test]
fn inputs_and_outputs_that_exceed_a_budget_lie_past_it() {
    let values = Vec::from_iter((1..=7).map(|n| format!("ssa_{n}:{n} (wrmask=0xf)")));
    let inputs = String::from_iter(values.iter().map(|value| format!("\t_meta:in {value}\n")));
    let listing = format!("shader: VERT\nblock0 {{\n{inputs}\tend {}\n}}\n", values.join(", "));
    let folder = Folder::with(&[("a.ir3", &listing)]);
    assert_eq!(figure(&folder, "a.ir3 --registers 20 --verify", "full"), 8);
}

#[test]
fn a_workgroup_that_no_core_can_hold_fails() {
    let listing = |bytes| {
        format!(
            "shader: CL\nworkgroup_size: 64, 1, 1\nshared_size: {bytes}\nblock0 {{\n\tend\n}}\n"
        )
    };
    let folder = Folder::with(&[("a.ir3", &listing(32768)), ("b.ir3", &listing(32769))]);
    assert_eq!(figure(&folder, "a.ir3", "waves"), 2);
    assert!(folder.expect(1, "run b.ir3").stderr.contains("more than a core's 32768 bytes"));
}

#[test]
fn outputs_that_fill_the_file_are_packed() {
    let words = 1..=28;
    let body = words.clone().map(|n| format!("\trsq ssa_{n}:{n}, c{n}.x\n"));
    // Neighbours are computed far apart, and one is read twice, so no hint group holds them.
    let vectors = (0..7).map(|vector| {
        let parts = [0, 7, 14, 21].map(|step| (vector + step).max(1) + usize::from(vector > 0));
        let parts = parts.map(|n| format!("ssa_{n}:{n}")).join(", ");
        format!("\t_meta:collect ssa_{0}:{0} (wrmask=0xf), {parts}\n", 40 + vector)
    });
    let outputs = Vec::from_iter((40..47).map(|n| format!("ssa_{n}:{n} (wrmask=0xf)")));
    let body = String::from_iter(body.chain(vectors));
    let listing = format!("shader: VERT\nblock0 {{\n{body}\tend {}\n}}\n", outputs.join(", "));
    let folder = Folder::with(&[("a.ir3", &listing)]);
    for allocator in ["lcra", "ssa", "linear-scan"] {
        let line = format!("a.ir3 --registers 29 --verify -a {allocator}");
        assert!(figure(&folder, &line, "full") <= 8);
    }
}
