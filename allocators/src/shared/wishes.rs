//! A problem's [wishes](Problem::wishes), by word.
//!
//! A wish is worth less than a copy, so it joins no group and forbids nothing. It only chooses among
//! the registers that are left: a word goes next to a partner that has its register already.

use crate::shared::lists::reset;
use crate::{Problem, Word};

#[derive(Clone, Debug, Default)]
pub(crate) struct Wishes {
    /// By word: where its latest wish is in `words`. It is empty if there is no wish.
    ranges: Vec<(u32, u32)>,
    words: Vec<Word>,
}

impl Wishes {
    pub fn compute(&mut self, problem: &Problem) {
        let count = if problem.wishes().len() == 0 { 0 } else { problem.word_count() };
        reset(&mut self.ranges, count, (0, 0));
        self.words.clear();
        for wish in problem.wishes() {
            let range = (self.words.len() as u32, (self.words.len() + wish.len()) as u32);
            self.words.extend_from_slice(wish);
            wish.iter().for_each(|word| self.ranges[word.index()] = range);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The other words of the wish of `word`, each with how far `word` would like to be after it.
    pub fn partners(&self, word: Word) -> impl Iterator<Item = (Word, isize)> {
        let (start, end) = self.ranges.get(word.index()).copied().unwrap_or_default();
        let wish = &self.words[start as usize..end as usize];
        let own = wish.iter().position(|&other| other == word).unwrap_or(0) as isize;
        wish.iter().zip(0..).map(move |(&other, at)| (other, own - at)).filter(|it| it.1 != 0)
    }
}

#[cfg(test)]
mod tests {
    use crate::Reg;
    use crate::testing::{allocate, builder, define, finish, read};

    #[test]
    fn a_wish_is_granted_if_it_costs_nothing() {
        for spec in ["lcra", "lcra:spread=off", "ssa", "linear-scan"] {
            let mut b = builder(8);
            let values = [(); 2].map(|()| define(&mut b));
            read(&mut b, &values);
            let words = values.map(|value| b.words(value)[0]);
            // The second goes two after the first, which no allocator would do unasked.
            let between = define(&mut b);
            b.wish([words[0], b.words(between)[0], words[1]]);
            let allocation = allocate(spec, &finish(b));
            assert_eq!(allocation.registers, [0, 2, 0, 2, 1].map(Reg), "{spec}");
        }
    }
}
