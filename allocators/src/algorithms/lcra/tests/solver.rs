//! The solver alone. The walk repairs any solution, so a checked allocation says nothing about it.

use super::super::coalesce::Coalescer;
use super::super::graph::{Affinity, ConstraintGraph, GraphBuilder, Node, Segment};
use super::super::mask::RegMask;
use super::super::solve::{Solution, Solver};
use super::super::spill::{Batch, Spills};
use super::super::{Effort, LcraOptions, SolvedGraph};
use crate::shared::analysis::{Liveness, Residency};
use crate::shared::vreg::VReg;
use crate::shared::walk::{Repairs, Task, Walker};
use crate::testing::{builder, collect, define, read};
use crate::{
    Component, IdentityKind, Operand, OperandId, Problem, ProblemBuilder, Reg, RegSet, Tier, Value,
    Word, random,
};

const SEEDS: u64 = 1000;

pub(super) const ALL_ON: LcraOptions = LcraOptions {
    coalesce: true,
    prespill: true,
    spread: true,
    straight: false,
    effort: Effort::Full,
};

/// What `lcra` keeps in the registers of `tier`, and the pressure of that.
fn residency<'a>(
    problem: &Problem,
    liveness: &'a Liveness,
    spills: &'a mut Spills,
    tier: &Tier,
    options: LcraOptions,
) -> ((Residency<'a>, &'a [Batch]), usize) {
    match options.prespill && tier.may_spill && liveness.peak_pressure() > tier.allowed.len() {
        true => (spills.plan(problem, liveness, tier.allowed), tier.allowed.len()),
        false => ((liveness.residency(), &[]), liveness.peak_pressure()),
    }
}

struct Solved {
    graph: ConstraintGraph,
    solution: Solution,
    allowed: RegSet,
}

impl Solved {
    fn new<M: RegMask>(problem: &Problem, tier: &Tier, options: LcraOptions) -> Self {
        let (liveness, mut spills) = (Liveness::new(problem), Spills::default());
        let (residency, pressure) = residency(problem, &liveness, &mut spills, tier, options);
        let allowed = tier.allowed;
        let (mut builder, mut coalescer) = (GraphBuilder::default(), Coalescer::<u64>::default());
        builder.forecast.compute(problem);
        builder.build(problem, &liveness, residency, allowed.len(), options.coalesce);
        coalescer.coalesce(&builder.graph);
        let mut solver = Solver::<M>::default();
        solver.solve(&builder.graph, &coalescer.groups, allowed, pressure, options);
        Self { graph: builder.graph, solution: solver.solution, allowed }
    }

    fn base(&self, node: &Node) -> Option<Reg> {
        self.solution.register(node.first)
    }

    fn node(&self, vreg: VReg) -> &Node {
        &self.graph.nodes[self.graph.node_of(vreg)]
    }

    /// Whether `segment` has the register of a fixed node, as that node or as a copy coalesced with it.
    fn is_fixed(&self, segment: &Segment) -> bool {
        let reg = self.solution.register(segment.vreg);
        [segment.vreg, segment.same_word]
            .into_iter()
            .any(|vreg| self.solution.home(vreg).register == reg && self.node(vreg).fixed.is_some())
    }

    /// Whether `segment` is a kept copy that shares the register of an original which starts later.
    fn precedes_its_original(&self, segment: &Segment) -> bool {
        self.solution.home(segment.same_word).register == self.solution.register(segment.vreg)
            && self.graph.segments(segment.same_word).all(|it| it.start > segment.start)
    }

    fn is_in_affinity_mask(&self, node: &Node, base: Reg) -> bool {
        let is_allowed = |offset| base.shifted(offset).is_some_and(|it| self.allowed.contains(it));
        match node.fixed {
            Some(fixed) => base == fixed,
            None => base.0.is_multiple_of(node.align) && (0..node.width.into()).all(is_allowed),
        }
    }

    fn is_clobbered(&self, segment: &Segment, reg: Reg) -> bool {
        let mut clobbers = self.graph.clobbers.iter();
        clobbers.any(|(tick, set)| (segment.start..segment.end).contains(tick) && set.contains(reg))
    }

    /// The other segments that are in `reg` during `segment`, found pair by pair and with no timeline.
    fn overlapping(&self, segment: &Segment, reg: Reg) -> impl Iterator<Item = &Segment> {
        self.graph.segments.iter().filter(move |other| {
            other.start < segment.end
                && segment.start < other.end
                && other.vreg != segment.vreg
                && self.solution.register(other.vreg) == Some(reg)
        })
    }

    /// The solver's postcondition, with the two exceptions that it states.
    fn check(&self) -> Result<(), String> {
        self.check_excusing(|segments| {
            segments.iter().all(|it| self.is_fixed(it))
                || segments.iter().any(|it| self.precedes_its_original(it))
        })
    }

    /// Whether every node has a register and none collides, not even a fixed one.
    fn is_complete(&self) -> bool {
        self.unplaced().next().is_none() && self.check_excusing(|_| false).is_ok()
    }

    /// `is_excused` is given two segments that collide, or one that is clobbered.
    fn check_excusing(&self, is_excused: impl Fn(&[&Segment]) -> bool) -> Result<(), String> {
        for node in &self.graph.nodes {
            let (name, base) = (self.graph.name_of(node), self.base(node));
            if !base.map_or(node.fixed.is_none(), |base| self.is_in_affinity_mask(node, base)) {
                return Err(format!("{name} at {base:?} is outside its affinity mask"));
            }
            for (offset, vreg) in node.vregs().enumerate() {
                let reg = base.map(|base| base.plus(offset));
                if self.solution.register(vreg) != reg {
                    return Err(format!("{name} is not in consecutive registers"));
                }
                let Some(reg) = reg else { continue };
                for segment in self.graph.segments(vreg) {
                    if self.is_clobbered(segment, reg) && !is_excused(&[segment]) {
                        return Err(format!("{name} is clobbered in {reg}"));
                    }
                    let interferes = |other: &&Segment| {
                        !hold_one_word(segment, other) && !is_excused(&[segment, other])
                    };
                    if let Some(other) = self.overlapping(segment, reg).find(interferes) {
                        let other_name = self.graph.name_of(self.node(other.vreg));
                        return Err(format!("{name} shares {reg} with {other_name}"));
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether a word arrives in a register that will be clobbered, and so has its home elsewhere.
    fn plans_a_split(&self, problem: &Problem) -> bool {
        let is_loosened = |vreg: VReg| vreg != VReg::NONE && self.node(vreg).fixed.is_none();
        let mut operands = (0..problem.operand_count()).map(OperandId::new);
        self.graph.entry_vregs.get(0).iter().copied().any(is_loosened)
            || operands.any(|id| {
                problem.operand(id).fixed.is_some()
                    && is_loosened(self.graph.operand_vregs[id.index()])
            })
    }

    /// Whether the walk may leave a right solution for a better one: it can save a copy by putting a
    /// word where a join's predecessors have it, and read an undefined component anywhere.
    fn leaves_the_walk_a_choice(&self, problem: &Problem) -> bool {
        let affinities = self.graph.affinities.items();
        let is_met =
            |it: &Affinity| self.solution.register(it.own) == self.solution.register(it.other);
        let has_join = problem.blocks().any(|block| problem.predecessors(block).len() > 1);
        let mut operands = (0..problem.operand_count()).map(OperandId::new);
        has_join && (affinities.is_empty() || !affinities.iter().all(is_met))
            || operands.any(|id| problem.operand_words(id).contains(&Word::UNDEFINED))
    }

    fn unplaced(&self) -> impl Iterator<Item = &Node> {
        self.graph.nodes.iter().filter(|node| self.base(node).is_none())
    }
}

/// Whether one of two segments is a copy of the other, or both are copies of one vreg.
fn hold_one_word(a: &Segment, b: &Segment) -> bool {
    let names = |segment: &Segment| [segment.vreg, segment.same_word];
    names(a).iter().any(|&vreg| vreg != VReg::NONE && names(b).contains(&vreg))
}

/// Each combination of the options that the solver heeds, in turn.
fn options(seed: u64) -> LcraOptions {
    let [coalesce, prespill, spread] = [1, 2, 4].map(|bit| seed & bit == 0);
    LcraOptions { coalesce, prespill, spread, ..ALL_ON }
}

#[test]
fn placed_nodes_are_inside_their_masks_and_apart_from_their_neighbours() {
    for seed in 0..SEEDS {
        let problem = random::solvable(seed);
        for tier in problem.tiers() {
            let wide = Solved::new::<RegSet>(&problem, tier, options(seed));
            wide.check().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{problem}"));
            if tier.allowed.last() < Some(Reg(64)) {
                let narrow = Solved::new::<u64>(&problem, tier, options(seed));
                narrow.check().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{problem}"));
            }
        }
    }
}

#[test]
fn a_node_is_unplaced_only_if_every_base_is_forbidden() {
    let mut unplaced = 0;
    for seed in 0..SEEDS / 4 {
        let problem = random::solvable(seed);
        let solved = Solved::new::<RegSet>(&problem, &problem.tiers()[0], options(seed));
        for node in solved.unplaced() {
            unplaced += 1;
            for base in solved.allowed.iter().filter(|&it| solved.is_in_affinity_mask(node, it)) {
                let is_forbidden = node.vregs().enumerate().any(|(offset, vreg)| {
                    let mut segments = solved.graph.segments(vreg);
                    let reg = base.plus(offset);
                    segments.any(|it| {
                        solved.is_clobbered(it, reg) || solved.overlapping(it, reg).next().is_some()
                    })
                });
                assert!(is_forbidden, "seed {seed}: {} fits {base}", solved.graph.name_of(node));
            }
        }
    }
    assert!(unplaced > 1000, "only {unplaced} nodes were tested");
}

/// The tests above trust the graph. This one holds it against the problem: a missing constraint
/// would make the walk find a home taken.
#[test]
fn the_walk_repairs_nothing_in_a_complete_solution() {
    let mut complete = 0;
    for seed in 0..SEEDS {
        let problem = &random::solvable(seed);
        let tier = problem.tiers().last().unwrap();
        let solved = Solved::new::<RegSet>(problem, tier, options(seed));
        if !solved.is_complete()
            || solved.plans_a_split(problem)
            || solved.leaves_the_walk_a_choice(problem)
        {
            continue;
        }
        complete += 1;
        let (liveness, mut spills, mut walker) =
            (&Liveness::new(problem), Spills::default(), Walker::default());
        let ((residency, _), _) = residency(problem, liveness, &mut spills, tier, options(seed));
        let plan = &SolvedGraph { graph: &solved.graph, solution: &solved.solution };
        walker.walk(&Task { problem, liveness, residency, tier, plan }).unwrap();
        assert_eq!(walker.repairs(), Repairs::default(), "seed {seed}\n{problem}");
    }
    assert!(complete > SEEDS / 20, "only {complete} solutions were complete");
}

/// Ends and solves a made problem. Gives the register in which each of `values` is written.
fn homes<const N: usize>(
    mut builder: ProblemBuilder,
    options: LcraOptions,
    values: [Value; N],
) -> [Option<u8>; N] {
    builder.branch(&[], &[]);
    let problem = builder.finish();
    problem.validate().unwrap();
    let solved = Solved::new::<u64>(&problem, &problem.tiers()[0], options);
    solved.check().unwrap();
    values.map(|value| {
        let mut operands = (0..problem.operand_count()).map(OperandId::new);
        let result = operands.find(|&id| problem.operand(id).value == value).unwrap();
        solved.solution.register(solved.graph.operand_vregs[result.index()]).map(|reg| reg.0)
    })
}

fn define_vector(builder: &mut ProblemBuilder, width: usize, align: u8) -> Value {
    let value = builder.result(width);
    builder.inst(&[], &[Operand::new(value).aligned_to(align)]);
    value
}

#[test]
fn vectors_go_first_so_that_a_full_file_is_packed_exactly() {
    let mut b = builder(8);
    let (x, pair) = (define(&mut b), define_vector(&mut b, 2, 2));
    let (y, quad) = (define(&mut b), define_vector(&mut b, 4, 4));
    read(&mut b, &[x, pair, y, quad]);
    assert_eq!(homes(b, ALL_ON, [quad, pair, x, y]), [0, 4, 6, 7].map(Some));
}

#[test]
fn a_dead_component_forbids_no_bias() {
    let mut b = builder(3);
    let first = define_vector(&mut b, 2, 1);
    let survivor = b.identity(IdentityKind::Split, [Some(Component { value: first, index: 1 })]);
    let second = define_vector(&mut b, 2, 1);
    (0..8).for_each(|_| read(&mut b, &[survivor]));
    read(&mut b, &[second]);
    assert_eq!(homes(b, ALL_ON, [first, second]), [Some(1), Some(0)]);
}

#[test]
fn only_a_word_that_lives_across_a_clobber_avoids_it() {
    let mut b = builder(4);
    let [dying, staying] = [(); 2].map(|()| define(&mut b));
    let call = b.inst(&[Operand::new(dying)], &[]);
    b.clobber(call, RegSet::range(0..3));
    read(&mut b, &[staying]);
    assert_eq!(homes(b, ALL_ON, [dying, staying]), [Some(0), Some(3)]);
}

#[test]
fn a_group_follows_its_affinity_to_a_fixed_node() {
    let mut b = builder(8);
    let [x, y] = [(); 2].map(|()| define(&mut b));
    let vector = collect(&mut b, &[y, x]);
    read(&mut b, &[vector]);
    b.inst(&[Operand::new(x).fixed_at(Reg(6))], &[]);
    assert_eq!(homes(b, ALL_ON, [x, y]), [Some(6), Some(5)]);
}

#[test]
fn every_node_is_placed_in_a_file_with_room_to_spare() {
    let tier = Tier { allowed: !RegSet::EMPTY, may_spill: false };
    let mut tested = 0;
    for seed in 0..SEEDS {
        let problem = random::solvable(seed);
        if Liveness::new(&problem).peak_pressure() <= 32 {
            tested += 1;
            let solved = Solved::new::<RegSet>(&problem, &tier, options(seed));
            assert_eq!(solved.unplaced().count(), 0, "seed {seed}\n{problem}");
        }
    }
    assert!(tested > SEEDS / 2, "only {tested} problems were tested");
}
