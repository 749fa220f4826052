//! Rounding, against the standard library and against its definition.

use half::f16;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::ir::{Instruction, Opcode, Round, Source};

fn compute(opcode: Opcode, round: Option<Round>, sources: &[u32]) -> u32 {
    let plain = Instruction::new(opcode, [()], sources.iter().map(|&bits| Source::constant(bits)));
    let instruction = round.into_iter().fold(plain, Instruction::with);
    let (inputs, mut results) = (Inputs::new(0), Results::new());
    let unread = |_, (), _| Word::UNDEFINED;
    execute(&instruction, unread, &mut Environment::new(&inputs), &mut results);
    results[0].bits().unwrap()
}

#[test]
fn multiply_add_rounds_once() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for round in 0..50_000 {
        let [a, b, mut c] = rng.random::<[u32; 3]>().map(f32::from_bits);
        if round % 2 == 0 {
            // Nearly cancelling sums show a rounded product.
            c = f32::from_bits((-a * b).to_bits() ^ rng.random_range(0..4));
        }
        let found = f32::from_bits(compute(Opcode::FmaF32, None, &[a, b, c].map(f32::to_bits)));
        let expected = a.mul_add(b, c);
        let agree = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
        assert!(agree, "{a:e} * {b:e} + {c:e} is {expected:e}, not {found:e}");
    }
}

#[test]
fn a_term_too_small_for_a_double_still_decides_the_rounding() {
    check(&[
        // The product lies exactly between two floats.
        ("FMA.f32 #0x3f800800, #0x3f800800, #0x1", 0x3f80_1001),
        ("FMA.f32 #0x3f800800, #0x3f800800, #0x0", 0x3f80_1000),
        ("FADD.f32.rtp #0x3f800000, #0x1", 0x3f80_0001),
        ("FADD.f32.rtz #0x3f800000, #0x1.neg", 0x3f7f_ffff),
        ("FADD.f32.rtn #0xbf800000, #0x1.neg", 0xbf80_0001),
        ("FADD.f32.rto #0x3f800000, #0x1", 0x3f80_0001),
        ("FADD.f32.rtn #0x7f7fffff, #0x7f7fffff", 0x7f7f_ffff),
    ]);
}

#[test]
fn each_mode_picks_the_right_neighbour_between_any_two_halves() {
    for below in 0..0x7bffu32 {
        let above = below + 1;
        let [low, high] = [below, above].map(|bits| f16::from_bits(bits as u16).to_f32());
        let middle = (low + high) / 2.0;
        let (even, odd) = if below % 2 == 0 { (below, above) } else { (above, below) };
        for (number, round, positive, negative) in [
            (low, Some(Round::Up), below, below),
            (middle, None, even, even),
            (middle.next_up(), None, above, above),
            (middle.next_down(), None, below, below),
            (middle, Some(Round::NearestAway), above, above),
            (middle, Some(Round::ToOdd), odd, odd),
            (high.next_down(), Some(Round::ToZero), below, below),
            (low.next_up(), Some(Round::Up), above, below),
            (low.next_up(), Some(Round::Down), below, above),
        ] {
            let found = compute(Opcode::V2f32ToV2f16, round, &[number, -number].map(f32::to_bits));
            assert_eq!(found, positive | (negative | 0x8000) << 16, "{number:e}, {round:?}");
        }
    }
}
