use super::class::{Class, Conflicts};
use super::edges::{Edges, Test};
use super::groups::GroupState;
use super::moves::{MoveState, OpenMoves};
use super::spills::Spills;
use super::{build, select, simplify};
use crate::shared::analysis::Liveness;
use crate::testing::{allocate, builder, collect, define, read};
use crate::{Block, Edit, Operand, ProblemBuilder, Reg, RegSet, random};

/// Defines a word that dies at once, which takes one more register for a moment.
fn crowd(builder: &mut ProblemBuilder) {
    let passing = define(builder);
    read(builder, &[passing]);
}

/// Ends the problem, and gives the moves, rematerialisations, spills and fills that it takes,
/// weighted by their blocks.
fn edits(mut builder: ProblemBuilder) -> [u64; 4] {
    builder.branch(&[], &[]);
    let problem = builder.finish();
    problem.validate().unwrap();
    let mut counts = [0; 4];
    for (inst, edit) in allocate("briggs", &problem).edits {
        counts[match edit {
            Edit::Move { .. } | Edit::Swap(..) => 0,
            Edit::Remat { .. } => 1,
            Edit::Spill { .. } => 2,
            Edit::Fill { .. } => 3,
        }] += problem.weight(problem.block_of(inst));
    }
    counts
}

#[test]
fn what_a_neighbour_blocks_depends_on_widths_and_alignments() {
    let q = |(width, align): (usize, u8), (other_width, other_align): (usize, u8)| {
        let class =
            |width, align: u8| Class::new(RegSet::range(0..16).bases(width, align.into()), align);
        let pairs = (0..width).flat_map(|a| {
            (0..other_width).map(move |b| Conflicts::between(a as isize, b as isize))
        });
        let conflicts = pairs.fold(Conflicts::default(), Conflicts::union);
        class(width, align)
            .alignment()
            .blocked_by(class(other_width, other_align).alignment(), conflicts)
    };
    assert_eq!(q((1, 1), (1, 1)), 1);
    assert_eq!(q((4, 1), (2, 1)), 5);
    assert_eq!(q((1, 1), (4, 4)), 4);
    assert_eq!(q((4, 4), (1, 1)), 1);
    assert_eq!(q((2, 2), (2, 1)), 2);
    assert_eq!(q((2, 2), (2, 2)), 1);
}

#[test]
fn a_group_that_passes_the_test_gets_a_register_that_no_neighbour_has() {
    for seed in 0..300 {
        let problem = random::solvable(seed);
        let liveness = Liveness::new(&problem);
        let spills = Spills::new(&problem, &liveness);
        let graph = build::build(&problem, &liveness, &spills, &problem.tiers()[0]);
        let (groups, stack) = simplify::simplify(&graph);
        let colouring = select::select(&graph, &groups, &stack);
        assert!(
            colouring.failures.iter().all(|&group| groups[group].is_significant()),
            "seed {seed}"
        );
        for &group in &stack {
            assert_eq!(groups[group].state, GroupState::Removed);
            for (vreg, _) in groups.vregs(group) {
                let Some(reg) = colouring.register(vreg) else { continue };
                let mut others = graph.neighbours.get(vreg.index()).iter();
                assert!(others.all(|&other| colouring.register(other) != Some(reg)), "seed {seed}");
            }
        }
    }
}

#[test]
fn scalars_are_written_straight_into_their_vector() {
    for constrain in
        [|vector: Operand| vector.fixed_at(Reg(4)), |vector: Operand| vector.aligned_to(4)]
    {
        let mut b = builder(8);
        let [x, y, z] = [(); 3].map(|()| define(&mut b));
        let vector = collect(&mut b, &[z, x, y]);
        b.inst(&[constrain(Operand::new(vector))], &[]);
        assert_eq!(edits(b), [0; 4]);
    }
}

#[test]
fn optimism_colours_a_graph_that_fails_the_test() {
    // Each scalar could block two of the pair's three bases.
    let mut b = builder(4);
    let pair = b.result(2);
    b.inst(&[], &[Operand::new(pair)]);
    let [x, y] = [(); 2].map(|()| define(&mut b));
    read(&mut b, &[x, y]);
    read(&mut b, &[pair]);
    assert_eq!(edits(b), [0; 4]);
}

#[test]
fn a_spilled_word_is_filled_for_every_read_but_a_close_one() {
    let mut b = builder(2);
    let [cold, hot] = [(); 2].map(|()| define(&mut b));
    for _ in 0..6 {
        crowd(&mut b);
        read(&mut b, &[hot]);
    }
    read(&mut b, &[cold]);
    read(&mut b, &[cold]);
    // A register is free from here on, but a range is spilled everywhere.
    crowd(&mut b);
    read(&mut b, &[cold]);
    assert_eq!(edits(b), [0, 0, 1, 2]);
}

#[test]
fn a_read_in_a_loop_outweighs_several_outside() {
    let mut b = builder(2);
    let [outer, inner] = [(); 2].map(|()| define(&mut b));
    b.jump(Block(1), []);
    let header = b.block(1);
    crowd(&mut b);
    read(&mut b, &[inner]);
    b.branch(&[], &[Block(2), Block(3)]);
    b.block(1);
    b.jump(header, []);
    b.block(0);
    for _ in 0..3 {
        read(&mut b, &[outer]);
        crowd(&mut b);
    }
    assert_eq!(edits(b), [0, 0, 1, 1]);
}

#[test]
fn a_constant_keeps_a_spare_register_and_is_the_first_to_lose_it() {
    let with_registers = |registers| {
        let mut b = builder(registers);
        let (constant, variable) = (b.constant(), define(&mut b));
        read(&mut b, &[constant]);
        crowd(&mut b);
        read(&mut b, &[constant, variable]);
        edits(b)
    };
    assert_eq!(with_registers(3), [0, 1, 0, 0]);
    assert_eq!(with_registers(2), [0, 2, 0, 0]);
}

#[test]
fn a_score_follows_the_edges_and_the_significant_neighbours() {
    let class = Class::new(RegSet::range(0..8), 1);
    let (same, next) = (Conflicts::between(0, 0), Conflicts::between(1, 0));
    let mut edges = Edges::new([vec![(1, same)], vec![(0, same)], vec![]].into_iter());
    let scores = |edges: &mut Edges| {
        [Test::Briggs(class.alignment()), Test::George(Reg(3))].map(|test| edges.score(0, test))
    };
    assert_eq!(scores(&mut edges), [0, 0]);
    edges.publish(1, Some(&class));
    edges.publish(2, Some(&class));
    assert_eq!(scores(&mut edges), [1, 1]);
    edges.set(0, 2, same.union(next));
    assert_eq!(scores(&mut edges), [3, 2]);
    edges.publish(2, Some(&Class::new(RegSet::range(0..3), 1)));
    assert_eq!(scores(&mut edges), [3, 1]);
    assert_eq!(edges.isolate(1).count(), 1);
    assert_eq!(scores(&mut edges), [2, 0]);
    edges.publish(2, None);
    assert_eq!(scores(&mut edges), [0, 0]);
}

#[test]
fn a_group_with_many_moves_wakes_them_in_turns() {
    let (mut moves, mut states) = (OpenMoves::default(), [MoveState::Waiting(1); 100]);
    (0..states.len()).for_each(|copy| moves.add(copy, 1));
    let woken = [(); 2].map(|()| {
        let mut woken = 0;
        moves.advance(&mut states, 1, |_| woken += 1);
        woken
    });
    assert_eq!(woken, [64, 36]);
}
