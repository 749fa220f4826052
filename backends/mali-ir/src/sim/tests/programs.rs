//! Control flow, undefined values and workgroups.

use super::*;
use crate::ir::{Field, Instruction, Opcode, Source};

/// Stores the Fibonacci number `u0`. Its phis must all read before any writes.
const FIBONACCI: &str = "
block0 {
} -> block1
block1 {
   1 = PHI #0x1, 4
   0 = PHI #0x0, 1
   2 = PHI u0, 5
   3 = ICMP.i32.m1.ne 2, #0x0
   BRANCHZ.i16.eq 3.h00, #0x0 -> block3
} -> block3 block2 from block0 block2
block2 {
   4 = IADD.u32 0, 1
   5 = ISUB.u32 2, #0x1
   JUMP #0x0 -> block1
} -> block1 from block1
block3 {
   STORE.i32 0, #0x0, #0x0, byte_offset:0
} from block1";

fn with_uniform(bits: u32) -> Inputs {
    let mut inputs = Inputs::new(0);
    inputs.set(Origin::Uniform, 0, [bits]);
    inputs
}

#[test]
fn a_loop_runs_to_its_known_answer() {
    assert_eq!(stored(&program(FIBONACCI), &with_uniform(30)), [832_040.into()]);
}

#[test]
fn the_blocks_reached_are_reported() {
    let run = interpret(&program(FIBONACCI), &with_uniform(0), STEP_LIMIT);
    assert_eq!(
        Vec::from_iter(run.visits.iter().map(|&count| count > 0)),
        [true, true, false, true]
    );
}

#[test]
fn running_out_of_steps_is_not_an_outcome() {
    let run = interpret(&program(FIBONACCI), &with_uniform(u32::MAX), STEP_LIMIT);
    assert_eq!((run.effects, run.steps), (Err(Stop::OutOfSteps), STEP_LIMIT));
}

#[test]
fn a_discard_ends_the_invocation() {
    let program = straight("DISCARD.f32.lt u0, #0x0; STORE.i32 #0x1, #0x0, #0x0");
    let run = |x: f32| effects(&program, &with_uniform(x.to_bits())).to_string();
    assert_eq!(run(-1.0), "the discard of invocation 0: 0x00000001\n");
    assert_eq!(run(f32::NAN), "4 bytes at 0x0 of global memory: 0x00000001\n");
}

#[test]
fn undefined_words_travel_without_spoiling_their_neighbours() {
    let program = straight(
        "0 = COLLECT.i32 fau.y, #0x5; STORE.i64.tl 0, #0x0, #0x0; 1 = LOAD.i64.tl #0x0, #0x0
         2, 3 = SPLIT.i32 1; 4 = IADD.u32 2, 3; 5 = MUX.i32.int_zero 2, 3, 3
         6 = MUX.i32.int_zero 3, 2, 3; 7 = COLLECT.i32 3, 4, 5, 6; STORE.i128 7, #0x0, #0x0",
    );
    let expected = [Some(5), None, Some(5), None].map(Word::from);
    assert_eq!(stored(&program, &Inputs::new(0)), expected);
}

#[test]
fn deciding_on_an_undefined_word_is_reported() {
    for line in ["DISCARD.f32.lt 0, #0x0", "STORE.i32 #0x1, 0, #0x0"] {
        let program = straight(&format!("0 = MOV.i32 fau.y; {line}"));
        let run = interpret(&program, &Inputs::new(0), STEP_LIMIT);
        assert_eq!(run.effects, Err(Stop::Undefined(line.to_owned())));
    }
    let branching = program(&FIBONACCI.replace("PHI u0", "PHI fau.y"));
    let stop = interpret(&branching, &Inputs::new(0), STEP_LIMIT).effects.unwrap_err();
    assert!(stop.to_string().starts_with("`BRANCHZ"), "{stop}");
}

/// Each invocation fetches a word. Then the lower half adds in the upper half, until one is left.
const REDUCTION: &str = "
block0 {
   0 = MOV.i32 r55
   1 = MOV.i32 r60
   2 = LSHIFT_OR.i32 0, #0x0, #0x2.b0
   3 = LSHIFT_OR.i32 1, #0x0, #0x2.b0
   4 = LOAD.i32 3, #0x1, byte_offset:0
   STORE.i32.wls 4, 2, #0x0, byte_offset:0
} -> block1
block1 {
   5 = PHI #0x20, 11
   BARRIER
   6 = ICMP.u32.m1.lt 2, 5
   BRANCHZ.i16.eq 6.h00, #0x0 -> block3
} -> block3 block2 from block0 block3
block2 {
   7 = IADD.u32 2, 5
   8 = LOAD.i32.wls 7, #0x0, byte_offset:0
   9 = LOAD.i32.wls 2, #0x0, byte_offset:0
   10 = IADD.u32 8, 9
   STORE.i32.wls 10, 2, #0x0, byte_offset:0
} -> block3 from block1
block3 {
   11 = RSHIFT_OR.i32 5, #0x0, #0x1.b0
   12 = ICMP.u32.m1.lt 11, #0x4
   BRANCHZ.i16.eq 12.h00, #0x0 -> block1
} -> block1 block4 from block1 block2
block4 {
   BARRIER
   13 = LOAD.i32.wls #0x0, #0x0, byte_offset:0
   STORE.i32 13, 2, #0x0, byte_offset:0
} from block3";

#[test]
fn a_workgroup_sums_through_shared_memory() {
    let mut inputs = Inputs::new(0);
    inputs.set_workgroup([16, 1, 1], [1, 0, 0]);
    inputs.set(Origin::Memory(Space::Global), 1 << 32, (0..32).map(|n| n * n));
    let sum: u32 = (16..32).map(|n| n * n).sum();
    assert_eq!(stored(&program(REDUCTION), &inputs), [sum.into(); 16]);
    assert_ne!(stored(&program(&REDUCTION.replace("BARRIER", "")), &inputs), [sum.into(); 16]);
}

#[test]
fn each_invocation_has_its_own_ids_and_thread_local_memory() {
    let program = straight(
        "0 = MOV.i32 r55; STORE.i32.tl 0, #0x0, #0x0; BARRIER
         1 = LOAD.i32.tl #0x0, #0x0; STORE.i32 1, #0x0, #0x0",
    );
    let mut inputs = Inputs::new(0);
    inputs.set_workgroup([2, 2, 1], [0; 3]);
    assert_eq!(stored(&program, &inputs), [0, 1, 0x1_0000, 0x1_0001].map(Word::from));
}

#[test]
fn every_opcode_reads_and_writes_just_its_words_whatever_they_hold() {
    let inputs = Inputs::new(0);
    let extremes = [Some(0), Some(1), Some(1 << 31), Some(0x7f80_7c00), Some(u32::MAX), None];
    for &opcode in Opcode::ALL.iter().filter(|&&opcode| opcode != Opcode::Phi) {
        let count = |count: Option<u8>| 0..count.unwrap_or(2);
        let sources = count(opcode.info().sources).map(Source::from);
        let instruction = Instruction::new(opcode, count(opcode.info().results), sources)
            .with_immediate(Field::SrCount, 2)
            .with_immediate(Field::SrCount2, 2);
        let read = (0..instruction.sources.len()).map(|index| instruction.source_width(index));
        let written = (0..instruction.results.len()).map(|index| instruction.result_width(index));
        let expected = (read.sum(), written.sum());
        for (even, odd) in extremes.iter().flat_map(|&even| extremes.map(|odd| (even, odd))) {
            let (mut reads, mut results) = (0, Results::new());
            let read = |source: usize, _, _| {
                reads += 1;
                [even, odd][source % 2].into()
            };
            let control = execute(&instruction, read, &mut Environment::new(&inputs), &mut results);
            if control != Control::Undefined {
                assert_eq!((reads, results.len()), expected, "{opcode}");
            }
        }
    }
}
