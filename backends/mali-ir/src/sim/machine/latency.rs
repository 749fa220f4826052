//! How long asynchronous instructions take. These are round figures of the right order, the same
//! for every target that runs this IR, and not any vendor's.

use crate::ir::{Class, Opcode};

/// Cycles after an instruction's issue.
#[derive(Clone, Copy)]
pub struct Latency {
    /// Until it has read its sources.
    pub sources: u64,
    /// Until it is done.
    pub results: u64,
}

impl Latency {
    pub fn of(opcode: Opcode) -> Self {
        let (sources, results) = match opcode.class() {
            Class::Texture => (10, 100),
            Class::Memory => (10, 50),
            _ => (4, 10),
        };
        Self { sources, results }
    }
}
