//! Holds the candidates of both solvers against LCRA as it was published: a bitfield of forbidden
//! biases for each pair of nodes, tested base by base.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::super::graph::{ConstraintGraph, GraphBuilder};
use super::super::mask::RegMask;
use super::super::solve::Solver;
use super::super::straight::Straight;
use super::solver::ALL_ON;
use crate::shared::analysis::Liveness;
use crate::shared::coalesce::Member;
use crate::testing::{builder, collect, finish, read};
use crate::{Operand, Problem, Reg, RegSet, random};

/// The bit of a bitfield that stands for a bias of zero.
const NO_BIAS: isize = 64;

/// A time in which one register of a node holds a word.
struct Life {
    node: usize,
    offset: isize,
    ticks: Range<usize>,
}

struct Pairwise {
    lives: Vec<Life>,
    /// Each takes its registers from the lives that span all its ticks.
    clobbers: Vec<(Range<usize>, RegSet)>,
    /// By node and neighbour: bit `NO_BIAS + n` forbids the node to start `n` after the neighbour.
    forbidden: Vec<BTreeMap<usize, u128>>,
    bases: Vec<Option<Reg>>,
}

impl Pairwise {
    /// `may_share` tells whether the lives with two indices hold the same word.
    fn new(
        nodes: usize,
        lives: Vec<Life>,
        clobbers: Vec<(Range<usize>, RegSet)>,
        may_share: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let mut forbidden = vec![BTreeMap::new(); nodes];
        for (i, a) in lives.iter().enumerate() {
            for (j, b) in lives.iter().enumerate() {
                if overlap(&a.ticks, &b.ticks) && a.node != b.node && !may_share(i, j) {
                    *forbidden[a.node].entry(b.node).or_default() |=
                        1 << (NO_BIAS + b.offset - a.offset);
                }
            }
        }
        Self { lives, clobbers, forbidden, bases: vec![None; nodes] }
    }

    /// The bases in the `affinity` mask of `node` that no placed node and no clobber forbids.
    fn candidates(&self, node: usize, affinity: RegSet) -> RegSet {
        let mut candidates = affinity;
        for (&other, &biases) in &self.forbidden[node] {
            let Some(other) = self.bases[other] else { continue };
            let biases = (0..128).filter(|bit| biases >> bit & 1 == 1);
            candidates = candidates
                - biases.filter_map(|bit| other.shifted(bit - NO_BIAS)).collect::<RegSet>();
        }
        for life in self.lives.iter().filter(|life| life.node == node) {
            for (ticks, registers) in &self.clobbers {
                if life.ticks.start <= ticks.start && ticks.end <= life.ticks.end {
                    candidates = candidates
                        - registers
                            .iter()
                            .filter_map(|it| it.shifted(-life.offset))
                            .collect::<RegSet>();
                }
            }
        }
        candidates
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// The bases from which all `offsets` reach `allowed` registers.
fn fitting(allowed: RegSet, offsets: impl Iterator<Item = isize> + Clone) -> RegSet {
    let fits = |base: Reg, offset| base.shifted(offset).is_some_and(|it| allowed.contains(it));
    (!RegSet::EMPTY).iter().filter(|&base| offsets.clone().all(|it| fits(base, it))).collect()
}

fn pairwise_of(graph: &ConstraintGraph) -> Pairwise {
    let segments = &graph.segments;
    let lives = segments.iter().map(|segment| Life {
        node: graph.node_of(segment.vreg),
        offset: graph.offset_of(segment.vreg) as isize,
        ticks: segment.ticks(),
    });
    let clobbers = graph.clobbers.iter().map(|&(at, set)| (at as usize..at as usize + 1, set));
    Pairwise::new(graph.nodes.len(), lives.collect(), clobbers.collect(), |a, b| {
        segments[a].same_word == segments[b].vreg
    })
}

/// Places the nodes at random, and counts those whose candidates it could compare.
fn compare_solver<M: RegMask>(graph: &ConstraintGraph, allowed: RegSet, seed: u64) -> usize {
    let (mut pairwise, mut solver) = (pairwise_of(graph), Solver::<M>::default());
    let (mut rng, mut compared) = (ChaCha8Rng::seed_from_u64(seed), 0);
    solver.start(graph, allowed, ALL_ON);
    let mut order = Vec::from_iter(0..graph.nodes.len());
    order.shuffle(&mut rng);
    for id in order {
        let node = &graph.nodes[id];
        let aligned = fitting(allowed, 0..node.width.into()).iter();
        let aligned: RegSet = aligned.filter(|base| base.0.is_multiple_of(node.align)).collect();
        let expected =
            pairwise.candidates(id, aligned & graph.affinity_mask(node).unwrap_or(aligned));
        let found: RegSet = solver.candidates(graph, node).iter().collect();
        // No pair can say that a copy may join its original where a third vreg is there already.
        let register = |vreg| solver.solution.home(vreg).register;
        let joins_two = node.vregs().flat_map(|vreg| graph.segments(vreg)).any(|own| {
            let mut others = graph.segments.iter().filter(|it| it.vreg != own.same_word);
            register(own.same_word).is_some_and(|reg| {
                others
                    .any(|it| register(it.vreg) == Some(reg) && overlap(&it.ticks(), &own.ticks()))
            })
        });
        match joins_two {
            true => assert!((expected - found).is_empty(), "seed {seed}: {}", graph.name(id)),
            false => assert_eq!(found, expected, "seed {seed}: {}", graph.name(id)),
        }
        compared += usize::from(!joins_two);
        pairwise.bases[id] = expected.iter().choose(&mut rng);
        pairwise.bases[id].into_iter().for_each(|base| solver.place(graph, node, base));
    }
    compared
}

#[test]
fn the_solver_has_the_candidates_of_the_pairwise_bitfields() {
    let (mut compared, mut all) = (0, 0);
    for seed in 0..200 {
        let problem = random::solvable(seed);
        let (liveness, mut builder) = (Liveness::new(&problem), GraphBuilder::default());
        let allowed = problem.tiers().last().unwrap().allowed;
        builder.build(&problem, &liveness, (liveness.residency(), &[]), allowed.len(), true);
        let graph = &builder.graph;
        let is_narrow = allowed.last() < Some(Reg(64))
            && graph.nodes.iter().all(|node| usize::from(node.width) <= u64::WIDEST_NODE);
        all += graph.nodes.len();
        compared += match is_narrow {
            true => compare_solver::<u64>(graph, allowed, seed),
            false => compare_solver::<RegSet>(graph, allowed, seed),
        };
    }
    assert!(compared > all / 100 * 95, "only {compared} of {all} nodes were compared");
}

/// One block of scalars, vectors, collects and clobbers, which few of `random`'s problems are.
fn one_block(rng: &mut ChaCha8Rng) -> Problem {
    let (mut b, mut scalars, mut vectors) = (builder(24), Vec::new(), Vec::new());
    for _ in 0..40 {
        let width = [1, 1, 1, 2, 3, 4][rng.random_range(0..6)];
        let result = b.result(width);
        let inst = b.inst(&[], &[Operand::new(result).aligned_to(rng.random_range(1..=2))]);
        if rng.random_bool(0.1) {
            b.clobber(inst, RegSet::range(0..rng.random_range(1..4)));
        }
        if width == 1 { &mut scalars } else { &mut vectors }.push(result);
        let count = rng.random_range(1..=3);
        let sources = scalars.iter().rev().take(8).copied().choose_multiple(rng, count);
        match sources.len() > 1 && rng.random_bool(0.2) {
            true => vectors.push(collect(&mut b, &sources)),
            false => read(&mut b, &sources),
        }
        read(&mut b, vectors.pop_if(|_| rng.random_bool(0.4)).as_slice());
    }
    finish(b)
}

/// Its nodes are the groups, and the words that are in none.
#[test]
fn the_short_cut_has_the_candidates_of_the_pairwise_bitfields() {
    let mut compared = 0;
    for seed in 0..200 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (problem, mut straight) = (one_block(&mut rng), Straight::default());
        let allowed = problem.tiers()[0].allowed;
        if straight.start(&problem, u64::from_set(allowed)).is_err() {
            continue;
        }
        let groups = straight.groups.clone();
        let loose = (0..straight.intervals.len()).filter(|&id| groups.of(id).is_none());
        let mut nodes: Vec<(u64, Vec<Member>)> = (0..groups.count())
            .map(|group| (groups[group], groups.members(group).collect()))
            .chain(loose.map(|id| (u64::from_set(allowed), vec![Member { id, offset: 0 }])))
            .collect();
        nodes.shuffle(&mut rng);
        let intervals = &straight.intervals;
        let lives = nodes.iter().enumerate().flat_map(|(node, (_, members))| {
            members.iter().map(move |it| Life {
                node,
                offset: it.offset,
                ticks: intervals[it.id].ticks(),
            })
        });
        let clobbers = (0..problem.inst_count())
            .filter_map(|at| Some((at..at + 2, *problem.clobbers(crate::Inst::new(at))?)));
        let mut pairwise =
            Pairwise::new(nodes.len(), lives.collect(), clobbers.collect(), |_, _| false);
        for (node, (bases, members)) in nodes.iter().enumerate() {
            let expected = pairwise.candidates(node, bases.iter().collect());
            let found = straight.candidates(members.iter().copied(), *bases);
            assert_eq!(RegSet::from_iter(found.iter()), expected, "seed {seed}: {members:?}");
            compared += 1;
            pairwise.bases[node] = expected.iter().choose(&mut rng);
            if let Some(base) = pairwise.bases[node] {
                members.iter().for_each(|&it| straight.place(it, base));
            }
        }
    }
    assert!(compared > 2000, "only {compared} nodes were compared");
}
