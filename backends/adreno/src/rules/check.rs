//! The validator of `nop`s and flags. It knows for each cell what that may be waiting for.
//!
//! It shares no analysis with the passes. A target steps a [`File`] over each block of its finished
//! code, on every path.

use rabench_backend::dataflow::State;
use rabench_backend::dataflow::checking::require;

use super::{CELLS, Flag, LONGEST_DELAY, Role, Shape, Unit, Waits, delay_slots};

/// A hazard that code does not guard against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("a register is read inside a delay slot")]
    DelaySlot,
    #[error("{0} is missing")]
    Missing(Flag),
    #[error("(ss) is on an instruction that cannot carry it")]
    NoCarrier,
}

/// What may be outstanding for a cell.
const SHORT_RESULT: u8 = 1 << 0;
const LONG_RESULT: u8 = 1 << 1;
const SHORT_SOURCE: u8 = 1 << 2;
const LONG_SOURCE: u8 = 1 << 3;

/// What each flag settles.
const SS: u8 = SHORT_RESULT | SHORT_SOURCE | LONG_SOURCE;
const SY: u8 = LONG_RESULT | LONG_SOURCE;

#[derive(Clone, PartialEq)]
pub struct File {
    /// By cell, for its writes as a whole register and as a half: how many slots must pass until
    /// any instruction can read it.
    unsettled: [[u8; CELLS]; 2],
    outstanding: [u8; CELLS],
    /// The same for constants, as far as any has been stored.
    constants: Vec<u8>,
    /// What a barrier has left outstanding for every instruction.
    barrier: u8,
}

impl Default for File {
    fn default() -> Self {
        Self { unsettled: [[0; _]; _], outstanding: [0; _], constants: Vec::new(), barrier: 0 }
    }
}

impl State for File {
    fn join(&mut self, other: &Self) {
        let unsettled = self.unsettled.as_flattened_mut().iter_mut();
        unsettled.zip(other.unsettled.as_flattened()).for_each(|(own, &it)| *own = it.max(*own));
        self.outstanding.iter_mut().zip(&other.outstanding).for_each(|(own, it)| *own |= it);
        self.constants.resize(self.constants.len().max(other.constants.len()), 0);
        self.constants.iter_mut().zip(&other.constants).for_each(|(own, it)| *own |= it);
        self.barrier |= other.barrier;
    }
}

fn require_settled(outstanding: u8) -> Result<(), Hazard> {
    require(outstanding & LONG_RESULT == 0, Hazard::Missing(Flag::Sy))?;
    require(outstanding == 0, Hazard::Missing(Flag::Ss))
}

impl File {
    /// Lets slots pass.
    pub fn idle(&mut self, slots: u8) {
        if slots > 0 {
            let all = self.unsettled.as_flattened_mut();
            all.iter_mut().for_each(|left| *left = left.saturating_sub(slots));
        }
    }

    /// Checks and issues an instruction, whose operands must lie in their files.
    pub fn step(&mut self, shape: &Shape, waits: Waits) -> Result<(), Hazard> {
        require(!waits.ss || shape.can_carry_ss(), Hazard::NoCarrier)?;
        for flag in Flag::ALL {
            require(waits.has(flag) || !shape.demands.has(flag), Hazard::Missing(flag))?;
        }
        if waits != Waits::NONE {
            let left = !(if waits.ss { SS } else { 0 } | if waits.sy { SY } else { 0 });
            self.outstanding.iter_mut().for_each(|outstanding| *outstanding &= left);
            self.constants.iter_mut().for_each(|outstanding| *outstanding &= left);
            self.constants
                .truncate(self.constants.iter().rposition(|&it| it != 0).map_or(0, |at| at + 1));
            self.barrier &= left;
        }
        if shape.unit != Unit::Flow || shape.role == Role::End {
            require_settled(self.barrier)?;
        }
        self.check_reads(shape)?;
        for cell in shape.results.iter().flat_map(|result| result.cells()) {
            require_settled(self.outstanding[cell.index()])?;
        }
        self.issue(shape);
        Ok(())
    }

    fn check_reads(&self, shape: &Shape) -> Result<(), Hazard> {
        for &source in &shape.sources {
            for (element, cell) in source.elements() {
                require_settled(self.outstanding[cell.index()] & (SHORT_RESULT | LONG_RESULT))?;
                for (was_half, unsettled) in [false, true].into_iter().zip(&self.unsettled) {
                    let is_forwarded = was_half == source.is_half && !cell.is_control();
                    let spared = LONGEST_DELAY - delay_slots(shape.unit, is_forwarded);
                    let is_ready = unsettled[cell.index()] <= spared + shape.lag(source, element);
                    require(is_ready || shape.role == Role::End, Hazard::DelaySlot)?;
                }
            }
        }
        for read in &shape.constants_read {
            let mut stored = self.constants.iter().take(read.end.into()).skip(read.start.into());
            stored.try_for_each(|&outstanding| require_settled(outstanding))?;
        }
        Ok(())
    }

    fn issue(&mut self, shape: &Shape) {
        let mark = |flag, short, long| match flag {
            Some(Flag::Ss) => short,
            Some(Flag::Sy) => long,
            None => 0,
        };
        let result_mark = mark(shape.awaited_by, SHORT_RESULT, LONG_RESULT);
        for &result in &shape.results {
            for (element, cell) in result.elements() {
                let cell = cell.index();
                self.outstanding[cell] = result_mark;
                if shape.is_timed() {
                    let left = 1 + shape.lag(result, element) + LONGEST_DELAY;
                    self.unsettled[usize::from(result.is_half)][cell] = left;
                } else {
                    self.unsettled.iter_mut().for_each(|unsettled| unsettled[cell] = 0);
                }
            }
        }
        for cell in shape.sources.iter().flat_map(|source| source.cells()) {
            self.outstanding[cell.index()] |= mark(shape.released_by, SHORT_SOURCE, LONG_SOURCE);
        }
        for constant in shape.constants_stored.clone().map(usize::from) {
            self.constants.resize(self.constants.len().max(constant + 1), 0);
            self.constants[constant] |= result_mark;
        }
        if shape.unit == Unit::Barrier {
            self.barrier = SHORT_RESULT | LONG_RESULT;
        }
        self.idle(shape.slots());
    }
}
