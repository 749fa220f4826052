//! Whole compilations: tiers, statistics and the final listing.

use rabench_allocators::Registry;
use rabench_backend::pipeline::Compiled;
use rabench_backend::{Metric, Settings};
use rabench_mali_ir::backend::Compiler;
use rabench_mali_ir::ir::parse;

use crate::Gen12;

/// Compiles and verifies a program that loads `words` words and then stores them.
fn compiled(words: usize, budget: usize) -> Compiled {
    let loads = (0..words).map(|n| format!("{n} = LOAD.i32 #{:#x}, #0x0\n", 4 * n));
    let stores = (0..words).map(|n| format!("STORE.i32 {n}, #{:#x}, #0x1\n", 4 * n));
    let lines: String = loads.chain(stores).collect();
    let text = format!("shader: MESA_SHADER_COMPUTE\nblock0 {{\n{lines}}}\n");
    let compiler = Compiler::new(Gen12::new(budget, &Settings::default()));
    let mut allocator = Registry::builtin().resolve("ssa").unwrap().instantiate().unwrap();
    let program = parse(&text).unwrap().remove(0);
    let front = compiler.front(program, Settings::VERIFY_UNOPTIMISED).unwrap();
    front.back(&mut *allocator, &mut |_, _| {}).unwrap()
}

#[test]
fn simd16_takes_pairs_and_only_simd8_spills() {
    for (words, budget, expected) in [
        (64, 128, [16, 128, 0]),
        (65, 128, [8, 65, 0]),
        (12, 25, [16, 24, 0]),
        (13, 25, [8, 13, 0]),
        (26, 25, [8, 25, 1]),
    ] {
        let metrics = compiled(words, budget).metrics;
        let value = |metric| metrics.iter().find(|(of, _)| *of == metric).unwrap().1 as u32;
        assert_eq!([Metric::Simd, Metric::Registers, Metric::Spills].map(value), expected);
    }
}

#[test]
fn the_listing_shows_physical_registers_and_the_width() {
    let Compiled { code, metrics, .. } = compiled(2, 128);
    let expected = "shader: MESA_SHADER_COMPUTE
block0 {
   r0:r1 = LOAD.i32 #0x0, #0x0 {$0}
   r2:r3 = LOAD.i32 #0x4, #0x0 {$1}
   STORE.i32 r0:r1, #0x0, #0x1 {$0}
   STORE.i32 r2:r3, #0x4, #0x1 {$1}
}
dispatch: SIMD16
";
    assert_eq!(code.unwrap().to_string(), expected);
    let counts = [(Metric::Inst, 4), (Metric::Syncs, 0), (Metric::Sends, 4), (Metric::Simd, 16)];
    assert_eq!(metrics[..4], counts.map(|(metric, count)| (metric, count.into())));
}
