use super::*;
use crate::allocators::{Allocation, Allocator, Edit, Entry, Error, Problem, Reg, Registry};
use crate::generate::{Settings, generate};
use crate::ir::{Loops, Opcode};
use crate::pipeline::Pipeline;
use crate::target::TargetName;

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
        assert_eq!(Size::of(&reduced.program), Size { parts: 1, traffic: 0, details: 0 });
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
    let steps: [Step; 3] = [branches::fold::<0>, branches::fold::<1>, branches::stop_early];
    for seed in 0..40 {
        let mut program = generated(seed, 400);
        for round in 0..9 {
            let start = (seed as usize + 5 * round) % program.blocks.len();
            steps[round % 3](&mut program, &mut Sites { chosen: start..start + 2, seen: 0 });
            program.validate().unwrap();
            let chosen = 20 * round..40 * round;
            instructions::delete(&mut program, &mut Sites { chosen, seen: 0 });
            for clean_up in CLEAN_UPS {
                clean_up(&mut program);
                program.validate().unwrap();
            }
        }
    }
}

#[test]
fn the_effort_is_bounded() {
    let program = generated(0, 500);
    let mut parts = 0;
    let mut never = |candidate: &Program| {
        parts += Size::of(candidate).parts;
        false
    };
    let reduced = Search::new(&program, &mut never, 10_000).run();
    assert!(!reduced.is_minimal && reduced.program == program);
    assert!((5_000..10_000 + Size::of(&program).parts).contains(&parts), "{parts}");
}

/// Spoils a right answer.
type Flaw = fn(&Problem, &mut Allocation);

struct Faulty(Box<dyn Allocator>, Flaw);

impl Allocator for Faulty {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let mut allocation = self.0.allocate(problem)?;
        self.1(problem, &mut allocation);
        Ok(allocation)
    }
}

/// Reduces each of a few programs on which `flaw` shows. Gives the results with their failures.
fn reduce_failures(flaw: Flaw) -> Vec<(Program, String)> {
    let registry = Registry::builtin().with(Entry::new("faulty", "", move |_| {
        Ok(Faulty(Registry::builtin().resolve("linear-scan")?.instantiate()?, flaw))
    }));
    let target = TargetName::Bifrost.build(Some(20)).unwrap();
    let pipeline = Pipeline { target, no_opt: true, disabled: Vec::new(), verify: None };
    let reduce_one = |seed| {
        let program = generated(seed, 560);
        assert!(program.instructions().count() >= 500);
        let mut goal = Goal::new(&pipeline, &registry, "faulty", &[]).unwrap();
        assert!(goal.is_met(&program), "the flaw does not show with seed {seed}");
        let reduced = reduce(&program, |candidate| goal.is_met(candidate)).program;
        let Ok(Verdict::Met(failure)) = goal.judge(&reduced) else { panic!("{reduced}") };
        (reduced, failure)
    };
    (0..3).map(reduce_one).collect()
}

#[test]
fn a_faulty_allocator_s_failure_goes_from_500_instructions_to_below_20() {
    let flaws: [(Flaw, &str); 4] = [
        (|_, a| a.edits.retain(|(_, edit)| !matches!(edit, Edit::Move { .. })), "is not in"),
        (|_, a| a.edits.retain(|(_, edit)| !matches!(edit, Edit::Spill { .. })), "is not in"),
        (|_, a| a.registers.iter_mut().filter(|r| r.0 == 2).for_each(|r| r.0 = 1), "is not in"),
        (|p, _| assert!(p.blocks().count() < 4, "too many blocks"), "too many blocks"),
    ];
    for (flaw, cause) in flaws {
        for (program, failure) in reduce_failures(flaw) {
            assert!(program.instructions().count() < 20, "{program}");
            assert!(failure.contains(cause), "{failure}\n{program}");
        }
    }
}

#[test]
fn a_failure_does_not_slide_into_one_that_smaller_programs_have() {
    let flaw: Flaw = |problem, allocation| match problem.inst_count() {
        0..4 => panic!("too small"),
        4..8 => allocation.registers.push(Reg(0)),
        _ => allocation.tier = 9,
    };
    for (program, failure) in reduce_failures(flaw) {
        assert!(failure.ends_with("no tier 9") && program.instructions().count() < 10, "{failure}");
    }
}
