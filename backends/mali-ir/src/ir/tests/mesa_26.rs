//! What Mesa 26 prints and Mesa 22.3 does not.

use super::errors::refused_text;
use super::*;

const LISTING: &str = "\
shader: MESA_SHADER_FRAGMENT
block0 {
32x4    %0 = LD_PKA.i128 u256, u1
32      %1, %2 = SPLIT.i32 %0
32      %3.h00 = FADD.f32.rtz %1, u256.neg
32,32   %4, %5 = CUBEFACE %1, %2^.neg, %3
32x4,32x2 %6, %7 = TEXC_DUAL _.h00, %4^, %5^, #0x0, sr_count:4, sr_count_2:2
32x2    %8 = TEX_SINGLE.rg.2d.wide_indices.f32 %7^, u0, u0[1], sr_count:2
32      %9 = LD_TILE.f32.z_stencil %1.b3311, warp-id[1], u2
32      %10 = LSHIFT_DOUBLE.i32 %1, %9^, %3^.b1.bytes
32x2    %11 = ATOM_RETURN.i64.acmpxchg %0^, u0, u0[1], sr_count:2
32x2    %12 = SHADDX.u64 %11^, %8^, shift:2
        JUMP #0x0 -> block1
} -> block1
block1 {
} from block0
";

#[test]
fn a_listing_prints_as_it_was_read_and_so_keeps_its_release() {
    let program = parse_one(LISTING);
    assert_eq!(program.release, Release::Mesa26);
    assert_eq!(program.to_string(), LISTING);
    assert_eq!(parse_one(SAMPLE).release, Release::Mesa22);
    // These are values, although they look like sizes.
    let without_sizes = SAMPLE.replace("3, 4 =", "32, %4 =").replace(" 3.abs", " 32.abs");
    assert_eq!(parse_one(&without_sizes).release, Release::Mesa22);
}

#[test]
fn an_atomic_on_64_bits_reads_pairs_of_words() {
    let atomic = parse_one(LISTING).blocks[0].instructions[8].clone();
    assert_eq!((atomic.source_width(0), atomic.result_width(0)), (4, 2));
    let add = Instruction { modifiers: Modifiers::default(), ..atomic }.with(Atomic::Add);
    assert_eq!(add.source_width(0), 2);
}

#[test]
fn what_follows_a_jump_runs_before_it() {
    let (sum, jump) = ("32x2    %12 = SHADDX.u64 %11^, %8^, shift:2\n", "JUMP #0x0 -> block1\n");
    let sunk = LISTING.replace(sum, "").replace(jump, &format!("{jump}{sum}"));
    assert_eq!(parse_one(&sunk), parse_one(LISTING));
    refused_text(&sunk.replace("%11^", "«%13"), "value 13 is never defined");
    refused_text(&LISTING.replace(jump, &format!("«{jump}{jump}")), "must end its block");
}

#[test]
fn only_arithmetic_writes_a_half() {
    refused_text(&LISTING.replace("%9 = ", "%9.h11 = «"), "LD_TILE cannot write half");
    refused_text(&LISTING.replace("%3.h00", "%3.«b0"), "expected `h00` or `h11`");
    refused_text(&LISTING.replace("rtz", "«h00"), "expected a modifier");
}

#[test]
fn the_output_of_the_ssa_spiller_is_refused_by_name() {
    for line in ["32 «%m3 = MEMMOV %1", "32 %20 = «MEMMOV %m3", "«m0 = PHI %1", "32 %20 = PHI «m16"]
    {
        let text = LISTING.replace("JUMP #0x0 -> block1", line);
        refused_text(&text, "after Mesa's SSA spiller");
    }
}
