//! Tests on small programs. Those on registers end a line with `;` and a block with `|`.

mod hazards;
mod ordering;

use rabench_allocators::RegSet;
use rabench_mali_ir::backend::assemble::assemble;
use rabench_mali_ir::backend::linear::Line;
use rabench_mali_ir::sim::Inputs;

use super::validate::{Rule, validate};
use super::*;

fn scheduled(text: &str, reorders: bool) -> Scheduled {
    let code = schedule::schedule(Stage::Compute, assemble(text), reorders);
    validate(&code).unwrap_or_else(|violation| panic!("{violation}\n{code}"));
    code
}

fn broken_rule(code: &Scheduled) -> Option<Rule> {
    validate(code).err().map(|violation| violation.rule)
}

/// Runs `code` with r0 to r3 preloaded.
fn run(code: &Scheduled, tally: &mut Tally) -> Result<Effects, Fault> {
    code.run(Launch::brief(&Inputs::new(1), RegSet::range(0..4)), tally)
}

fn metric(code: &Scheduled, wanted: Metric) -> f64 {
    code.metrics().into_iter().find(|(metric, _)| *metric == wanted).unwrap().1
}

#[test]
fn waves_follow_from_the_highest_register_in_use() {
    for (base, full, waves, threads) in [
        (0, 1, 16, 2048),
        (46, 12, 8, 1024),
        (47, 13, 14, 896),
        (95, 25, 6, 384),
        (190, 48, 4, 256),
    ] {
        let code = scheduled(&format!("r{base} = LOAD.i64.ubo r0, #0x0"), true);
        let found = [Metric::Full, Metric::Waves, Metric::Threads].map(|it| metric(&code, it));
        assert_eq!(found, [full, waves, threads].map(f64::from), "from r{base}");
    }
    assert_eq!(metric(&scheduled("", true), Metric::Waves), 16.0);
}

#[test]
fn statistics_and_stalls_are_counted() {
    let text = "r4 = MOV.i32 r0; r5 = FRCP.f32 r4; r6 = LOAD.i32 r5, r1; r7 = FADD.f32 r6, r6";
    let code = scheduled(text, true);
    let counted = code.metrics().into_iter().map(|(metric, value)| format!("{metric}={value}"));
    assert_eq!(
        counted.collect::<Vec<_>>().join(" "),
        "inst=11 nops=7 non-nops=4 mov=1 full=2 (ss)=1 (sy)=1 waves=16 threads=2048"
    );
    let mut tally = Tally::default();
    run(&code, &mut tally).unwrap();
    let invocations = Inputs::new(1).invocations() as u64;
    assert_eq!((tally.instructions, tally.stalls), (11 * invocations, (9 + 50) * invocations));
}
