mod candidates;
mod choice;
mod solver;

use crate::testing::{allocate, builder, collect, define, edits, finish, read};
use crate::{
    Allocation, Block, Edit, Operand, ProblemBuilder, Reg, RegSet, Timing, Value, check, random,
};

#[test]
fn scalars_are_written_straight_into_their_fixed_vector() {
    let mut b = builder(8);
    let [x, y, z] = [(); 3].map(|()| define(&mut b));
    let vector = collect(&mut b, &[z, x, y]);
    b.inst(&[Operand::new(vector).fixed_at(Reg(4))], &[]);
    assert_eq!(edits("lcra", b.clone()), [0; 4]);
    assert_eq!(edits("lcra:coalesce=off", b), [3, 0, 0, 0]);
}

#[test]
fn a_word_in_the_same_place_of_successive_vectors_is_copied_once() {
    let mut b = builder(8);
    // From the last register, it cannot begin a vector.
    let shared = b.preload(Reg(7), 1);
    for _ in 0..3 {
        let partner = define(&mut b);
        let vector = collect(&mut b, &[shared, partner]);
        b.inst(&[Operand::new(vector), Operand::new(shared).fixed_at(Reg(7))], &[]);
    }
    assert_eq!(edits("lcra", b), [1, 0, 0, 0]);
}

#[test]
fn neighbouring_reads_share_one_fill() {
    let mut b = builder(2);
    let [far, x, y] = [(); 3].map(|()| define(&mut b));
    read(&mut b, &[x, y]);
    (0..3).for_each(|_| read(&mut b, &[far]));
    assert_eq!(edits("lcra", b.clone()), [0, 0, 1, 1]);
    assert_eq!(edits("lcra:prespill=off", b), [0, 0, 1, 1]);
}

#[test]
fn a_constant_stays_while_there_is_room_and_is_never_spilled() {
    for (registers, loads) in [(3, 1), (2, 2)] {
        let mut b = builder(registers);
        let constant = b.constant();
        read(&mut b, &[constant]);
        let pair = [(); 2].map(|()| define(&mut b));
        read(&mut b, &pair);
        read(&mut b, &[constant]);
        assert_eq!(edits("lcra", b), [0, loads, 0, 0]);
    }
}

#[test]
fn a_word_that_a_loop_does_not_read_is_spilled_around_it() {
    let mut b = builder(2);
    let [outside, inside] = [(); 2].map(|()| define(&mut b));
    b.jump(Block(1), []);
    b.block(1);
    let temporary = define(&mut b);
    read(&mut b, &[inside, temporary]);
    b.branch(&[], &[Block(2), Block(3)]);
    b.block(1);
    b.jump(Block(1), []);
    b.block(0);
    read(&mut b, &[outside]);
    b.branch(&[], &[]);
    let problem = b.finish();
    let edits = allocate("lcra", &problem).edits;
    let blocks: Vec<_> = edits.iter().map(|&(inst, _)| problem.block_of(inst)).collect();
    assert_eq!(blocks, [Block(0), Block(3)]);
}

#[test]
fn a_phi_stays_in_the_slot_of_its_sources() {
    let mut b = builder(2);
    b.branch(&[], &[Block(1), Block(2)]);
    for _ in 0..2 {
        b.block(0);
        let [source, x, y] = [(); 3].map(|()| define(&mut b));
        read(&mut b, &[x, y]);
        b.jump(Block(3), [source]);
    }
    b.block(0);
    let phi = b.phi();
    let pair = [(); 2].map(|()| define(&mut b));
    read(&mut b, &pair);
    read(&mut b, &[phi]);
    assert_eq!(edits("lcra", b), [0, 0, 2, 1]);
}

#[test]
fn a_word_read_in_place_and_as_a_copy_keeps_its_own_register() {
    let mut b = builder(1);
    let [x, y] = [4, 5].map(|reg| b.preload(Reg(reg), 1));
    let pair = collect(&mut b, &[x, y]);
    b.inst(&[Operand::new(pair).fixed_at(Reg(2)), Operand::new(pair)], &[]);
    let other = define(&mut b);
    b.inst(&[Operand::new(other).fixed_at(Reg(2))], &[]);
    b.inst(&[Operand::new(pair).fixed_at(Reg(4))], &[]);
    assert_eq!(edits("lcra", b), [3, 0, 0, 0]);
}

#[test]
fn the_short_cut_is_right_whenever_it_answers() {
    let (mut straight, mut answers, mut with_copies) = (super::straight::Straight::default(), 0, 0);
    for problem in (0..6000).map(random::solvable) {
        for (index, tier) in problem.tiers().iter().enumerate() {
            let Some(allocation) = straight.allocate(&problem, tier, true) else { continue };
            answers += 1;
            with_copies +=
                allocation.edits.iter().any(|it| matches!(it.1, Edit::Move { .. })) as u32;
            let allocation = Allocation { tier: index, ..allocation };
            check(&problem, &allocation).unwrap_or_else(|error| panic!("{error}\n{problem}"));
        }
    }
    assert!(answers > 100 && with_copies > 20, "{answers} {with_copies}");
}

#[test]
fn each_option_can_be_changed() {
    for option in super::entry().options() {
        for seed in 0..150 {
            let value = if option.default == "on" { "off" } else { "low" };
            allocate(&format!("lcra:{}={value}", option.name), &random::solvable(seed));
        }
    }
}

#[test]
fn a_preload_that_must_move_makes_way_once() {
    let mut b = builder(8);
    let preload = b.preload(Reg(0), 1);
    for _ in 0..3 {
        let colour = b.result(2);
        b.inst(&[Operand::new(preload)], &[Operand::new(colour)]);
        let blend = b.inst(&[Operand::new(colour).fixed_at(Reg(0))], &[]);
        b.clobber(blend, RegSet::range(0..4));
    }
    assert_eq!(edits("lcra", b), [1, 0, 0, 0]);
}

/// In this problem a word is loaded into a shared vector, stays there, and is later copied back in.
#[test]
fn a_kept_copy_starts_after_the_word_that_lived_in_its_vreg() {
    let problem = crate::random::solvable_with(11944, crate::Features::VERSION_2);
    crate::testing::allocate("lcra", &problem);
}

/// An instruction of four slots, from `sources` to a new word.
fn timed(b: &mut ProblemBuilder, sources: &[Value], hold: u16) -> Value {
    let (sources, result) =
        (Vec::from_iter(sources.iter().copied().map(Operand::new)), b.result(1));
    let inst = b.inst(&sources, &[Operand::new(result)]);
    b.timing(inst, Timing::new(4).holding(hold));
    result
}

#[test]
fn with_timings_each_chain_keeps_to_a_register_of_its_own() {
    let mut b = builder(3);
    for _ in 0..3 {
        let last = (0..5).fold(timed(&mut b, &[], 0), |value, _| timed(&mut b, &[value], 0));
        read(&mut b, &[last]);
    }
    let problem = finish(b);
    let chains = |spec| {
        let mut registers = allocate(spec, &problem).registers;
        registers.dedup();
        registers
    };
    assert_eq!(chains("lcra"), [0, 1, 2].map(Reg));
    assert_eq!(chains("lcra:spread=off"), [Reg(0)]);
}

#[test]
fn a_vector_that_is_read_late_is_not_overwritten_to_save_a_copy() {
    let copies = |hold| {
        let mut b = builder(16);
        let y = timed(&mut b, &[], 0);
        for _ in 0..3 {
            let x = timed(&mut b, &[], 0);
            let coordinates = collect(&mut b, &[x, y]);
            timed(&mut b, &[coordinates], hold);
        }
        edits("lcra", b)[0]
    };
    assert_eq!([0, 10].map(copies), [0, 2]);
}

#[test]
fn a_source_past_the_256th_is_not_taken_for_the_tied_one() {
    let mut b = builder(8);
    let [tied, other] = [(); 2].map(|()| define(&mut b));
    let mut sources = [Operand::new(other); 257];
    sources[0] = Operand::new(tied);
    let result = b.result(1);
    b.inst(&sources, &[Operand::new(result).tied_to(0)]);
    assert_eq!(edits("lcra", b.clone()), [0; 4]);
    assert_eq!(edits("lcra:straight=off", b), [0; 4]);
}
