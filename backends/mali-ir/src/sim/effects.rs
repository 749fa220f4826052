//! What a run leaves for the outside world to see.

use std::fmt;

use super::{Space, Word};

/// Somewhere that a program can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// Up to a word of memory.
    Memory {
        /// Its address space.
        space: Space,
        /// Its first byte.
        address: u64,
        /// How many bytes it has.
        bytes: u8,
    },
    /// An operand word of an instruction that feeds the fixed-function hardware, such as `BLEND`.
    Output {
        /// The invocation.
        invocation: usize,
        /// The opcode's name.
        unit: &'static str,
        /// The word's place among all that the instruction reads.
        word: u8,
    },
    /// Whether this invocation was discarded.
    Discard(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Place::Memory { space, address, bytes } => {
                write!(f, "{bytes} bytes at {address:#x} of {} memory", space.name())
            }
            Place::Output { invocation, unit, word } => {
                write!(f, "word {word} of {unit} in invocation {invocation}")
            }
            Place::Discard(invocation) => write!(f, "the discard of invocation {invocation}"),
        }
    }
}

/// The outputs, stores and discards of a run. Only writes to the same place have an order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// Sorted by place, and then by time.
    writes: Vec<(Place, Word)>,
}

/// The first place at which two runs disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: expected {}, found {}", describe(*.expected), describe(*.found))]
pub struct Difference {
    /// Where.
    pub place: Place,
    /// What the reference wrote there, if anything.
    pub expected: Option<Word>,
    /// What the other run wrote there, if anything.
    pub found: Option<Word>,
}

fn describe(write: Option<Word>) -> String {
    write.map_or_else(|| "nothing".to_owned(), |word| word.to_string())
}

impl Effects {
    /// From the writes in the order in which they happened.
    pub(super) fn new(mut writes: Vec<(Place, Word)>) -> Self {
        writes.sort_by_key(|&(place, _)| place);
        Self { writes }
    }

    /// Each write, by place.
    pub fn writes(&self) -> &[(Place, Word)] {
        &self.writes
    }

    /// Checks `found` against these. Where these have an undefined word, any word will do.
    pub fn admit(&self, found: &Effects) -> Result<(), Difference> {
        for index in 0..self.writes.len().max(found.writes.len()) {
            let pair = [self, found].map(|effects| effects.writes.get(index).copied());
            let place = pair.iter().flatten().map(|&(place, _)| place).min();
            let place = place.expect("the longer run has a write here");
            let [expected, found] =
                pair.map(|write| write.filter(|write| write.0 == place).map(|write| write.1));
            if expected != found && !(expected == Some(Word::UNDEFINED) && found.is_some()) {
                return Err(Difference { place, expected, found });
            }
        }
        Ok(())
    }
}

impl fmt::Display for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.writes.iter().try_for_each(|(place, word)| writeln!(f, "{place}: {word}"))
    }
}
