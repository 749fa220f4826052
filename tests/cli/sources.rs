//! Sources as people write them, and what a compiler's user passes beside them.

use crate::folder::{Folder, column};

/// A folder with a copy of each file in `tests/sources/`.
fn cases() -> Folder {
    let (folder, root) = (Folder::with(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sources"));
    for entry in walkdir::WalkDir::new(root).into_iter().map(Result::unwrap) {
        let to = folder.path(entry.path().strip_prefix(root).unwrap().to_str().unwrap());
        match entry.file_type().is_dir() {
            true => std::fs::create_dir_all(to).unwrap(),
            false => _ = std::fs::copy(entry.path(), to).unwrap(),
        }
    }
    folder
}

/// The figures of the one row that `arguments` give, which must verify.
#[track_caller]
fn figures<const N: usize>(folder: &Folder, arguments: &str, names: [&str; N]) -> [u32; N] {
    let run = folder.expect(0, &format!("run --format csv --verify {arguments}"));
    assert!(!run.stderr.contains("warning"), "{arguments}: {}", run.stderr);
    names.map(|name| column(&run.stdout, name).concat().parse().expect(arguments))
}

#[test]
fn valid_sources_give_a_row() {
    let folder = cases();
    let valid = "enable-subgroups-unused.wgsl packed-dot.wgsl unused-int64-member.frag subgroup-min.comp \
        byte-storage.vert device-address.comp framebuffer-fetch.frag framebuffer-fetch-arm.frag \
        invariant-varying.frag uniform-array-initialiser.frag depth-range.frag counter-parameter.frag \
        swizzled-specialisation-constant.comp plain-fragment.fs aliased-workgroup-blocks.comp \
        tile-runs-out-of-steps.comp";
    for target in ["bifrost", "valhall"] {
        let run = folder.expect(0, &format!("run --format csv --verify -t {target} {valid}"));
        let executed = column(&run.stdout, "executed_inst");
        assert_eq!(executed.len(), valid.split_whitespace().count());
        assert!(!executed.contains(&String::new()), "{}", run.stderr);
    }
}

#[test]
fn what_cannot_be_compiled_says_what_to_do() {
    let folder = cases();
    for (name, advice) in [
        ("plain-fragment.glsl", "--stage"),
        ("plain-fragment.hlsl", "SPIR-V"),
        ("plain-fragment.spvasm", "spirv-as"),
        ("main-image.frag", "add a `main`"),
        ("override-without-default.wgsl", "--constant"),
        ("external-texture.wgsl", "external textures"),
        ("huge-array.frag", "limit"),
    ] {
        let said = folder.command(&format!("run {name}")).output().unwrap().stderr;
        let said = String::from_utf8(said).unwrap();
        assert!(said.contains(name) && said.contains(advice), "{said}");
    }
}

#[test]
fn an_array_is_bounded_however_its_length_is_spelt() {
    let glsl = |length: &str| {
        format!(
            "#version 450\nout vec4 o;\n{length}\nvoid main() {{ float a[N], b[N]; o = vec4(a == b); }}"
        )
    };
    let folder = Folder::with(&[
        ("hex.frag", &glsl("#define N 0x1000000")),
        ("shift.frag", &glsl("const int M = 12, N = 1 << M + M;")),
        ("call.frag", &glsl("const int N = int(pow(2.0, 24.0));")),
        ("nested.frag", &glsl("#define N 4000][4000")),
        (
            "zero.wgsl",
            "const N = 1 << 26; @fragment fn f() -> @location(0) f32 { let a = array<f32, N>(); return a[1]; }",
        ),
        (
            "global.wgsl",
            "const A = array<array<f32, 9000>, 9000>(); @fragment fn f() -> @location(0) f32 { return A[1][2]; }",
        ),
    ]);
    let run = folder.expect(1, "run .");
    assert_eq!(
        run.stderr
            .lines()
            .filter(|line| line.contains("limit") || line.contains("more than"))
            .count(),
        6,
        "{}",
        run.stderr
    );
}

#[test]
fn arrays_cost_what_they_would_in_a_driver() {
    let folder = cases();
    let table = "constant-table-read-eight-times.frag";
    assert!(!folder.stdout(&format!("compile {table}")).contains("STORE"));
    assert!(figures(&folder, "array-passed-by-value.wgsl", ["inst"]) <= [12]);
    assert_eq!(figures(&folder, "unrolled-tile-8x8.comp", ["loops", "array_bytes"]), [1, 0]);
    let [flat, in_struct] = ["sampler-in-struct-flat.frag", "sampler-in-struct.frag"];
    assert_eq!(figures(&folder, flat, ["inst"]), figures(&folder, in_struct, ["inst"]));

    let indexed = "#version 450\nuniform int i, j; out vec4 o;
        void main() { float a[100]; a[i] = 1.0; o = vec4(a[j]); }";
    folder.write("indexed.frag", indexed);
    assert_eq!(figures(&folder, "indexed.frag", ["array_bytes"]), [400]);
}

#[test]
fn mediump_takes_fewer_instructions_and_registers() {
    let folder = Folder::with(&[]);
    let run = |flags| {
        figures(&folder, &format!("--filter lighting/mobile_* {flags}"), ["inst", "pressure"])
    };
    let (half, full) = (run(""), run("--disable mediump"));
    assert!(half[0] < full[0] && half[1] < full[1], "{half:?} against {full:?}");
}

#[test]
fn flags_reach_the_source() {
    let folder = cases();
    for (name, flags) in [
        ("type-from-command-line.comp", "-D ITEM=float"),
        ("include-search-path.frag", "-I include"),
        ("override-without-default.wgsl", "--constant WIDTH=64"),
        ("plain-fragment.glsl", "--stage fragment"),
    ] {
        assert!(!folder.command(&format!("run {name}")).output().unwrap().status.success());
        assert!(figures(&folder, &format!("{name} {flags}"), ["inst"]) > [0]);
    }
    let sized = |flag| {
        figures(&folder, &format!("size-from-specialisation-constant.comp {flag}"), ["spills"])
    };
    assert_eq!(sized(""), [0]);
    assert!(sized("--constant COLUMNS=16") > [0]);
    assert_eq!(sized("--constant 0=16"), sized("--constant COLUMNS=16"));
    let misspelt =
        folder.expect(0, "run size-from-specialisation-constant.comp --constant COLS=16");
    assert!(misspelt.stderr.contains("lacks a constant"), "{}", misspelt.stderr);
}

#[test]
fn the_gate_runs_a_baseline_with_its_flags() {
    let folder = cases();
    let sources = "type-from-command-line.comp include-search-path.frag override-without-default.wgsl plain-fragment.glsl";
    let flags = "-D ITEM=float -I include --constant WIDTH=64 --stage fragment";
    folder.expect(0, &format!("run {sources} {flags} --format json -o before.json"));
    folder.expect(0, "gate before.json");
}

const MANIFEST: &str = r#"
constants = { COLUMNS = 2 }

[[variant]]
name = "narrow"
source = "size-from-specialisation-constant.comp"

[[variant]]
name = "wide"
source = "size-from-specialisation-constant.comp"
constants = { COLUMNS = 16 }

[[variant]]
name = "integers"
source = "type-from-command-line.comp"
defines = { ITEM = "int" }
"#;

#[test]
fn a_manifest_gives_a_row_for_each_variant() {
    let folder = cases();
    folder.write("kernels.toml", MANIFEST);
    let csv = folder.expect(0, "run kernels.toml --format csv").stdout;
    assert_eq!(column(&csv, "shader"), ["narrow", "wide", "integers"]);
    let spills = column(&csv, "spills");
    assert!(spills[0] == "0" && spills[1] != "0", "{spills:?}");
    folder.refuses("compile kernels.toml", "--variant");
    assert!(folder.expect(0, "compile kernels.toml --variant integers").stdout.contains("LOAD"));

    folder.write("kernels.toml", &MANIFEST.replace("defines", "define"));
    let misspelt = folder.expect(2, "run kernels.toml").stderr;
    assert!(misspelt.contains("kernels.toml:16: unknown field `define`"), "{misspelt}");
}

#[test]
fn a_folder_run_counts_what_it_passes_over() {
    let shader = "void main() { gl_FragColor = vec4(1); }";
    let folder = Folder::with(&[
        ("a.fsh", shader),
        ("b.glsl", &format!("#pragma shader_stage(fragment)\n{shader}")),
        ("c.glsl", shader),
        ("d.hlsl", "float4 main() : SV_Target { return 1; }"),
        ("header.glsl", "float twice(float x) { return x + x; }"),
        ("._a.fsh", "\0\u{5}\u{16}\u{7}"),
    ]);
    let run = folder.expect(0, "run . --format csv");
    assert_eq!(column(&run.stdout, "shader"), ["a.fsh", "b.glsl"]);
    assert!(run.stderr.contains("passed over 2 files"), "{}", run.stderr);
}

#[test]
fn a_cache_changes_nothing_even_if_it_is_damaged() {
    let folder = cases();
    let compile = |item: &str, cache: &str| {
        let mut command =
            folder.command(&format!("compile type-from-command-line.comp -D ITEM={item}"));
        command.env("RABENCH_CACHE", cache);
        crate::folder::Output::of(command, 0).stdout
    };
    let (floats, integers) = (compile("float", ""), compile("int", ""));
    assert_ne!(floats, integers);
    assert_eq!([compile("float", "cache"), compile("int", "cache")], [floats.clone(), integers]);
    let entries =
        Vec::from_iter(folder.path("cache").read_dir().unwrap().map(|it| it.unwrap().path()));
    let times =
        || Vec::from_iter(entries.iter().map(|it| it.metadata().unwrap().modified().unwrap()));
    let written = times();
    assert_eq!((compile("float", "cache"), times(), entries.len()), (floats.clone(), written, 2));
    for entry in &entries {
        let bytes = std::fs::read(entry).unwrap();
        std::fs::write(entry, &bytes[..bytes.len() - 8]).unwrap();
    }
    assert_eq!(compile("float", "cache"), floats);
}
