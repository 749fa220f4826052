//! The walk, driven by colourings that are written out in each test.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::testing::{builder, collect, define, finish, read};
use crate::{Edit, Slot, check};

/// A register for each word. An operand's home is that of its first word.
struct GivenColours<'a> {
    problem: &'a Problem,
    colours: &'a [u8],
}

impl GivenColours<'_> {
    fn home(&self, word: Word) -> Home {
        Home { register: self.colours.get(word.index()).copied().map(Reg), firm: true }
    }
}

impl Plan for GivenColours<'_> {
    fn operand(&self, operand: OperandId) -> Home {
        self.home(self.problem.operand_words(operand)[0])
    }

    fn entries(&self, _: Block) -> impl Fn(Word, usize) -> Home {
        |word, _| self.home(word)
    }
}

/// The edits and repairs of a checked walk in the last tier.
fn walk(problem: &Problem, colours: &[u8]) -> (Vec<Edit>, Repairs) {
    let (liveness, mut walker) = (&Liveness::new(problem), Walker::default());
    let (tier, plan) = (problem.tiers().len() - 1, &GivenColours { problem, colours });
    let residency = liveness.residency();
    let task = Task { problem, liveness, residency, tier: &problem.tiers()[tier], plan };
    let allocation = Allocation { tier, ..walker.walk(&task).unwrap() };
    check(problem, &allocation).unwrap_or_else(|error| panic!("{error}\n{problem}"));
    (allocation.edits.into_iter().map(|(_, edit)| edit).collect(), walker.repairs())
}

const NONE: Repairs = Repairs { misplaced: 0, splits: 0, evictions: 0 };

fn copy(from: u8, to: u8) -> Edit {
    Edit::Move { from: Reg(from), to: Reg(to) }
}

#[test]
fn interfering_words_of_one_colour_need_a_repair() {
    let mut b = builder(4);
    let words = [define(&mut b), define(&mut b)];
    read(&mut b, &words);
    let problem = finish(b);
    assert_eq!(walk(&problem, &[2, 3]), (vec![], NONE));
    assert_eq!(walk(&problem, &[2, 2]), (vec![copy(2, 0)], Repairs { splits: 1, ..NONE }));
}

#[test]
fn gathering_a_vector_at_its_home_is_no_repair() {
    let mut b = builder(4);
    let [x, y] = [define(&mut b), define(&mut b)];
    let vector = collect(&mut b, &[x, y]);
    read(&mut b, &[vector]);
    assert_eq!(walk(&finish(b), &[0, 3]), (vec![copy(3, 1)], NONE));
}

#[test]
fn a_word_whose_home_is_clobbered_is_split() {
    let mut b = builder(2);
    let (survivor, call) = (define(&mut b), b.inst(&[], &[]));
    b.clobber(call, RegSet::range(0..1));
    read(&mut b, &[survivor]);
    let problem = finish(b);
    assert_eq!(walk(&problem, &[1]), (vec![], NONE));
    assert_eq!(walk(&problem, &[0]), (vec![copy(0, 1)], Repairs { splits: 1, ..NONE }));
}

#[test]
fn a_full_file_evicts_the_word_that_is_read_last() {
    let mut b = builder(2);
    let [late, soon, third] = [(); 3].map(|()| define(&mut b));
    read(&mut b, &[soon, third]);
    read(&mut b, &[late]);
    let spill = Edit::Spill { from: Reg(0), to: Slot(0), words: 1 };
    let fill = Edit::Fill { from: Slot(0), to: Reg(0), words: 1 };
    let repairs = Repairs { evictions: 1, ..NONE };
    assert_eq!(walk(&finish(b), &[0, 1, 0]), (vec![spill, fill], repairs));
}

#[test]
fn a_phi_is_copied_to_its_home_unless_a_live_word_has_that() {
    let mut b = builder(4);
    let through = define(&mut b);
    b.branch(&[], &[Block(1), Block(2)]);
    for _ in 0..2 {
        b.block(0);
        let source = define(&mut b);
        b.jump(Block(3), [source]);
    }
    b.block(0);
    let phi = b.phi();
    read(&mut b, &[through, phi]);
    let problem = finish(b);
    assert_eq!(walk(&problem, &[0, 1, 2, 2]), (vec![copy(1, 2)], NONE));
    assert_eq!(walk(&problem, &[0, 1, 1, 0]), (vec![], Repairs { misplaced: 1, ..NONE }));
}

#[test]
fn a_colouring_needs_repairs_exactly_if_two_interfering_words_share_a_colour() {
    let mut outcomes = [0; 2];
    for seed in 0..500 {
        let (mut rng, mut b) = (ChaCha8Rng::seed_from_u64(seed), builder(8));
        // Instruction n defines word n, and reads an earlier one.
        let (mut values, mut last_read) = (Vec::new(), [0; 8]);
        for inst in 0..8 {
            let source = values.choose(&mut rng).copied();
            source.inspect(|&value| last_read[b.words(value)[0].index()] = inst);
            values.push(b.arithmetic([source]));
        }
        let colours = [(); 8].map(|()| rng.random_range(0..8));
        let is_broken = (0..8).any(|a| (a + 1..last_read[a]).any(|b| colours[a] == colours[b]));
        let (edits, repairs) = walk(&finish(b), &colours);
        assert_eq!(repairs != NONE, is_broken, "seed {seed}: {repairs}");
        assert!(is_broken || edits.is_empty(), "seed {seed}: {edits:?}");
        outcomes[usize::from(is_broken)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
