use super::Spills;
use crate::shared::analysis::Liveness;
use crate::testing::{allocate, builder, define, finish, read};
use crate::{Block, Edit, Problem, ProblemBuilder, Value, random};

/// The words that each spill moves, and each fill.
fn accesses(problem: &Problem) -> [Vec<u8>; 2] {
    let mut found = [vec![], vec![]];
    for (_, edit) in allocate("lcra", problem).edits {
        match edit {
            Edit::Spill { words, .. } => found[0].push(words),
            Edit::Fill { words, .. } => found[1].push(words),
            _ => {}
        }
    }
    found
}

/// Has `count` new words live at once.
fn crowd(b: &mut ProblemBuilder, count: usize) {
    let words: Vec<Value> = (0..count).map(|_| define(b)).collect();
    read(b, &words);
}

/// The example of the allocator's page.
#[test]
fn a_word_that_is_stored_already_leaves_again_though_another_is_read_later() {
    let mut b = builder(3);
    let a = define(&mut b);
    crowd(&mut b, 3);
    read(&mut b, &[a]);
    let late = define(&mut b);
    crowd(&mut b, 2);
    read(&mut b, &[a]);
    read(&mut b, &[late]);
    let problem = finish(b);
    assert_eq!(accesses(&problem), [vec![1], vec![1, 1]]);
}

#[test]
fn words_that_leave_and_return_together_share_their_accesses() {
    let mut b = builder(8);
    // A word that dies early lies between each two, so that taking registers in turn parts them.
    let pairs = [(); 4].map(|()| [define(&mut b), define(&mut b)]);
    read(&mut b, &pairs.map(|pair| pair[1]));
    crowd(&mut b, 8);
    pairs.iter().for_each(|pair| read(&mut b, &[pair[0]]));
    assert_eq!(accesses(&finish(b)), [vec![4], vec![4]]);
}

#[test]
fn phis_that_wait_together_share_their_accesses() {
    let mut b = builder(8);
    b.branch(&[], &[Block(1), Block(2)]);
    for _ in 0..2 {
        b.block(0);
        let sources = [(); 4].map(|()| define(&mut b));
        b.jump(Block(3), sources);
    }
    b.block(0);
    let phis = [(); 4].map(|()| b.phi());
    crowd(&mut b, 8);
    phis.iter().for_each(|&phi| read(&mut b, &[phi]));
    assert_eq!(accesses(&finish(b)), [vec![4], vec![4]]);
}

#[test]
fn an_idle_word_makes_room_for_a_constant_only_if_that_is_read_often() {
    for (reads, spills) in [(2, 1), (40, 2)] {
        let mut b = builder(3);
        let idle = [(); 2].map(|()| define(&mut b));
        let constant = b.constant();
        for _ in 0..reads {
            read(&mut b, &[constant]);
            crowd(&mut b, 2);
        }
        idle.iter().for_each(|&word| read(&mut b, &[word]));
        let [spilled, _] = accesses(&finish(b));
        assert_eq!(spilled.iter().sum::<u8>(), spills, "{reads} reads");
    }
}

#[test]
fn the_work_grows_with_the_loops_that_a_word_passes_and_no_faster() {
    let [few, many] = [200, 800].map(|loops| {
        let mut b = builder(8);
        let words = [(); 12].map(|()| define(&mut b));
        for header in (0..loops).map(|index| 3 * index + 1) {
            b.jump(Block(header), []);
            b.block(1);
            b.branch(&[], &[Block(header + 1), Block(header + 2)]);
            b.block(1);
            b.jump(Block(header), []);
            b.block(0);
        }
        words.iter().for_each(|&word| read(&mut b, &[word]));
        let (problem, mut spills) = (finish(b), Spills::default());
        spills.plan(&problem, &Liveness::new(&problem), problem.tiers()[0].allowed);
        spills.walked
    });
    assert!(many < 5 * few, "{few} steps, then {many}");
}

/// Costs are found by moving parts in and out, so one that did not return in full would drift.
#[test]
fn what_parts_cost_does_not_depend_on_their_order() {
    let (mut spills, mut total) = (Spills::default(), 0);
    for problem in (0..400).map(random::solvable) {
        let allowed = problem.tiers().last().unwrap().allowed;
        spills.plan(&problem, &Liveness::new(&problem), allowed);
        let Spills { parts, ledger, .. } = &mut spills;
        let chosen: Vec<_> = parts.ids().filter(|&part| ledger.is_absent(part)).collect();
        let saved: i64 = chosen.iter().map(|&part| ledger.flip(parts, part)).sum();
        let paid: i64 = chosen.iter().map(|&part| ledger.flip(parts, part)).sum();
        assert!(paid >= 0 && saved == -paid, "{saved} against {paid}\n{problem}");
        total += paid;
    }
    assert!(total > 1000, "{total}");
}
