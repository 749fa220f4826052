//! `bench` and `run`.

use crate::folder::{Folder, Output, allocators, column};
use crate::samples::{BLEND_SHADER, SHADER, TANGLE};

#[test]
fn each_budget_gets_a_folder_and_the_page_plots_them_all() {
    let folder = Folder::with(&[]);
    folder.write("a.bir", &folder.stdout("generate --pressure 40"));
    let refused = folder.expect(2, "--out x --registers 24,8 a.bir");
    assert!(refused.stderr.contains("20 to 64") && refused.stdout.is_empty());
    assert!(folder.stdout("--out x --registers 24,64,24 a.bir").ends_with("index.html\n"));
    let read = |name: &str| folder.read(&format!("x/{name}"));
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
        assert!(folder.path(&format!("reports/latest/{allocator}.json")).is_file());
    }
    let report = folder.stdout("report reports/latest/lcra-classic.log reports/latest/lcra.csv");
    assert_eq!(report, folder.read("reports/latest/lcra-vs-lcra-classic.txt"));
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
    // Most of a generated program's live words could be recomputed instead.
    let shaders = "shaders --no-opt --disable recompute";
    assert_eq!(folder.column(shaders, "pressure"), ["12", "44", "90"]);
    assert_eq!(folder.column(shaders, "threads"), ["2", "1", "1"]);
    let spills = |flags| -> Vec<_> {
        let counts = folder.column(&format!("{shaders} {flags}"), "spills");
        counts.iter().map(|count| count != "0").collect()
    };
    assert_eq!(spills(""), [false, false, true]);
    assert_eq!(spills("--registers 32"), [false, true, true]);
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

#[test]
fn a_drivers_log_is_a_baseline_whose_rows_pair_by_name_and_stage() {
    let log = "gone.bir - MESA_SHADER_FRAGMENT shader: 7 instrs, 1 threads, 64 code size
b.bir - MESA_SHADER_FRAGMENT shader: 900 instrs, 1 threads, 64 code size\n";
    let folder = Folder::with(&[("s/b.bir", SHADER), ("s/a.bir", TANGLE), ("mesa.log", log)]);
    folder.write("s/0.bir", SHADER);
    let table = folder.stdout("bench s -a lcra,ssa --baseline mesa.log --out x");
    let line = |heading| -> Vec<_> {
        table.lines().find(|line| line.starts_with(heading)).unwrap().split_whitespace().collect()
    };
    assert!(table.contains("the 1 shader that") && table.contains("from mesa.log"), "{table}");
    assert_eq!(line("instructions")[1..3], ["900", &folder.column("s/b.bir", "inst")[0]]);
    assert_eq!(line("code_size")[1..], ["64", "-", "-"]);
    assert_eq!(line("spills")[1..], ["-", "0", "0"]);
    assert_eq!(line("below the tier")[6..], ["-", "0", "0"]);
    assert!(folder.read("x/ssa-vs-mesa-log.txt").contains("LOST:   gone.bir"));
    let page = "explain/ssa/b-bir-fragment.html";
    assert!(folder.read("x/index.html").contains(page));
    let page = folder.read(&format!("x/{page}"));
    assert!(page.contains("b.bir") && page.contains("ssa") && !page.contains("lcra"));
    assert_eq!(folder.stdout("gate x").matches("PASS").count(), 2);

    folder.refuses("bench s -b absent.log", "absent.log");
    folder.refuses("bench s -b mesa.log -r 24,32", "one budget");
    folder.refuses("bench s/0.bir -b mesa.log", "which has `gone.bir MESA_SHADER_FRAGMENT`");
}

#[test]
fn a_file_that_is_the_baseline_is_neither_replaced_nor_removed() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    folder.stdout("bench a.bir -a lcra --out x");
    let baseline = folder.read("x/lcra.json");
    folder.refuses("bench a.bir -a lcra -b x/lcra.json --out x", "it is the input");
    let warnings = folder.expect(0, "bench a.bir -a ssa -b ./x/lcra.json -r 24 --out x").stderr;
    assert!(warnings.contains("the register budgets differ: all and 24"), "{warnings}");
    assert_eq!(folder.read("x/lcra.json"), baseline);
}

#[test]
fn a_reused_folder_loses_the_earlier_runs_files_and_no_others() {
    let folder = Folder::with(&[("a.bir", SHADER), ("x/notes.txt", "mine"), ("outside", "")]);
    let exists = |name| folder.path(name).exists();
    folder.stdout("bench a.bir -a lcra -r 24,32 --out x");
    folder.write("x/registers-32/notes.txt", "mine");
    folder.stdout("bench a.bir -a ssa,briggs --out x");
    assert!(!exists("x/registers-24") && !exists("x/budgets.svg"));
    assert!(!exists("x/registers-32/lcra.json") && exists("x/registers-32/notes.txt"));

    folder.write("x/briggs.csv", "edited");
    // The hash is that of an empty file.
    let manifest = folder.read("x/.rabench-manifest") + "fnv:cbf29ce484222325 ../outside\n";
    folder.write("x/.rabench-manifest", &manifest);
    folder.stdout("bench a.bir -a lcra --out x");
    assert!(!exists("x/ssa.json") && !exists("x/ssa-vs-lcra-classic.txt"));
    assert!(exists("x/briggs.csv") && exists("x/notes.txt") && exists("outside"));
    assert_eq!(folder.stdout("gate x").matches("PASS").count(), 2);

    folder.stdout("run a.bir -o x/mine.json");
    let warning = folder.expect(0, "bench a.bir -a lcra --out x").stderr;
    assert!(warning.contains("mine.json is not from this run") && exists("x/mine.json"));
}
