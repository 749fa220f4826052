//! What the registers hold at one point of a walk.

use crate::{Problem, Reg, RegSet, Word};

/// A resident word occupies one register. A free register keeps what was last written to it, and
/// such a leftover can be read or claimed again for nothing.
#[derive(Clone, Debug)]
pub(crate) struct RegisterFile {
    holders: [Word; Reg::LIMIT],
    /// Includes every register whose holder is set.
    written: RegSet,
    occupied: RegSet,
    /// Where each word was last put. It is still there if that register's holder agrees, so this
    /// never needs clearing, not even between problems.
    places: Vec<Reg>,
}

impl Default for RegisterFile {
    fn default() -> Self {
        let (written, occupied) = (RegSet::EMPTY, RegSet::EMPTY);
        Self { holders: [Word::UNDEFINED; Reg::LIMIT], written, occupied, places: Vec::new() }
    }
}

impl RegisterFile {
    pub fn reset(&mut self, problem: &Problem) {
        self.places.resize(problem.word_count(), Reg(0));
        self.clear();
    }

    pub fn clear(&mut self) {
        let used = self.row().len();
        self.holders[..used].fill(Word::UNDEFINED);
        (self.written, self.occupied) = (RegSet::EMPTY, RegSet::EMPTY);
    }

    /// Whether each occupied register holds a word, as those who index by its
    /// [`holder`](Self::holder) rely on.
    pub fn is_consistent(&self) -> bool {
        self.occupied.iter().all(|reg| self.holder(reg).is_defined())
            && (self.occupied - self.written).is_empty()
    }

    /// Forgets what `registers` hold.
    pub fn destroy(&mut self, registers: RegSet) {
        (registers & self.written)
            .iter()
            .for_each(|reg| self.holders[reg.index()] = Word::UNDEFINED);
        self.written = self.written - registers;
        self.occupied = self.occupied - registers;
    }

    #[inline]
    pub fn occupied(&self) -> RegSet {
        self.occupied
    }

    #[inline]
    pub fn set_occupied(&mut self, occupied: RegSet) {
        self.occupied = occupied;
    }

    #[inline]
    pub fn holder(&self, reg: Reg) -> Word {
        self.holders[reg.index()]
    }

    /// The register that `word` occupies, or else the one in which it was last left.
    #[inline]
    pub fn find(&self, word: Word) -> Option<Reg> {
        self.places.get(word.index()).copied().filter(|&reg| self.holder(reg) == word)
    }

    /// The register from which all of `words` stand in a row, if the first one is there.
    #[inline]
    pub fn find_all(&self, words: &[Word]) -> Option<Reg> {
        let base = self.find(words[0])?;
        let row = self.holders.get(base.index()..base.index() + words.len())?;
        // An undefined component could lie outside the tier, so it is left to the careful path.
        (1..words.len()).all(|k| words[k].is_defined() && row[k] == words[k]).then_some(base)
    }

    /// Notes that `reg` holds `word`, which is found there unless it is already elsewhere.
    #[inline]
    pub fn write(&mut self, word: Word, reg: Reg) {
        if self.find(word).is_none() {
            self.places[word.index()] = reg;
        }
        self.holders[reg.index()] = word;
        self.written.insert(reg);
    }

    /// Makes `word` resident in `reg`, in place of whatever is there.
    #[inline]
    pub fn occupy(&mut self, word: Word, reg: Reg) {
        self.places[word.index()] = reg;
        self.holders[reg.index()] = word;
        self.written.insert(reg);
        self.occupied.insert(reg);
    }

    /// Makes `word` occupy the register in which it is found, if any.
    #[inline]
    pub fn claim(&mut self, word: Word) -> Option<Reg> {
        self.find(word).inspect(|&reg| self.occupied.insert(reg))
    }

    /// Frees the register of `word`, which stays there as a leftover.
    #[inline]
    pub fn release(&mut self, word: Word) {
        if let Some(reg) = self.find(word) {
            self.occupied.remove(reg);
        }
    }

    /// The word in each register, leftovers included, as far as any is written.
    #[inline]
    pub fn row(&self) -> &[Word] {
        &self.holders[..self.written.last().map_or(0, |last| last.index() + 1)]
    }

    /// Goes back to an earlier [`row`](Self::row).
    pub fn restore(&mut self, row: &[Word], occupied: RegSet) {
        self.clear();
        self.holders[..row.len()].copy_from_slice(row);
        (self.written, self.occupied) = (RegSet::range(0..row.len()), occupied);
        // A word is found where it is resident, rather than where it is left over.
        let places = &mut self.places[..];
        for registers in [self.written - occupied, occupied] {
            registers.for_each(|reg| {
                if let Some(place) = places.get_mut(self.holders[reg.index()].index()) {
                    *place = reg;
                }
            });
        }
    }
}
