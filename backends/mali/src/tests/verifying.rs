//! Whole compilations, verified.

use rabench_allocators::{Allocation, Allocator, Error, Problem, Reg, Registry};
use rabench_backend::pipeline::{Compiled, Coverage, Verification};
use rabench_backend::{Metric, Share};
use rabench_mali_ir::backend::{Allocated, Compiler, Posed, Prepared, Reference, Target};
use rabench_mali_ir::generate::{Settings, generate};
use rabench_mali_ir::ir::{Opcode, Segment, Source};
use rabench_mali_ir::sim::Stop;

use super::*;

/// The program as each built-in allocator compiles it.
fn compiled(program: Program) -> Vec<Compiled> {
    let (registry, settings) = (Registry::builtin(), rabench_backend::Settings::VERIFY_UNOPTIMISED);
    let front = Compiler::new(bifrost(24)).front(program, settings).unwrap();
    let compile = |name| {
        let mut allocator = registry.resolve(name).unwrap().instantiate().unwrap();
        front.back(&mut *allocator, &mut |_, _| {}).unwrap_or_else(|why| panic!("{name}: {why}"))
    };
    registry.defaults().map(|entry| compile(entry.name())).collect()
}

fn verified(stage: &str, blocks: &str) -> Verification {
    compiled(program(stage, blocks)).remove(0).verification.unwrap()
}

/// A loop that stores its count once that is `end`.
fn counting_to(end: &str) -> String {
    format!(
        "block0 {{\n}} -> block1
        block1 {{
           0 = PHI #0x0, 1
           1 = IADD.s32 0, #0x2
           2 = ICMP.i32.m1.eq 1, {end}
           BRANCHZ.i16.eq 2.h00, #0x0 -> block1
        }} -> block1 block2 from block0 block1
        block2 {{\nSTORE.i32 1, u1, u1[1]\n}} from block1"
    )
}

#[test]
fn generated_programs_agree_in_every_stage() {
    let mut total = Coverage::default();
    for (seed, stage) in (0..9).zip(Settings::STAGES.into_iter().cycle()) {
        let settings = Settings { seed, stage, pressure: 32, ..Settings::default() };
        for compiled in compiled(generate(&settings).unwrap()) {
            total += compiled.verification.unwrap().coverage;
        }
    }
    assert_eq!(total.programs.part, total.programs.whole);
    for Share { part, whole } in [total.blocks, total.spills_and_fills] {
        assert!(5 * part > 4 * whole, "{total}");
    }
}

#[test]
fn inputs_are_found_that_end_loops() {
    for end in ["u0", "#0x2000"] {
        let Verification { coverage, stop } = verified("FRAGMENT", &counting_to(end));
        assert_eq!((stop, coverage.blocks), (None, Share { part: 3, whole: 3 }), "{end}");
    }
}

#[test]
fn running_out_of_steps_is_not_agreement() {
    let compiled = compiled(program("FRAGMENT", &counting_to("#0x1"))).remove(0);
    let Verification { coverage, stop } = compiled.verification.unwrap();
    assert_eq!(stop, Some(Stop::OutOfSteps.to_string()));
    assert_eq!((coverage.programs.part, coverage.blocks.part), (0, 0));
    assert!(compiled.metrics.iter().all(|(metric, _)| *metric != Metric::ExecutedInst));
}

#[test]
fn the_programs_own_constants_open_its_branches() {
    let blocks = "block0 {
           0 = ICMP.i32.m1.eq u0, #0x12345678
           BRANCHZ.i16.eq 0.h00, #0x0 -> block2
        } -> block2 block1
        block1 {\n} -> block2 from block0
        block2 {\n} from block0 block1";
    assert_eq!(verified("COMPUTE", blocks).coverage.blocks, Share { part: 3, whole: 3 });
}

#[test]
fn a_program_may_compute_with_what_it_leaves_undefined() {
    let blocks = "block0 {
           BRANCHZ.i16.eq u0.h00, #0x0 -> block2
        } -> block2 block1
        block1 {\n} -> block2 from block0
        block2 {
           0 = PHI fau.y, u1
           1 = FRCP.f32 0
           2 = COLLECT.i32 1, fau.y, u2
           STORE.i96 2, u3, u3[1]
        } from block0 block1";
    assert_eq!(verified("FRAGMENT", blocks).stop, None);
}

/// A program of one block on the registers that `lcra` gives it.
fn allocated(mut program: Program) -> Allocated {
    let (target, mut posed) = (bifrost(24), Posed::default());
    target.legalise(&mut program).unwrap();
    let prepared = Prepared::new(program, &target);
    target.pose(&prepared, &mut posed);
    let mut lcra = Registry::builtin().resolve("lcra").unwrap().instantiate().unwrap();
    target.apply(&prepared, &posed, &lcra.allocate(&posed.problem).unwrap())
}

/// Neither the checker nor the validator knows what a fill's address should be.
#[test]
fn a_wrong_spill_offset_fails_the_compilation() {
    let settings = Settings { pressure: 40, depth: 0, ..Settings::default() };
    let program = generate(&settings).unwrap();
    let mut allocated = allocated(program.clone());
    let mut code = allocated.blocks[0].instructions.iter_mut();
    let fill = code.find(|inst| {
        inst.opcode == Opcode::LoadI32 && inst.modifiers.contains(Segment::ThreadLocal)
    });
    fill.unwrap().sources[0] = Source::constant(0x1000);
    let code = bifrost(24).schedule(allocated).unwrap();
    code.validate().unwrap();
    let failure = Reference::new(&program, 0).check(&*code, 0).err().unwrap();
    let message = failure.to_string();
    assert!(message.starts_with("wrong code: block0: `"), "{message}");
    assert!(message.ends_with("a spill slot that nothing had written"), "{message}");
}

#[test]
fn a_different_store_is_a_disagreement() {
    let storing =
        |word| program("FRAGMENT", &format!("block0 {{\nSTORE.i32 {word}, #0x8, #0x0\n}}"));
    let code = bifrost(24).schedule(allocated(storing("#0x2"))).unwrap();
    let failure = Reference::new(&storing("#0x1"), 0).check(&*code, 0);
    assert_eq!(
        failure.err().unwrap().to_string(),
        "wrong code: 4 bytes at 0x8 of global memory: expected 0x00000001, found 0x00000002"
    );
}

#[test]
fn an_undefined_word_past_the_last_register_is_refused() {
    struct Overhanging;
    impl Allocator for Overhanging {
        fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
            Ok(Allocation::new(0, vec![Reg(63); 2], Vec::new()))
        }
    }
    let blocks = "block0 {\n0 = FRCP.f32 u0\n1 = COLLECT.i32 0, _\nSTORE.i64 1, u1, u1[1]\n}";
    let front = Compiler::new(bifrost(24)).front(program("COMPUTE", blocks), Default::default());
    let failure = front.unwrap().back(&mut Overhanging, &mut |_, _| {}).err().unwrap();
    assert_eq!(failure.to_string(), "`STORE.i64 r63:r64, u1, u1[1]` reads past the last register");
}
