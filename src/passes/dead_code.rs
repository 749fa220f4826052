//! Removes the instructions that no effect depends on.
//!
//! Before: the program is valid. After: it is valid and has the same effects, and each instruction
//! has an effect or feeds one. Marking from the effects, instead of counting uses, also finds phis
//! that only feed each other.

use crate::ir::{Instruction, Message, Program, Update, Value};

pub(crate) fn remove_dead_code(program: &mut Program) {
    let mut definitions = vec![None; program.value_count()];
    let mut wanted = Vec::new();
    for inst in program.instructions() {
        if has_effect(inst) {
            wanted.extend(inst.variables_read());
        } else {
            inst.results.iter().for_each(|result| definitions[result.index()] = Some(inst));
        }
    }
    let mut is_live = vec![false; program.value_count()];
    while let Some(value) = wanted.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            wanted.extend(definitions[value.index()].iter().flat_map(|inst| inst.variables_read()));
        }
    }
    for block in &mut program.blocks {
        block.instructions.retain(|inst| {
            has_effect(inst) || inst.results.iter().any(|result| is_live[result.index()])
        });
    }
}

/// Whether `inst` does more than compute its results.
fn has_effect(inst: &Instruction<Value>) -> bool {
    use Message::*;
    match inst.info().message {
        Some(Atest | Atomic | Barrier | Blend | DepthStencil | Job | Store) => true,
        // It leaves interpolation state for a later load to retrieve.
        Some(Varying) if inst.modifiers.contains(Update::Conditional) => true,
        _ => inst.results.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse;

    #[test]
    fn only_effects_and_what_feeds_them_stay() {
        let listing = "shader: MESA_SHADER_COMPUTE
block0 {
   0 = LOAD.i64 u0, u0[1], byte_offset:0
   1, 2 = SPLIT.i32 0
   3 = LOAD.i32 1, 2, byte_offset:0 // dead
} -> block1
block1 {
   4 = PHI 3, 5 // dead
   5 = FADD.f32 4, 2 // dead
   6 = AXCHG.i32 u1, u0, u0[1]
   BRANCHZ.i16.eq 1.h00, #0x0 -> block1
} -> block1 block2 from block0 block1
block2 {
} from block1
";
        let mut program = parse(listing).unwrap().remove(0);
        remove_dead_code(&mut program);
        assert!(program.to_string().lines().eq(listing.lines().filter(|l| !l.ends_with("dead"))));
    }
}
