//! Small programs that are hard to allocate, and in which a wrong word shows.
//!
//! A word ends its life in an operation that loses few or none of its bits, so that each reaches an
//! output. Pressure climbs to a limit and returns to it after each construct. `constructs`, `control` and
//! `mali` use only what every target takes; a [`Dialect`] adds the rest.

mod bifrost;
mod constructs;
mod control;
mod mali;
#[cfg(test)]
mod tests;
mod valhall;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use self::bifrost::BIFROST;
use self::constructs::Construct;
pub use self::valhall::VALHALL;
use super::draft::{Draft, operation, shifted};
use crate::ir::{Instruction, Isa, Opcode, Program, Source, Stage, Value};

/// The widest vector that a load or a store moves.
const WIDEST: usize = 4;

/// What only one instruction set has.
pub struct Dialect {
    isa: Isa,
    /// The stages to draw from, each as often as it is listed.
    pub stages: &'static [Stage],
    /// The constants to draw from.
    constants: &'static [u32],
    /// The constructs that a stage has besides the common ones.
    constructs: fn(Stage) -> Vec<Construct>,
}

/// Generates a valid program that ends on any input, sized to strain `registers` registers.
pub fn generate(dialect: &'static Dialect, stage: Stage, registers: usize, seed: u64) -> Program {
    let mut adversary = Adversary {
        dialect,
        program: Program::with_entry(stage, dialect.isa),
        rng: ChaCha8Rng::seed_from_u64(seed),
        constructs: Vec::new(),
        limit: registers,
        live: Vec::new(),
        borrowed: 0,
        inputs: Vec::new(),
        reserved: 0,
        depth: 0,
        outputs: 0,
    };
    adversary.draw_style(registers);
    mali::enter(&mut adversary);
    let length = adversary.one_of(&[2, 4, 8, 12, 20]);
    adversary.region(length);
    mali::leave(&mut adversary);
    adversary.program
}

struct Adversary {
    dialect: &'static Dialect,
    program: Program,
    rng: ChaCha8Rng,
    /// The constructs that this program uses.
    constructs: Vec<Construct>,
    /// How many words should be live.
    limit: usize,
    /// The scalars and vectors that have yet to reach an output.
    live: Vec<Value>,
    /// How many of `live` outlive the open branch or loop. It owns the rest.
    borrowed: usize,
    /// The values that the dialect keeps for itself, such as an address.
    inputs: Vec<Value>,
    /// How many registers those and the loop counters take.
    reserved: usize,
    /// How many branches and loops are open.
    depth: usize,
    /// How many outputs have been written. Each gets a place of its own.
    outputs: u32,
}

impl Draft for Adversary {
    fn program(&mut self) -> &mut Program {
        &mut self.program
    }

    fn rng(&mut self) -> &mut ChaCha8Rng {
        &mut self.rng
    }
}

impl Adversary {
    /// Each program leaves out some constructs, so that the others meet more often.
    fn draw_style(&mut self, registers: usize) {
        let stage = self.program.stage;
        let mut constructs =
            [constructs::COMMON, &mali::constructs(stage), &(self.dialect.constructs)(stage)]
                .concat();
        constructs.retain(|_| self.chance(60));
        constructs.push(constructs::ARITHMETIC);
        self.constructs = constructs;
        self.limit = match self.between(0..=9) {
            0..=3 => registers,
            4..=5 => registers - self.between(1..=2),
            6 => self.between(3..=registers),
            // A blend shader cannot spill.
            _ if self.program.stage == Stage::Blend => self.between(3..=registers),
            7..=8 => registers + self.between(1..=3),
            _ => registers + self.between(4..=16),
        };
        if self.limit > registers {
            self.constructs.push(constructs::SURGE);
        }
    }

    /// Emits `length` constructs, branches and loops.
    fn region(&mut self, length: usize) {
        for _ in 0..length {
            if self.chance(70) {
                self.fill();
            }
            if self.depth < control::DEEPEST && self.chance(20) {
                self.construct();
            } else {
                let construct =
                    self.constructs.choose_weighted(&mut self.rng, |construct| construct.weight);
                let construct = *construct.expect("arithmetic is always among them");
                self.make_room(construct.room);
                (construct.emit)(self);
            }
        }
    }

    fn words_in(&self, values: &[Value]) -> usize {
        values.iter().map(|&value| self.program.width(value)).sum()
    }

    /// How many words may end their life here.
    fn owned(&self) -> usize {
        self.words_in(&self.live[self.borrowed..])
    }

    /// How many more words should be live.
    fn room(&self) -> usize {
        self.limit.saturating_sub(self.reserved + self.words_in(&self.live))
    }

    /// Brings the pressure up to the limit.
    fn fill(&mut self) {
        while let room @ 1.. = self.room() {
            let width = self.one_of(&[1, 2, 3, WIDEST, WIDEST, WIDEST]).min(room);
            let vector = self.load(width);
            self.live.push(vector);
        }
    }

    fn load(&mut self, width: usize) -> Value {
        let load = mali::load(self, width);
        self.define(load)
    }

    /// Frees `words` registers, as far as the owned words allow.
    fn make_room(&mut self, words: usize) {
        while self.room() < words && self.owned() > 1 {
            self.merge();
        }
    }

    /// Turns two owned words into one that depends on each and on their order.
    fn merge(&mut self) {
        let (first, second) = (self.take(), self.take());
        let merged = match self.chance(50) {
            true => operation(Opcode::IsubU32, [first, second]),
            false => shifted(Opcode::LshiftXorI32, first, second, 1),
        };
        self.define_live(merged);
    }

    /// Removes the owned words as exactly `count` scalars, in any order.
    fn take_exactly(&mut self, count: usize) -> Vec<Source<Value>> {
        while self.owned() > count {
            self.merge();
        }
        // Words that are lacking come first, while there is still something to copy.
        let mut words: Vec<_> = (self.owned()..count).map(|_| self.any_word()).collect();
        for value in self.live.split_off(self.borrowed) {
            words.extend(self.split(value).into_iter().map(Source::from));
        }
        words.shuffle(&mut self.rng);
        words
    }

    fn define_live(&mut self, instruction: Instruction<Value>) {
        let result = self.define(instruction);
        self.live.push(result);
    }

    /// Makes `vector` live: whole, or without some of its words.
    fn keep(&mut self, vector: Value) {
        if self.chance(60) {
            return self.live.push(vector);
        }
        let mut words = self.split(vector);
        words.shuffle(&mut self.rng);
        let count = self.between(1..=words.len());
        self.live.extend(&words[..count]);
    }

    /// A word that lives on.
    fn peek(&mut self) -> Source<Value> {
        let Some(&value) = self.live.choose(&mut self.rng) else { return self.parameter() };
        let words = self.split(value);
        self.one_of(&words).into()
    }

    /// A word that the caller must read, and which then dies if any is owned.
    fn take(&mut self) -> Source<Value> {
        if self.live.len() == self.borrowed {
            return self.peek();
        }
        let index = self.between(self.borrowed..=self.live.len() - 1);
        let value = self.live.swap_remove(index);
        let mut words = self.split(value);
        let word = words.swap_remove(self.between(0..=words.len() - 1));
        self.live.extend(words);
        word.into()
    }

    /// A constant or a uniform. There are few, so that they recur.
    fn parameter(&mut self) -> Source<Value> {
        match self.chance(50) {
            true => Source::constant(self.one_of(self.dialect.constants)),
            false => Source::uniform(self.rng.random_range(2..5), self.chance(50)),
        }
    }

    /// A word that lives on, or a parameter.
    fn any_word(&mut self) -> Source<Value> {
        if self.chance(70) { self.peek() } else { self.parameter() }
    }

    /// A source of `width` words for an instruction that loses none of them. It is the start of a
    /// live vector or is collected, and its words can repeat, die or live on.
    fn vector(&mut self, width: usize) -> Source<Value> {
        let is_wide = |&index: &usize| self.program.width(self.live[index]) >= width;
        let candidates: Vec<_> = (0..self.live.len()).filter(is_wide).collect();
        if !candidates.is_empty() && self.chance(40) {
            let index = self.one_of(&candidates);
            let vector = self.live[index];
            if index >= self.borrowed && self.program.width(vector) == width && self.chance(50) {
                self.live.swap_remove(index);
            }
            return vector.into();
        }
        let mut words = self.assorted_words(width);
        if self.chance(10) {
            words.push(Source::NULL);
        }
        self.collect(&words)
    }

    fn assorted_words(&mut self, count: usize) -> Vec<Source<Value>> {
        let mut words = Vec::new();
        for _ in 0..count {
            let word = match self.between(0..=9) {
                0 if !words.is_empty() => self.one_of(&words),
                0..=3 => self.any_word(),
                _ => self.take(),
            };
            words.push(word);
        }
        words
    }
}
