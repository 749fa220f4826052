use super::*;
use crate::allocators::{Allocation, Allocator, Entry, Error, Problem, Registry};
use crate::ir::{self, Source, Stage};
use crate::sim::{self, Inputs};

pub(super) const TARGET: TargetName = TargetName::Bifrost;

pub(super) fn budgets() -> Vec<(u32, Pipeline)> {
    let pipeline = |budget| {
        let target = TARGET.build(Some(budget)).unwrap();
        Pipeline { target, no_opt: true, disabled: Vec::new(), verify: Some(0) }
    };
    TARGET.budgets().map(|budget| (budget, pipeline(budget))).collect()
}

/// `lcra-classic`, whose answer is then spoilt.
struct Faulty<F>(Box<dyn Allocator>, F);

type Answer = Result<Allocation, Error>;

impl<F: FnMut(&Problem, Answer) -> Answer> Allocator for Faulty<F> {
    fn allocate(&mut self, problem: &Problem) -> Answer {
        let answer = self.0.allocate(problem);
        (self.1)(problem, answer)
    }
}

fn faulty(
    spoil: impl FnMut(&Problem, Answer) -> Answer + Clone + Send + Sync + 'static,
) -> [Factory; 1] {
    let entry = Entry::new("faulty", "", move |_| {
        Ok(Faulty(Registry::builtin().resolve("lcra-classic")?.instantiate()?, spoil.clone()))
    });
    [Registry::builtin().with(entry).resolve("faulty").unwrap()]
}

fn forgets_an_edit(_: &Problem, answer: Answer) -> Answer {
    let mut allocation = answer?;
    allocation.edits.pop();
    Ok(allocation)
}

fn fuzz(allocators: &[Factory], seed: u64, cases: u64, jobs: usize) -> Vec<Tally> {
    let campaign = Campaign { target: TARGET, budgets: &budgets(), allocators, seed };
    campaign.run(Extent::Cases(cases), jobs, |_| {}).unwrap()
}

/// The first failure in `part`, and what it is reduced to.
fn first_finding(allocators: &[Factory; 1], part: Part) -> (Failed, Finding) {
    let tally = fuzz(allocators, 0, 30, 1).remove(0);
    let failed = tally.failures().into_iter().find(|failed| failed.part == part).unwrap();
    let campaign = Campaign { target: TARGET, budgets: &budgets(), allocators, seed: 0 };
    (failed.clone(), campaign.reduce(&allocators[0], failed))
}

#[test]
fn every_allocator_passes() {
    let (registry, cases) = (Registry::builtin(), 500);
    let allocators = registry.defaults().map(|entry| registry.resolve(entry.name()).unwrap());
    let allocators: Vec<_> = allocators.collect();
    for (allocator, tally) in allocators.iter().zip(fuzz(&allocators, 0, cases, 2)) {
        assert!(tally.failures().is_empty(), "{}: {tally:#?}", allocator.spec());
        assert_eq!(tally.problems.passed, cases);
        assert!(tally.programs.passed >= cases * 9 / 10, "{}: {tally:?}", allocator.spec());
    }
}

#[test]
fn programs_read_back_and_end_with_defined_outputs() {
    let budgets = budgets();
    for seed in 0..300 {
        let program = Case::draw(TARGET, &budgets, seed).program;
        let listing = program.to_string();
        assert_eq!(program.validate(), Ok(()), "{listing}");
        assert_eq!(ir::parse(&listing).unwrap()[0].to_string(), listing);
        let effects = effects(&program, seed).unwrap();
        assert!(!effects.writes().is_empty(), "{listing}");
        assert!(
            effects.writes().iter().all(|(_, word)| word.bits().is_some()),
            "seed {seed}: {effects}"
        );
    }
}

fn effects(program: &ir::Program, seed: u64) -> Result<sim::Effects, sim::Stop> {
    let mut inputs = Inputs::new(seed);
    if program.stage == Stage::Compute {
        inputs.set_workgroup([2, 1, 1], [0; 3]);
    }
    sim::interpret(program, &inputs, 20_000).effects
}

/// Stands in for a miscompilation: one source of one instruction reads other bits.
#[test]
fn a_wrong_word_usually_reaches_an_output() {
    let (budgets, mut tried, mut shown) = (budgets(), 0, 0);
    for seed in 0..400 {
        let program = Case::draw(TARGET, &budgets, seed).program;
        let mut wrong = program.clone();
        // Only a value can be split.
        let mut sources: Vec<_> = (wrong.instructions_mut())
            .filter(|inst| inst.opcode != ir::Opcode::SplitI32)
            .flat_map(|inst| &mut inst.sources)
            .filter(|source| source.variable().is_some_and(|value| program.width(value) == 1))
            .collect();
        let chosen = (seed as usize * 7919) % sources.len();
        *sources[chosen] = Source::constant(0x4567_0001);
        tried += 1;
        shown +=
            usize::from((0..4).any(|inputs| effects(&wrong, inputs) != effects(&program, inputs)));
    }
    assert!(shown * 100 >= tried * 75, "{shown} of {tried}");
}

#[test]
fn a_case_depends_on_its_seed_alone() {
    let allocators = faulty(forgets_an_edit);
    let tallies = fuzz(&allocators, 100, 40, 1);
    assert_eq!(tallies, fuzz(&allocators, 100, 40, 3));
    let failed = tallies[0].failures().into_iter().find(|failed| failed.seed > 100).unwrap();
    let alone = fuzz(&allocators, failed.seed, 1, 1);
    assert!(alone[0].failures().iter().any(|again| again.cause == failed.cause));
}

#[test]
fn a_wrong_allocation_is_reduced() {
    let allocators = faulty(forgets_an_edit);
    for part in [Part::Program, Part::Problem] {
        let (failed, Finding::Reduced(specimen, cause)) = first_finding(&allocators, part) else {
            panic!("the fault is repeatable")
        };
        assert!(cause.starts_with("wrong allocation"), "{cause}");
        assert_eq!(Symptom::of(&cause), Symptom::of(&failed.cause));
        match specimen {
            Specimen::Program { program, .. } => {
                assert!(program.instructions().count() < 30, "{program}")
            }
            Specimen::Problem(problem) => assert!(problem.inst_count() < 12, "{problem}"),
        }
    }
}

#[test]
fn a_panic_is_a_failure_and_shrinks_to_its_trigger() {
    let allocators = faulty(|problem, answer| {
        let has_phi = problem.blocks().any(|block| !problem.phis(block).is_empty());
        assert!(!has_phi, "a phi");
        answer
    });
    let (_, Finding::Reduced(Specimen::Problem(problem), cause)) =
        first_finding(&allocators, Part::Problem)
    else {
        panic!("the fault is repeatable")
    };
    assert!(cause.contains("panicked") && cause.contains("a phi"), "{cause}");
    assert_eq!((problem.word_count(), problem.operand_count()), (1, 0), "{problem}");
}

#[test]
fn only_the_errors_that_the_contract_permits_are_not_failures() {
    let always = |error: Error| fuzz(&faulty(move |_, _| Err(error.clone())), 0, 100, 1).remove(0);
    let budgets = budgets();
    let cases: Vec<_> = (0..100).map(|seed| Case::draw(TARGET, &budgets, seed)).collect();
    let unsolvable = cases.iter().filter(|case| !case.is_solvable).count() as u64;
    let blend = cases.iter().filter(|case| case.program.stage == Stage::Blend).count() as u64;

    let tally = always(Error::DoesNotFit(Default::default()));
    assert_eq!(
        tally.problems,
        Counts { passed: unsolvable, declined: 0, failed: 100 - unsolvable }
    );
    assert_eq!(tally.programs, Counts { passed: 0, declined: blend, failed: 100 - blend });
    assert_eq!(always(Error::Unsupported("all".into())).problems.declined, 100);
    assert_eq!(always(Error::Failed("all".into())).problems.failed, 100);
}

#[test]
fn an_answer_to_an_unsolvable_problem_is_a_failure() {
    let tally = fuzz(&faulty(|_, answer| Ok(answer.unwrap_or_default())), 0, 100, 1).remove(0);
    assert!(
        tally.problems.failed > 0 && tally.problems.passed > tally.problems.failed,
        "{tally:?}"
    );
}

#[test]
fn state_left_by_an_earlier_problem_is_named_as_such() {
    let mut is_used = false;
    let allocators = faulty(move |_, answer| match std::mem::replace(&mut is_used, true) {
        true => Ok(Allocation::default()),
        false => answer,
    });
    assert!(matches!(first_finding(&allocators, Part::Program).1, Finding::NotRepeatable));
}
