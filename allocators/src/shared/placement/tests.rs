use std::cell::Cell;

use super::*;
use crate::testing::{builder, collect, define, finish, read};
use crate::{Inst, Operand, Problem, random};

fn requests(problem: &Problem, inst: Inst) -> Vec<Request<'_>> {
    Request::for_untied_sources(problem, inst).chain(Request::for_results(problem, inst)).collect()
}

fn lowest_first(problem: &Problem, inst: Inst, file: RegSet) -> Option<Vec<Reg>> {
    let requests = requests(problem, inst);
    let candidates = |index: usize, _: &_| requests[index].bases(problem, file, file).iter();
    let placement = Placement::default().search(
        SearchLimit::Thorough,
        requests.iter().copied(),
        candidates,
        |_| true,
    )?;
    Some(placement.bases().to_vec())
}

#[test]
fn sources_overlap_where_they_agree_and_a_result_takes_their_registers() {
    let mut b = builder(3);
    let [x, y, z] = [(); 3].map(|()| define(&mut b));
    let sources = [collect(&mut b, &[y, z]), collect(&mut b, &[x, y])].map(Operand::new);
    let result = Operand::new(b.result(3));
    let inst = b.inst(&sources, &[result]);
    let bases = lowest_first(&finish(b), inst, RegSet::range(0..3));
    assert_eq!(bases, Some(vec![Reg(1), Reg(0), Reg(0)]));
}

#[test]
fn a_tied_pair_meets_the_constraints_of_both() {
    let mut b = builder(8);
    let source = Operand::new(define(&mut b)).aligned_to(2);
    let result = Operand::new(b.result(3)).tied_to(0);
    let inst = b.inst(&[source], &[result]);
    let (problem, file) = (finish(b), RegSet::range(1..8));
    let [pair] = requests(&problem, inst)[..] else { panic!("a tie makes one request") };
    assert_eq!(Vec::from(pair.bases(&problem, file, file)), [Reg(2), Reg(4)]);
    let is_legal =
        |source, result| Placement::is_legal(&problem, inst, &[0, source, result].map(Reg));
    assert_eq!([is_legal(2, 2), is_legal(2, 4), is_legal(3, 3)], [true, false, false]);
    assert_eq!(pair.to_string(), "result [w1 w2 w3] tied to w0");
}

#[test]
fn a_placement_that_leaves_no_room_is_passed_over() {
    let mut b = builder(4);
    let word = define(&mut b);
    read(&mut b, &[word]);
    let problem = finish(b);
    let spares_r0 = |placed: &Placement| !placed.read().contains(Reg(0));
    let requests = requests(&problem, Inst(1)).into_iter();
    let found = Placement::default().search(
        SearchLimit::Brief,
        requests,
        |_, _| [Reg(0), Reg(3)],
        spares_r0,
    );
    assert_eq!(found.unwrap().reads(), [(Word(0), Reg(3))]);
}

/// How many bases are tried, in vain, for scalar sources and five-word results in eight registers.
fn tries_in_vain(sources: usize, results: usize) -> usize {
    let mut b = builder(8);
    let sources: Vec<_> = (0..sources).map(|_| Operand::new(define(&mut b))).collect();
    let results: Vec<_> = (0..results).map(|_| Operand::new(b.result(5))).collect();
    let inst = b.inst(&sources, &results);
    let (problem, file, tries) = (finish(b), RegSet::range(0..8), Cell::new(0));
    let requests = requests(&problem, inst);
    let candidates = |index: usize, _: &_| {
        requests[index].bases(&problem, file, file).iter().inspect(|_| tries.set(tries.get() + 1))
    };
    let all = requests.iter().copied();
    assert_eq!(Placement::default().search(SearchLimit::Brief, all, candidates, |_| true), None);
    tries.get()
}

#[test]
fn sources_are_not_moved_for_results_that_cannot_fit() {
    // The nth source tries n registers, and each result has four bases.
    assert_eq!(tries_in_vain(6, 2), (1 + 2 + 3 + 4 + 5 + 6) + 4 * (1 + 4));
}

#[test]
fn a_hopeless_search_ends_at_its_limit() {
    let limit = SearchLimit::Brief as usize;
    // On the way out, each level can draw one more candidate. The second search, which packs from
    // the bottom, draws all eight of a level before it tries any.
    assert!((2 * limit..=2 * limit + 9 + 9 * 8).contains(&tries_in_vain(9, 0)));
}

/// The first solution by plain enumeration, with the rules of overlap spelled out pair by pair.
fn enumerate(requests: &[(Request<'_>, RegSet)], chosen: &mut Vec<Reg>) -> bool {
    let Some((request, bases)) = requests.get(chosen.len()) else { return true };
    bases.iter().any(|base| {
        let collides = requests.iter().zip(&*chosen).any(|((other, _), &at)| {
            request.writes(base).any(|a| other.writes(at).any(|b| a == b))
                || request.reads(base).any(|a| other.reads(at).any(|b| a.1 == b.1 && a.0 != b.0))
        });
        chosen.push(base);
        let is_solved = !collides && enumerate(requests, chosen);
        chosen.truncate(chosen.len() - usize::from(!is_solved));
        is_solved
    })
}

#[test]
fn backjumping_finds_what_plain_enumeration_finds() {
    let (file, mut outcomes) = (RegSet::range(0..6), [0; 2]);
    for problem in (0..150).map(random::solvable) {
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let with_bases = |it| (it, Request::bases(&it, &problem, file, file));
            let all: Vec<_> = requests(&problem, inst).into_iter().map(with_bases).collect();
            if (2..=5).contains(&all.len()) {
                let mut chosen = Vec::new();
                let expected = enumerate(&all, &mut chosen).then_some(chosen);
                outcomes[usize::from(expected.is_some())] += 1;
                assert_eq!(lowest_first(&problem, inst, file), expected, "{inst} of\n{problem}");
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}
