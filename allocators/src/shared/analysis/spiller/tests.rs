use std::collections::BTreeSet;

use super::*;
use crate::testing::{builder, define, finish, read};
use crate::{Operand, random};

/// What following a residency through the program comes to.
#[derive(Default)]
struct Replay {
    /// The reads of words that are not resident, by the numbers of instruction and word.
    fills: Vec<(u32, u32)>,
    /// By instruction: the most words that are resident at once.
    pressure: Vec<usize>,
}

fn replay(problem: &Problem, limit: usize) -> Replay {
    let (liveness, mut spiller) = (Liveness::new(problem), Spiller::default());
    let residency = spiller.plan(problem, &liveness, RegSet::range(0..limit));
    let mut replay = Replay::default();
    for block in problem.blocks() {
        let mut resident: BTreeSet<Word> = residency.at_entry(block).iter().copied().collect();
        assert!(resident.iter().all(|word| liveness.live_in(block).contains(word)));
        residency.stored_at_once(block).for_each(|phi| assert!(resident.remove(&phi)));
        for inst in problem.insts(block) {
            let absent = words(problem, problem.sources(inst)).filter(|&it| resident.insert(it));
            replay.fills.extend(absent.map(|word| (inst.0, word.0)));
            let mut peak = 0;
            for operands in [problem.sources(inst), problem.results(inst)] {
                resident.extend(words(problem, operands.clone()));
                peak = resident.len().max(peak);
                for id in operands {
                    for (component, word) in problem.operand_words(id).iter().enumerate() {
                        if residency.released(id) >> component & 1 != 0 {
                            resident.remove(word);
                        }
                    }
                }
            }
            replay.pressure.push(peak);
        }
    }
    replay
}

#[test]
fn the_word_that_is_read_last_is_evicted_at_its_last_access() {
    let mut b = builder(2);
    let [late, soon, third] = [(); 3].map(|()| define(&mut b));
    read(&mut b, &[soon, third]);
    read(&mut b, &[late]);
    let Replay { fills, pressure } = replay(&finish(b), 2);
    assert_eq!(fills, [(4, 0)]);
    // w0 leaves right after inst0, though its register is not needed before inst2.
    assert_eq!(pressure, [1, 1, 2, 2, 1, 0]);
}

#[test]
fn a_stored_word_is_evicted_before_a_fresh_one_that_is_read_a_little_later() {
    let mut b = builder(2);
    let [stored, x, fresh] = [(); 3].map(|()| define(&mut b));
    read(&mut b, &[x, fresh]);
    read(&mut b, &[stored]);
    let intruder = define(&mut b);
    [intruder, stored, fresh].into_iter().for_each(|value| read(&mut b, &[value]));
    assert_eq!(replay(&finish(b), 2).fills, [(4, 0), (7, 0)]);
}

#[test]
fn a_word_that_only_passes_through_a_loop_is_kept_if_there_is_room_all_the_way_round() {
    let mut b = builder(3);
    let [passing, inside] = [define(&mut b), define(&mut b)];
    b.jump(Block(1), []);
    let header = b.block(1);
    let temporary = define(&mut b);
    b.branch(&[inside, temporary].map(Operand::new), &[Block(2), Block(3)]);
    b.block(1);
    b.jump(header, []);
    b.block(0);
    read(&mut b, &[passing]);
    let problem = finish(b);
    let (liveness, mut spiller) = (Liveness::new(&problem), Spiller::default());
    for (limit, expected) in [(3, &[Word(0), Word(1)][..]), (2, &[Word(1)])] {
        let residency = spiller.plan(&problem, &liveness, RegSet::range(0..limit));
        assert_eq!(residency.at_entry(header), expected);
    }
    assert_eq!(replay(&problem, 2).fills, [(6, 0)]);

    // A policy is asked which of the two enters in memory, and can choose the other.
    let mut asked = Vec::new();
    let mut nearest = |_: &Problem, it: &Candidate| {
        asked.extend(it.entering.then_some((it.word, it.block, it.distance)));
        -f64::from(it.distance)
    };
    spiller.plan_with(&problem, &liveness, RegSet::range(0..2), &mut nearest);
    asked.sort_unstable();
    assert_eq!(asked, [(Word(0), header, 2 + NextUses::LOOP_EXIT), (Word(1), header, 1)]);
    assert_eq!(Vec::from_iter(spiller.offered.words(&liveness.columns, header)), [Word(0)]);
}

#[test]
fn pressure_exceeds_the_limit_only_where_one_instruction_does() {
    let mut fills = 0;
    for seed in 0..300 {
        let (problem, limit) = (random::solvable(seed), 3 + seed as usize % 8);
        // Preloads are in registers before the spiller has any say.
        let preloaded = problem.preloads().iter().map(|it| problem.width(it.0)).sum::<usize>();
        let replay = replay(&problem, limit);
        fills += replay.fills.len();
        for (inst, &pressure) in (0..).map(Inst).zip(&replay.pressure) {
            let own = [problem.sources(inst), problem.results(inst)]
                .map(|operands| words(&problem, operands).collect::<BTreeSet<_>>().len());
            // A result that is fixed beyond the limit takes none of the limited registers.
            let fixed = problem.results(inst).map(|id| problem.fixed_span(id));
            let outside: usize = fixed.map(|span| (span - RegSet::range(0..limit)).len()).sum();
            let bound = (limit + outside).max(own[0]).max(own[1]).max(if inst.0 == 0 {
                preloaded
            } else {
                0
            });
            assert!(pressure <= bound, "seed {seed}: {pressure} words at {inst}\n{problem}");
        }
    }
    assert!(fills > 1000, "{fills}");
}
