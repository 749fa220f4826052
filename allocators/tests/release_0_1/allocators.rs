//! An allocator of the user's own.

use std::cell::Cell;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{
    Allocation, Allocator, Error, Inst, Mender, Obstacle, Problem, Reg, check,
    first_tier_that_fits, random,
};

use crate::samples::{three_at_once, tier};

/// Wishes each word into the register of its number.
///
/// It derives nothing, borrows, and is neither `Send` nor `Sync`, so the trait can ask for no more.
struct ByNumber<'a> {
    tiers_tried: &'a Cell<usize>,
}

impl Allocator for ByNumber<'_> {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let (liveness, mut mender) = (Liveness::new(problem), Mender::default());
        let homes: Vec<_> =
            (0..problem.word_count()).map(|number| u8::try_from(number).ok().map(Reg)).collect();
        first_tier_that_fits(problem, |tier| {
            self.tiers_tried.set(self.tiers_tried.get() + 1);
            mender.mend(problem, &liveness, liveness.residency(), tier, &homes)
        })
    }
}

#[test]
fn it_gets_its_wishes_in_the_first_tier_that_fits() {
    let problem = three_at_once(&[tier(0..2, false), tier(0..3, false), tier(0..8, true)]);
    let tiers_tried = Cell::new(0);
    let allocator: &mut dyn Allocator = &mut ByNumber { tiers_tried: &tiers_tried };
    let Allocation { tier, registers, edits, obstacle, proven, .. } =
        allocator.allocate(&problem).unwrap();
    assert_eq!((tier, tiers_tried.get()), (1, 2));
    assert_eq!((registers, edits), ([0, 1, 2, 0, 1, 2].map(Reg).into(), Vec::new()));
    assert!(obstacle.is_some() && proven.is_none());
}

#[test]
fn it_is_tested_on_random_problems() {
    let mut allocator = ByNumber { tiers_tried: &Cell::new(0) };
    for seed in 0..10 {
        let problem = random::solvable(seed);
        assert_eq!(check(&problem, &allocator.allocate(&problem).unwrap()), Ok(()));
        let answer = allocator.allocate(&random::unsolvable(seed));
        assert!(matches!(answer, Err(Error::DoesNotFit(_))), "{answer:?}");
    }
}

#[test]
fn only_a_lack_of_room_leads_to_the_next_tier() {
    let problem = three_at_once(&[tier(0..2, false), tier(0..8, true)]);
    for (error, expected_tries, cause) in [
        (Error::DoesNotFit(Obstacle { value: None, at: Some(Inst::new(2)) }), 2, "inst2"),
        (Error::Unsupported(String::from("vectors")), 1, "vectors"),
        (Error::Failed(String::from("out of time")), 1, "out of time"),
    ] {
        let mut tries = 0;
        let answer = first_tier_that_fits(&problem, |_| {
            tries += 1;
            Err(error.clone())
        });
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!((answer, tries), (Err(error), expected_tries));
    }
}
