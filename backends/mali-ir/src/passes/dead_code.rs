//! Removes the instructions that no effect depends on.
//!
//! Before: the program is valid. After: it is valid and has the same effects, and each instruction
//! has an effect or feeds one. Marking from the effects, instead of counting uses, also finds phis
//! that only feed each other.

use crate::ir::{BlockId, Instruction, Message, Program, Update, Value};

pub fn remove_dead_code(program: &mut Program) {
    // Marking jumps about, so it works on a copy of the operands that is small enough for the cache.
    let mut definitions = vec![(BlockId::ENTRY, 0..0); program.value_count()];
    let (mut reads, mut wanted, mut defined) = (Vec::new(), Vec::new(), Vec::new());
    for block in program.block_ids() {
        for inst in &program[block].instructions {
            if has_effect(inst) {
                wanted.extend(inst.variables_read());
                continue;
            }
            let start = reads.len() as u32;
            reads.extend(inst.variables_read());
            for result in &inst.results {
                definitions[result.index()] = (block, start..reads.len() as u32);
            }
            defined.push(inst.results[0]);
        }
    }
    let mut is_live = vec![false; program.value_count()];
    while let Some(value) = wanted.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            let (_, own) = &definitions[value.index()];
            wanted.extend(&reads[own.start as usize..own.end as usize]);
        }
    }
    defined.retain(|value| !is_live[value.index()]);
    let mut suspects: Vec<_> = defined.iter().map(|value| definitions[value.index()].0).collect();
    suspects.dedup();
    for block in suspects {
        program[block].instructions.retain(|inst| {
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
