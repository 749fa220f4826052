//! Liveness, next uses and the spiller.

use rabench_allocators::analysis::{Liveness, NextUses, Residency, Spiller};
use rabench_allocators::{Block, Inst, OperandId, RegSet, Word};

use crate::samples::{counter, three_at_once, tier, words};

const ENTRY: Block = Block::new(0);
const HEADER: Block = Block::new(1);
const LATCH: Block = Block::new(2);

#[test]
fn liveness_follows_words_round_a_loop() {
    let problem = counter(&[tier(0..4, true)]);
    let [limit, zero, count, next] = words([0, 1, 2, 3]);
    let mut liveness = Liveness::new(&three_at_once(&[tier(0..4, true)]));
    liveness.compute(&problem);
    assert!(liveness.is_live(&problem, count) && !liveness.is_live(&problem, zero));
    assert_eq!(liveness.live_in(HEADER), [limit, count]);
    let mut live_out: Vec<Word> = liveness.live_out(&problem, LATCH).collect();
    live_out.sort();
    assert_eq!(live_out, [limit, next]);
    assert_eq!([ENTRY, LATCH].map(|block| liveness.across(block, count)), [zero, next]);
    assert_eq!([0, 1].map(|id| liveness.ending(OperandId::new(id))), [1, 0]);
}

#[test]
fn pressure_rules_out_a_tier() {
    let problem = three_at_once(&[tier(0..4, true)]);
    let liveness = Liveness::new(&problem);
    assert_eq!([0, 1, 2].map(|inst| liveness.pressure(Inst::new(inst))), [1, 2, 3]);
    assert_eq!(liveness.peak_pressure(), 3);
    assert!(liveness.rules_out(&problem, &tier(0..2, false)).is_some());
    assert_eq!(liveness.rules_out(&problem, &tier(0..3, false)), None);
}

#[test]
fn next_uses_count_instructions() {
    let problem = counter(&[tier(0..4, true)]);
    let liveness = Liveness::new(&problem);
    let [limit, count, next] = words([0, 2, 3]);
    let mut recomputed = NextUses::default();
    recomputed.compute(&problem, &liveness);
    for uses in [NextUses::new(&problem, &liveness), recomputed] {
        assert_eq!([count, limit].map(|word| uses.at_entry(&liveness, HEADER, word)), [0, 1]);
        let mut at_exit: Vec<(Word, u32)> = uses.at_exit(&problem, &liveness, LATCH).collect();
        at_exit.sort();
        assert_eq!(at_exit, [(limit, 1), (next, 0)]);
    }
    assert_eq!(NextUses::LOOP_EXIT, 1u32 << 20);
}

#[test]
fn without_spilling_every_live_word_is_resident() {
    let problem = counter(&[tier(0..4, true)]);
    let liveness = Liveness::new(&problem);
    let residency: Residency<'_> = liveness.residency();
    assert_eq!(residency.at_entry(HEADER), words([0, 2]));
    assert_eq!(words([2, 3]).map(|word| residency.enters(HEADER, word)), [true, false]);
    assert_eq!(residency.stored_at_once(HEADER).count(), 0);
    assert_eq!([0, 1].map(|id| residency.released(OperandId::new(id))), [1, 0]);
}

#[test]
fn the_spiller_releases_a_live_word_to_make_room() {
    let problem = three_at_once(&[tier(0..2, true)]);
    let (liveness, mut spiller) = (Liveness::new(&problem), Spiller::default());
    let plan = spiller.plan(&problem, &liveness, RegSet::range(0..2));
    let first_two = [0, 1].map(OperandId::new);
    assert!(first_two.iter().any(|&id| plan.released(id) != liveness.ending(id)));
}
