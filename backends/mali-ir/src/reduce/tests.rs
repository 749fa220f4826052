use rabench_backend::reduce::reduce;

use super::*;
use crate::generate::{Settings, generate};
use crate::ir::{Loops, Opcode};

fn generated(seed: u64, instructions: usize) -> Program {
    let stage = Settings::STAGES[seed as usize % Settings::STAGES.len()];
    generate(&Settings { seed, stage, instructions, ..Settings::default() }).unwrap()
}

fn count(program: &Program, opcode: Opcode) -> usize {
    program.instructions().filter(|inst| inst.opcode == opcode).count()
}

#[test]
fn where_anything_will_do_nothing_is_left() {
    for seed in 0..6 {
        let reduced = reduce(&generated(seed, 300), |_| true);
        assert_eq!(reduced.program.size(), Size { parts: 1, traffic: 0, details: 0 });
        assert!(reduced.is_minimal && reduced.tries < 20, "{} tries", reduced.tries);
    }
}

#[test]
fn one_instruction_is_found_among_thousands_and_stripped() {
    let reduced = reduce(&generated(0, 4000), |program| count(program, Opcode::FmaF32) > 0);
    let expected = "shader: MESA_SHADER_FRAGMENT\nblock0 {\n   0 = FMA.f32 #0x0, #0x0, #0x0\n}\n";
    assert_eq!(reduced.program.to_string(), expected);
    assert!(reduced.tries < 100, "{} tries", reduced.tries);
}

#[test]
fn a_loop_that_must_stay_keeps_its_exit_and_little_else() {
    let loops = |program: &Program| Loops::new(&program.blocks).count();
    let programs = (0..12).map(|seed| generated(seed, 400)).filter(|program| loops(program) > 1);
    let reduced: Vec<_> = programs.map(|p| reduce(&p, |p| loops(p) > 0).program).collect();
    assert!(reduced.len() > 3);
    for program in reduced {
        assert!(program.blocks.len() <= 4 && !branches::has_dead_end(&program), "{program}");
        assert!(program.instructions().all(|inst| inst.opcode.is_branch()), "{program}");
    }
}

#[test]
fn vectors_narrow_with_their_readers() {
    let listing = "shader: MESA_SHADER_COMPUTE\nblock0 {
   7 = LOAD.i128 u0, u0[1], byte_offset:0
   STORE.i128 7, u1, u1[1], byte_offset:0\n}\n";
    let reduced = reduce(&ir::parse(listing).unwrap()[0], |program| {
        let messages = program.instructions().filter(|inst| inst.info().message.is_some());
        messages.count() == 2 && program.instructions().any(|i| i.variables_read().count() > 0)
    });
    assert_eq!(reduced.program.to_string(), listing.replace("128", "32").replace('7', "0"));
}

#[test]
fn candidates_are_valid_and_the_result_is_reproducible() {
    for seed in 0..6 {
        let program = generated(seed, 120);
        // A fickle test sends the search through all its steps.
        let fickle = |candidate: &Program| {
            candidate.validate().unwrap();
            candidate.instructions().count() > 30 && !candidate.to_string().len().is_multiple_of(3)
        };
        let reduced = reduce(&program, fickle).program;
        assert!(fickle(&reduced));
        assert_eq!(reduce(&program, fickle).program, reduced);
        assert_eq!(ir::parse(&reduced.to_string()).unwrap(), [reduced]);
    }
}

#[test]
fn removing_edges_and_cleaning_up_never_break_a_program() {
    let steps: [Step<Program>; 3] =
        [branches::fold::<0>, branches::fold::<1>, branches::stop_early];
    for seed in 0..40 {
        let mut program = generated(seed, 400);
        for round in 0..9 {
            let start = (seed as usize + 5 * round) % program.blocks.len();
            steps[round % 3](&mut program, &mut Sites::new(start..start + 2));
            program.validate().unwrap();
            let chosen = 20 * round..40 * round;
            instructions::delete(&mut program, &mut Sites::new(chosen));
            for clean_up in Program::CLEAN_UPS {
                clean_up(&mut program);
                program.validate().unwrap();
            }
        }
    }
}
