//! The rules of Adreno 6xx, over the [`Shape`] of an instruction and no opcode.
//!
//! `a630` applies them to ir3's instructions, and the `adreno` model to Mali's. They follow
//! Freedreno closely enough to give its figures, down to how ties are broken.
//!
//! Three parts know the hazards, and share only the shapes: the [`scoreboard`] from which the
//! passes work, the validator in [`check`], and the [`pipeline`] on which code runs.

mod cells;
pub mod check;
mod graph;
pub mod list;
pub mod occupancy;
pub mod pipeline;
pub mod schedule;
mod scoreboard;
mod shape;
pub mod synchronise;
pub mod timed;

pub use cells::{CELLS, Cell, Cells, REGISTERS, Span};
pub use shape::{Flag, LONGEST_DELAY, Latency, Role, Shape, Unit, Waits, delay_slots};

/// A block, as the rules see it.
#[derive(Default)]
pub struct Block {
    pub shapes: Vec<Shape>,
    pub predecessors: Vec<usize>,
    /// The blocks that the wave can come from although no thread does. Shared registers go that way.
    pub physical_predecessors: Vec<usize>,
}

impl Block {
    /// Puts the shapes in `order`, which has each of their places once.
    pub fn reorder(&mut self, order: &[usize]) {
        self.shapes = order.iter().map(|&at| std::mem::take(&mut self.shapes[at])).collect();
    }
}
