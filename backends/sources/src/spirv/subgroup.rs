//! Subgroup operations, from `CLPER`, which reads another lane, and `WMASK`, which takes a vote.

use half::f16;
use rabench_mali_ir::ir::Comparison::{Eq, Ne};
use rabench_mali_ir::ir::{Modifier, Opcode, Special};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, GlslStd450Op as GLOp, GroupOperation, Op};
use smallvec::smallvec;

use super::context::Context;
use super::lowering::shape;
use super::operands::Operands;
use super::types::TypeKind;
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::math::{self, Bits, Shape, Sign::Unsigned};
use crate::{Error, Result, ensure};

const ONE: Scalar = Scalar::constant(1);
const TRUE: Scalar = Scalar::constant(u32::MAX);
const LANE: Scalar = Scalar::special(Special::LaneId, false);

impl Builder {
    fn warp_size(&self) -> u32 {
        self.program.isa.warp_size()
    }

    /// A bit for each lane that runs and has `condition`.
    fn ballot(&mut self, condition: Scalar) -> Scalar {
        self.emit(instruction(Opcode::Wmask, [condition]).with(self.program.isa.whole_warp()))
    }

    fn shuffle(&mut self, words: &[Scalar], lane: Scalar) -> Scalars {
        let size = self.program.isa.whole_warp();
        let read = |&word: &Scalar| match known(word) {
            Some(_) => word,
            None => self
                .emit(instruction(Opcode::ClperI32, [word, lane]).with(size).with(Modifier::Zero)),
        };
        words.iter().map(read).collect()
    }

    fn first_lane(&mut self) -> Scalar {
        let running = self.ballot(TRUE);
        self.lowest_one(running)
    }

    fn for_all(&mut self, condition: Scalar) -> Scalar {
        let fails = self.not(condition);
        let failing = self.ballot(fails);
        self.icmp(Unsigned, failing, Eq, Scalar::ZERO)
    }

    /// The bits of the lanes below `LANE + more`.
    fn lanes_below(&mut self, more: u32) -> Scalar {
        let bit = self.shl(Scalar::constant(1 << more), LANE);
        self.isub(bit, ONE)
    }

    fn whole_warp(&self) -> Scalar {
        Scalar::constant((1 << self.warp_size()) - 1)
    }

    fn has_bit(&mut self, mask: Scalar, index: Scalar) -> Scalar {
        let shifted = self.shr(mask, index);
        let bit = self.and(shifted, ONE);
        self.icmp(Unsigned, bit, Ne, Scalar::ZERO)
    }
}

/// A mask of lanes, which has four words in a shader.
fn mask(word: Scalar) -> Scalars {
    smallvec![word, Scalar::ZERO, Scalar::ZERO, Scalar::ZERO]
}

/// The built-in `name`, if it is one of the subgroup's that any stage has.
pub(super) fn built_in(b: &mut Builder, name: BuiltIn) -> Option<Scalars> {
    let mut others = |more| {
        let below = b.lanes_below(more);
        mask(b.xor(below, b.whole_warp()))
    };
    Some(match name {
        BuiltIn::SubgroupGeMask => others(0),
        BuiltIn::SubgroupGtMask => others(1),
        BuiltIn::SubgroupLtMask => mask(b.lanes_below(0)),
        BuiltIn::SubgroupLeMask => mask(b.lanes_below(1)),
        BuiltIn::SubgroupEqMask => mask(b.shl(ONE, LANE)),
        BuiltIn::SubgroupSize => smallvec![Scalar::constant(b.warp_size())],
        BuiltIn::SubgroupLocalInvocationId => smallvec![b.op(Opcode::MovI32, [LANE])],
        _ => return None,
    })
}

/// The result of `inst`, if it is a subgroup operation.
pub(super) fn lower(cx: &mut Context, inst: &Instruction) -> Result<Option<Scalars>> {
    let name = inst.class.opname;
    // The older ones have no scope before their operands.
    let Some(first) = [("Subgroup", 0), ("GroupNonUniform", 1)]
        .iter()
        .find(|it| name.starts_with(it.0))
        .map(|it| it.1)
    else {
        return Ok(None);
    };
    if let Some(&Operand::GroupOperation(extent)) = inst.operands.get(1) {
        return collective(cx, inst, extent).map(Some);
    }
    let operand =
        |index| inst.id(first + index).map_or(Ok(smallvec![Scalar::ZERO]), |id| cx.scalars(id));
    let (value, second) = (operand(0)?, operand(1)?);
    ensure!(!value.is_empty() && !second.is_empty(), "an operand holds no number");
    let (word, second, b) = (value[0], second[0], &mut cx.builder);
    let lane = match inst.class.opcode {
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::SubgroupReadInvocationKHR => second,
        Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => b.first_lane(),
        Op::GroupNonUniformShuffleXor => b.xor(LANE, second),
        Op::GroupNonUniformShuffleUp => b.isub(LANE, second),
        Op::GroupNonUniformShuffleDown => b.iadd(LANE, second),
        Op::GroupNonUniformQuadSwap => {
            b.xor(LANE, Scalar::constant(known(second).unwrap_or(0).wrapping_add(1)))
        }
        Op::GroupNonUniformQuadBroadcast => within_cluster(b, second, 4),
        Op::GroupNonUniformRotateKHR => {
            let size = inst.id(3).map_or(Ok(b.warp_size()), |id| cx.module.constant_word(id))?;
            let onward = b.iadd(LANE, second);
            within_cluster(b, onward, size)
        }
        Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => return Ok(Some(mask(b.ballot(word)))),
        Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => {
            return all_equal(cx, inst.id(first)?).map(Some);
        }
        opcode => return Ok(vote(b, opcode, word, second).map(|truth| smallvec![truth])),
    };
    Ok(Some(b.shuffle(&value, lane)))
}

/// The lane with number `index`, modulo `size`, in this one's cluster.
fn within_cluster(b: &mut Builder, index: Scalar, size: u32) -> Scalar {
    let low = size.wrapping_sub(1);
    let (first, offset) =
        (b.and(LANE, Scalar::constant(!low)), b.and(index, Scalar::constant(low)));
    b.or(first, offset)
}

fn vote(b: &mut Builder, opcode: Op, word: Scalar, index: Scalar) -> Option<Scalar> {
    Some(match opcode {
        Op::GroupNonUniformElect => {
            let first = b.first_lane();
            b.icmp(Unsigned, LANE, Eq, first)
        }
        Op::GroupNonUniformAll | Op::SubgroupAllKHR => b.for_all(word),
        Op::GroupNonUniformAny | Op::SubgroupAnyKHR => {
            let holding = b.ballot(word);
            b.icmp(Unsigned, holding, Ne, Scalar::ZERO)
        }
        Op::GroupNonUniformInverseBallot => b.has_bit(word, LANE),
        Op::GroupNonUniformBallotBitExtract => b.has_bit(word, index),
        Op::GroupNonUniformBallotFindLSB => b.lowest_one(word),
        Op::GroupNonUniformBallotFindMSB => {
            let lanes = b.and(word, b.whole_warp());
            b.highest_one(lanes)
        }
        _ => return None,
    })
}

fn all_equal(cx: &mut Context, id: u32) -> Result<Scalars> {
    let (ty, own) = (cx.module.type_of(id)?, cx.scalars(id)?);
    let (shape, b) = (shape(cx.module, ty)?, &mut cx.builder);
    let is_float = matches!(cx.module.scalar_kind(ty)?, TypeKind::Float { .. });
    let lane = b.first_lane();
    let operands = [b.shuffle(&own, lane), own].map(|scalars| math::Operand { shape, scalars });
    let test = if is_float { Op::FOrdEqual } else { Op::IEqual };
    let equal = math::core(b, test, Shape { bits: Bits::B32, ..shape }, &operands)
        .expect("it is arithmetic")?;
    let all = equal.into_iter().fold(TRUE, |all, one| b.and(all, one));
    Ok(smallvec![b.for_all(all)])
}

/// How two lanes' values combine.
#[derive(Clone, Copy)]
enum Combine {
    Core(Op),
    Glsl(GLOp),
}

/// The operation of a scan, and the bits of the number that it leaves unchanged.
fn combination(opcode: Op, bits: Bits) -> Option<(Combine, u64)> {
    use Combine::{Core, Glsl};
    let float = |it: f32| {
        if bits == Bits::B16 { f16::from_f32(it).to_bits().into() } else { it.to_bits().into() }
    };
    let sign = 1 << (bits.count() - 1);
    Some(match opcode {
        Op::GroupNonUniformIAdd => (Core(Op::IAdd), 0),
        Op::GroupNonUniformFAdd => (Core(Op::FAdd), 0),
        Op::GroupNonUniformIMul => (Core(Op::IMul), 1),
        Op::GroupNonUniformFMul => (Core(Op::FMul), float(1.0)),
        Op::GroupNonUniformSMin => (Glsl(GLOp::SMin), sign - 1),
        Op::GroupNonUniformUMin => (Glsl(GLOp::UMin), u64::MAX),
        Op::GroupNonUniformFMin => (Glsl(GLOp::FMin), float(f32::INFINITY)),
        Op::GroupNonUniformSMax => (Glsl(GLOp::SMax), sign),
        Op::GroupNonUniformUMax => (Glsl(GLOp::UMax), 0),
        Op::GroupNonUniformFMax => (Glsl(GLOp::FMax), float(f32::NEG_INFINITY)),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => {
            (Core(Op::BitwiseAnd), u64::MAX)
        }
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => (Core(Op::BitwiseOr), 0),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => (Core(Op::BitwiseXor), 0),
        _ => return None,
    })
}

/// A reduction or a scan, over whichever lanes run.
///
/// Each lane points at the nearest one below it that runs. In each step it takes in that lane's sum
/// and then points where that lane did, which doubles its reach (Wyllie's list ranking, 1979).
fn collective(cx: &mut Context, inst: &Instruction, extent: GroupOperation) -> Result<Scalars> {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
    let (shape, mut sums) = (shape(cx.module, inst.ty()?)?, cx.scalars(inst.id(2)?)?);
    ensure!(!sums.is_empty(), "its operand holds no number");
    let b = &mut cx.builder;
    let size = match extent {
        ClusteredReduce => cx.module.constant_word(inst.id(3)?)?.clamp(1, b.warp_size()),
        Reduce | InclusiveScan | ExclusiveScan => b.warp_size(),
        _ => return Err(Error::skipped("partitioned subgroup operations")),
    };
    if inst.class.opcode == Op::GroupNonUniformBallotBitCount {
        let lanes = if extent == Reduce {
            b.whole_warp()
        } else {
            b.lanes_below((extent == InclusiveScan).into())
        };
        let counted = b.and(sums[0], lanes);
        return Ok(smallvec![b.op(Opcode::PopcountI32, [counted])]);
    }
    let (combine, identity) =
        combination(inst.class.opcode, shape.bits).ok_or_else(|| inst.unsupported())?;
    let mut running = b.ballot(TRUE);
    if size < b.warp_size() {
        let first = b.and(LANE, Scalar::constant(!(size - 1)));
        let cluster = b.shl(Scalar::constant((1 << size) - 1), first);
        running = b.and(running, cluster);
    }
    let below = b.lanes_below(0);
    let earlier = b.and(running, below);
    let mut left = earlier;
    for _ in 0..size.ilog2() {
        let lane = b.highest_one(left);
        let operands =
            [b.shuffle(&sums, lane), sums.clone()].map(|scalars| math::Operand { shape, scalars });
        let combined = match combine {
            Combine::Core(op) => math::core(b, op, shape, &operands),
            Combine::Glsl(op) => math::glsl(b, op, shape, &operands),
        };
        let combined = combined.expect("it is arithmetic")?;
        sums = combined.into_iter().zip(sums).map(|(new, old)| b.select(left, new, old)).collect();
        let further = b.shuffle(&[left], lane)[0];
        left = b.select(left, further, Scalar::ZERO);
    }
    if extent == InclusiveScan {
        return Ok(sums);
    }
    let lane = b.highest_one(if extent == ExclusiveScan { earlier } else { running });
    let mut totals = b.shuffle(&sums, lane);
    if extent == ExclusiveScan {
        for (at, total) in totals.iter_mut().enumerate() {
            let shift = if shape.bits == Bits::B64 { at % 2 * 32 } else { 0 };
            *total = b.select(earlier, *total, Scalar::constant((identity >> shift) as u32));
        }
    }
    Ok(totals)
}
