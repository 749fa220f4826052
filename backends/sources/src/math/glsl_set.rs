//! The sequence for each function of GLSL.std.450.

use rabench_mali_ir::ir::{Comparison, Opcode, Round, Truth};
use rspirv::spirv::GlslStd450Op as GLOp;

use super::Bits;
use super::call::{Call, Selector};
use super::elementary::Wave;
use super::integer::ONES;
use super::integer::Sign::{Signed, Unsigned};
use crate::builder::{Scalar, Scalars};

pub(super) fn selector(op: GLOp) -> Option<Selector> {
    [common, elementary, geometric, integer, packing].iter().find_map(|table| table(op))
}

/// Whether the sequence for `op` is as good in 16 bits as its result needs to be.
pub(crate) fn can_relax(op: GLOp) -> bool {
    matches!(op, GLOp::Radians | GLOp::Degrees | GLOp::Sqrt | GLOp::InverseSqrt)
        || common(op).or(geometric(op)).is_some()
}

fn common(op: GLOp) -> Option<Selector> {
    Some(match op {
        GLOp::Round | GLOp::RoundEven => |c| c.float(|f, [a]| f.round(a, None)),
        GLOp::Trunc => |c| c.float(|f, [a]| f.round(a, Some(Round::ToZero))),
        GLOp::Floor => |c| c.float(|f, [a]| f.round(a, Some(Round::Down))),
        GLOp::Ceil => |c| c.float(|f, [a]| f.round(a, Some(Round::Up))),
        GLOp::Fract => |c| c.float(|f, [a]| f.split(a, Round::Down).0),
        GLOp::FAbs => |c| c.float(|f, [a]| f.plain(a.absolute())),
        GLOp::FSign => |c| c.float(|f, [a]| f.sign(a)),
        GLOp::FMin | GLOp::NMin => |c| c.float(|f, [a, b]| f.min(a, b)),
        GLOp::FMax | GLOp::NMax => |c| c.float(|f, [a, b]| f.max(a, b)),
        GLOp::FClamp | GLOp::NClamp => |c| c.float(|f, operands| f.clamp(operands)),
        GLOp::FMix => |c| c.float(|f, operands| f.mix(operands)),
        GLOp::Step => {
            |c| c.float(|f, [edge, a]| f.compare_as(Truth::Float, a, Comparison::Ge, edge))
        }
        GLOp::SmoothStep => |c| c.float(|f, operands| f.smoothstep(operands)),
        GLOp::Fma => |c| c.float(|f, [a, b, addend]| f.fma(a, b, addend)),
        GLOp::ModfStruct => |c| {
            let bits = c.bits();
            c.each_pair(|builder, [a]| builder.floats(bits).split(a, Round::ToZero))
        },
        GLOp::FrexpStruct => frexp,
        GLOp::Ldexp => ldexp,
        _ => return None,
    })
}

fn elementary(op: GLOp) -> Option<Selector> {
    Some(match op {
        GLOp::Radians => |c| c.float(|f, [a]| f.scale(a, 1_f32.to_radians())),
        GLOp::Degrees => |c| c.float(|f, [a]| f.scale(a, 1_f32.to_degrees())),
        GLOp::Sin => |c| c.single(|f, [a]| f.wave(Wave::Sine, a)),
        GLOp::Cos => |c| c.single(|f, [a]| f.wave(Wave::Cosine, a)),
        GLOp::Tan => |c| c.single(|f, [a]| f.tan(a)),
        GLOp::Asin => |c| c.single(|f, [a]| f.asin(a)),
        GLOp::Acos => |c| c.single(|f, [a]| f.acos(a)),
        GLOp::Atan => |c| c.single(|f, [a]| f.atan(a, Scalar::float(1.0))),
        GLOp::Atan2 => |c| c.single(|f, operands| f.atan2(operands)),
        GLOp::Sinh => |c| c.single(|f, [a]| f.hyperbolic(a, -1.0)),
        GLOp::Cosh => |c| c.single(|f, [a]| f.hyperbolic(a, 1.0)),
        GLOp::Tanh => |c| c.single(|f, [a]| f.tanh(a)),
        GLOp::Asinh => |c| c.single(|f, [a]| f.asinh(a)),
        GLOp::Acosh => |c| c.single(|f, [a]| f.area(a, -1.0)),
        GLOp::Atanh => |c| c.single(|f, [a]| f.atanh(a)),
        GLOp::Pow => |c| c.single(|f, operands| f.pow(operands)),
        GLOp::Exp => |c| c.single(|f, [a]| f.exp(a)),
        GLOp::Log => |c| c.single(|f, [a]| f.log(a)),
        GLOp::Exp2 => |c| c.single(|f, [a]| f.exp2_of_product(a, Scalar::float(1.0))),
        GLOp::Log2 => |c| c.single(|f, [a]| f.log2(a)),
        GLOp::Sqrt => |c| c.float(|f, [a]| f.sqrt(a)),
        GLOp::InverseSqrt => |c| c.float(|f, [a]| f.inverse_sqrt(a)),
        _ => return None,
    })
}

fn geometric(op: GLOp) -> Option<Selector> {
    Some(match op {
        GLOp::Length => |c| c.vectors(|f, [a]| [f.length(a)]),
        GLOp::Distance => |c| c.vectors(|f, [a, b]| [f.distance(a, b)]),
        GLOp::Cross => |c| c.vectors(|f, [a, b]| f.cross(a, b)).filter(|it| it.len() == 3),
        GLOp::Normalize => |c| c.vectors(|f, [a]| f.normalize(a)),
        GLOp::FaceForward => |c| c.vectors(|f, operands| f.face_forward(operands)),
        GLOp::Reflect => |c| c.vectors(|f, operands| f.reflect(operands)),
        GLOp::Refract => refract,
        GLOp::Determinant => {
            |c| c.matrices(|f, [a]| Some([f.determinant(&a.square()?)][..].into()))
        }
        GLOp::MatrixInverse => |c| c.matrices(|f, [a]| Some(f.inverse(&a.square()?))),
        _ => return None,
    })
}

fn integer(op: GLOp) -> Option<Selector> {
    Some(match op {
        GLOp::SAbs => |c| c.signed(|i, [a]| i.iabs(a)),
        GLOp::SSign => |c| c.signed(|i, [a]| i.iclamp(Signed, [a, ONES, Scalar::constant(1)])),
        GLOp::SMin => |c| c.signed(|i, [a, b]| i.imin(Signed, a, b)),
        GLOp::SMax => |c| c.signed(|i, [a, b]| i.imax(Signed, a, b)),
        GLOp::SClamp => |c| c.signed(|i, operands| i.iclamp(Signed, operands)),
        GLOp::UMin => |c| c.unsigned(|i, [a, b]| i.imin(Unsigned, a, b)),
        GLOp::UMax => |c| c.unsigned(|i, [a, b]| i.imax(Unsigned, a, b)),
        GLOp::UClamp => |c| c.unsigned(|i, operands| i.iclamp(Unsigned, operands)),
        GLOp::FindILsb => |c| c.unsigned(|i, [a]| i.lowest_one(a)),
        GLOp::FindUMsb => |c| c.unsigned(|i, [a]| i.highest_one(a)),
        GLOp::FindSMsb => |c| c.signed(|i, [a]| i.highest_unlike_sign(a)),
        _ => return None,
    })
}

fn packing(op: GLOp) -> Option<Selector> {
    Some(match op {
        GLOp::PackSnorm4x8 => |c| c.pack_normalized::<4>(Signed),
        GLOp::PackUnorm4x8 => |c| c.pack_normalized::<4>(Unsigned),
        GLOp::PackSnorm2x16 => |c| c.pack_normalized::<2>(Signed),
        GLOp::PackUnorm2x16 => |c| c.pack_normalized::<2>(Unsigned),
        GLOp::PackHalf2x16 => |c| c.pack::<2>(|b, pair| b.op(Opcode::V2f32ToV2f16, pair)),
        GLOp::UnpackSnorm4x8 => |c| c.unpack_normalized(Signed, 4),
        GLOp::UnpackUnorm4x8 => |c| c.unpack_normalized(Unsigned, 4),
        GLOp::UnpackSnorm2x16 => |c| c.unpack_normalized(Signed, 2),
        GLOp::UnpackUnorm2x16 => |c| c.unpack_normalized(Unsigned, 2),
        GLOp::UnpackHalf2x16 => |c| c.unpack(2, |b, half| b.op(Opcode::F16ToF32, [half])),
        _ => return None,
    })
}

fn frexp(call: &mut Call) -> Option<Scalars> {
    let bits = call.bits();
    call.each_pair(|builder, [a]| {
        let wide = builder.widen_float(a, bits);
        let mantissa = builder.op(Opcode::FrexpmF32, [wide]);
        (builder.narrow_float(mantissa, bits), builder.op(Opcode::FrexpeF32, [wide]))
    })
}

fn ldexp(call: &mut Call) -> Option<Scalars> {
    let [bits, exponent_bits] = call.exactly()?.each_ref().map(|operand| operand.shape.bits);
    call.each(|builder, [a, exponent]| {
        let wide = [builder.widen_float(a, bits), builder.sign_extend(exponent, exponent_bits)];
        let scaled = builder.op(Opcode::LdexpF32, wide);
        builder.narrow_float(scaled, bits)
    })
}

/// The ratio of the indices may be of another size than the vectors.
fn refract(call: &mut Call) -> Option<Scalars> {
    let [_, _, eta] = call.exactly()?;
    let eta_bits = eta.shape.bits;
    call.vectors(|floats, [incident, normal, eta]| {
        let eta = match (eta_bits, floats.bits) {
            (Bits::B32, bits) => floats.builder.narrow_float(eta[0], bits),
            (_, Bits::B32) => floats.builder.widen_float(eta[0], eta_bits),
            _ => eta[0],
        };
        floats.refract(incident, normal, eta)
    })
}
