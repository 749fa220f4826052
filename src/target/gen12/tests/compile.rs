//! Whole compilations: tiers, statistics and the final listing.

use crate::allocators::Registry;
use crate::ir::parse;
use crate::pipeline::{Compiled, Pipeline};
use crate::results::Metric;
use crate::target::{Posed, TargetName};

/// Compiles and verifies a program that loads `words` words and then stores them.
fn compiled(words: usize, budget: u32) -> Compiled {
    let loads = (0..words).map(|n| format!("{n} = LOAD.i32 #{:#x}, #0x0\n", 4 * n));
    let stores = (0..words).map(|n| format!("STORE.i32 {n}, #{:#x}, #0x1\n", 4 * n));
    let lines: String = loads.chain(stores).collect();
    let text = format!("shader: MESA_SHADER_COMPUTE\nblock0 {{\n{lines}}}\n");
    let target = TargetName::Gen12.build(Some(budget)).unwrap();
    let pipeline = Pipeline { target, no_opt: true, disabled: Vec::new(), verify: Some(0) };
    let mut allocator = Registry::builtin().resolve("ssa").unwrap().instantiate().unwrap();
    let (program, posed) = (parse(&text).unwrap().remove(0), &mut Posed::default());
    let front = pipeline.front(program, posed, &mut |_, _| {}).unwrap();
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
    let code = compiled(2, 128).code;
    let expected = "shader: MESA_SHADER_COMPUTE
block0 {
   r0:r1 = LOAD.i32 #0x0, #0x0 {$0}
   r2:r3 = LOAD.i32 #0x4, #0x0 {$1}
   STORE.i32 r0:r1, #0x0, #0x1 {$0}
   STORE.i32 r2:r3, #0x4, #0x1 {$1}
}
dispatch: SIMD16
";
    assert_eq!(code.to_string(), expected);
    let counts = [(Metric::Inst, 4), (Metric::Syncs, 0), (Metric::Sends, 4), (Metric::Simd, 16)];
    assert_eq!(code.metrics(), counts.map(|(metric, count)| (metric, count.into())));
}
