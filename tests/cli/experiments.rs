//! What `bench` offers for experiments: names, grids, repeats, several targets and files for a paper.

use crate::folder::{Folder, column};
use crate::samples::SHADER;

fn spilling() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("a.bir", &folder.stdout("generate --pressure 80"));
    folder
}

fn run_of(folder: &Folder, file: &str) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(&folder.read(file)).unwrap()["run"].take()
}

#[test]
fn a_grid_runs_every_combination_and_the_best_is_named_first() {
    let folder = spilling();
    let printed = folder.stdout("--out x -a lcra:coalesce=on|off,spread=on|off a.bir");
    for stem in ["on-spread-on", "on-spread-off", "off-spread-on", "off-spread-off"] {
        assert!(folder.path(&format!("x/lcra-coalesce-{stem}.json")).is_file(), "{stem}");
    }
    let first = printed.lines().find(|line| line.starts_with("by instructions")).unwrap();
    assert!(first.split_whitespace().nth(2).unwrap().starts_with("lcra:coalesce=on"), "{printed}");
    assert!(folder.read("x/index.html").contains("<td class=\"best\">"));
    assert!(folder.read("x/summary.md").contains("| by instructions | lcra\\:coalesce\\=on"));
    folder.refuses("--out y -a lcra:spread=on|wide a.bir", "wide");
}

#[test]
fn a_name_stands_for_its_spec_everywhere_and_the_gate_keeps_it() {
    let folder = spilling();
    let printed = folder.stdout("bench a.bir -a mine=lcra:coalesce=off,v1.0=ssa -b v1.0 --out x");
    let files = [
        "summary.md",
        "totals.tex",
        "mine-vs-v1-0.tex",
        "profile-inst.svg",
        "mine-vs-v1-0.totals.svg",
    ];
    let page = "explain/mine/a-bir-fragment.html";
    for text in
        files.into_iter().chain([page]).map(|it| folder.read(&format!("x/{it}"))).chain([printed])
    {
        assert!(
            text.contains("mine") && text.contains("v1.0") && !text.contains("coalesce"),
            "{text}"
        );
    }
    let run = run_of(&folder, "x/mine.json");
    assert_eq!([&run["name"], &run["allocator"]], ["mine", "lcra:coalesce=off"]);
    assert_eq!(run["rabench"], env!("CARGO_PKG_VERSION"));
    assert_eq!(folder.expect(0, "gate x --bless").stderr.matches("is up to date").count(), 2);
    folder.refuses("bench a.bir -a a=lcra,a=ssa", "`a` names both `lcra` and `ssa`");
    folder.refuses("bench a.bir -a a=lcar", "unknown allocator `lcar`");
}

#[test]
fn fuzz_explain_and_reduce_take_a_name_too() {
    let folder = Folder::with(&[]);
    let fuzzed = folder.expect(0, "fuzz -a mine=ssa -n 1").stdout;
    assert!(fuzzed.contains("\nmine  programs: 1 passed"), "{fuzzed}");
    let explained = folder.expect(0, "explain post/taa.frag -a mine=ssa").stdout;
    assert!(explained.contains("== mine\n"), "{explained}");
    let reduced = folder.expect(0, "reduce post/taa.frag -a mine=ssa --while inst>0").stdout;
    assert!(reduced.starts_with("// `inst>0` holds"), "{reduced}");
}

#[test]
fn repeats_add_a_spread_around_each_time_and_change_nothing_else() {
    let folder = spilling();
    let printed = folder.stdout("bench a.bir -a lcra --repeat 3 --out x");
    assert!(printed.contains("spread of allocate (ms)") && printed.contains("by allocate (ms)"));
    let csv = folder.read("x/lcra.csv");
    for time in ["solve", "allocate"] {
        let get = |end| column(&csv, &format!("{time}{end}_ns"))[0].parse::<u64>().unwrap();
        assert!(["_min", "", "_max"].map(get).is_sorted());
    }
    folder.stdout("run a.bir -o once.json");
    assert!(!folder.read("once.json").contains("_min_ns"));
    assert!(folder.stdout("report once.json x/lcra.json -c").contains("No changes"));
    let verdict = folder.stdout("gate x/lcra.json");
    assert!(verdict.contains("PASS") && !verdict.contains("_min_ns"), "{verdict}");
    folder.refuses("run a.bir --repeat 0", "--repeat");
}

#[test]
fn each_target_gets_a_folder_and_one_page_leads_to_them_all() {
    let folder = Folder::with(&[("s/a.bir", SHADER)]);
    folder.refuses("bench s -t bifrost,a630 --out x", "on a630: no file in s ends in");
    folder.refuses("bench s -t gen12,bifrost -r 32,100 --out x", "on bifrost: --registers");
    let printed = folder.stdout("bench s -a lcra -t bifrost,gen12 -t bifrost -r 32,64 --out x");
    assert_eq!(printed.matches("On gen12 with ").count(), 2);
    let page = folder.read("x/index.html");
    for target in ["bifrost", "gen12"] {
        for registers in [32, 64] {
            let place = format!("{target}/registers-{registers}");
            let run = run_of(&folder, &format!("x/{place}/lcra.json"));
            assert_eq!(
                (run["target"].as_str(), run["registers"].as_u64()),
                (Some(target), Some(registers))
            );
            assert!(page.contains(&format!("href=\"{place}/index.html\"")));
        }
        assert!(folder.read(&format!("x/{target}/index.html")).contains("href=\"../index.html\""));
    }
    let count = &folder.column("s -t gen12 -r 32 -a lcra-classic", "inst")[0];
    let table = folder.read("x/targets-inst.tex").replace("\\textbf{", "");
    assert!(table.contains(&format!("gen12 with 32 registers & {count}")), "{table}");
    folder.stdout("bench s -a lcra -t gen12 --out x");
    assert!(!folder.path("x/bifrost").exists() && !folder.path("x/targets-inst.tex").exists());
}

#[test]
fn any_metric_is_plotted_with_a_tick_at_each_budget() {
    let folder = spilling();
    folder.stdout("bench a.bir -a lcra -r 23,37,61 --plot Tuples --explain 0 --out x");
    let chart = folder.read("x/budgets-tuples.svg");
    assert!(chart.contains("Tuples against the register budget"));
    assert_eq!(["23", "37", "61"].map(|it| chart.matches(&format!("\n{it}\n")).count()), [2; 3]);
    for file in
        ["budgets.svg", "registers-23/profile-tuples.svg", "registers-23/tradeoff-tuples.svg"]
    {
        assert!(folder.path(&format!("x/{file}")).is_file(), "{file}");
    }
    let refusal = folder.expect(2, "bench a.bir -a lcra --plot tupels --out y").stderr;
    assert!(refusal.contains("no metric \"tupels\"") && folder.path("y/lcra.json").is_file());
}

#[test]
fn a_report_comes_as_latex() {
    let log = |a, b| format!("x_1 - FS shader: {a} inst\ny - FS shader: {b} inst\n");
    let folder = Folder::with(&[("old.log", &log(100, 300)), ("new.log", &log(25, 300))]);
    folder.stdout("report old.log new.log -o table.tex");
    let row = r"instructions & 400 & 325 & $-$18.75\% (untested) & $-$50.00\% & 1 & 0 & x\_1 \\";
    assert!(folder.read("table.tex").contains(row), "{}", folder.read("table.tex"));
}
