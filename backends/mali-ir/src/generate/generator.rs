//! The generator's state: the program so far and the words that are live at its end.

use std::ops::RangeInclusive;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Settings;
use super::draft::{Draft, operation};
use crate::ir::{Instruction, Opcode, Program, Source, Value};

/// The uniform slots that hold numbers. Those below hold addresses.
const NUMBER_SLOTS: RangeInclusive<u16> = 2..=31;

pub(super) struct Generator {
    pub(super) settings: Settings,
    pub(super) program: Program,
    rng: ChaCha8Rng,
    /// How many instructions the program has.
    pub(super) emitted: usize,
    /// The live integers: the stage's inputs, then a counter for each open loop.
    pub(super) integers: Vec<Value>,
    /// The live floats, oldest first. Each will be read again.
    pub(super) floats: Vec<Value>,
    /// How many of `floats` outlive the open branch or loop. It owns the rest: at least one.
    pub(super) borrowed: usize,
    /// How many words should be live, and the instruction count at which that may change.
    goal: (usize, usize),
    pub(super) peak_reached: bool,
}

impl Generator {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            program: Program::with_entry(settings.stage, settings.isa),
            rng: ChaCha8Rng::seed_from_u64(settings.seed),
            emitted: 0,
            integers: Vec::new(),
            floats: Vec::new(),
            borrowed: 0,
            goal: (settings.pressure, 0),
            peak_reached: false,
        }
    }

    /// Emits `instruction` with a new result, which joins the live floats.
    pub(super) fn define_float(&mut self, instruction: Instruction<Value>) {
        let result = self.define(instruction);
        self.floats.push(result);
    }

    fn live(&self) -> usize {
        self.integers.len() + self.floats.len()
    }

    /// How many more words may be live.
    pub(super) fn room(&self) -> usize {
        self.settings.pressure - self.live()
    }

    /// How many floats may end their life here.
    pub(super) fn owned(&self) -> usize {
        self.floats.len() - self.borrowed
    }

    /// Whether fewer words are live than should be.
    pub(super) fn is_growing(&self) -> bool {
        self.live() < self.goal.0
    }

    /// Pressure first climbs to its peak, then rises and falls in waves below it.
    pub(super) fn update_goal(&mut self) {
        let pressure = self.settings.pressure;
        self.peak_reached |= self.room() == 0;
        if self.peak_reached && self.emitted >= self.goal.1 {
            let length = self.between(pressure..=3 * pressure);
            self.goal = (self.between(pressure / 3..=pressure), self.emitted + length);
        }
    }

    /// The index of a float from `first` on. Like expressions in source code, it favours the newest.
    fn pick_from(&mut self, first: usize) -> usize {
        let last = self.floats.len() - 1;
        let first = if self.chance(60) { first.max(last.saturating_sub(2)) } else { first };
        self.between(first..=last)
    }

    /// A float that lives on.
    pub(super) fn peek(&mut self) -> Source<Value> {
        let index = self.pick_from(0);
        self.floats[index].into()
    }

    /// An owned float, which the caller must read and which then dies.
    pub(super) fn take(&mut self) -> Source<Value> {
        let index = self.pick_from(self.borrowed);
        self.floats.remove(index).into()
    }

    /// `count` floats, of which so many die that the pressure tends to its goal. If there is no
    /// room for a result, at least one does.
    pub(super) fn operands(&mut self, count: usize) -> Vec<Source<Value>> {
        let mut sources = Vec::with_capacity(count);
        for _ in 0..count {
            let odds = if self.is_growing() { 20 } else { 85 };
            let source = if self.owned() > 0 && (self.room() == 0 || self.chance(odds)) {
                self.take()
            } else if self.floats.is_empty() {
                sources[0]
            } else {
                self.peek()
            };
            sources.push(source);
        }
        sources
    }

    /// A uniform or a constant.
    pub(super) fn parameter(&mut self) -> Source<Value> {
        if self.chance(60) {
            Source::uniform(self.rng.random_range(NUMBER_SLOTS), self.chance(50))
        } else {
            self.constant()
        }
    }

    pub(super) fn constant(&mut self) -> Source<Value> {
        Source::float(self.one_of(&[0.125, 0.25, 0.3, 0.5, 0.59, 0.75, 1.0, 2.0, -0.5, -1.0]))
    }

    /// Sums owned floats until at most `count` are left, which is at least 1.
    pub(super) fn shrink_to(&mut self, count: usize) {
        while self.owned() > count {
            let instruction = if self.owned() > count + 1 && self.chance(60) {
                operation(Opcode::FmaF32, [self.take(), self.take(), self.take()])
            } else {
                operation(Opcode::FaddF32, [self.take(), self.take()])
            };
            self.define_float(instruction);
        }
    }

    /// Makes exactly `count` floats owned, for which there must be room.
    pub(super) fn resize_to(&mut self, count: usize) {
        self.shrink_to(count);
        while self.owned() < count {
            let sum = operation(Opcode::FaddF32, [self.peek(), self.parameter()]);
            self.define_float(sum);
        }
    }

    /// Removes the owned floats, which the caller must read.
    pub(super) fn take_all(&mut self) -> Vec<Source<Value>> {
        self.floats.drain(self.borrowed..).map(Source::from).collect()
    }
}

impl Draft for Generator {
    fn program(&mut self) -> &mut Program {
        &mut self.program
    }

    fn rng(&mut self) -> &mut ChaCha8Rng {
        &mut self.rng
    }

    fn count_instruction(&mut self) {
        self.emitted += 1;
    }
}
