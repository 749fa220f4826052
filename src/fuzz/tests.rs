use rabench_allocators::{Allocation, Allocator, Entry, Error, Features, Problem, Registry};
use rabench_backend::Settings;
use rabench_backend::pipeline::{Front, Program};

use super::*;
use crate::targets::BIFROST;

pub(super) fn budgets() -> Vec<(u32, Pipeline)> {
    let pipeline = |budget| (BIFROST.build)(budget, Settings::VERIFY_UNOPTIMISED);
    BIFROST.budgets.map(|budget| (budget as u32, pipeline(budget))).collect()
}

pub(super) fn posed(program: &Program) -> Front {
    program.clone().front(&mut |_, _| {}).unwrap()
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
    let campaign = Campaign { budgets: &budgets(), allocators, seed };
    campaign.run(Extent::Cases(cases), jobs, |_| {}).unwrap()
}

/// The first failure in `part`, and what it is reduced to.
fn first_finding(allocators: &[Factory; 1], part: Part) -> (Failed, Finding) {
    let tally = fuzz(allocators, 0, 30, 1).remove(0);
    let failed = tally.failures().into_iter().find(|failed| failed.part == part).unwrap();
    let campaign = Campaign { budgets: &budgets(), allocators, seed: 0 };
    (failed.clone(), campaign.reduce(&allocators[0], failed))
}

/// How many of the first `cases` have a problem with a solution, and with any of `features`.
fn solvable_with_any(features: &[Features], cases: u64) -> u64 {
    let budgets = budgets();
    let has_any = |case: &Case| {
        let used = posed(&case.problem).problem().features();
        case.is_solvable && features.iter().any(|&feature| used.contains(feature))
    };
    (0..cases).map(|seed| Case::draw(&budgets, seed)).filter(has_any).count() as u64
}

#[test]
fn every_allocator_passes() {
    let (registry, cases) = (Registry::builtin(), 500);
    let allocators = registry.defaults().map(|entry| registry.resolve(entry.name()).unwrap());
    let allocators: Vec<_> = allocators.collect();
    let wide = solvable_with_any(&[Features::WIDE_VALUES], cases);
    for (allocator, tally) in allocators.iter().zip(fuzz(&allocators, 0, cases, 2)) {
        assert!(tally.failures().is_empty(), "{}: {tally:#?}", allocator.spec());
        // The version 1 form has no wide values, and can lose the room that a problem needs.
        let is_native = allocator.instantiate().unwrap().features() == Features::VERSION_2;
        let declinable = if is_native { 0..=0 } else { wide..=wide + cases / 100 };
        assert!(declinable.contains(&tally.problems.declined), "{}: {tally:?}", allocator.spec());
        assert!(tally.programs.passed >= cases * 9 / 10, "{}: {tally:?}", allocator.spec());
    }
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
        let (failed, Finding::Reduced { program, cause, .. }) = first_finding(&allocators, part)
        else {
            panic!("the fault is repeatable")
        };
        assert!(cause.starts_with("wrong allocation"), "{cause}");
        assert_eq!(Symptom::of(&cause), Symptom::of(&failed.cause));
        let most = if part == Part::Program { 30 } else { 12 };
        assert!(program.instruction_count() < most, "{program}");
    }
}

#[test]
fn a_panic_is_a_failure_and_shrinks_to_its_trigger() {
    let allocators = faulty(|problem, answer| {
        let has_phi = problem.blocks().any(|block| !problem.phis(block).is_empty());
        assert!(!has_phi, "a phi");
        answer
    });
    let (_, Finding::Reduced { program, cause, .. }) = first_finding(&allocators, Part::Problem)
    else {
        panic!("the fault is repeatable")
    };
    assert!(cause.contains("panicked") && cause.contains("a phi"), "{cause}");
    let front = posed(&program);
    let problem = front.problem();
    assert_eq!((problem.word_count(), problem.operand_count()), (1, 0), "{problem}");
}

#[test]
fn only_the_errors_that_the_contract_permits_are_not_failures() {
    let always = |error: Error| fuzz(&faulty(move |_, _| Err(error.clone())), 0, 100, 1).remove(0);
    let budgets = budgets();
    let cases: Vec<_> = (0..100).map(|seed| Case::draw(&budgets, seed)).collect();
    let unsolvable = cases.iter().filter(|case| !case.is_solvable).count() as u64;
    let may_spill =
        |case: &Case| posed(&case.program).problem().tiers().iter().any(|tier| tier.may_spill);
    let blend = cases.iter().filter(|case| !may_spill(case)).count() as u64;

    // That a form without these does not fit says nothing about the problem.
    let lossy = [Features::HALVES, Features::CLASSES, Features::WIDE_VALUES];
    let (lossy, wide) = (solvable_with_any(&lossy, 100), solvable_with_any(&lossy[2..], 100));

    let tally = always(Error::DoesNotFit(Default::default()));
    assert_eq!(
        tally.problems,
        Counts { passed: unsolvable, declined: lossy, failed: 100 - unsolvable - lossy }
    );
    assert_eq!(tally.programs, Counts { passed: 0, declined: blend, failed: 100 - blend });
    assert_eq!(always(Error::Unsupported("all".into())).problems.declined, 100);
    assert_eq!(always(Error::Failed("all".into())).problems.failed, 100 - wide);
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
