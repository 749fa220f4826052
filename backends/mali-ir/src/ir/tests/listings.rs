//! What the parser accepts, and what it makes of it.

use rabench_allocators::Reg;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

#[test]
fn a_listing_prints_as_it_was_read() {
    assert_eq!(parse_one(SAMPLE).to_string(), SAMPLE);
}

#[test]
fn operands_and_modifiers_have_their_meaning() {
    let program = parse_one(SAMPLE);
    let compare = &program.blocks[0].instructions[4];
    let first = Source::from(3).absolute().negated().swizzled(Swizzle::H10);
    let expected = Instruction::new(Opcode::FcmpV2f16, [5], [first, Source::uniform(7, true)]);
    assert_eq!(program.numbered(compare), expected.with(Comparison::Ge).with(Truth::AllOnes));
    assert!(compare.modifiers.contains(Comparison::Ge));
    assert_eq!(compare.modifiers.clamp(), None);
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace(' ', "\t"),
        SAMPLE.replace('\n', "  \n\n"),
        SAMPLE.replace(", ", ","),
        SAMPLE.trim_end().into(),
        SAMPLE.replace('\n', " // déjà vu }\n// shader: no\n"),
        SAMPLE.replace("block2", "block77"),
        SAMPLE.replace("JUMP #0x0 -> block5", "JUMP #0x0"),
    ];
    for text in variants {
        assert_eq!(parse_one(&text), parse_one(SAMPLE), "{text}");
    }
}

#[test]
fn a_dump_without_verbose_gives_its_first_listings() {
    let dump = "\
Starting the application
shader: MESA_SHADER_VERTEX
name: first
impl main {
    block b0:  // preds:
}

block0 {
32      %7 = MOV.i32 r61
32x2    %1 = LD_PKA.i64 %7^, u256
        STORE.i64 %1, u0, u0[1], byte_offset:8
}

block0 {
        r0:r1 = LD_PKA.i64 r61, u256
}
clause_0:
SHADER-DB: MESA_SHADER_POSITION shader: 2 inst
shader: MESA_SHADER_COMPUTE
name: second
block0 {
}
";
    let printed: Vec<_> = parse(dump).unwrap().iter().map(Program::to_string).collect();
    let first = "\
shader: MESA_SHADER_POSITION
block0 {
32      %7 = MOV.i32 r61
32x2    %1 = LD_PKA.i64 %7^, u256
        STORE.i64 %1, u0, u0[1], byte_offset:8
}
";
    assert_eq!(printed, [first, "shader: MESA_SHADER_COMPUTE\nblock0 {\n}\n"]);
}

#[test]
fn programs_in_one_file_have_their_own_values() {
    assert_eq!(parse(&SAMPLE.repeat(2)).unwrap(), [parse_one(SAMPLE), parse_one(SAMPLE)]);
}

#[test]
fn operands_cover_the_registers_that_the_hardware_uses() {
    let cases: [(&str, &[usize], &[usize]); 15] = [
        ("2 = LD_VAR_BUF_IMM.f16.v3.store.f16.f32.center 1, index:0", &[2], &[1]),
        ("2 = LD_VAR_BUF_IMM.f32.v3.store.f32.f16.center 1, index:0", &[3], &[1]),
        ("ST_CVT.auto.v4 1, 1, 1, 1", &[], &[4, 1, 1, 1]),
        ("2 = TEXC 1, 1, 1, #0xf4000000, sr_count:3, sr_count_2:0", &[4], &[3, 1, 1, 1]),
        ("2 = TEXC _, 1, 1, #0xf3000000, sr_count:0, sr_count_2:0", &[2], &[0, 1, 1, 1]),
        ("2, 3 = TEXC_DUAL _, 1, 1, #0x0, sr_count:4, sr_count_2:2", &[4, 2], &[0, 1, 1, 1]),
        ("2 = TEX_SINGLE.2d.rgb.f16 1, u0, u256, sr_count:4", &[2], &[4, 1, 1]),
        ("2 = TEX_GRADIENT.rg.2d 1, u0, u256, sr_count:4", &[2], &[4, 1, 1]),
        ("2 = BLEND.f16 1, 1, u0, u0[1], 1, sr_count:2, sr_count_2:4", &[1], &[2, 1, 1, 1, 4]),
        ("2 = ACMPXCHG.i32 1, 1, 1", &[1], &[2, 1, 1]),
        ("2 = ATOM_RETURN.i32.aadd 1, 1, 1, sr_count:2", &[2], &[1, 1, 1]),
        ("2 = ATOM_RETURN.i32.acmpxchg 1, 1, 1, sr_count:2", &[2], &[2, 1, 1]),
        ("2 = SHADDX.s64 u4, 1, shift:0", &[2], &[2, 2]),
        ("2, 3, 4 = SPLIT.i32 1", &[1, 1, 1], &[3]),
        ("2 = COLLECT.i32 1, _, u0", &[3], &[1, 0, 1]),
    ];
    for (line, results, sources) in cases {
        let text =
            format!("shader: MESA_SHADER_COMPUTE\nblock0 {{\n1 = LOAD.i128 u0, u0[1]\n{line}\n}}");
        let program = parse_one(&text);
        let inst = &program.blocks[0].instructions[1];
        let written: Vec<_> = inst.results.iter().map(|&value| program.width(value)).collect();
        let read: Vec<_> = (0..inst.sources.len()).map(|index| inst.source_width(index)).collect();
        assert_eq!((&written[..], &read[..]), (results, sources), "{line}");
    }
}

#[test]
fn every_opcode_is_found_by_its_name() {
    for &opcode in Opcode::ALL {
        let stem = opcode.name().split('.').next().unwrap();
        let found = Opcode::with_stem(stem).find(|other| other.suffix() == opcode.suffix());
        assert_eq!(found, Some(opcode));
        assert_eq!(opcode.is_branch(), stem.starts_with("BRANCH") || stem == "JUMP", "{opcode}");
    }
}

#[test]
fn code_on_registers_prints_each_register_of_a_vector() {
    let program = parse_one(SAMPLE);
    let split = program.blocks[0].instructions[2].map_variables(|position, value| match position {
        Position::Source(_) => Registers::new(Reg(4), program.width(value)),
        Position::Result(index) => Registers::one(Reg(48).plus(index)),
    });
    assert_eq!(split.to_string(), "r48, r49 = SPLIT.i32 r4:r5");
}

#[test]
fn a_new_value_gets_a_number_that_the_listing_does_not_use() {
    let mut program = parse_one(SAMPLE);
    let value = program.new_value(1);
    assert_eq!(program.number(value), 41);
}

#[test]
fn a_mutated_listing_is_refused_at_a_real_place_or_round_trips() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let original: Vec<_> = SAMPLE.split_inclusive([' ', '\n', '.', ':']).collect();
    let oddities = ["", "é", "\0", "%", "^", "[", "-", "}", "\n", "4294967295 ", "99999999999 "];
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut tokens = original.clone();
        for _ in 0..rng.random_range(1..=3) {
            let pool = if rng.random_ratio(1, 4) { &oddities[..] } else { &original };
            let at = rng.random_range(0..tokens.len());
            tokens.splice(at..at + rng.random_range(0..=1), pool.choose(&mut rng).copied());
        }
        let text = tokens.concat();
        match parse(&text) {
            Ok(programs) => {
                accepted += 1;
                let printed: String = programs.iter().map(Program::to_string).collect();
                assert_eq!(parse(&printed), Ok(programs), "{text}");
            }
            Err(error) => {
                let line = text.split('\n').nth(error.line - 1).unwrap();
                assert!((1..=line.chars().count() + 1).contains(&error.column), "{error}\n{text}");
            }
        }
    }
    assert!(accepted > 100, "only {accepted} mutations got past the validator");
}

#[test]
fn the_example_in_the_manual_prints_as_it_is_written() {
    let manual = std::fs::read_to_string("../../docs/listing.md").unwrap().replace('\r', "");
    let example = manual.split("```\n").nth(1).unwrap();
    assert_eq!(parse_one(example).to_string(), example);
}
