//! GLSL: preprocessing, restating, errors and limits.

use super::*;

#[track_caller]
fn code(name: &str, text: &str) -> String {
    compile(&[(name, text)]).remove(0).1.unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Whether the shader stores `value`, when `expression` follows `preamble`.
#[track_caller]
fn evaluates(preamble: &str, expression: &str, value: i32) {
    let shader = |expression: &str| format!("{preamble}\nvoid main() {{ int x = {expression}; }}");
    assert_eq!(code("a.vert", &shader(expression)), code("a.vert", &shader(&value.to_string())));
}

#[test]
fn macros_expand_as_in_c() {
    evaluates("#define F(x, y) x * y\n#define G F", "G(1 + 2, F((3), 4))", 25);
    evaluates("#define A (1)\n#define B(x) x\n#define C() 5", "A + B() B(B(2)) + C()", 8);
    evaluates(
        "#define J(a, b) a ## b\n#define K(a, b) J(a, b)\n#define N 4",
        "K(N, 2) + J(, 1)",
        43,
    );
    evaluates("const int a = 3;\n#define a (a + 1)\n#define I(x) x", "I(I(a))", 4);
    evaluates("#version 420\n#define L 1 + \\\n 2 /* \n */ + 3 // \\\n + 4", "L", 6);
    evaluates("#version 100\n// C:\\\n#define L 6", "L", 6);
    evaluates("#define F(x) x\nconst int a = F(\n#if 0\n1\n#else\n2\n#endif\n);", "a", 2);
    evaluates("#define X 1\nconst int a = X;\n#undef X\n#define X 2", "a * 10 + X", 12);
    evaluates("\n\n", "__LINE__", 4);
}

#[test]
fn conditions_choose_one_branch() {
    for (condition, value) in [
        ("1 + 2 * 3 == 7 && 8 - 2 - 1 == 5", 1),
        ("0x10 >> 2 != 04 || !defined __VERSION__", 2),
        ("defined(UNSET) && 1 / UNSET", 2),
        ("-(1 | 6 & 3 ^ 1) % 2 < ~0 + 1", 1),
    ] {
        let preamble = format!(
            "#if {condition}\n#define V 1\n#elif 1\n#if 0\n#error don't\n#endif\n#define V 2\n\
             #else\n#define V 3\n#endif"
        );
        evaluates(&preamble, "V", value);
    }
}

#[test]
fn a_source_sees_its_own_version() {
    let flavour = "\n#ifdef GL_ES\n#define F 1\n#elif defined(VULKAN)\n#define F 2\n#else\n#define F 0\n#endif";
    for (version, value) in [
        ("", 110),
        ("#version 100", 101),
        ("#version 300 es", 301),
        ("#version 150", 150),
        ("/**/\n # version 460 core", 462),
    ] {
        evaluates(&format!("{version}{flavour}"), "__VERSION__ + F", value);
    }
    let test = |require: &str, version| {
        format!(
            "[require]\n{require}\n[vertex shader]\n#if __VERSION__ != {version}\n#error\n#endif\nvoid main() {{}}"
        )
    };
    assert_eq!(
        code("a.shader_test", &test("GLSL ES >= 1.00", 100)),
        code("a.shader_test", &test("GLSL >= 1.30", 130))
    );
}

#[test]
fn old_glsl_keeps_what_it_does() {
    for (name, text, expected) in [
        (
            "a.frag",
            "uniform sampler2D texture; varying vec2 sample, buffer;
             void main() { gl_FragColor = texture2DLodEXT(texture, sample + buffer, 1.0); }",
            &["OpImageSampleExplicitLod", "OpFAdd", "Location 0"][..],
        ),
        (
            "a.frag",
            "#extension GL_ARB_texture_rectangle : require\nuniform sampler2DRectShadow s;
             void main() { gl_FragData[1] = shadow2DRectProj(s, (gl_TexCoord[2])) * gl_Fog.color; }",
            &["OpImageSampleProjDrefImplicitLod", "OpFMul"],
        ),
        (
            "a.frag",
            "uniform sampler2D s; vec4 texture(sampler2D s, vec2 p) { return texture2D(s, p); }
             float inverse(float x) { return 1.0 / x; } varying vec4 gl_TexCoord[1];
             void main() { gl_FragColor = texture(s, gl_TexCoord[0].xy) * inverse(2.0); }",
            &["OpImageSampleImplicitLod", "OpFDiv"],
        ),
        (
            "a.frag",
            "#version 100\n#extension GL_OES_EGL_image_external : require\nprecision mediump float;
             uniform lowp samplerExternalOES s; lowp vec4 f(highp vec2 p);
             vec4 f(mediump vec2 p) { return texture2D(s, p); }
             void main() { gl_FragColor = f(gl_PointCoord) * gl_DepthRange.far; }",
            &["OpImageSampleImplicitLod", "BuiltIn PointCoord"],
        ),
        (
            "a.vert",
            "#version 120\nattribute float a; uniform float k = 2.0, w[3]; uniform bool on;
             void main() { gl_Position = ftransform(); if (on) gl_FrontColor =
             gl_LightSource[gl_MaxLights - 1].diffuse * gl_TextureMatrixInverse[0] * k * w[2] * a; }",
            &["OpMatrixTimesVector", "OpVectorTimesMatrix", "\"k\"", "\"w\"", "\"on\"", "ArrayStride 16"],
        ),
        (
            "a.frag",
            "#version 330\nstruct M { sampler2D map; float gain; }; uniform M m; out vec4 o;
             flat in vec2 p; layout(shared) uniform U { float u; };
             void main() { o = texture(m.map, p) * m.gain * u; }",
            &["OpImageSampleImplicitLod", "\"gain\"", "Flat"],
        ),
        (
            "a.comp",
            "#version 310 es\nlayout(local_size_x = 4) in; layout(std430) buffer; shared int s;
             buffer B { highp int b[]; }; layout(binding = 0) uniform atomic_uint n;
             void main() { b[atomicCounterIncrement(n)] = s; }",
            &["OpAtomicIAdd", "Workgroup", "LocalSize 4 1 1"],
        ),
        (
            "a.frag",
            "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require
             layout(set = 1, binding = 2) uniform texture2D t; layout(binding = 3) uniform sampler s;
             layout(push_constant) uniform P { vec2 p; }; layout(location = 2) out vec4 o;
             void main() { o = texture(sampler2D(t, s), p) * float16_t(p.x); }",
            &["OpSampledImage", "PushConstant", "DescriptorSet 1", "Location 2", "Float16"],
        ),
    ] {
        let code = code(name, text);
        let is_relaxed = text.starts_with("#version 100");
 assert_eq!(code.contains("RelaxedPrecision"), is_relaxed, "{text}");
for expected in expected {
            assert!(code.contains(expected), "no {expected} from {text}\n{code}");
        }
    }
}

#[test]
fn each_section_of_a_shader_test_has_its_own_outcome() {
    let text = "[require]\nGLSL >= 1.50\n\n[vertex shader]\n#line 90\nvoid main() {\n  x = 1; }\n\
        [geometry shader]\n?\n[fragment shader]\nvoid f();\nvoid main() { float a[2]; a\n[0]\n= 1.0; f(); }\n\
        [fragment shader]\nvoid f() { discard; }\n[vertex program]\n!!ARBvp1.0\n[test]\ndraw rect 0 0 1 1\n";
    let outcomes = compile(&[("a.shader_test", text)]).into_iter().map(|(stage, code)| {
        let code = code.map(|code| code.contains("OpKill").to_string());
        format!("{} {}", stage.unwrap(), code.unwrap_or_else(|error| error.to_string()))
    });
    assert_eq!(
        outcomes.collect::<Vec<_>>(),
        [
            "MESA_SHADER_VERTEX a.shader_test:7: 'x' : undeclared identifier",
            "MESA_SHADER_GEOMETRY not supported: geometry shaders",
            "MESA_SHADER_FRAGMENT true",
            "MESA_SHADER_VERTEX not supported: [vertex program] sections",
        ]
    );
}

#[test]
fn includes_are_found_beside_their_includer() {
    let main = ("s/a.vert", "#include \"lib/b.h\"\n#include <lib/b.h>\nvoid main() { f(); }");
    let header = ("s/lib/b.h", "#pragma once\n#include \"c.h\"");
    let outcome = |last| compile(&[main, header, ("s/lib/c.h", last)]).remove(0).1;
    assert!(outcome("void f() {}").unwrap().contains("OpFunctionCall"));
    assert_eq!(
        outcome("\nvoid f() { y; }"),
        Err(Error::failed("s/lib/c.h:2: 'y' : undeclared identifier"))
    );
    assert!(outcome("#include \"c.h\"").unwrap_err().to_string().contains("limits of 32 deep"));
}

#[test]
fn bad_glsl_is_refused_with_line_and_cause() {
    for (text, expected) in [
        ("", "a.frag: Linking fragment stage: Missing entry point"),
        ("\n#version 123", "a.frag:2: there is no GLSL version `123`"),
        ("int a;\n#version 120", "a.frag:2: #version must come first"),
        ("\n#if 1\n", "a.frag:2: this #if has no #endif"),
        ("#if 1\n#else\n#elif 1", "a.frag:3: #elif after #else"),
        ("#endif", "a.frag:1: #endif without #if"),
        ("#if 1 / 0\n#endif", "a.frag:1: the condition divides by zero"),
        ("#if (1\n#endif", "a.frag:1: the condition ends too early"),
        ("#define F(a,) a", "a.frag:1: the parameters of `F` are malformed"),
        ("#define F(a) a\nF(1, 2)", "a.frag:2: the macro `F` takes 1, not 2"),
        ("#define F(a) a\nF(1", "a.frag:2: the macro `F` lacks its closing"),
        ("#error no MAX_LIGHTS", "a.frag:1: #error no MAX_LIGHTS"),
        ("#include \"b.h\"", "a.frag:1: cannot include b.h"),
        ("\n/* open", "a.frag:2: this comment does not end"),
        ("int a\0;", "a.frag:1: unexpected \"\\0\""),
        (
            "/*\n\n*/ void main() { gl_Color = vec4(1.0); }",
            "a.frag:3: 'assign' : l-value required \"gl_Color\"",
        ),
        (
            "void f() { f(); } void main() { f(); }",
            "a.frag: Linking fragment stage: Recursion detected: f( calling f(",
        ),
        ("#extension GL_X_y : require", "not supported: the extension GL_X_y"),
        ("#version 400\nsubroutine void f();", "not supported: subroutines"),
    ] {
        let refusal = refusal("a.frag", text);
        assert!(refusal.starts_with(expected), "{text:?} gave {refusal}");
    }
}

#[test]
fn sources_past_a_limit_are_refused() {
    let lines = |count, line: fn(usize, usize) -> String| {
        (0..count).map(|n| line(n + 1, n)).collect::<String>()
    };
    let nested = |open: &str, count, close: &str| open.repeat(count) + "1" + &close.repeat(count);
    for (text, expected) in [
        (nested("(", 257, ")"), "brackets nest deeper"),
        (nested("-", 9000, ""), "a statement chains more"),
        (nested("if (a) {} else ", 5000, ""), "a statement chains more"),
        (nested("1, ", 70_000, ""), "a statement chains more"),
        (nested("(", 100, &format!("{})", "+1".repeat(100))), "a statement chains more"),
        (format!("#if {}", nested("(", 300, ")")), "the condition nests deeper"),
        (
            format!("#define D(x) x x\n{}", nested("D(", 60, ")").replace('1', &"a".repeat(999))),
            "macros expand past",
        ),
        (format!("#define I(x) x\n{}", nested("I(", 201, ")")), "macros nest deeper"),
        (
            format!("#define P(x) x##x\n#define D(x) P(x)\n{}", nested("D(", 60, ")")),
            "macros expand past",
        ),
        (lines(40, |n, m| format!("struct S{n} {{ S{m} a, b; }};")), "limit of 262144 parts"),
        (lines(70, |n, m| format!("struct S{n} {{ S{m} a; }};")), "`S65` nests deeper"),
        (
            lines(40, |n, m| format!("const int c{n}[][] = {{ c{m}, c{m} }};")),
            "limit of 262144 parts",
        ),
        (lines(5000, |n, _| format!("void f{n}() {{}}")), "limit of 4096 functions"),
        ("float a[600000], b[600000]; bool c = a == b;".to_owned(), "`b` goes past the limit"),
    ] {
        let refusal = refusal("a.frag", &text);
        assert!(refusal.contains(expected), "{expected}: {refusal}");
    }
}

#[test]
fn long_flat_sources_are_within_the_limits() {
    let table = "-1.0, ".repeat(5000);
    let squares: String = (0..99).map(|n| format!("const int c{} = c{n} * c{n};", n + 1)).collect();
    let statements = "if (x > 0.0) { x = -x; } ".repeat(2000);
    let text = format!(
        "#version 450\nbuffer B {{ float b[1000000]; }}; const float t[] = {{ {table} }};
         const int c0 = 1; {squares} void main() {{ float x = t[c99]; {statements} b[999999] = x; }}"
    );
    assert_eq!(code("a.comp", &text).matches("OpFNegate").count(), 2000);
}

#[test]
fn only_functions_that_are_called_reach_glslang() {
    let library = "struct S { int x; }; int unused() { return lacking; }
        int inner(int x) { return x + 1; } int outer() { return inner(2); } int seed() { return 4; }
        int global = seed();";
    assert!(code("a.vert", &format!("{library} void main() {{ outer(); }}")).contains("OpIAdd"));
    let refusal = refusal("a.vert", &format!("{library} void main() {{ unused(); }}"));
    assert!(refusal.contains("a.vert:1: 'lacking'"), "{refusal}");
}
