//! Puts things in rows, so that those which most want to be neighbours are.
//!
//! It is the greedy heuristic for a heaviest cover by paths, as in Pettis and Hansen's layout of code.

use std::cmp::Reverse;

use crate::shared::lists::reset;

#[derive(Clone, Debug, Default)]
pub(crate) struct Chains {
    wishes: Vec<((u32, u32), u64)>,
    next: Vec<Option<u32>>,
    previous: Vec<Option<u32>>,
    /// For the first and last of each chain: its other end, and its length.
    ends: Vec<(u32, usize)>,
}

impl Chains {
    /// Begins with `count` things, each alone.
    pub fn start(&mut self, count: usize) {
        self.wishes.clear();
        reset(&mut self.next, count, None);
        reset(&mut self.previous, count, None);
        self.ends.clear();
        self.ends.extend((0..count as u32).map(|it| (it, 1)));
    }

    /// Adds to the wish that `second` should follow `first`.
    pub fn want(&mut self, first: usize, second: usize, weight: u64) {
        self.wishes.push(((first as u32, second as u32), weight));
    }

    /// Grants the wishes, heaviest first, that leave chains no longer than `longest`.
    pub fn link(&mut self, longest: usize) {
        self.wishes.sort_unstable();
        self.wishes.dedup_by(|wish, kept| {
            kept.1 += if wish.0 == kept.0 { wish.1 } else { 0 };
            wish.0 == kept.0
        });
        self.wishes.sort_by_key(|wish| Reverse(wish.1));
        for &((low, high), _) in &self.wishes {
            let ((first, before), (last, after)) =
                (self.ends[low as usize], self.ends[high as usize]);
            let are_ends =
                self.next[low as usize].is_none() && self.previous[high as usize].is_none();
            if are_ends && first != high && before + after <= longest {
                (self.next[low as usize], self.previous[high as usize]) = (Some(high), Some(low));
                self.ends[first as usize] = (last, before + after);
                self.ends[last as usize] = (first, before + after);
            }
        }
    }

    /// Each chain, from its first on.
    pub fn all(&self) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        let firsts = (0..self.next.len()).filter(|&it| self.previous[it].is_none());
        firsts.map(|first| std::iter::successors(Some(first), |&it| Some(self.next[it]? as usize)))
    }
}

#[test]
fn the_heaviest_wishes_win_and_close_no_ring() {
    let link = |longest| {
        let mut chains = Chains::default();
        chains.start(4);
        for (first, second, weight) in
            [(0, 1, 3), (0, 2, 2), (0, 2, 2), (2, 3, 5), (3, 0, 2), (3, 1, 1)]
        {
            chains.want(first, second, weight);
        }
        chains.link(longest);
        Vec::from_iter(chains.all().map(Vec::from_iter))
    };
    assert_eq!(link(4), [[0, 2, 3, 1]]);
    assert_eq!(link(2), [[0, 1], [2, 3]]);
}
