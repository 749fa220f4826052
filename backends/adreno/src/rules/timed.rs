//! The core and its flags, as `runtime` sees them.

use rabench_allocators::{Core, Kind};
use rabench_backend::runtime::{Block, Schedule, Signals, Step};

use super::occupancy::{Occupancy, THREADS_PER_SINGLE_WAVE};
use super::{Flag, Shape, Waits};

/// Round figures: a single wave issues in a cycle, and the other units are much narrower.
pub const CORE: Core = Core::new(THREADS_PER_SINGLE_WAVE as u16)
    .with_rate(Kind::Special, 8)
    .with_rate(Kind::Texture, 4)
    .with_rate(Kind::Memory, 4);

fn signal(flag: Flag) -> Signals {
    1 << flag as u8
}

/// An instruction that has the flags `waits`, and takes `slots` with its repeats and `nop`s.
pub fn step(kind: Kind, shape: &Shape, waits: Waits, slots: usize) -> Step {
    Step {
        kind,
        slots: slots as f32,
        waits: Flag::ALL.into_iter().filter(|&flag| waits.has(flag)).map(signal).sum(),
        // Nothing waits for a store to be done.
        done: shape.awaited_by.filter(|_| !shape.results.is_empty()).map_or(0, signal),
        read: shape.released_by.map_or(0, |_| signal(Flag::Ss)),
    }
}

pub fn schedule(blocks: Vec<Block>, Occupancy { waves, threads }: Occupancy) -> Schedule {
    let cycles_per_slot = (threads / waves.max(1) / THREADS_PER_SINGLE_WAVE) as u8;
    Schedule { blocks, threads: threads as u32, cycles_per_slot }
}
