mod arithmetic;
mod memory;
mod programs;
mod rounding;

use super::*;
use crate::ir::{Program, parse};

const STEP_LIMIT: u64 = 10_000;

pub(super) fn program(blocks: &str) -> Program {
    let text = format!("shader: MESA_SHADER_COMPUTE\n{blocks}\n");
    let [program] = parse(&text).unwrap_or_else(|error| panic!("{error}")).try_into().unwrap();
    program
}

/// One block of instructions, which semicolons or line ends separate.
fn straight(lines: &str) -> Program {
    program(&format!("block0 {{\n{}\n}}", lines.replace(';', "\n")))
}

fn effects(program: &Program, inputs: &Inputs) -> Effects {
    interpret(program, inputs, STEP_LIMIT).effects.unwrap()
}

/// What was stored to global memory, by address.
fn stored(program: &Program, inputs: &Inputs) -> Vec<Word> {
    let is_global = |place| matches!(place, Place::Memory { space: Space::Global, .. });
    let effects = effects(program, inputs);
    effects.writes().iter().filter(|write| is_global(write.0)).map(|write| write.1).collect()
}

/// Runs `lines` and returns value 0.
fn value(lines: &str) -> Word {
    let program = straight(&format!("{lines}; STORE.i32 0, #0x0, #0x0, byte_offset:0"));
    stored(&program, &Inputs::new(1))[0]
}

/// Checks a table of instructions, or of lines that define value 0, against their results.
#[track_caller]
fn check(cases: &[(&str, u32)]) {
    for &(lines, expected) in cases {
        let lines = if lines.contains('=') { lines.to_owned() } else { format!("0 = {lines}") };
        assert_eq!(value(&lines), expected.into(), "{lines}");
    }
}
