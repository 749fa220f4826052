//! The target `tgl`, from the archives of Mesa's Intel compiler to its statistics.

use std::fs;

use crate::folder::Folder;

/// A loop whose variables swap, as Mesa 26.1 offers it to its allocator, and as that leaves it.
const OFFERED: &str = include_str!("tgl-offered.txt");
const ALLOCATED: &str = include_str!("tgl-allocated.txt");
const ASSEMBLY: &str = "Native code for (null)\nSIMD16 shader: 23 instructions. 1 loops. 8984 cycles. 0:0 spills:fills, 3 sends\n";

fn archive(allocated: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in [
        // Mesa dropped this width, so it has no code.
        ("BRW32/95-01-top-down", OFFERED),
        ("BRW16/95-01-top-down", OFFERED),
        ("BRW16/96-01-brw_opt_bank_conflicts", allocated),
        ("ASM16/0", ASSEMBLY),
    ] {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, format!("a.mda/FS/{name}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn with_archive(bytes: &[u8]) -> Folder {
    let folder = Folder::with(&[]);
    fs::write(folder.path("a.mda.tar"), bytes).unwrap();
    folder
}

#[test]
fn each_width_that_mesa_kept_is_a_row_with_its_figures() {
    let rows = with_archive(&archive(ALLOCATED)).expect(0, "run . -a driver --verify").stdout;
    assert!(rows.starts_with("a.mda.tar - FS SIMD16 shader: 23 inst,"), "{rows}");
    assert!(rows.contains(" 3 sends") && rows.lines().count() == 1, "{rows}");
}

#[test]
fn an_import_keeps_the_drivers_allocation_and_statistics() {
    let folder = with_archive(&archive(ALLOCATED));
    assert!(folder.stdout("import a.mda.tar -o out").starts_with("1 program for tgl"));
    assert!(
        folder.read("out/stats.log").contains("FS SIMD16 shader: 23 inst, 1 loops, 8984 cycles")
    );
    assert_eq!(folder.column("out -a driver --verify", "inst"), ["23"]);
}

#[test]
fn an_allocator_removes_the_moves_that_mesas_keeps() {
    let folder = with_archive(&archive(ALLOCATED));
    let inst = |flags: &str| -> u32 {
        let column = folder.column(&format!("--target tgl --filter *pbr* {flags}"), "inst");
        column[0].parse().unwrap()
    };
    assert!(inst("") < inst("--disable free-moves"));
    assert_eq!(inst("--no-opt"), inst(""));
    assert_eq!(folder.column("a.mda.tar -a driver", "moves"), ["10"]);
}

#[test]
fn explain_sets_mesas_passes_apart_from_its_registers() {
    let folder = with_archive(&archive(ALLOCATED));
    let text = folder.expect(0, "explain a.mda.tar -a driver,lcra").stdout;
    let measured = &folder.column("a.mda.tar -a driver", "syncs")[0];
    let (_, rest) = text.split_once("== The code of driver").expect(&text);
    assert!(rest.contains(&format!("syncs instead of {measured}. The comparison below")), "{text}");
    assert!(rest.contains("By block"), "{text}");
}

#[test]
fn a_wrong_register_of_the_drivers_fails() {
    for (from, to) in [
        ("rsq(16) v11:F, v17:F", "rsq(16) v11:F, v19:F"),
        // It partly overlaps a source, so its first half would spoil what its second reads.
        ("mad(16) v4:F, v2:F", "mad(16) v3:F, v2:F"),
        // The last message must come from the top of the file.
        ("v12", "v10"),
    ] {
        let folder = with_archive(&archive(&ALLOCATED.replace(from, to)));
        folder.expect(1, "run a.mda.tar -a driver --verify");
        folder.expect(0, "run a.mda.tar -a lcra --verify");
    }
}

#[test]
fn an_archive_that_is_cut_short_is_named() {
    let whole = archive(ALLOCATED);
    for length in [0, 700, whole.len() - 2100] {
        let errors = with_archive(&whole[..length]).expect(2, "run a.mda.tar").stderr;
        assert!(errors.contains("a.mda.tar: damaged") || errors.contains("cut short"), "{errors}");
    }
}

#[test]
fn the_finished_code_that_mesa_prints_is_refused_with_the_flag_to_use() {
    let printed = "NIR (SSA form) for vertex shader:\nNative code for unnamed vertex shader A\n";
    let errors = Folder::with(&[("a.txt", printed)]).expect(2, "import a.txt -t tgl -o out").stderr;
    assert!(errors.contains("a.txt: this is finished code") && errors.contains("=mda"), "{errors}");
}

#[test]
fn the_bundled_listings_verify_in_any_budget() {
    let folder = Folder::with(&[]);
    let table = folder.expect(0, "bench --target tgl --verify --registers 128,48 --explain 1 -a lcra,linear-scan,briggs --baseline ssa");
    assert!(table.stdout.contains("syncs"), "{}", table.stdout);
    let spills = |registers| {
        folder.column(&format!("--target tgl -r {registers} --filter *kalman*"), "spills")
    };
    assert!(spills(128) == ["0"] && spills(48) != ["0"]);
}

#[test]
fn explain_and_reduce_speak_brw() {
    let folder = with_archive(&archive(ALLOCATED));
    let text = folder.expect(0, "explain a.mda.tar -a lcra,ssa").stdout;
    assert!(text.contains("v1"), "{text}");
    folder.expect(0, "reduce a.mda.tar -a lcra --while sends>1 -o small.brw");
    assert!(folder.read("small.brw").lines().count() < 10, "{}", folder.read("small.brw"));
    assert_eq!(folder.column("small.brw --verify", "sends"), ["2"]);
}

#[test]
fn beside_a_source_its_listings_do_not_pick_the_target() {
    let folder =
        Folder::with(&[("a.brw", OFFERED), ("b.wgsl", "@compute @workgroup_size(1) fn main() {}")]);
    assert_eq!(folder.column(".", "shader"), ["b.wgsl"]);
    assert_eq!(folder.column(". --target tgl", "shader"), ["a.brw"]);
}
