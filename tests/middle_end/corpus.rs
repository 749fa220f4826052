//! The bundled shaders compile, press on the registers, and compute what their names say.

use std::f64::consts::TAU;
use std::iter;
use std::path::Path;

use rabench_backend::Settings;
use rabench_mali::{Bifrost, Version};
use rabench_mali_ir::backend::Compiler;
use rabench_mali_ir::ir::{Isa, Loops, Program};
use rabench_sources::Dispatch;
use rayon::prelude::*;

use crate::{CORPUS, lowered, with_and_without_passes};

/// A bundled shader as the allocators get it, with the optional passes and without.
fn both_ways(name: &str) -> [Program; 2] {
    with_and_without_passes(lowered(&Path::new(CORPUS).join(name), Isa::Bifrost).remove(0).1)
}

#[test]
fn the_corpus_spans_both_register_limits() {
    let pressure = |(_, program)| {
        let compiler = Compiler::new(Bifrost::new(Version::V7, 64));
        compiler.front(program, Settings::default()).unwrap().pressure()
    };
    let shaders = lowered(CORPUS.as_ref(), Isa::Bifrost);
    let pressures: Vec<_> = shaders.into_par_iter().map(pressure).collect();
    let above = |limit| pressures.iter().filter(|&&pressure| pressure > limit).count();
    println!("{} shaders, {} above 32, {} above 64", pressures.len(), above(32), above(64));
    assert!(pressures.len() >= 40 && above(32) >= 10 && above(64) >= 5, "{pressures:?}");
    assert!(pressures.len() - above(32) >= 10, "too few are light: {pressures:?}");
}

/// Arrays that a loop's counter indexes must not keep it rolled: their selects would be pressure
/// that no production compiler's code has.
#[test]
fn loops_over_arrays_leave_no_trace() {
    for (name, loops) in [
        ("crypto/keccak.comp", 1),
        ("image/median.frag", 0),
        ("numeric/fft_radix32.comp", 0),
        ("numeric/matmul_blocked.comp", 1),
    ] {
        let [optimised, _] = both_ways(name);
        assert_eq!(Loops::new(&optimised.blocks).count(), loops, "{name}");
    }
}

/// FIPS 180-4 defines the round constants as the fractions of the primes' cube roots.
fn sha256_round_constants() -> impl Iterator<Item = u32> {
    let primes = (2u32..).filter(|&n| (2..n).all(|divisor| n % divisor != 0));
    primes.take(64).map(|prime| (f64::from(prime).cbrt().fract() * 2f64.powi(32)) as u32)
}

fn sha256_padded(message: &str) -> Vec<u32> {
    let mut bytes = [message.as_bytes(), &[0x80]].concat();
    bytes.resize((bytes.len() + 8).next_multiple_of(64) - 8, 0);
    bytes.extend((8 * message.len() as u64).to_be_bytes());
    bytes.chunks(4).map(|word| u32::from_be_bytes(word.try_into().unwrap())).collect()
}

/// NIST's examples of one block and of two.
#[test]
fn sha256_gives_the_published_digests() {
    const INVOCATIONS: usize = 64;
    let examples = [
        ("abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (
            "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1",
        ),
    ];
    for program in both_ways("crypto/sha256.comp") {
        for (message, expected) in examples {
            let padded = sha256_padded(message);
            let done = Dispatch::new(&program)
                .bind(0, 0, iter::once(padded.len() as u32 / 16).chain(padded.repeat(INVOCATIONS)))
                .bind(0, 1, [0; 8 * INVOCATIONS])
                .bind(0, 2, sha256_round_constants())
                .run([1; 3]);
            let digests: String =
                done.read(0, 1).iter().map(|word| format!("{word:08x}")).collect();
            assert_eq!(digests, expected.repeat(INVOCATIONS));
        }
    }
}

/// Small integers in no short pattern, whose sums and products are exact.
fn numbers(count: u32, salt: u32) -> Vec<f32> {
    let number = |index: u32| ((index + salt).pow(2).wrapping_mul(0x9e37_79b1) >> 27) as f32 - 15.0;
    (0..count).map(number).collect()
}

fn words(numbers: &[f32]) -> impl Iterator<Item = u32> {
    numbers.iter().map(|number| number.to_bits())
}

fn floats(words: &[u32]) -> Vec<f32> {
    words.iter().copied().map(f32::from_bits).collect()
}

#[track_caller]
fn assert_multiplies(name: &str, shape @ [rows, columns, depth]: [u32; 3], groups: [u32; 3]) {
    let (a, b) = (numbers(rows * depth, 1), numbers(depth * columns, 1000));
    let entry = |at| {
        let (row, column) = (at / columns, at % columns);
        (0..depth).map(|k| a[(row * depth + k) as usize] * b[(k * columns + column) as usize]).sum()
    };
    let expected: Vec<f32> = (0..rows * columns).map(entry).collect();
    for program in both_ways(name) {
        let done = Dispatch::new(&program)
            .bind(0, 0, words(&a))
            .bind(0, 1, words(&b))
            .bind(0, 2, vec![f32::NAN.to_bits(); expected.len()])
            .bind(0, 3, shape)
            .run(groups);
        assert_eq!(floats(done.read(0, 2)), expected);
    }
}

#[test]
fn the_tiled_product_is_right_past_the_edges_of_its_tiles() {
    assert_multiplies("numeric/matmul_tiled.wgsl", [11, 19, 13], [3, 2, 1]);
}

#[test]
fn the_blocked_product_is_right() {
    assert_multiplies("numeric/matmul_blocked.comp", [16, 24, 8], [1; 3]);
}

/// The discrete Fourier transform by its definition. Real and imaginary parts alternate.
fn fourier_transform(signal: &[f32]) -> Vec<f64> {
    let length = signal.len() / 2;
    let bin = |frequency: usize| {
        signal.chunks(2).enumerate().fold([0.0; 2], |[real, imaginary], (time, sample)| {
            let (sin, cos) = (-TAU * (frequency * time) as f64 / length as f64).sin_cos();
            let (x, y) = (f64::from(sample[0]), f64::from(sample[1]));
            [real + x * cos - y * sin, imaginary + x * sin + y * cos]
        })
    };
    (0..length).flat_map(bin).collect()
}

#[test]
fn the_fft_is_the_fourier_transform() {
    let signals = numbers(32 * 64, 1);
    let expected: Vec<_> = signals.chunks(64).flat_map(fourier_transform).collect();
    for program in both_ways("numeric/fft_radix32.comp") {
        let empty = vec![f32::NAN.to_bits(); signals.len()];
        let done =
            Dispatch::new(&program).bind(0, 0, words(&signals)).bind(0, 1, empty).run([1; 3]);
        for (at, (found, expected)) in iter::zip(floats(done.read(0, 1)), &expected).enumerate() {
            // Bins are of the order of 100.
            assert!((f64::from(found) - expected).abs() < 1e-3, "{at}: {found}, not {expected}");
        }
    }
}

#[test]
fn the_radix_pass_sorts_stably() {
    let keys = Vec::from_iter((0..64u32).map(|index| (index * index).wrapping_mul(0x9e37_79b1)));
    let mut expected = keys.clone();
    expected.sort_by_key(|key| key >> 20 & 15);
    for program in both_ways("parallel/radix_rank.comp") {
        let bound = Dispatch::new(&program).bind(0, 0, keys.clone()).bind(0, 1, [0; 64]);
        assert_eq!(bound.push_constants([20]).run([1; 3]).read(0, 1), expected);
    }
}

#[test]
fn the_quantised_product_is_right() {
    const BLOCKS: usize = 6;
    let noise = |count: usize| {
        Vec::from_iter((1..=count as u32).map(|n| (n * n).wrapping_mul(0x9e37_79b1)))
    };
    let (weights, vector) = (noise(8 * BLOCKS * 4), noise(BLOCKS * 8));
    // Scales alternate between these, in half precision.
    let (scales, scale) = (0x4000_3800, |index: usize| [0.5, 2.0][index % 2]);
    let term = |row: usize, at: usize| {
        let (block, word, byte) = (at / 32, at / 4, at % 4);
        let nibble = weights[row * BLOCKS * 4 + word / 2] >> (8 * byte + word % 2 * 4) & 15;
        let number = vector[word].to_le_bytes()[byte] as i8;
        (nibble as f32 - 8.0) * f32::from(number) * scale(row * BLOCKS + block) * scale(block)
    };
    let expected =
        Vec::from_iter((0..8).map(|row| (0..32 * BLOCKS).map(|at| term(row, at)).sum::<f32>()));
    for program in both_ways("neural/matvec_q4.comp") {
        let done = Dispatch::new(&program)
            .bind(0, 0, weights.clone())
            .bind(0, 1, [scales; 4 * BLOCKS])
            .bind(0, 2, vector.clone())
            .bind(0, 3, [scales; BLOCKS / 2])
            .bind(0, 4, [0; 8])
            .push_constants([BLOCKS as u32])
            .run([1; 3]);
        assert_eq!(floats(done.read(0, 4)), expected);
    }
}
