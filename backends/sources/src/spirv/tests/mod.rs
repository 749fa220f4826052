//! The lowering, on modules that are built here and on what glslang makes of small sources.

mod built;
#[cfg(feature = "glsl")]
mod damage;
#[cfg(feature = "glsl")]
mod sources;

use rabench_mali_ir::ir::{Isa, Opcode, Program};

use super::io::dispatch::Dispatch;
use super::{Result, lower};

/// How many invocations a test's shader has. Each replaces its own word of buffer 0.
const INVOCATIONS: u32 = 24;

fn only_program(words: &[u32]) -> Result<Program> {
    lower(words, crate::Request::plain("a.spv", Isa::Bifrost))?.remove(0).program
}

/// Checks that `program` turns each number below [`INVOCATIONS`] into what `expected` does.
#[track_caller]
fn assert_computes(program: &Program, expected: impl Fn(u32) -> u32) {
    let dispatch = Dispatch::new(program).bind(0, 0, 0..INVOCATIONS).run([1; 3]);
    assert_eq!(dispatch.read(0, 0), (0..INVOCATIONS).map(expected).collect::<Vec<_>>());
}

fn count(program: &Program, opcode: Opcode) -> usize {
    program.instructions().filter(|instruction| instruction.opcode == opcode).count()
}
