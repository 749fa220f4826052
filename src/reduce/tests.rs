use rabench_allocators::{Allocation, Allocator, Edit, Entry, Error, Problem, Reg, Registry};
use rabench_backend::pipeline::Program;
use rabench_backend::{Recipe, RecipeStage, Settings};

use super::*;
use crate::targets::BIFROST;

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
    let pipeline = BIFROST.pipeline(Some(20), Settings { no_opt: true, ..Settings::default() });
    let pipeline = pipeline.unwrap();
    let reduce_one = |(seed, stage)| {
        let recipe = Recipe { seed, stage, instructions: 560, ..Recipe::default() };
        let (_, program) = pipeline.generate(&recipe).unwrap();
        assert!(program.instruction_count() >= 500);
        let mut goal = Goal::new(&registry, "faulty", &[]).unwrap();
        assert!(goal.is_met(program.clone()), "the flaw does not show with seed {seed}");
        let reduced = program.reduce(|candidate| goal.is_met(candidate)).program;
        let Ok(Verdict::Met(failure)) = goal.judge(reduced.clone()) else { panic!("{reduced}") };
        (reduced, failure)
    };
    (0..)
        .zip([RecipeStage::Fragment, RecipeStage::Vertex, RecipeStage::Compute])
        .map(reduce_one)
        .collect()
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
            assert!(program.instruction_count() < 20, "{program}");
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
        assert!(failure.ends_with("no tier 9") && program.instruction_count() < 10, "{failure}");
    }
}
