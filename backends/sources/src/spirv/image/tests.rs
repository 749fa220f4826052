//! Textures and storage images, from small sources.

use rabench_mali_ir::ir::Isa::{Bifrost, Valhall};
use rabench_mali_ir::ir::{Field, Instruction, Isa, Opcode, Program, Source, Value};
use rabench_mali_ir::sim::{Inputs, Origin, Place, Space, interpret};

use super::resources::RECORDS;
use crate::builder::known;
use crate::{Error, Language, Request};

fn lower(isa: Isa, name: &str, text: &str) -> Result<Program, Error> {
    let language = Language::of(name).unwrap();
    language.lower(Request::plain(name, isa), text).remove(0).program
}

/// A fragment shader that declares `t` and gives `colour`. It has `v` and `i` from varyings.
fn fragment(isa: Isa, t: &str, colour: &str) -> Program {
    let text = format!(
        "#version 450
        #extension GL_ARB_sparse_texture_clamp : enable
        #extension GL_EXT_nonuniform_qualifier : enable
        layout(binding = 0) {t};
        layout(location = 0) in vec4 v; layout(location = 1) flat in ivec4 i;
        layout(location = 0) out vec4 colour;
        void main() {{ colour = vec4({colour}); }}"
    );
    lower(isa, "a.frag", &text).unwrap()
}

/// A compute shader that declares `t`, and can write `results`.
fn compute(isa: Isa, t: &str, body: &str) -> Program {
    let text = format!(
        "#version 450
        layout(binding = 0) {t};
        layout(binding = 1) buffer Results {{ int results[]; }};
        void main() {{ {body}; }}"
    );
    lower(isa, "a.comp", &text).unwrap()
}

fn is_lookup(inst: &Instruction<Value>) -> bool {
    inst.opcode.to_string().starts_with("TEX")
}

/// Each look-up's opcode or descriptor, and then its immediates.
fn lookups(program: &Program) -> String {
    let describe = |inst: &Instruction<Value>| match inst.sources.get(3) {
        Some(&word) => format!("{:x} {}", known(word).unwrap(), inst.source_width(0)),
        None => {
            let number = |field| inst.immediates.get(field).unwrap();
            format!(
                "{} {} {}",
                inst.opcode,
                number(Field::SamplerIndex),
                number(Field::TextureIndex)
            )
        }
    };
    Vec::from_iter(program.instructions().filter(|inst| is_lookup(inst)).map(describe)).join(", ")
}

/// The words that `program` stores in buffer `number`, if every image has this `record`.
fn stored(program: &Program, number: u64, record: [u32; 5]) -> Vec<u32> {
    let mut inputs = Inputs::new(0);
    for start in (0..8).map(|image| RECORDS + 32 * image) {
        inputs.set(Origin::Memory(Space::Uniform), start.into(), record);
    }
    let effects = interpret(program, &inputs, 10_000).effects.unwrap();
    let is_wanted =
        |place| matches!(place, Place::Memory { address, .. } if address >> 32 == number);
    let writes = effects.writes().iter().filter(|(place, _)| is_wanted(*place));
    writes.map(|(_, word)| word.bits().unwrap()).collect()
}

/// Both instruction sets must agree on them.
fn results(t: &str, body: &str) -> Vec<u32> {
    let [bifrost, valhall] = [Bifrost, Valhall].map(|isa| {
        let program = compute(isa, t, body);
        let buffer = program.interface.as_ref().unwrap().buffers[0].number;
        stored(&program, buffer.into(), [64, 16, 5, 7, 4])
    });
    assert_eq!(bifrost, valhall);
    bifrost
}

/// Sources 1 and 2 and the staged words of the one look-up in `call`, on 64 × 16 × 4 texels.
fn operands(isa: Isa, sampler: &str, call: &str) -> Vec<u32> {
    const PROBE: u32 = 1000;
    let mut program =
        compute(isa, &format!("uniform {sampler} t"), &format!("results[0] = int({call})"));
    let code = &mut program.blocks[0].instructions;
    let sources = code.iter().find(|inst| is_lookup(inst)).unwrap().sources.clone();
    let collect = code.iter().find(|inst| {
        inst.opcode == Opcode::CollectI32 && Source::from(inst.results[0]) == sources[0]
    });
    let staged = collect.map_or(vec![sources[0]], |collect| collect.sources.to_vec());
    let words = sources[1..3].iter().chain(&staged).filter(|word| !word.is_null());
    code.extend(words.zip(0..).map(|(&word, index)| {
        let sources = [word, Source::constant(4 * index), Source::constant(PROBE)];
        Instruction::new(Opcode::StoreI32, [], sources).with_immediate(Field::ByteOffset, 0)
    }));
    stored(&program, PROBE.into(), [64, 16, 4, 7, 1])
}

#[test]
fn each_form_gets_its_instruction() {
    let forms = [
        ("sampler2D t", "texture(t, v.xy)", "TEXS_2D.f32 0 0"),
        ("sampler2D t", "textureLod(t, v.xy, 0)", "TEXS_2D.f32 0 0"),
        ("sampler2D t", "textureProj(t, v)", "TEXS_2D.f32 0 0"),
        ("sampler2D t", "textureOffset(t, v.xy, ivec2(0))", "TEXS_2D.f32 0 0"),
        ("samplerCube t[5]", "texture(t[3], v.xyz)", "TEXS_CUBE.f32 3 3"),
        ("samplerCube t[5]", "texture(t[4], v.xyz)", "f4707844 0"),
        ("sampler1D t", "texture(t, v.x)", "f4747800 0"),
        ("sampler3D t", "texture(t, v.xyz)", "f47c7800 1"),
        ("usampler2D t", "texture(t, v.xy)", "fe787800 0"),
        ("sampler2DShadow t", "texture(t, v.xyz)", "f4797800 1"),
        ("sampler2D t", "textureLod(t, v.xy, v.z)", "f4487800 1"),
        ("sampler2D t", "textureGrad(t, v.xy, v.zw, v.wz)", "f4487800 1"),
        ("sampler2D t", "texture(t, v.xy, v.z)", "f4587800 1"),
        ("sampler2D t", "textureClampARB(t, v.xy, v.z)", "f4587800 1"),
        ("sampler2D t", "texelFetch(t, i.xy, i.z)", "f4186800 1"),
        ("usampler2DMS t", "texelFetch(t, i.xy, i.z)", "fe18e800 2"),
        ("isamplerBuffer t", "texelFetch(t, i.x)", "ff146800 1"),
        ("sampler2D t", "textureGatherOffset(t, v.xy, i.xy, 2)", "f468e800 2"),
        ("samplerCubeArrayShadow t", "textureGather(t, v, 0.5)", "f4436800 3"),
        ("sampler2DArray t[8]", "texture(t[i.x], v.xyz)", "f47a700f 3"),
        ("sampler2D t[]", "texture(t[nonuniformEXT(i.x)], v.xy)", "f478700f 2"),
        ("sampler2D t[200]", "texture(t[20], v.xy)", "f478714c 0"),
        ("sampler2D t[200]", "texture(t[199], v.xy)", "f478700f 2"),
    ];
    for (t, call, expected) in forms {
        assert_eq!(lookups(&fragment(Bifrost, &format!("uniform {t}"), call)), expected, "{call}");
    }
    let input = "layout(input_attachment_index = 0) uniform subpassInputMS t";
    assert_eq!(lookups(&fragment(Bifrost, input, "subpassLoad(t, i.x)")), "f418e800 2");
}

#[test]
fn a_gather_with_four_offsets_is_four_gathers() {
    let call = "textureGatherOffsets(t, v.xy, ivec2[](ivec2(1), ivec2(0), ivec2(2), ivec2(3)))";
    let expected = "f448e800 2, f4486800 1, f448e800 2, f448e800 2";
    assert_eq!(lookups(&fragment(Bifrost, "uniform sampler2D t", call)), expected);
}

#[test]
fn separate_textures_and_samplers_are_numbered_as_they_are_used() {
    let text = "@group(0) @binding(0) var unused: texture_2d<f32>;
        @group(0) @binding(1) var a: texture_2d<f32>;
        @group(0) @binding(2) var b: texture_depth_2d;
        @group(0) @binding(3) var s: sampler;
        @group(0) @binding(4) var c: sampler_comparison;
        @fragment fn main(@location(0) v: vec2f) -> @location(0) vec4f {
            return textureSampleCompare(b, c, v, 0.5) * textureSample(a, s, v) * textureSample(b, s, v);
        }";
    let expected = "f4797800 1, TEXS_2D.f32 1 1, TEXS_2D.f32 1 0";
    assert_eq!(lookups(&lower(Bifrost, "a.wgsl", text).unwrap()), expected);
}

#[test]
fn operands_reach_the_message_in_its_order_and_encoding() {
    let bits = f32::to_bits;
    let call = "textureProjLodOffset(t, vec4(1, 2, 3, 4), 1.5, ivec2(-1, 2))";
    let expected = [bits(0.25), bits(0.5), 0x180, bits(0.75), 0x02ff];
    assert_eq!(operands(Bifrost, "sampler2DShadow", call), expected);
    let call = "textureLod(t, vec3(1, 2, 2.6), -100).x";
    assert_eq!(operands(Bifrost, "sampler2DArray", call), [bits(1.0), bits(2.0), 0xf000, 3]);
    let call = "texelFetchOffset(t, ivec3(5, 6, 7), 2, ivec3(1, 2, -3)).x";
    assert_eq!(operands(Bifrost, "sampler3D", call), [5, 6, 7, 0x200, 0xfd_0201]);
    let call = "texelFetch(t, ivec3(5, 6, 7), 3).x";
    assert_eq!(operands(Bifrost, "sampler2DMSArray", call), [5, 6, 0, 7, 3 << 24]);
    // The face towards -y is the fourth.
    let call = "textureLod(t, vec3(1, -4, 2), 0).x";
    assert_eq!(
        operands(Bifrost, "samplerCube", call),
        [bits(0.625) & !0 >> 3 | 3 << 29, bits(0.25)]
    );
}

#[test]
fn gradients_give_the_level_that_the_specification_does() {
    let cases = [
        ("sampler2D", "vec2(0), vec2(3.0 / 64, 4.0 / 16), vec2(1.0 / 64, 0)", 5.0),
        ("sampler2D", "vec2(0), vec2(0), vec2(0, 1.0 / 64)", 0.25),
        ("sampler1DArray", "vec2(0), 0.25, -0.5", 32.0),
        ("sampler2DRect", "vec2(0), vec2(6, 8), vec2(1)", 10.0),
        ("samplerCube", "vec3(0, 0, 2), vec3(0.5, 0, 0), vec3(0)", 8.0),
        // Only the major axis changes, which moves the point by 2 / 4² of half a face.
        ("samplerCube", "vec3(2, -4, 0), vec3(0), vec3(0, 1, 0)", 4.0),
    ];
    for (sampler, arguments, texels) in cases {
        let level = operands(Bifrost, sampler, &format!("textureGrad(t, {arguments}).x"))[2] as i16;
        assert!(
            (f32::from(level) - 256.0 * f32::log2(texels)).abs() <= 1.0,
            "{arguments}: {level}"
        );
    }
}

#[test]
fn queries_read_the_drivers_records() {
    let size =
        |call| format!("ivec3 s = {call}; results[0] = s.x; results[1] = s.y; results[2] = s.z");
    assert_eq!(results("uniform sampler2DArray t", &size("textureSize(t, 5)")), [2, 1, 5]);
    assert_eq!(results("uniform sampler3D t[2]", &size("textureSize(t[1], 1)")), [32, 8, 2]);
    assert_eq!(results("writeonly uniform imageCubeArray t", &size("imageSize(t)")), [64, 16, 5]);
    assert_eq!(results("uniform sampler2D t", "results[0] = textureQueryLevels(t)"), [7]);
    assert_eq!(results("uniform sampler2DMS t", "results[0] = textureSamples(t)"), [4]);
    let program = fragment(Bifrost, "uniform sampler2D t", "textureQueryLod(t, v.xy), 0, 0");
    assert_eq!(program.instructions().filter(|inst| inst.opcode == Opcode::ClperI32).count(), 8);
}

#[test]
fn storage_images_keep_each_texel_apart() {
    let places = [
        ("iimageBuffer", ["1", "65537", "2"]),
        ("iimage1DArray", ["ivec2(1, 2)", "ivec2(2, 2)", "ivec2(1, 1)"]),
        ("iimage2D", ["ivec2(1, 2)", "ivec2(2, 2)", "ivec2(1, 1)"]),
        ("iimageCube", ["ivec3(1, 2, 3)", "ivec3(1, 2, 4)", "ivec3(1, 3, 3)"]),
        ("iimage2DMSArray", ["ivec3(1, 2, 1), 0", "ivec3(1, 2, 0), 1", "ivec3(1, 2, 1), 1"]),
    ];
    for (image, [a, b, c]) in places {
        let body = format!(
            "imageStore(t, {a}, ivec4(10)); imageStore(t, {b}, ivec4(20)); imageStore(t, {c}, ivec4(30));
            results[0] = imageAtomicAdd(t, {a}, 5); results[1] = imageAtomicCompSwap(t, {b}, 20, 7);
            results[2] = imageLoad(t, {a}).x; results[3] = imageLoad(t, {b}).x;
            results[4] = imageLoad(t, {c}).x"
        );
        let found = results(&format!("layout(r32i) uniform {image} t"), &body);
        assert_eq!(found, [10, 20, 15, 7, 30], "{image}");
    }
}

#[test]
fn each_form_gets_its_valhall_instruction() {
    let forms = [
        ("sampler1D t", "texture(t, v.x)", "TEX_SINGLE.1d.rgba.computed_lod.f32 1"),
        ("usampler2D t", "textureLod(t, v.xy, 0)", "TEX_SINGLE.2d.rgba.zero_lod.u32 2"),
        ("sampler3D t", "texture(t, v.xyz, v.w)", "TEX_SINGLE.3d.rgba.computed_bias.f32 4"),
        ("sampler2D t", "textureGrad(t, v.xy, v.zw, v.wz)", "TEX_SINGLE.2d.rgba.explicit.f32 3"),
        ("samplerCube t[5]", "texture(t[i.x], v.xyz)", "TEX_SINGLE.cube.rgba.computed_lod.f32 2"),
        ("isamplerBuffer t", "texelFetch(t, i.x)", "TEX_FETCH.1d.rgba.s32 1"),
        ("sampler2D t", "texelFetch(t, i.xy, i.z)", "TEX_FETCH.texel_offset.2d.rgba.f32 3"),
        (
            "sampler2D t",
            "textureGatherOffset(t, v.xy, i.xy, 2)",
            "TEX_GATHER.texel_offset.2d.rgba.gather4_b.f32 3",
        ),
        (
            "samplerCubeArrayShadow t",
            "textureGather(t, v, 0.5)",
            "TEX_GATHER.shadow.array_enable.cube.rgba.gather4_r.f32 4",
        ),
    ];
    for (t, call, expected) in forms {
        let program = fragment(Valhall, &format!("uniform {t}"), call);
        let inst = program.instructions().find(|inst| is_lookup(inst)).unwrap();
        let modifiers: String = inst.modifiers.iter().map(|word| format!(".{word}")).collect();
        assert_eq!(format!("{}{modifiers} {}", inst.opcode, inst.source_width(0)), expected);
    }
}

#[test]
fn operands_reach_valhall_in_its_order_and_encoding() {
    const HANDLE: u32 = 0x2000_1800;
    let bits = f32::to_bits;
    let call = "textureProjLodOffset(t, vec4(1, 2, 3, 4), 1.5, ivec2(-1, 2))";
    let expected = [HANDLE, 0, bits(0.25), bits(0.5), bits(0.75), 0x02ff, 0x180];
    assert_eq!(operands(Valhall, "sampler2DShadow", call), expected);
    // The second level is not a constant.
    for level in ["2", "textureQueryLevels(t) - 5"] {
        let call = format!("texelFetchOffset(t, ivec3(5, 6, 7), {level}, ivec3(1, 2, -3)).x");
        assert_eq!(operands(Valhall, "sampler3D", &call), [HANDLE, 0, 5, 6, 7, 0x02fd_0201]);
    }
    let call = "texelFetch(t, ivec3(5, 6, 7), 3).x";
    assert_eq!(operands(Valhall, "sampler2DMSArray", call), [HANDLE, 0, 5, 6, 7, 3 << 16]);
    for index in ["2", "textureQueryLevels(t[0]) - 5"] {
        let call = format!("textureLod(t[{index}], 0.5, 0).x");
        assert_eq!(operands(Valhall, "sampler1D[3]", &call), [HANDLE | 0x2_0002, 0, bits(0.5)]);
    }
}

#[test]
fn an_image_is_the_same_under_a_constant_and_a_computed_index() {
    let body = "imageStore(t[1], 3, ivec4(10)); imageStore(t[0], 3, ivec4(20));
        results[0] = imageLoad(t[imageSize(t[0]) - 63], 3).x";
    assert_eq!(results("layout(r32i) uniform iimage1D t[2]", body), [10]);
}
