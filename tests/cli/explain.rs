//! `rabench explain`, and the pages that `bench` links to.

use crate::folder::{Folder, allocators, column};
use crate::samples::SHADER;

/// Generated programs that spill at 32 registers.
fn crowded(count: usize) -> Folder {
    let folder = Folder::with(&[]);
    let programs = folder.stdout(&format!("generate --pressure 40 --count {count}"));
    folder.write("s/a & b.bir", &programs);
    folder.write("a.bir", &programs);
    folder
}

#[test]
fn the_counts_are_those_of_the_results_for_every_allocator_and_target() {
    let folder = crowded(1);
    for target in ["bifrost", "valhall", "adreno", "gen12"] {
        folder.write("a.bir", &folder.stdout(&format!("generate --pressure 40 -t {target}")));
        for allocator in allocators() {
            let arguments = format!("a.bir -r 32 -t {target} -a {allocator}");
            let csv = folder.stdout(&format!("run -f csv {arguments}"));
            let [pressure, spills, fills] =
                ["pressure", "spills", "fills"].map(|name| column(&csv, name).remove(0));
            let text = folder.stdout(&format!("explain {arguments}"));
            assert!(text.contains(&format!("Pressure peaks at {pressure} words")), "{text}");
            let counts = format!("It adds {spills} spill, {fills} fill,");
            assert!(text.replace("lls,", "ll,").contains(&counts), "{arguments}: {counts}\n{text}");
        }
    }
}

#[test]
fn a_saved_problem_is_explained_as_its_program_is() {
    let folder = crowded(1);
    folder.write("a.json", &folder.stdout("compile a.bir -r 32 --emit problem"));
    let adds = |text: String| text.lines().find(|it| it.starts_with("It adds")).unwrap().to_owned();
    assert_eq!(adds(folder.stdout("explain a.json")), adds(folder.stdout("explain a.bir -r 32")));
    folder.refuses("explain a.json -r 32", "drop --registers");
}

#[test]
fn the_page_has_both_listings_and_never_replaces_the_input() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    folder.expect(0, "explain a.bir -a lcra,ssa -o new/a.html");
    let page = folder.read("new/a.html");
    assert!(page.contains("Final listing: lcra") && page.contains("Final listing: ssa"));
    assert!(!page.contains("index.html"));
    assert!(folder.expect(2, "explain a.bir -o a.bir").stderr.contains("it is the input"));
    assert_eq!(folder.read("a.bir"), SHADER);
}

#[test]
fn a_failure_keeps_its_backticks_in_the_terminal_only() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    assert!(folder.expect(1, "explain a.bir -a lcra,driver -o a.html").stdout.contains("`import`"));
    assert!(folder.read("a.html").contains("what <code>import</code> made"));
}

#[test]
fn every_link_of_the_report_leads_to_the_page_of_its_shader() {
    let folder = crowded(3);
    for (budgets, out) in [("32", "one"), ("32,24", "two")] {
        folder.stdout(&format!("bench s -a lcra,ssa -r {budgets} -o {out}"));
        let report = folder.read(&format!("{out}/index.html"));
        let anchors = report.split("<a href=\"").filter_map(|rest| rest.split_once("\">"));
        let links: Vec<_> = anchors.filter(|(link, _)| link.contains("explain/")).collect();
        assert!(links.len() >= 6, "{links:?}");
        for (link, text) in links {
            let name = text.split(" MESA").next().unwrap().split('<').next().unwrap();
            let page = folder.read(&format!("{out}/{link}"));
            assert!(page.contains(&format!("explain: {name} (MESA")), "{link}: {name}");
            let home = folder.path(&format!("{out}/{link}")).with_file_name("../../index.html");
            assert!(page.contains("href=\"../../index.html\"") && home.is_file(), "{link}");
        }
    }
    folder.stdout("bench s -a lcra -r 32 --explain 0 -o none");
    assert!(!folder.path("none/explain").exists());
}
