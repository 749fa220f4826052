//! The operands of a look-up that Bifrost and Valhall encode alike.

use rabench_mali_ir::ir::{Clamp, MuxTest, Opcode};

use crate::builder::{Builder, Scalar, instruction, known};
use crate::math::Bits;

/// A level of detail has 8 bits after the point, and no texture has more levels than this.
const LEVEL_LIMIT: f32 = 16.0;
pub(super) const LEVEL_FRACTION: u32 = 8;

/// Two levels in fixed point, a half each.
pub(super) fn level_word(b: &mut Builder, levels: [Scalar; 2]) -> Scalar {
    let one = (1 << LEVEL_FRACTION) as f32;
    let [low, high] = levels.map(|level| match known(level).map(f32::from_bits) {
        Some(level) => {
            Scalar::constant((level.clamp(-LEVEL_LIMIT, LEVEL_LIMIT) * one) as i32 as u32)
        }
        None => {
            let factors = [level, Scalar::float(1.0 / LEVEL_LIMIT), Scalar::ZERO.negated()];
            let share = b.emit(instruction(Opcode::FmaF32, factors).with(Clamp::MinusOneToOne));
            let steps = b.floats(Bits::B32).scale(share, LEVEL_LIMIT * one);
            b.truncate(Opcode::F32ToS32, steps)
        }
    });
    match known(low).zip(known(high)) {
        Some((low, high)) => Scalar::constant(low & 0xffff | high << 16),
        None => b.pack_halves(low, high),
    }
}

/// Where `direction` meets the cube, in two words.
pub(super) fn cube_words(b: &mut Builder, direction: &[Scalar]) -> [Scalar; 2] {
    // A coordinate in [0, 1] leaves its top three bits to the face.
    let [s, t, face] = cube_coordinates(b, direction);
    [b.mux(MuxTest::Bit, Scalar::constant(u32::MAX >> 3), s, face), t]
}

/// Where `direction` meets the cube: two coordinates in [0, 1], and the face in the top bits.
pub(super) fn cube_coordinates(b: &mut Builder, direction: &[Scalar]) -> [Scalar; 3] {
    let [x, y, z] = [0, 1, 2].map(|axis| direction[axis]);
    let mut choice = instruction(Opcode::Cubeface, [x, y, z]);
    let [major, face] = [(); 2].map(|()| Scalar::from(b.add_result(&mut choice)));
    b.push(choice);
    let minor = [b.op(Opcode::CubeSsel, [z, x, face]), b.op(Opcode::CubeTsel, [y, z, face])];
    let inverse = b.op(Opcode::FrcpF32, [major]);
    let scale = b.floats(Bits::B32).scale(inverse, 0.5);
    let [s, t] = minor.map(|minor| {
        b.emit(
            instruction(Opcode::FmaF32, [scale, minor, Scalar::float(0.5)]).with(Clamp::ZeroToOne),
        )
    });
    [s, t, face]
}

pub(super) fn below(number: Scalar, limit: u32) -> Option<u32> {
    known(number).filter(|&number| number < limit)
}

pub(super) fn shifted(b: &mut Builder, number: Scalar, distance: u32) -> Scalar {
    match known(number) {
        Some(number) => Scalar::constant(number << distance),
        None => b.shl(number, Scalar::constant(distance)),
    }
}

/// The lowest byte of each, lowest first, if all are constants.
pub(super) fn known_bytes(bytes: [Scalar; 4]) -> Option<u32> {
    bytes.iter().rev().try_fold(0, |word, &byte| Some(word << 8 | known(byte)? & 0xff))
}
