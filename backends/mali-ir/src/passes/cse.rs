//! Computes each expression once on any path.
//!
//! Before: the program is valid. After: it is valid and computes the same. Where an instruction's
//! results depend only on its operands and a like one dominates it, its readers read that one,
//! unless it is too far back.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::operands::reads_whole_words;
use super::rewrite::{Inst, Src, drop_unreachable, rewrite};
use crate::ir::{BlockId, Comparison, Dominators, Message, Opcode, Operand, Program};
use crate::sim;

/// Over how many instructions a result is sure to be kept for reuse. It never is over twice as many.
/// Without a limit, pressure would grow with a program's length, and a spill costs more than most
/// instructions.
const REACH: usize = 2048;

pub fn share_common_subexpressions(program: &mut Program) {
    drop_unreachable(program);
    let dominators = Dominators::new(&program.blocks);
    let varyings_have_state = program.instructions().any(Inst::shares_interpolation);
    // Where the latest instance of each is, in this stretch and the last. Once the walk has left
    // the blocks that it dominates, it rarely returns to them.
    let [mut known, mut older] =
        [(); 2].map(|()| HashMap::<u64, (BlockId, u32), FixedState>::default());
    let mut visited = 0;
    rewrite(program, |rewriter, inst| {
        visited += 1;
        if visited % REACH == 0 {
            std::mem::swap(&mut known, &mut older);
            known.clear();
        }
        if !is_pure(&inst, varyings_have_state) {
            return rewriter.keep(inst);
        }
        let (here, key) = (rewriter.block(), expression(&inst));
        // A phi's sources mean something only in its own block, and other lanes run another.
        let reaches = |block| match inst.opcode {
            Opcode::Phi => block == here,
            _ if inst.is_subgroup_operation() => block == here,
            _ => dominators.dominates(block, here),
        };
        let hash = known.hasher().hash_one(&key);
        let place =
            known.get(&hash).or_else(|| older.get(&hash)).filter(|&&(block, _)| reaches(block));
        match place.map(|&(block, index)| &rewriter.program()[block].instructions[index as usize]) {
            Some(twin) if twin.results.len() >= inst.results.len() && expression(twin) == key => {
                for (&result, earlier) in inst.results.iter().zip(twin.results.clone()) {
                    rewriter.share(result, earlier);
                }
            }
            _ => {
                known.insert(hash, (here, rewriter.program()[here].instructions.len() as u32));
                rewriter.keep(inst);
            }
        }
    });
}

/// Whether `inst` has no effect, and gives the same results whenever its sources are the same.
fn is_pure(inst: &Inst, varyings_have_state: bool) -> bool {
    use Opcode::*;
    match inst.info().message {
        None => match inst.opcode {
            // A move that is left is there to put its source in a register.
            MovI32 | AtomPostI32 => false,
            Phi | Cubeface | SegAddI64 | ClperI32 | ClperOldI32 | Wmask => true,
            _ => sim::is_exact(inst) && !inst.results.is_empty(),
        },
        Some(Message::Texture) => true,
        Some(Message::Varying | Message::VaryingTexture) => !varyings_have_state,
        Some(Message::Load) => inst.loads_uniforms(),
        // Images can be written, and the clock runs.
        Some(Message::Attribute) => {
            !matches!(inst.opcode, LdAttrTex | LdTex | LdTexImm | LdGclkU64)
        }
        Some(_) => false,
    }
}

/// `inst` without its results, and with sources that commute in a fixed order.
fn expression(inst: &Inst) -> Inst {
    let mut key = inst.clone();
    key.results.clear();
    if commutes(inst) && reads_whole_words(inst) {
        key.sources[..2].sort_unstable_by_key(rank);
    }
    key
}

fn commutes(inst: &Inst) -> bool {
    use Opcode::*;
    match inst.opcode {
        FaddF32 | FaddV2f16 | FmaF32 | FmaV2f16 | FminF32 | FminV2f16 | FmaxF32 | FmaxV2f16 => true,
        IaddS32 | IaddU32 | ImulI32 => true,
        LshiftAndI32 | LshiftOrI32 | LshiftXorI32 => {
            inst.sources[2].operand == Operand::Constant(0)
        }
        FcmpF32 | IcmpI32 => {
            inst.modifiers.contains(Comparison::Eq) || inst.modifiers.contains(Comparison::Ne)
        }
        _ => false,
    }
}

fn rank(source: &Src) -> (u8, usize, bool, bool) {
    let (kind, number) = match source.operand {
        Operand::Variable(value) => (0, value.index()),
        Operand::Uniform { slot, high } => (1, 2 * usize::from(slot) + usize::from(high)),
        Operand::Constant(bits) => (2, bits as usize),
        _ => (3, 0),
    };
    (kind, number, source.abs, source.neg)
}

#[cfg(test)]
mod tests {
    use super::super::testing::{assert_rewrites, run};
    use super::share_common_subexpressions as cse;

    #[test]
    fn only_commuting_sources_may_be_swapped() {
        assert_rewrites(
            cse,
            "3 = FADD.f32 0, 1.neg; 4 = FADD.f32 1.neg, 0; 5 = FMAX.f32 3, 4",
            "3 = FADD.f32 0, 1.neg; 5 = FMAX.f32 3, 3",
        );
        let differences = "3 = ISUB.s32 0, 1; 4 = ISUB.s32 1, 0; 5 = IMUL.i32 3, 4";
        assert_rewrites(cse, differences, differences);
    }

    #[test]
    fn only_loads_of_what_cannot_change_are_shared() {
        let twice = |load| format!("3 = {load}; 4 = {load}; 5 = IADD.u32 3, 4");
        let (uniform, global) =
            ("LOAD.i32.ubo 0, 1, byte_offset:0", "LOAD.i32 0, 1, byte_offset:0");
        assert_rewrites(cse, &twice(uniform), &format!("3 = {uniform}; 5 = IADD.u32 3, 3"));
        assert_rewrites(cse, &twice(global), &twice(global));
    }

    #[test]
    fn a_result_is_not_kept_for_a_reader_that_is_far_away() {
        for (gap, count) in [(super::REACH - 1, 1), (2 * super::REACH, 2)] {
            let stores = "STORE.i32 0, u0, u0[1], byte_offset:0; ".repeat(gap);
            let text = format!("block0 {{; 0 = FRCP.f32 u0; {stores}1 = FRCP.f32 u0; }}");
            assert_eq!(run(cse, &text).to_string().matches("FRCP").count(), count);
        }
    }

    #[test]
    fn an_expression_is_shared_only_where_it_dominates() {
        let program = run(
            cse,
            "block0 {; 0 = FRCP.f32 u0; BRANCHZ.i16.eq 0.h00, #0x0 -> block2; } -> block2 block1
             block1 {; 1 = FRCP.f32 u0; 2 = FRSQ.f32 1; } -> block2 from block0
             block2 {; 3 = FRSQ.f32 0; } from block0 block1",
        );
        let listing = program.to_string();
        assert_eq!((listing.matches("FRCP").count(), listing.matches("FRSQ").count()), (1, 2));
    }
}
