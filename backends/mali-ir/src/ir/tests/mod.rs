mod control_flow;
mod errors;
mod listings;
mod mesa_26;

use super::*;

/// A branch, a loop and most kinds of operand, spelled as the printer does.
const SAMPLE: &str = "\
shader: MESA_SHADER_FRAGMENT
block0 {
   40 = MOV.i32 r60
   2 = LD_VAR_IMM.v3.store.f16.center fau.y, index:5
   3, 4 = SPLIT.i32 2
   9 = LD_VAR_FLAT_IMM.u32 , index:1
   5 = FCMP.v2f16.ge.m1 3.abs.neg.h10, u7[1]
   BRANCHZ.i16.eq 5.h00, #0x0 -> block2
} -> block2 block1
block1 {
   JUMP #0x0 -> block5
} -> block5 from block0
block2 {
} -> block3 from block0
block3 {
   6 = PHI ^4, 7
   7 = FMA.f32.clamp_0_1 6, #0x3e800000, #0x0.neg
   BRANCHZ.i16.eq 7.h11, #0x0 -> block3
} -> block3 block4 from block2 block3
block4 {
} -> block5 from block3
block5 {
   8 = PHI u1, 7
   10 = COLLECT.i32 8, 9, 8, #0x3f800000
   11 = ATEST 40, 8, atest-param
   12 = BLEND.f32 10, 11, blend_descriptor_1, blend_descriptor_1[1], _.h00, sr_count:4, sr_count_2:2
} from block1 block4
";

fn parse_one(text: &str) -> Program {
    let [program] = parse(text).unwrap().try_into().unwrap();
    program
}
