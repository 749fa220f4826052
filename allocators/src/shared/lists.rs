//! Many short lists in one allocation.

/// Lists numbered from zero, filled one after the other.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    /// Where each closed list starts, and where the last one ends.
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }
}

impl<T: Copy> Lists<T> {
    pub fn clear(&mut self) {
        self.bounds.truncate(1);
        self.items.clear();
    }

    /// Adds a list.
    #[inline]
    pub fn close_with(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.close();
    }

    #[inline]
    pub fn close_with_slice(&mut self, items: &[T]) {
        self.items.extend_from_slice(items);
        self.close();
    }

    /// Adds an item to the list that [`close`](Self::close) will end.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    #[inline]
    pub fn close(&mut self) {
        self.bounds.push(self.items.len() as u32);
    }

    /// How many lists there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The positions of a list's items among those of all lists, for data kept beside them.
    #[inline]
    pub fn range(&self, list: usize) -> std::ops::Range<usize> {
        self.bounds[list] as usize..self.bounds[list + 1] as usize
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }

    /// The items of all lists.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Replaces the contents by `count` lists, from `(list, item)` pairs. Order within a list is kept.
    pub fn group(&mut self, count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) {
        // Counting two places ahead leaves the right bounds behind once every item is placed.
        reset(&mut self.bounds, count + 2, 0);
        pairs.clone().for_each(|(list, _)| self.bounds[list + 2] += 1);
        for list in 2..count + 2 {
            self.bounds[list] += self.bounds[list - 1];
        }
        self.items.clear();
        if let Some((_, filler)) = pairs.clone().next() {
            self.items.resize(self.bounds[count + 1] as usize, filler);
        }
        pairs.for_each(|(list, item)| {
            self.items[self.bounds[list + 1] as usize] = item;
            self.bounds[list + 1] += 1;
        });
        self.bounds.pop();
    }
}

/// Makes a reused buffer `len` copies of `value`.
#[inline]
pub(crate) fn reset<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    buffer.clear();
    buffer.resize(len, value);
}

/// Visits the positions at which two lists of one length differ. Few do, so it skips whole runs.
#[inline]
pub(crate) fn differences<T: Copy>(
    a: &[T],
    b: &[T],
    number: impl Fn(T) -> u32,
    mut visit: impl FnMut(usize),
) {
    const RUN: usize = 16;
    let ((runs_a, _), (runs_b, _)) = (a.as_chunks::<RUN>(), b.as_chunks::<RUN>());
    let mut visit_in = |range: std::ops::Range<usize>| {
        range.filter(|&index| number(a[index]) != number(b[index])).for_each(&mut visit);
    };
    for (run, (a, b)) in runs_a.iter().zip(runs_b).enumerate() {
        if a.iter().zip(b).fold(0, |any, (&a, &b)| any | (number(a) ^ number(b))) != 0 {
            visit_in(RUN * run..RUN * (run + 1));
        }
    }
    visit_in(RUN * runs_a.len()..a.len());
}

/// A set of small numbers that is emptied in constant time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks {
    stamps: Vec<u64>,
    current: u64,
}

impl Marks {
    /// Empties the set, and lets it hold numbers below `limit`.
    #[inline]
    pub fn reset(&mut self, limit: usize) {
        self.current += 1;
        if self.stamps.len() < limit {
            self.stamps.resize(limit, 0);
        }
    }

    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.stamps[number] == self.current
    }

    /// Returns whether `number` is new.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        std::mem::replace(&mut self.stamps[number], self.current) != self.current
    }

    #[inline]
    pub fn remove(&mut self, number: usize) {
        self.stamps[number] = 0;
    }
}
