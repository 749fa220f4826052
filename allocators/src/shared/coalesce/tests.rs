use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::shared::intervals::LiveRange;
use crate::{RegSet, Word};

#[test]
fn groups_agree_with_plain_lists() {
    let mut groups = Groups::default();
    for seed in 0..50 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut model = vec![Vec::<Member>::new(); 6];
        groups.reset(0);
        model.iter().for_each(|_| _ = groups.add_group(()));
        for _ in 0..40 {
            let [into, from] = [(); 2].map(|()| rng.random_range(0..model.len()));
            let offset = rng.random_range(-4..=4) as isize;
            if rng.random_bool(0.6) {
                let id = groups.add_member();
                assert_eq!(groups.of(id), None);
                groups.insert(into, id, offset);
                model[into].push(Member { id, offset });
            } else {
                match into == from {
                    true => groups.shift(into, offset),
                    false => groups.merge(into, from, offset),
                }
                let moved = std::mem::take(&mut model[from]).into_iter();
                model[into].extend(moved.map(|it| Member { offset: it.offset + offset, ..it }));
            }
            for (group, members) in model.iter().enumerate() {
                assert_eq!(&groups.members(group).collect::<Vec<_>>(), members, "seed {seed}");
                assert_eq!(groups.size(group), members.len(), "seed {seed}");
                for &Member { id, offset } in members {
                    assert_eq!(groups.of(id), Some(Membership { group, offset }), "seed {seed}");
                }
            }
        }
    }
}

/// A group of one word that can be in any of 32 registers.
fn live(word: usize, positions: std::ops::Range<u32>) -> RangeGroup {
    let range = LiveRange { start: positions.start, end: positions.end, word: Word::new(word) };
    RangeGroup::new(RegSet::range(0..32), [OffsetRange { range, offset: 0 }])
}

#[test]
fn ranges_interfere_only_at_one_offset_and_time() {
    let absorb = |other, shift, sharing| live(0, 2..7).absorb(&other, shift, sharing);
    let interference = |word| Err(Refusal::Interference(Word::new(word), Word::new(0)));
    assert_eq!(absorb(live(1, 6..9), 0, Sharing::SameWord), interference(1));
    assert_eq!(absorb(live(1, 6..9), 1, Sharing::Never), Ok(()));
    assert_eq!(absorb(live(1, 7..9), 0, Sharing::Never), Ok(()));
    assert_eq!(absorb(live(0, 6..7), 0, Sharing::Never), interference(0));
    assert_eq!(absorb(live(0, 6..7), 0, Sharing::SameWord), Ok(()));
}

#[test]
fn a_merged_group_keeps_every_member_in_its_legal_registers() {
    let mut group = live(0, 0..1);
    assert_eq!(group.absorb(&live(1, 0..1), -3, Sharing::Never), Ok(()));
    assert_eq!(group.absorb(&live(2, 0..1), 13, Sharing::Never), Err(Refusal::TooWide));
    assert_eq!(group.absorb(&live(2, 0..1), 12, Sharing::Never), Ok(()));
    assert_eq!((group.bases, group.width()), (RegSet::range(3..20), 16));

    let mut fixed = RangeGroup::absolute();
    assert_eq!(fixed.absorb(&live(0, 0..1), 31, Sharing::Never), Ok(()));
    assert_eq!(fixed.absorb(&live(1, 0..1), 32, Sharing::Never), Err(Refusal::NoLegalBase));
}

#[test]
fn a_refusal_leaves_both_groups_as_they_were() {
    let mut groups = Groups::default();
    groups.reset(2);
    for word in 0..2 {
        let group = groups.add_group(live(word, 0..4));
        groups.insert(group, word, 0);
    }
    assert!(groups.coalesce(0, 1, 0, Sharing::Never).is_err());
    assert_eq!(groups.of(1), Some(Membership { group: 1, offset: 0 }));
    assert_eq!(groups.coalesce(0, 1, -1, Sharing::Never), Ok(()));
    assert_eq!(groups.of(1), Some(Membership { group: 0, offset: -1 }));
    assert_eq!([0, 1].map(|group| groups[group].ranges().len()), [2, 0]);
}
