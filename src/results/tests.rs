use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::read::parse;
use super::*;

pub(crate) fn parsed(text: &str) -> ResultSet {
    parse(text.as_bytes()).unwrap()
}

fn written(set: &ResultSet, format: Format) -> String {
    let mut bytes = Vec::new();
    set.write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// A file's rows in one canonical spelling.
fn as_log(text: &str) -> String {
    written(&parsed(text), Format::ShaderDb)
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let fault = parse(bytes.as_ref()).unwrap_err();
    format!("{}: {}", fault.line.unwrap_or(0), fault.cause)
}

fn sample(name: &str, cause: &str) -> ResultSet {
    let row = |outcome| Row {
        shader: name.to_owned(),
        stage: "FS".to_owned(),
        input_hash: Some(InputHash::of(b"a")),
        outcome,
    };
    let metrics = [
        (Metric::Inst, 12.0),
        (Metric::Cycles, 1.0 / 3.0),
        (Metric::Spills, 1.0),
        (Metric::Fills, 2.0),
    ];
    let provenance = Provenance { allocator: "lcra:coalesce=off".into(), ..Provenance::default() };
    let [failed, skipped] = [Miss::Failed, Miss::Skipped].map(|miss| row(Err(miss(cause.into()))));
    ResultSet::new(provenance, [failed, row(Ok(metrics.to_vec())), skipped])
}

#[test]
fn the_formats_are_as_documented() {
    let set = sample("=a b", "no\nroom");
    assert_eq!(
        written(&set, Format::ShaderDb),
        "\"=a b\" - FS shader failed: \"no\\nroom\"\n\
         \"=a b\" - FS shader: 12 inst, 0.333333 cycles, 1:2 spills:fills\n\
         \"=a b\" - FS shader skipped: \"no\\nroom\"\n"
    );
    assert_eq!(
        written(&set, Format::Csv),
        "shader,stage,inst,cycles,spills,fills,input_hash,error,skipped\n\
         '=a b,FS,,,,,fnv:af63dc4c8601ec8c,\"no\nroom\",\n\
         '=a b,FS,12,0.333333,1,2,fnv:af63dc4c8601ec8c,,\n\
         '=a b,FS,,,,,fnv:af63dc4c8601ec8c,,\"no\nroom\"\n"
    );
    let json: serde_json::Value = serde_json::from_str(&written(&set, Format::Json)).unwrap();
    assert_eq!(json["version"], 1);
    assert_eq!(json["run"]["allocator"], "lcra:coalesce=off");
    assert_eq!(json["rows"][0]["error"], "no\nroom");
    assert_eq!(json["rows"][2]["skipped"], "no\nroom");
    assert_eq!(json["rows"][1]["inst"], 12);
    assert_eq!(parsed(&written(&set, Format::Json)).provenance, set.provenance);
}

const AWKWARD: &str = "([-=+@'\"\\\\,;|{}a \t\r\né–\u{a0}\u{1b}\u{feff}]|<script>| - | shader: | shader skipped: | shader failed: |type: |\\[1:2\\]|INFO:|\"rows\"){1,8}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_comes_back_unchanged(name in AWKWARD, cause in AWKWARD) {
        let set = sample(&name, &cause);
        for format in Format::ALL {
            let back = parsed(&written(&set, format));
            prop_assert_eq!(written(&back, Format::ShaderDb), written(&set, Format::ShaderDb));
            prop_assert!(format == Format::ShaderDb || back.entries() == set.entries());
        }
    }

    #[test]
    fn a_damaged_file_gives_rows_or_a_cause(at in 0..400usize, byte: u8, cut: bool) {
        for format in Format::ALL {
            let mut bytes = written(&sample("é", "why"), format).into_bytes();
            let at = at % bytes.len();
            if cut { bytes.truncate(at) } else { bytes[at] = byte }
            match parse(&bytes) {
                Ok(set) => prop_assert!(!set.entries().is_empty()),
                Err(fault) => prop_assert!(!fault.cause.is_empty()),
            }
        }
    }
}

#[test]
fn each_drivers_log_is_read() {
    for (line, expected) in [
        (
            "a - FS shader: 9 instrs, 2.125000 t, 352 code size, 3:4 spills:fills, 8 registers used",
            "9 inst, 2.125000 texture, 352 code_size, 3:4 spills:fills, 8 registers",
        ),
        ("a - FS shader: 9 inst, 2 non-nops, 1 (ss)", "9 inst, 2 non-nops, 1 (ss)"),
        (
            "a - FS shader: 9 inst, scheduled with mode lifo, Promoted 0 constants, compacted 8 to 4 bytes.",
            "9 inst",
        ),
        ("a - type: 1, gpr: 4, inst: 9", "4 gpr, 9 inst"),
        (
            "a - Shader Stats: SGPRS: 16 Code Size: 100 Max Waves: 10 Spilled VGPRs: 2 (FS, W64)",
            "16 sgprs, 100 code_size, 10 maxwaves, 2 spilled_vgprs",
        ),
        (
            "a - FS shader: 12345678901234567890 Driver pipeline hash, 7 Hash, 9 Instructions",
            "9 inst",
        ),
        ("a - FS shader: 9 inst, 2,500000 cycles", "9 inst, 2.500000 cycles"),
    ] {
        assert_eq!(as_log(line), format!("a - FS shader: {expected}\n"));
    }
}

#[test]
fn fossilizes_table_has_a_row_for_each_executable_and_no_hashes() {
    let table = "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),\
        Stage duration (ns),Executable name,Driver pipeline hash,Subgroups per SIMD,Scheduler mode
        game.foz,GRAPHICS,0012,9000,8000,700,Vertex Shader,12345678901234567890,20,lifo
        game.foz,GRAPHICS,0012,9000,8000,,SIMD16 fragment,12345678901234567890,8,\n";
    let expected = "game.foz/0012 - Vertex Shader shader: 700 stage_ns, 20 maxwaves\n\
        game.foz/0012 - SIMD16 fragment shader: 8 maxwaves\n";
    assert_eq!(as_log(table), expected);
}

#[test]
fn a_loggers_prefix_is_no_part_of_a_name() {
    let row = "a - FS shader: 1 inst\n";
    for prefix in [
        "2026-01-02 10:11:12,345 - runner - INFO - ",
        "[10:11:12]",
        "[2026-01-02 10:11:12.345Z][build]",
        "[   12.345]",
        "[3/10]",
        "[INFO]",
        "INFO:root:",
    ] {
        assert_eq!(as_log(&format!("{prefix}{row}")), row);
    }
    for name in ["[old]a", "[1]a", "app/[1.5]a", "C:/a"] {
        assert_eq!(&*parsed(&format!("{name} - FS shader: 1 inst")).entries()[0].shader, name);
    }
    assert_eq!(parsed(&format!("{row}10:11 - INFO - Thread 0 took 2 seconds")).cpu_seconds, 2.0);
}

#[test]
fn a_file_that_ends_within_a_row_is_refused() {
    let whole = "a - FS shader: 1 inst, 0:0 spills:fills\n";
    for end in [
        "FS shader:",
        "FS shader: 1",
        "FS shader: 1 inst,\n",
        "FS shader: 1 inst, 0:\nKilled\n",
        "FS shader failed: \"no ro",
        "type: 1, gpr: 4, in",
        "Shader Stats: SGPRS: 16 VGPRS: 8",
    ] {
        let refusal = refusal(format!("{whole}b - {end}"));
        assert!(refusal.starts_with("2: ") && refusal.contains("cut short"), "{end}: {refusal}");
    }
    assert!(
        refusal("shader,stage,inst,error\na,FS,12,\nb,FS,1").starts_with("3: the table is cut")
    );
    assert_eq!(parsed("a - FS shader: 1 inst,\nb - FS shader: 2 inst,\n").entries().len(), 2);
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean = "a - FS shader: 1200 inst, 2.125000 cycles\n";
    for text in [
        "\u{feff}a - FS shader: 1200 inst, 2.125000 cycles \r\n\r\n",
        "{\"reason\":1}\n[1/2] cc - x\n50%\r12:00:01 a - FS shader: 1200 inst, 2.125000 cycles\n\
         a - FS shader: recompiling at draw time: global 0x1, astc 1/2",
        "\x1b[1;31m\x1b[Ka\x1b[0m – FS\u{a0}shader: 1200\u{a0}inst, 2.125000 cycles\x1b[m",
        "\x1b]0;a title\x07\x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\ - FS shader: 1200 inst, \x1b[2@2.125 cycles",
        "\u{feff}shader,stage,inst,cycles\r\n\r\n,,,\r\na,FS,1200,2.125\r\n",
        "sep=;\nMy run;;\n\"Shader\";STAGE; Instructions ;Cycles;Notes;\na ;FS;1200,00;2,125;2nd try;\n",
        "stage\tshader\tinst\tcycles\terror\nstage\tshader\tinst\tcycles\terror\nFS\ta\t1.2E+03\t2.125",
        r#"{"rows":[{"inst":1200.0,"cycles":2.125,"moves":null,"shader":"a","stage":"FS"}],"x":[],"version":1}"#,
    ] {
        assert_eq!(as_log(text), clean, "{text:?}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(written(&parse(&utf16).unwrap(), Format::ShaderDb), clean);
    assert_eq!(parse(b"\xff noise\na - FS shader: 1 inst").unwrap().entries().len(), 1);
}

#[test]
fn bad_files_are_refused_with_line_and_cause() {
    for (text, expected) in [
        ("", "0: no results"),
        ("make: nothing to do\n", "0: no results"),
        ("shader,stage,inst\n", "0: no results"),
        (r#"{"version":1,"rows":[]}"#, "0: no results"),
        ("\na - FS shader: 1x inst", "2: inst is \"1x\", which is not a plain number"),
        ("a - FS shader: -1 inst", "1: inst is -1e0, outside"),
        ("a - FS shader: nan cycles", "1: cycles is NaN, outside"),
        ("a - FS shader: 1 inst, 2 instrs", "1: inst is given twice"),
        ("a - FS shader: 1 spills:fills", "1: fills is \"\""),
        (
            "title\r\nshader;stage;inst\r\n\r\na;FS;1.200",
            "4: inst is \"1.200\", which may hold a thousands",
        ),
        ("shader;stage;cycles\na;FS;2,5\nb;FS;1.200", "3: cycles is \"1.200\", which mixes"),
        ("shader,stage,inst,cycles\na,FS,1,2,5", "2: 5 cells, where the header has 4"),
        ("shader,stage,inst,cycles\na,FS,1", "2: 3 cells, where the header has 4"),
        ("shader,stage,inst,instrs\n", "1: two columns are named \"inst\""),
        ("shader,stage,inst\nTotal,,12", "2: \"Total\" has no stage"),
        ("shader,stage,inst\na,FS,", "2: \"a\" has neither"),
        ("{\"version\":2,\n\"rows\":3}", "1: format version 2"),
        ("{\"version\":1,\n\"rows\":[{\"shader\":", "2: EOF"),
        ("{}", "1: not rabench's results"),
    ] {
        assert!(refusal(text).starts_with(expected), "{text:?} gave {}", refusal(text));
    }
    assert!(refusal(b"shader,stage,inst\ncaf\xe9,FS,1").contains("not UTF-8"));
    let metrics: Vec<_> = (0..257).map(|n| format!("1 m{n}")).collect();
    assert!(refusal(format!("a - FS shader: {}", metrics.join(", "))).contains("256 metrics"));
    assert!(refusal(format!("{{\"rows\":{}", "[".repeat(9999))).contains("recursion limit"));
}
