//! Whatever listing the parser accepts, the rest of the compilation takes in its stride.

use rabench_allocators::{Error, Registry};
use rabench_backend::isolate;
use rabench_backend::pipeline::Failure;
use rabench_mali_ir::backend::Compiler;
use rabench_mali_ir::generate::{Settings, generate};
use rabench_mali_ir::ir::{Field, Instruction, Modifier, Opcode, Source, Stage, Value};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const CASES: u64 = 2000;

const OPERANDS: &str = "_ fau.y #0x0 #0x7.neg #0xffffffff u3 u3[1].abs u300 r0 r5 r48 r63 \
    lane-id tls_ptr atest-param blend_descriptor_7[1] program_counter";
const MODIFIERS: &str = "v2 v4 f16 u32 auto lt total m1 tl wls ubo rtz clamp_0_1 rgba acmpxchg \
    aadd ftz skip retrieve conditional table3 flow9";
const FIELDS: [Field; 5] =
    [Field::SrCount, Field::SrCount2, Field::ByteOffset, Field::Index, Field::Shift];
const STAGES: [Stage; 4] = [Stage::Fragment, Stage::Position, Stage::Kernel, Stage::Blend];

fn pick<'a>(words: &'a str, rng: &mut impl Rng) -> &'a str {
    words.split_whitespace().collect::<Vec<_>>().choose(rng).unwrap()
}

/// The listing of `program` with one change, which may well be invalid.
fn mutated(program: &Program, rng: &mut impl Rng) -> String {
    let mut program = program.clone();
    let values = program.value_count();
    let at = rng.random_range(0..program.instructions().count());
    let spare = program.new_value(1);
    let inst = program.instructions_mut().nth(at).unwrap();
    let source = rng.random_range(0..inst.sources.len().max(1));
    match (rng.random_range(0..10), inst.sources.get_mut(source)) {
        // The spare value marks the place for an operand's text.
        (0..2, Some(source)) => *source = spare.into(),
        (2, Some(source)) => *source = Value::new(rng.random_range(0..values)).into(),
        (3, _) => _ = inst.modifiers.try_push(Modifier::from_name(pick(MODIFIERS, rng)).unwrap()),
        (4, _) => inst.modifiers = Default::default(),
        (5, _) => {
            let number = *[0, 1, 2, 5, 16, 0xffff, u32::MAX].choose(rng).unwrap();
            _ = inst.immediates.try_set(*FIELDS.choose(rng).unwrap(), number);
        }
        (6, _) => program.stage = *STAGES.choose(rng).unwrap(),
        _ => change_opcode(inst, rng),
    }
    let marker = format!(" {}", program.number(spare));
    program.to_string().replace(&marker, &format!(" {}", pick(OPERANDS, rng)))
}

/// Takes any opcode with as many results, and gives it as many sources as it needs.
fn change_opcode(inst: &mut Instruction<Value>, rng: &mut impl Rng) {
    let fits = |opcode: &&Opcode| {
        opcode.info().results.is_none_or(|count| usize::from(count) == inst.results.len())
            && (opcode.is_branch() || inst.target.is_none())
    };
    let opcodes: Vec<_> = Opcode::ALL.iter().filter(fits).collect();
    inst.opcode = **opcodes.choose(rng).unwrap();
    let count = inst.info().sources.map_or(inst.sources.len(), usize::from);
    let filler = inst.sources.choose(rng).copied().unwrap_or(Source::ZERO);
    inst.sources.resize(count, filler);
}

/// A small generated program after several mutations that the parser accepts.
fn mutant(seed: u64) -> Program {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (stage, pressure) = (*Settings::STAGES.choose(rng).unwrap(), rng.random_range(8..24));
    let settings =
        Settings { seed, stage, instructions: 30, pressure, depth: 2, ..Settings::default() };
    let mut program = generate(&settings).unwrap();
    for _ in 0..rng.random_range(1..16) {
        if let Ok(mut programs) = parse(&mutated(&program, rng)) {
            program = programs.remove(0);
        }
    }
    program
}

#[test]
fn a_mutated_listing_compiles_or_is_refused_but_never_panics() {
    let registry = Registry::builtin();
    let entries: Vec<_> = registry.defaults().collect();
    let mut compiled = 0;
    for seed in 0..CASES {
        let version = [Version::V7, Version::V6][seed as usize / 7 % 2];
        let compiler = Compiler::new(Bifrost::new(version, [20, 64][seed as usize / 5 % 2]));
        let settings = rabench_backend::Settings { verify: Some(seed), ..Default::default() };
        let entry = entries[seed as usize % entries.len()];
        let mut allocator = registry.resolve(entry.name()).unwrap().instantiate().unwrap();
        let program = mutant(seed);
        let outcome = isolate(|| {
            let front = compiler.front(program.clone(), settings);
            let back = front.and_then(|front| front.back(&mut *allocator, &mut |_, _| {}));
            match back {
                Ok(compiled) => Ok(usize::from(!compiled.code.unwrap().to_string().is_empty())),
                Err(
                    Failure::Backend(rabench_backend::Error::Refused(_))
                    | Failure::Allocator(Error::DoesNotFit(_)),
                ) => Ok(0),
                Err(failure) => Err(failure),
            }
        });
        match outcome {
            Ok(count) => compiled += count,
            Err(cause) => panic!("seed {seed}, with {}: {cause}\n{program}", entry.name()),
        }
    }
    assert!(compiled > CASES as usize / 2, "only {compiled} compiled");
}
