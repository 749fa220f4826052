//! Small listings for the tests of the scalar passes. A semicolon ends a line.

use super::remove_dead_code;
use crate::ir::{Opcode, Program, parse};
use crate::sim::{Environment, Inputs, Results, Word, execute};

fn program(blocks: &str) -> Program {
    let listing = format!("shader: MESA_SHADER_COMPUTE\n{}\n", blocks.replace(';', "\n"));
    parse(&listing).unwrap_or_else(|error| panic!("{error} in {blocks}")).remove(0)
}

/// What `pass` makes of `blocks`.
pub(super) fn run(pass: fn(&mut Program), blocks: &str) -> Program {
    let mut program = program(blocks);
    pass(&mut program);
    program.validate().unwrap();
    program
}

/// One block, which has the values 0, 1 and 2 to start with and stores the last result of `body`.
pub(super) fn straight_line(body: &str) -> Program {
    let last = body.rsplit(';').next().unwrap();
    let (body, stored) = match last.split_once(" = ") {
        Some((result, _)) => (body, result),
        None => (&body[..body.len() - last.len()], last),
    };
    let start = "0 = MOV.i32 r0; 1 = MOV.i32 r1; 2 = MOV.i32 r2";
    program(&format!("block0 {{; {start}; {body}; STORE.i32 {stored}, u0, u1, byte_offset:0; }}"))
}

/// Checks that `pass` turns one [`straight_line`] into the other, dead code aside. A body may end
/// in the bare operand that is stored.
pub(super) fn assert_rewrites(pass: fn(&mut Program), before: &str, after: &str) {
    let (mut found, mut expected) = (straight_line(before), straight_line(after));
    pass(&mut found);
    found.validate().unwrap();
    remove_dead_code(&mut found);
    remove_dead_code(&mut expected);
    assert_eq!(found.to_string(), expected.to_string(), "from {before}");
}

/// What a [`straight_line`] of one-word values stores, given its first three.
pub(super) fn outcome(program: &Program, start: [u32; 3]) -> Word {
    let inputs = Inputs::new(0);
    let (mut environment, mut results) = (Environment::new(&inputs), Results::new());
    let mut words = vec![Word::UNDEFINED; program.value_count()];
    for inst in program.instructions() {
        match (inst.opcode, inst.sources[0].operand) {
            (Opcode::StoreI32, operand) => {
                let stored = inst.sources[0].variable().map(|value| words[value.index()]);
                return stored.unwrap_or_else(|| environment.operand(&operand));
            }
            (_, crate::ir::Operand::Preload(reg)) => {
                words[inst.results[0].index()] = start[reg.index()].into();
            }
            _ => {
                execute(inst, |_, value, _| words[value.index()], &mut environment, &mut results);
                words[inst.results[0].index()] = results[0];
            }
        }
    }
    unreachable!("it ends in a store")
}
