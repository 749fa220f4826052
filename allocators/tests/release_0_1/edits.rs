//! Having the library find the edits.

use rabench_allocators::analysis::Liveness;
use rabench_allocators::edits::{Location, ParallelCopy, Rewriter, Source};
use rabench_allocators::{Block, Edit, Error, Inst, Reg, RegSet, Slot, Word, check};

use crate::samples::{counter, three_at_once, tier, words};

#[test]
fn a_copy_reads_a_register_a_slot_or_a_constant() {
    let describe = |source| match source {
        Source::At(Location::Register(Reg(number))) => format!("register {number}"),
        Source::At(Location::Slot(Slot(number))) => format!("slot {number}"),
        Source::Constant(word) => format!("constant {}", Word::index(word)),
    };
    let sources = [Reg(1).into(), Location::from(Slot(2)).into(), Source::Constant(Word::new(3))];
    assert_eq!(sources.map(describe), ["register 1", "slot 2", "constant 3"]);
}

#[test]
fn a_users_own_type_can_name_a_location() {
    struct Accumulator;
    impl From<Accumulator> for Location {
        fn from(_: Accumulator) -> Location {
            Reg(0).into()
        }
    }
    assert_eq!(Source::from(Accumulator), Source::At(Location::Register(Reg(0))));
}

#[test]
fn parallel_copies_read_before_they_write() {
    let mut copies = ParallelCopy::default();
    let (word, mut edits) = (Word::new(5), Vec::new());
    copies.add(Source::Constant(word), Reg(0));
    copies.add(Reg(0), Slot(3));
    copies.sequence(RegSet::range(0..1), Slot(8), |edit| edits.push(edit));
    let spill = Edit::Spill { from: Reg(0), to: Slot(3), words: 1 };
    assert_eq!(edits, [spill, Edit::Remat { word, to: Reg(0) }]);

    // With the only spare register kept, a cycle takes a swap.
    edits.clear();
    copies.add(Reg(0), Reg(1));
    copies.add(Location::Register(Reg(1)), Location::Register(Reg(0)));
    copies.keep(RegSet::range(2..3));
    copies.sequence(RegSet::range(0..3), Slot(8), |edit| edits.push(edit));
    assert!(matches!(edits[..], [Edit::Swap(..)]), "{edits:?}");
}

#[test]
fn the_rewriter_adds_the_code_on_edges() {
    let tier = tier(0..4, false);
    let problem = counter(&[tier]);
    let [limit, zero, count, next] = words([0, 1, 2, 3]);
    let in_loop = |word| [(word, Reg(0)), (limit, Reg(3))];
    let mut rewriter = Rewriter::default();
    rewriter.start(&problem);
    rewriter.enter_block([(limit, Reg(3))]);
    rewriter.leave_block(Some((limit, Reg(3))));
    rewriter.enter_block(in_loop(count));
    rewriter.leave_block(in_loop(next));
    rewriter.continue_into_block();
    let header_exit = rewriter.exit_of(Block::new(1)).clone().collect::<Vec<_>>();
    rewriter.leave_block(header_exit);
    rewriter.enter_block(vec![(next, Reg(0))]);
    let to_output = Edit::Move { from: Reg(0), to: Reg(1) };
    rewriter.edit(Inst::new(4), to_output);
    rewriter.leave_block([]);

    let registers = [0, 0, 0, 3, 1].map(Reg).into();
    let allocation = rewriter.finish(&problem, &Liveness::new(&problem), &tier, registers).unwrap();
    let remat = Edit::Remat { word: zero, to: Reg(0) };
    assert_eq!(allocation.edits, [(Inst::new(0), remat), (Inst::new(4), to_output)]);
    assert_eq!(check(&problem, &allocation), Ok(()));
}

#[test]
fn the_rewriter_stores_what_is_loaded_if_the_tier_may_spill() {
    let problem = three_at_once(&[tier(0..1, true)]);
    let mut rewriter = Rewriter::default();
    let mut in_one_register = |may_spill| {
        rewriter.start(&problem);
        rewriter.enter_block([]);
        (0..3).for_each(|n| rewriter.load(&problem, Inst::new(3 + n), Word::new(n), Reg(0)));
        rewriter.leave_block([]);
        rewriter.finish(&problem, &Liveness::new(&problem), &tier(0..1, may_spill), vec![Reg(0); 6])
    };
    assert!(matches!(in_one_register(false), Err(Error::DoesNotFit(_))));
    assert_eq!(check(&problem, &in_one_register(true).unwrap()), Ok(()));
}
