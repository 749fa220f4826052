//! Inputs, outputs and memory, from small sources.

use rabench_mali_ir::ir::{Instruction, Isa, Program};
use rabench_mali_ir::passes::{push_uniforms, remove_dead_code};

use crate::{Dispatch, Error, Language};

fn lower(name: &str, text: &str) -> Result<Program, Error> {
    lower_for(Isa::Bifrost, name, text)
}

fn lower_for(isa: Isa, name: &str, text: &str) -> Result<Program, Error> {
    let text = format!("#version 450\n{text}");
    let language = Language::of(name).unwrap();
    language.lower(crate::Request::plain(name, isa), &text).remove(0).program
}

/// Without its dead code, and with its uniforms pushed.
fn compile(name: &str, text: &str) -> Program {
    compile_for(Isa::Bifrost, name, text)
}

fn compile_for(isa: Isa, name: &str, text: &str) -> Program {
    let mut program = lower_for(isa, name, text).unwrap();
    remove_dead_code(&mut program);
    push_uniforms(&mut program);
    program.validate().unwrap();
    program
}

/// The messages of `program`: the opcode, modifiers and immediates of each.
fn messages(program: &Program) -> Vec<String> {
    let messages = program.instructions().filter(|inst| inst.info().message.is_some());
    let describe = |inst: &Instruction<_>| {
        let modifiers = inst.modifiers.iter().map(|modifier| format!(".{modifier}"));
        let immediates = inst.immediates.iter().map(|(_, number)| format!(" {number}"));
        [inst.opcode.to_string()].into_iter().chain(modifiers).chain(immediates).collect()
    };
    messages.map(describe).collect()
}

const RESULTS: &str = "layout(set = 1, binding = 2) buffer Results { uint results[]; };";

/// Runs `text`, and returns the first `count` of its `results`. Word n of its buffer 0 is n.
/// Both instruction sets must agree.
fn results(text: &str, groups: [u32; 3], count: usize) -> Vec<u32> {
    let [bifrost, valhall] =
        [Isa::Bifrost, Isa::Valhall].map(|isa| results_for(isa, text, groups, count));
    assert_eq!(bifrost, valhall);
    bifrost
}

fn results_for(isa: Isa, text: &str, groups: [u32; 3], count: usize) -> Vec<u32> {
    let program =
        compile_for(isa, "a.comp", &text.replace("void main", &format!("{RESULTS} void main")));
    let mut dispatch = Dispatch::new(&program).bind(1, 2, vec![0; count]);
    if text.contains("binding = 0") {
        dispatch = dispatch.bind(0, 0, 0..64);
    }
    dispatch.run(groups).read(1, 2).to_vec()
}

#[test]
fn members_are_where_their_layout_puts_them() {
    let text = |block| {
        format!(
            "struct Pair {{ uint a; uvec2 b; }};
            layout({block} Data {{
                uint one; uint list[2]; mat2x3 columns; layout(row_major) mat2x3 rows; Pair pairs[2];
            }};
            void main() {{
                mat2x3 whole = rows;
                uvec3 column = floatBitsToUint(rows[one + 1]);
                Pair pair = pairs[one + 1];
                results[0] = list[1];
                results[1] = floatBitsToUint(columns[1][2]);
                results[2] = floatBitsToUint(whole[1][2]);
                results[3] = column.y;
                results[4] = pair.b.y;
            }}"
        )
    };
    assert_eq!(results(&text("std140, binding = 0) uniform"), [1; 3], 5), [8, 18, 29, 25, 39]);
    assert_eq!(results(&text("std430, binding = 0) buffer"), [1; 3], 5), [2, 10, 17, 15, 25]);
}

#[test]
fn halves_are_packed_and_leave_their_neighbours_alone() {
    let program = compile(
        "a.comp",
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) uniform From { uint16_t skipped; uint16_t lone; u16vec3 three; };
        layout(binding = 1) buffer To { u16vec3 copy; uint16_t kept; uint16_t back[2]; };
        void main() { copy = three; back[1] = lone; back[0] = copy.y; }",
    );
    let from = [0x2222_1111, 0, 0x4444_3333, 0x6666_5555];
    let dispatch = Dispatch::new(&program).bind(0, 0, from).bind(0, 1, [u32::MAX; 3]).run([1; 3]);
    assert_eq!(dispatch.read(0, 1), [0x4444_3333, 0xffff_5555, 0x2222_4444]);
    assert_eq!(program.interface.as_ref().unwrap().pushed.len(), 3);
}

#[test]
fn neighbouring_words_move_four_at_a_time() {
    let program = compile(
        "a.comp",
        "struct Six { vec3 a; float b; vec2 c; };
        layout(binding = 0) buffer Data { Six from; Six to; };
        void main() { to = from; }",
    );
    assert_eq!(messages(&program), ["LOAD.i128 0", "LOAD.i64 0", "STORE.i128 0", "STORE.i64 0"]);
}

#[test]
fn an_array_has_as_many_elements_as_fit_in_its_buffer() {
    let text = "struct Three { uint a, b, c; };
        layout(binding = 0) buffer Data { uint head[5]; Three tail[]; };
        void main() { results[0] = tail.length(); results[1] = results.length(); }";
    assert_eq!(results(text, [1; 3], 2), [19, 2]);
}

#[test]
fn push_constants_are_a_buffer_of_their_own() {
    let program = compile(
        "a.comp",
        "layout(push_constant) uniform Push { uint a; };
        layout(binding = 0) uniform Block { uint b; };
        layout(binding = 1) buffer Result { uint difference; };
        void main() { difference = a - b; }",
    );
    let dispatch = Dispatch::new(&program).push_constants([10]).bind(0, 0, [3]).bind(0, 1, [0]);
    assert_eq!(dispatch.run([1; 3]).read(0, 1), [7]);
}

#[test]
fn invocations_know_their_place_and_meet_in_shared_memory() {
    let text = "layout(local_size_x = 3, local_size_y = 2, local_size_z = 2) in;
        shared uint first;
        shared uvec2 ids[12];
        void main() {
            uint own = gl_LocalInvocationIndex;
            first = 12 * gl_WorkGroupID.y;
            ids[own] = uvec2(gl_GlobalInvocationID.y, gl_LocalInvocationID.z);
            barrier();
            results[first + own] = 100 * gl_NumWorkGroups.y + 10 * ids[11 - own].x + ids[11 - own].y;
        }";
    let expected = [211, 201, 210, 200, 231, 221, 230, 220].map(|result| [result; 3]).concat();
    assert_eq!(results(text, [1, 2, 1], 24), expected);
}

#[test]
fn atomics_update_a_word_and_return_what_it_was() {
    let steps = [
        ("atomicExchange(word, 12u)", 0),
        ("atomicAdd(word, 3u)", 12),
        ("atomicAnd(word, 6u)", 15),
        ("atomicOr(word, 3u)", 6),
        ("atomicXor(word, 9u)", 7),
        ("atomicMin(word, 0xffffffffu)", 14),
        ("atomicMax(word, 20u)", 14),
        ("atomicCompSwap(word, 1u, 2u)", 20),
        ("atomicCompSwap(word, 20u, 5u)", 20),
        ("word", 5),
        ("atomicMin(number, -1)", 0),
        ("atomicMax(number, 4)", u32::MAX),
        ("number", 4),
    ];
    let body = steps.iter().enumerate().map(|(at, (step, _))| format!("results[{at}] = {step};"));
    let body: String = body.collect();
    for variables in [
        "shared uint word; shared int number;",
        "layout(binding = 0) buffer Data { uint word; int number; };",
    ] {
        let text = format!("{variables} void main() {{ word = 0; number = 0; {body} }}");
        assert_eq!(results(&text, [1; 3], steps.len()), steps.map(|(_, old)| old), "{variables}");
    }
}

#[test]
fn shared_memory_with_an_initialiser_starts_as_zeros() {
    let text = "#extension GL_EXT_null_initializer : require
        layout(local_size_x = 3) in;
        shared uint words[7] = {};
        void main() { for (int i = 0; i < 7; i++) results[i] = words[i] + 1; }";
    assert_eq!(results(text, [1; 3], 7), [1; 7]);
}

#[test]
fn too_much_shared_memory_is_refused() {
    let error = lower("a.comp", "shared vec4 big[1 << 28]; void main() { big[1].x = 0; }");
    assert!(error.unwrap_err().to_string().contains("shared memory exceeds"));
}

#[test]
fn varyings_are_interpolated_as_they_are_declared_or_asked_for() {
    let program = compile(
        "a.frag",
        "layout(location = 0) in vec2 plain;
        layout(location = 1) centroid in float inside;
        layout(location = 2) in Block { sample float own; flat int index; vec3 list[3]; };
        layout(location = 0) out float sum;
        void main() {
            sum = plain.y + inside + own + list[index].z + list[2].x + gl_FragCoord.z;
            sum += interpolateAtOffset(inside, vec2(0.25)) + interpolateAtSample(inside, 1);
        }",
    );
    let expected = [
        "LD_VAR_IMM.store.center.f32.v2 0",
        "LD_VAR_IMM.store.centroid.f32 1",
        "LD_VAR_IMM.store.sample.f32 2",
        "LD_VAR_FLAT_IMM.s32 3",
        "LD_VAR.store.center.f32.v3",
        "LD_VAR_IMM.store.center.f32.v3 6",
        "LD_VAR_SPECIAL.frag_z.clobber.center.f32",
        "LD_VAR_IMM.store.explicit.f32 1",
        "LD_VAR_IMM.store.sample.f32 1",
        "ATEST",
        "BLEND.f32 4 0",
    ];
    assert_eq!(messages(&program), expected);
}

#[test]
fn a_fragment_is_tested_and_then_blended_into_each_target() {
    let program = compile(
        "a.frag",
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(location = 3) out uvec2 ids;
        layout(location = 1) out f16vec4 halves[2];
        layout(location = 0, index = 1) out vec4 second;
        layout(location = 0) out vec4 colour;
        void main() {
            ids = uvec2(gl_SampleID, gl_SampleMaskIn[0]);
            halves[1] = f16vec4(gl_FrontFacing);
            colour = second = vec4(gl_HelperInvocation);
            gl_FragDepth = 0.5;
            gl_SampleMask[0] = 5;
        }",
    );
    let expected = ["ATEST", "ZS_EMIT.z", "BLEND.f32 4 4", "BLEND.f16 2 0", "BLEND.u32 4 0"];
    assert_eq!(messages(&program), expected);
    let targets = [0, 1, 2, 3].map(|n| program.to_string().contains(&format!("descriptor_{n}")));
    assert_eq!(targets, [true, false, true, true]);
}

#[test]
fn a_vertex_stores_only_the_outputs_that_it_writes() {
    let program = compile(
        "a.vert",
        "layout(location = 0) in mat2x4 columns;
        layout(location = 0) out vec3 unwritten;
        layout(location = 1) out ivec2 ids;
        void main() { gl_Position = columns[1]; ids = ivec2(gl_VertexIndex, gl_InstanceIndex); }",
    );
    let mut messages = messages(&program);
    messages.retain(|message| !message.starts_with("LEA"));
    messages.sort();
    assert_eq!(messages, ["LD_ATTR_IMM.f32.v4 1", "ST_CVT.f32.v4", "ST_CVT.s32.v2"]);
}

#[test]
fn valhall_finds_varyings_by_their_byte_offsets() {
    let text = "layout(location = 0) in vec3 p; layout(location = 0) out vec2 v;
        void main() { vec3 q = p; gl_Position = vec4(q, 1); v = q.xy; }";
    let expected = [
        "LD_ATTR_IMM.table1.f32.v3 0",
        "LEA_BUF_IMM",
        "STORE.i128.pos 0",
        "LEA_BUF_IMM",
        "STORE.i64.vary 16",
    ];
    let vertex = compile_for(Isa::Valhall, "a.vert", text);
    assert_eq!(messages(&vertex), expected);
    assert_eq!(Vec::from_iter(vertex.preloads().iter().map(|reg| reg.index())), [59, 60, 61]);

    let text = "layout(location = 0) flat in int i; layout(location = 1) centroid in vec2 v[20];
        layout(location = 0) out vec2 colour;
        void main() { colour = v[i] + v[2] + v[15]; }";
    let expected = [
        "LD_VAR_BUF_IMM.f32.store.flat32.center.s32 0",
        "LD_VAR_BUF.f32.store.f32.centroid.f32.v2",
        "LD_VAR_BUF_IMM.f32.store.f32.centroid.f32.v2 48",
        "LD_VAR_BUF.f32.store.f32.centroid.f32.v2",
    ];
    assert_eq!(messages(&compile_for(Isa::Valhall, "a.frag", text))[..4], expected);
}

#[test]
fn valhall_builds_an_argument_of_one_into_an_atomic() {
    let text =
        "shared uint n; void main() { atomicAdd(n, 1); atomicAdd(n, 2); atomicCompSwap(n, 1, 2); }";
    let expected =
        ["ATOM1_RETURN.i32.ainc 1", "ATOM_RETURN.i32.aadd 1", "ATOM_RETURN.i32.acmpxchg 1"];
    assert_eq!(messages(&compile_for(Isa::Valhall, "a.comp", text)), expected);
}
