//! The instructions that only Mesa 26 prints, from the listing to verified code.

use rabench_allocators::Registry;
use rabench_backend::Settings;
use rabench_mali_ir::backend::{Compiler, Target};

use super::*;
use crate::Valhall;

/// The final code for `lines`, which must run as they do.
fn verified(target: impl Target + 'static, lines: &str) -> String {
    let start = "32x4 %0 = LOAD.i128 u0, u0[1]; %1, %2, %3, %4 = SPLIT.i32 %0";
    let body = format!("block0 {{\n{start}; {lines}\n}}\n").replace(';', "\n");
    let program = program("COMPUTE", &body).for_isa(target.isa()).unwrap();
    let front = Compiler::new(target).front(program, Settings::VERIFY_UNOPTIMISED).unwrap();
    let mut allocator = Registry::builtin().resolve("lcra-classic").unwrap().instantiate().unwrap();
    front.back(&mut *allocator, &mut |_, _| {}).unwrap().code.unwrap().to_string()
}

#[test]
fn a_wide_atomic_fills_its_tuple_on_bifrost() {
    let code = verified(
        bifrost(64),
        "%5 = ATOM_RETURN.i64.aadd %0, %3, %4, sr_count:4
         %6 = ATOM1_RETURN.i64.ainc %3, %4, sr_count:4
         %7 = ACMPXCHG.i64 %5, %3, %4; STORE.i64 %7, %1, %2; STORE.i128 %6, %3, %4",
    );
    assert_eq!(code.matches("(first half)").count(), 2, "{code}");
}

#[test]
fn valhall_has_the_new_opcodes_and_keeps_a_results_half() {
    let code = verified(
        Valhall::new(64),
        "%5 = ATOM_RETURN.i64.acmpxchg %0, %3, %4, sr_count:2
         %6 = ATOM1_RETURN.i64.ainc %3, %4, sr_count:2; %7 = SHADDX.u64 %5, %6, shift:1
         %8 = LEA_BUF %1, u1; %9, %10 = SPLIT.i32 %8; STORE.i64 %7, %9, %10
         %11 = LEA_PKA %2, u1; %12, %13 = SPLIT.i32 %11; %14 = LD_CVT.f32 %12, %13, u2
         %15.h00 = FADD.f32 %14, u256.neg; %16 = FLUSH.v2f16 %15.h00
         %17 = IDPADD.v4s8.saturate %16, %1, %2; STORE.i32 %17, %3, %4",
    );
    assert!(code.contains(".h00 = FADD.f32"), "{code}");
}
