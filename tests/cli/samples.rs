//! Small listings.

/// Two programs, laid out as Mesa 26 dumps them, with one of the driver's own between them.
pub const DUMP: &str = include_str!("dump.txt");

pub const SHADER: &str = "shader: MESA_SHADER_FRAGMENT
block0 {
   0 = MOV.i32 r60
   1 = LD_VAR_IMM.v2.store.f32.center fau.y, index:0
   2, 3 = SPLIT.i32 1
   4 = FMA.f32 2, u0, u1
   5 = COLLECT.i32 4, 4, 3, #0x3f800000
   6 = ATEST 0, 4, atest-param
   7 = BLEND.f32 5, 6, blend_descriptor_0, blend_descriptor_0[1], _.h00, sr_count:4, sr_count_2:2
}
";

/// A loop whose phis swap, with critical edges into and out of it, a branch on a uniform and an
/// unreachable block.
pub const TANGLE: &str = "shader: MESA_SHADER_COMPUTE
block0 {
   0 = MOV.i32 r60
   1 = MOV.i32 r61
   BRANCHZ.i16.eq u0.h00, #0x0 -> block3
} -> block3 block1
block1 {
   2 = PHI 0, 3, #0x1
   3 = PHI 1, 2, #0x2
   BRANCHZ.i16.eq 2.h00, #0x0 -> block1
} -> block1 block2 from block0 block1 block4
block2 {
} -> block3 from block1
block3 {
   4 = PHI u1, 3
   STORE.i32 4, 0, 1, byte_offset:0
} from block0 block2
block4 {
   JUMP #0x0 -> block1
} -> block1
";

pub const BLEND_SHADER: &str = "shader: MESA_SHADER_BLEND
block0 {
   0 = MOV.i32 r48
   1 = MOV.i32 r60
   2 = MOV.i32 r0
   3 = FADD.f32 2, u0
   4 = COLLECT.i32 3, 2, 2, 3
   5 = BLEND.f32 4, 1, #0x1, #0x2, _.h00, sr_count:4, sr_count_2:0
   JUMP 0
}
";
