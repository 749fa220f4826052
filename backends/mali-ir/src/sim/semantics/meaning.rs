//! Which operation each opcode stands for, and on what type. Both follow from its name.

use std::sync::LazyLock;

use super::subwords::Type;
use crate::ir::Opcode;

/// What an opcode does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// Its results are its sources' words, untouched by any modifier.
    Copy,
    /// It computes one word from one word of each source.
    Compute(Operation, Type),
    /// It takes its branch or discards if a condition holds.
    Test(Test, Type),
    /// It reaches memory.
    Access(Access),
    /// `CUBEFACE`, which has the results of `CUBEFACE1` and `CUBEFACE2_V9`.
    CubeFace,
    /// `SHADDX`
    ShiftAdd64,
    /// It reads other lanes: see [`lanes`](super::lanes).
    CrossLane,
    /// `BARRIER`
    Barrier,
    /// It has no model: see [`fixed`](super::fixed).
    Fixed,
}

/// What a [`Meaning::Compute`] does in each subword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Float(Float),
    Integer(Integer),
    /// From this type to the instruction's.
    Convert(Type),
    /// The result is combined with the third source, if there is one.
    Compare(Option<Logic>),
    /// `CSEL`
    Select,
    /// `MUX`
    Mux,
}

/// An operation with a floating-point result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Float {
    Move,
    /// Subword n is source n, which is a 32-bit float.
    Pack,
    Add,
    AddImmediate,
    AddScaled,
    AddMantissa,
    MultiplyAdd,
    MultiplyAddScaled,
    Scale,
    Min,
    Max,
    Round,
    Reciprocal,
    ReciprocalRoot,
    Mantissa,
    Exp2,
    LogQuotient,
    SineTable,
    CosineTable,
    CubeMajor,
    CubeS,
    CubeT,
}

/// An operation with an integer result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integer {
    Move,
    /// Subword n is the lowest subword of source n.
    Pack,
    /// Two bytes, and then a half.
    PackBytes,
    Add,
    AddImmediate,
    AddCarry,
    Subtract,
    SubtractBorrow,
    Average,
    Multiply,
    /// The products of four pairs of bytes, and the third source.
    DotProduct,
    Absolute,
    ShiftLeft(Logic),
    ShiftRight(Logic),
    ShiftArithmetic,
    LeadingZeros,
    CountOnes,
    Reverse,
    Exponent,
    CubeFace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Logic {
    And,
    Or,
    Xor,
}

impl Logic {
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Logic::And => a & b,
            Logic::Or => a | b,
            Logic::Xor => a ^ b,
        }
    }
}

/// The condition of a branch or discard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    Always,
    /// The first source is compared with the second.
    Pair,
    /// The first source is compared with zero.
    Zero,
    /// The first source is not zero.
    NonZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    /// Of so many bytes.
    Load(usize),
    /// Of so many bytes, from a uniform buffer.
    LoadUniform(usize),
    /// Of so many bytes.
    Store(usize),
    Atomic,
    /// The global address of an offset into a segment.
    SegmentAddress,
    /// The address of a texel or of a vertex's output, and how to convert to its format.
    ElementAddress,
    /// From the address that [`Access::ElementAddress`] gives for the same operands.
    LoadElement,
    LoadConverted,
    StoreConverted,
}

impl Meaning {
    #[inline]
    pub fn of(opcode: Opcode) -> Self {
        static TABLE: LazyLock<Vec<Meaning>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|opcode| decode(opcode.name())).collect());
        TABLE[opcode as usize]
    }
}

fn decode(name: &str) -> Meaning {
    let (stem, suffix) = name.split_once('.').unwrap_or((name, "i32"));
    let bytes = suffix[1..].parse().map_or(0, |bits: usize| bits / 8);
    let word = Type::WORD;
    let float = |operation, ty| Meaning::Compute(Operation::Float(operation), ty);
    match stem {
        "MOV" | "COLLECT" | "SPLIT" => Meaning::Copy,
        "BARRIER" => Meaning::Barrier,
        "CLPER" | "CLPER_OLD" | "WMASK" => Meaning::CrossLane,
        "SHADDX" => Meaning::ShiftAdd64,
        "JUMP" => Meaning::Test(Test::Always, word),
        "DISCARD" if suffix == "b32" => Meaning::Test(Test::NonZero, word),
        "LOAD" => Meaning::Access(Access::Load(bytes)),
        "LD_BUFFER" => Meaning::Access(Access::LoadUniform(bytes)),
        "STORE" => Meaning::Access(Access::Store(bytes)),
        "ATOM" | "ATOM_RETURN" | "ATOM1_RETURN" | "AXCHG" | "ACMPXCHG" | "ACMPSTORE"
            if bytes == 4 =>
        {
            Meaning::Access(Access::Atomic)
        }
        "SEG_ADD" => Meaning::Access(Access::SegmentAddress),
        _ if stem.starts_with("LEA_") => Meaning::Access(Access::ElementAddress),
        "LD_ATTR_TEX" | "LD_TEX" | "LD_TEX_IMM" => Meaning::Access(Access::LoadElement),
        "LD_CVT" => Meaning::Access(Access::LoadConverted),
        "ST_CVT" => Meaning::Access(Access::StoreConverted),
        "CUBEFACE" => Meaning::CubeFace,
        "CUBEFACE1" => float(Float::CubeMajor, Type::F32),
        "CUBE_SSEL" => float(Float::CubeS, Type::F32),
        "CUBE_TSEL" => float(Float::CubeT, Type::F32),
        "FSIN_TABLE" => float(Float::SineTable, Type::F32),
        "FCOS_TABLE" => float(Float::CosineTable, Type::F32),
        "V2F32_TO_V2F16" => float(Float::Pack, Type::V2F16),
        _ => decode_typed(stem, suffix).unwrap_or(Meaning::Fixed),
    }
}

/// The opcodes that have their type in their name.
fn decode_typed(stem: &str, suffix: &str) -> Option<Meaning> {
    if let Some((from, to)) = stem.to_lowercase().split_once("_to_") {
        return Some(Meaning::Compute(Operation::Convert(Type::parse(from)?), Type::parse(to)?));
    }
    let ty = Type::parse(suffix)?;
    let operation = match stem {
        "BRANCH" | "DISCARD" => return Some(Meaning::Test(Test::Pair, ty)),
        "BRANCHZ" | "BRANCHZI" => return Some(Meaning::Test(Test::Zero, ty)),
        "FCMP" | "ICMP" => Operation::Compare(None),
        "FCMP_AND" | "ICMP_AND" => Operation::Compare(Some(Logic::And)),
        "FCMP_OR" | "ICMP_OR" => Operation::Compare(Some(Logic::Or)),
        "CSEL" => Operation::Select,
        "MUX" => Operation::Mux,
        "MKVEC" if suffix == "v2i8" => {
            return Some(Meaning::Compute(Operation::Integer(Integer::PackBytes), Type::WORD));
        }
        "IDPADD" => {
            let sum = Type::WORD.with_class(ty.class);
            return Some(Meaning::Compute(Operation::Integer(Integer::DotProduct), sum));
        }
        _ => float(stem).map(Operation::Float).or(integer(stem).map(Operation::Integer))?,
    };
    Some(Meaning::Compute(operation, ty))
}

fn float(stem: &str) -> Option<Float> {
    Some(match stem {
        "FABSNEG" | "FCLAMP" | "QUIET" => Float::Move,
        "FADD" => Float::Add,
        "FADD_IMM" => Float::AddImmediate,
        "FADD_RSCALE" => Float::AddScaled,
        "FADD_LSCALE" => Float::AddMantissa,
        "FMA" => Float::MultiplyAdd,
        "FMA_RSCALE" => Float::MultiplyAddScaled,
        "LDEXP" => Float::Scale,
        "FMIN" => Float::Min,
        "FMAX" => Float::Max,
        "FROUND" => Float::Round,
        "FRCP" => Float::Reciprocal,
        "FRSQ" => Float::ReciprocalRoot,
        "FREXPM" => Float::Mantissa,
        "FEXP" => Float::Exp2,
        "FLOGD" => Float::LogQuotient,
        _ => return None,
    })
}

fn integer(stem: &str) -> Option<Integer> {
    Some(match stem {
        "SWZ" => Integer::Move,
        "MKVEC" => Integer::Pack,
        // An atomic here never shares its access with other lanes: its second result is zero.
        "IADD" | "ATOM_POST" => Integer::Add,
        "IADD_IMM" => Integer::AddImmediate,
        "IADDC" => Integer::AddCarry,
        "ISUB" => Integer::Subtract,
        "ISUBB" => Integer::SubtractBorrow,
        "HADD" => Integer::Average,
        "IMUL" => Integer::Multiply,
        "IABS" => Integer::Absolute,
        "LSHIFT_AND" => Integer::ShiftLeft(Logic::And),
        "LSHIFT_OR" => Integer::ShiftLeft(Logic::Or),
        "LSHIFT_XOR" => Integer::ShiftLeft(Logic::Xor),
        "RSHIFT_AND" => Integer::ShiftRight(Logic::And),
        "RSHIFT_OR" => Integer::ShiftRight(Logic::Or),
        "RSHIFT_XOR" => Integer::ShiftRight(Logic::Xor),
        "ARSHIFT" => Integer::ShiftArithmetic,
        "CLZ" => Integer::LeadingZeros,
        "POPCOUNT" => Integer::CountOnes,
        "BITREV" => Integer::Reverse,
        "FREXPE" => Integer::Exponent,
        "CUBEFACE2_V9" => Integer::CubeFace,

        _ => return None,
    })
}
