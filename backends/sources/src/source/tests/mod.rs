//! The readers, as far as SPIR-V.

use rspirv::binary::Disassemble;

use super::*;

/// Each shader's stage, and its disassembly or error. `files[0]` is compiled, and can include the rest.
fn compile(files: &[(&str, &str)]) -> Vec<(Option<&'static str>, Result<String>)> {
    let include = |path: &Path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        Ok(file.ok_or(io::ErrorKind::NotFound)?.1.to_owned())
    };
    let (name, text) = files[0];
    let disassemble = |words| rspirv::dr::load_words(words).unwrap().disassemble();
    match Language::of(name)
        .unwrap()
        .compile(Request { include: &include, ..Request::plain(name, Isa::Bifrost) }, text)
    {
        Ok(units) => {
            units.into_iter().map(|unit| (unit.stage, unit.words.map(disassemble))).collect()
        }
        Err(error) => vec![(None, Err(error))],
    }
}

#[track_caller]
fn refusal(name: &str, text: &str) -> String {
    compile(&[(name, text)]).remove(0).1.unwrap_err().to_string()
}

#[test]
fn names_give_languages() {
    assert_eq!(Language::of("a.frag.glsl"), Language::of("b.frag"));
    assert_eq!(Language::of("a.frag.wgsl"), Some(Language::Wgsl));
    assert_eq!(["common.glsl", "frag", "a.frag.bak"].map(Language::of), [None; 3]);
}

#[test]
fn wgsl_entry_points_stand_alone() {
    let shaders = compile(&[(
        "a.wgsl",
        "override gain = 0.75; override unset: f32; /* /* ( */ ( */
         @vertex fn v() -> @builtin(position) vec4f { return vec4f(unset); }
         @fragment fn f() -> @location(0) vec4f { return vec4f(gain); }",
    )]);
    let [(Some("MESA_SHADER_VERTEX"), Err(error)), (Some("MESA_SHADER_FRAGMENT"), Ok(code))] =
        &shaders[..]
    else {
        panic!("{shaders:?}")
    };
    assert!(error.to_string().starts_with("a.wgsl: v: ") && error.to_string().contains("unset"));
    assert!(code.contains(" 0.75\n"), "{code}");
}

#[test]
fn bad_wgsl_is_refused_with_line_and_cause() {
    let doubling = |line: fn(usize) -> String| (0..40).map(line).collect::<String>();
    for (text, expected) in [
        ("\nfn f() { let x = y; }".to_owned(), "a.wgsl:2: no definition in scope"),
        ("fn f() -> f32 {\n\nreturn dot(1u, 2u); }".to_owned(), "a.wgsl:3: "),
        ("fn f() {}".to_owned(), "a.wgsl: there is no entry point"),
        ("fn f() { f(); }".to_owned(), "a.wgsl:1: declaration of `f` is recursive"),
        (format!("\nconst a = 1{};", "+1".repeat(5000)), "a.wgsl:2: a statement chains more"),
        (
            doubling(|n| format!("struct S{n} {{ a: S{0}, b: S{0} }}\n", n + 1)),
            "a.wgsl:1: `S0` has more",
        ),
        (
            doubling(|n| format!("const c{n} = array(c{0}, c{0});\n", n + 1)),
            "a.wgsl:1: `c0` has more",
        ),
        (" ".repeat(MAX_SOURCE_BYTES + 1), "a.wgsl: the source is larger than the limit of 4 MiB"),
    ] {
        let refusal = refusal("a.wgsl", &text);
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[cfg(not(feature = "glsl"))]
#[test]
fn glsl_says_what_it_needs() {
    assert!(refusal("a.frag", "void main() {}").contains("the `glsl` feature"));
}

#[cfg(feature = "glsl")]
mod with_glslang;
