//! Result files through the command line: shards, merging, and the formats of a report.

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::samples::SHADER;

/// The text of a file of results, without the digits of its times.
fn timeless(json: &str) -> String {
    json.split("_ns\":").map(|piece| piece.trim_start_matches(char::is_numeric)).collect()
}

#[test]
fn results_never_replace_a_shader() {
    let folder = Folder::with(&[("s/a.bir", SHADER)]);
    for input in ["s/a.bir", "s"] {
        folder.refuses(&format!("run {input} -o ./s/a.bir"), "it is the input");
    }
    folder.refuses("run s -o s", "it is a folder");
    assert_eq!(folder.read("s/a.bir"), SHADER);
}

#[test]
fn four_shards_merged_equal_one_run() {
    let folder = Folder::with(&[]);
    folder.stdout("generate --count 8 --instructions 30 --out z");
    folder.stdout("generate --count 8 --instructions 30 --seed 8 --out a");
    // Rows with other metrics, several rows from one file, and a failed row.
    folder.write("z/twice.bir", &folder.stdout("generate --count 2 --instructions 30"));
    folder.write("z/0.problem.json", &folder.stdout("compile z/twice.bir --emit problem"));
    folder.write("a/broken.bir", "nonsense");
    folder.expect(2, "run z a -f json -o whole.json");
    let whole = folder.read("whole.json");
    assert_eq!(whole.matches("\"shader\":").count(), 21);
    for index in 1..=4 {
        folder.command(&format!("run z a --shard {index}/4 -o {index}.json")).output().unwrap();
        assert!(folder.read(&format!("{index}.json")).contains("\"shader\":"));
    }
    assert_eq!(timeless(&folder.stdout("merge 3.json 1.json 4.json 2.json")), timeless(&whole));
    let report = folder.expect(0, "report whole.json 2.json --format markdown").stdout;
    assert!(report.contains("the later run is only shard 2/4"), "{report}");
}

#[test]
fn merging_takes_empty_shards_and_refuses_all_but_one_whole_run() {
    let folder = Folder::with(&[]);
    folder.stdout("generate --instructions 30 --out s");
    for line in ["1/2 -o 1", "2/2 -o 2", "2/3 -o third", "2/2 -r 32 -o r32", "2/2 -f csv -o csv"] {
        folder.stdout(&format!("run s --shard {line}"));
    }
    folder.stdout("merge 1 2 -o all");
    let all = folder.read("all");
    assert_eq!(all.matches("\"shader\":").count(), 1);
    let (full, empty) = if folder.read("1").contains("\"shader\":") { (1, 2) } else { (2, 1) };
    folder.refuses(&format!("report {empty} {empty}"), "no results");
    let mut cut: Value = serde_json::from_str(&folder.read(&full.to_string())).unwrap();
    cut["rows"] = json!([]);
    folder.write("cut", &cut.to_string());
    folder.stdout("generate --instructions 31 --out s");
    folder.stdout("run s --shard 2/2 -o grown");
    for (shards, cause) in [
        ("1", "missing shards: 2/2"),
        ("third", "missing shards: 1/3, 3/3"),
        ("1 2 1", "shard 1/2 is given twice"),
        ("1 third", "one of 2 shards and one of 3"),
        ("1 r32", "registers is null and 32"),
        ("1 grown", "different lists of shaders"),
        ("1 2 all", "all is not a shard"),
        ("1 csv", "csv"),
        ("cut", "cut has 0 rows, but its shard had 1"),
    ] {
        folder.refuses(&format!("merge {shards} -o all"), cause);
        assert_eq!(folder.read("all"), all);
    }
    folder.refuses("merge 1 2 -o 2", "it is the input");
    for shard in ["0/4", "5/4", "1/0", "2", "a/b"] {
        folder.refuses(&format!("run s --shard {shard}"), "I from 1 to N");
    }
}

#[test]
fn every_format_reports_the_same_change_and_keeps_names_as_text() {
    let folder = Folder::with(&[]);
    let log = |counts: [u32; 4], only: &str| {
        let rows = ["=1+1", "<script>", "a|`b`", "a|`b`"].into_iter().zip(counts);
        let rows = rows.map(|(name, n)| format!("{name} - FS shader: {n} inst, 2 threads\n"));
        rows.collect::<String>() + only + " - VS shader: 1 inst, 2 threads\n"
    };
    folder.write("old", &log([100, 100, 100, 100], "@lost"));
    folder.write("new", &log([90, 89, 88, 87], "gained"));
    let markdown = r"4 shaders compared, 1 lost, 1 gained.

> **Warning:** a repeated name and stage is numbered for 1 shader, such as a\|\`b\`\#2 FS

| Metric | Before | After | Change | Helped | Hurt | Verdict |
|---|--:|--:|--:|--:|--:|---|
| instructions | 400 | 354 | -11.50% | 4 | 0 | helped |

### Lost

- \@lost VS

### Gained

- gained VS

### instructions

| Shader | Before | After | Change | Effect |
|---|--:|--:|--:|---|
| a\|\`b\`\#2 FS | 100 | 87 | -13.00% | helped |
| a\|\`b\` FS | 100 | 88 | -12.00% | helped |
| \<script\> FS | 100 | 89 | -11.00% | helped |
| \=1\+1 FS | 100 | 90 | -10.00% | helped |
";
    assert_eq!(folder.expect(0, "report old new -c -f markdown").stdout, markdown);
    let csv = "kind,metric,shader,stage,repeat,before,after,percent,helped,hurt,verdict
total,inst,,,,400,354,-11.5,4,0,helped
total,threads,,,,8,8,0,0,0,
lost,,'@lost,VS,,,,,,,
gained,,gained,VS,,,,,,,
helped,inst,a|`b`,FS,2,100,87,-13,,,
helped,inst,a|`b`,FS,,100,88,-12,,,
helped,inst,<script>,FS,,100,89,-11,,,
helped,inst,'=1+1,FS,,100,90,-10,,,
";
    assert_eq!(folder.expect(0, "report old new -f csv").stdout, csv);
    folder.expect(0, "report old new -f json -o report.json");
    let report: Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    assert_eq!(report["version"], 1);
    assert_eq!(report["lost"], json!([{"shader": "@lost", "stage": "VS"}]));
    let inst = &report["metrics"][0];
    assert_eq!([&inst["before"], &inst["after"], &inst["helped"]], [400, 354, 4]);
    assert_eq!(inst["significance"]["mean_change"], json!([-13.55426, -9.44574]));
    assert_eq!(
        inst["shaders"][0],
        json!({"shader": "a|`b`", "stage": "FS", "repeat": 2, "before": 100, "after": 87, "effect": "helped"})
    );
    for format in ["markdown", "json", "csv"] {
        assert!(
            !folder.expect(0, &format!("report old new -s -f {format}")).stdout.contains("script")
        );
    }
    folder.refuses("report old new -o ./new", "it is the input");
}

#[test]
fn an_outputs_name_gives_its_format_unless_a_flag_does() {
    let folder = Folder::with(&[("a.bir", SHADER)]);
    let (log, csv, json) = ("a.bir - ", "shader,stage,", "{");
    for (command, name, start) in [
        ("run a.bir", "x.json", json),
        ("run a.bir", "x.CSV", csv),
        ("run a.bir", "x.txt", log),
        ("run a.bir -f csv", "y.json", csv),
        ("run a.bir --shard 1/1", "shard.log", json),
        ("merge shard.log", "all.log", log),
        ("merge shard.log", "all.csv", csv),
        ("merge shard.log", "all", json),
        ("merge shard.log -f json", "all.csv", json),
        ("report x.json x.json", "report.csv", "kind,"),
        ("report x.json x.json", "report.md", "1 shader compared"),
        ("report x.json x.json -f text", "report.html", "total "),
    ] {
        folder.stdout(&format!("{command} -o {name}"));
        assert!(folder.read(name).starts_with(start), "{command} -o {name}");
    }
}
