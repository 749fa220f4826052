//! The ALU's pipeline, for the machines on which code runs.
//!
//! It does not use the table of delay slots. It models what causes them: the ALU writes some slots
//! after it issues, and each unit fetches its sources at its own stage.

use super::{CELLS, Cell, Role, Shape, Unit};

/// The stage from which a result of the ALU is in the register file.
const WRITTEN: u64 = 7;
/// The stage at which the ALU takes a general register that it has written at the same size. All
/// other fetches are at stage 0.
const FORWARDED: u64 = 3;

#[derive(Clone)]
pub struct Pipeline {
    /// The present issue slot. A stall is not one: only instructions fill delay slots.
    slot: u64,
    /// By cell: the slot from which its value is in the file, and whether it was written as a half.
    writes: Vec<(u64, bool)>,
}

impl Pipeline {
    pub fn new() -> Self {
        Self { slot: 0, writes: vec![(0, false); CELLS] }
    }

    pub fn idle(&mut self, slots: u8) {
        self.slot += u64::from(slots);
    }

    /// Issues an instruction. An error is a cell that it would fetch too early.
    pub fn issue(&mut self, shape: &Shape) -> Result<(), Cell> {
        for &source in shape.sources.iter().filter(|_| shape.role != Role::End) {
            for (element, cell) in source.elements() {
                let (written, is_half) = self.writes[cell.index()];
                let forwards =
                    shape.unit == Unit::Alu && is_half == source.is_half && !cell.is_control();
                let stage =
                    u64::from(shape.lag(source, element)) + if forwards { FORWARDED } else { 0 };
                if self.slot + stage < written {
                    return Err(cell);
                }
            }
        }
        for &result in &shape.results {
            for (element, cell) in result.elements() {
                let written = self.slot + u64::from(shape.lag(result, element)) + WRITTEN;
                self.writes[cell.index()] =
                    (if shape.is_timed() { written } else { 0 }, result.is_half);
            }
        }
        self.idle(shape.slots());
        Ok(())
    }
}
