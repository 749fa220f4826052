//! The core and its scoreboard, as `runtime` sees them.

use rabench_allocators::{Core, Kind};
use rabench_backend::runtime::{self, Signals};

use super::note::{Annotation, MAX_DISTANCE, Mode, Note, TOKENS};
use super::step::{Step, Unit};

/// A dual subslice has 16 execution units. Each issues 8 lanes in a cycle, and holds 7 threads.
const UNITS: u16 = 16;
const LANES: u16 = 8;
const HARDWARE_THREADS: u16 = 7;

/// Round figures. The sampler and the data port serve the whole dual subslice.
pub const CORE: Core = Core::new(UNITS * LANES)
    .with_rate(Kind::Special, UNITS * LANES / 4)
    .with_rate(Kind::Texture, 8)
    .with_rate(Kind::Memory, 16);

/// How many invocations a core holds at this dispatch width.
pub fn threads(width: u8) -> u32 {
    u32::from(UNITS * HARDWARE_THREADS) * u32::from(width)
}

pub fn schedule(blocks: Vec<runtime::Block>, width: u8) -> runtime::Schedule {
    runtime::Schedule { blocks, threads: threads(width), cycles_per_slot: width / LANES as u8 }
}

/// Turns instructions into steps, in the order of memory. There is a signal for each token's results,
/// one for its sources, and one for each of the latest in-order instructions.
#[derive(Default)]
pub struct Timer {
    in_order: usize,
}

impl Timer {
    /// `timed` leaves out the `sync`s before it, each of which takes `sync_slots`.
    pub fn step(
        &mut self,
        timed: runtime::Step,
        step: &Step,
        note: &Note,
        sync_slots: f32,
    ) -> runtime::Step {
        let waits = note.annotations(step).fold(0, |all, (it, _)| all | self.awaited(it));
        let slots = timed.slots + sync_slots * note.syncs.len() as f32;
        let (done, read) = match (step.unit, note.baked.token) {
            (Unit::OutOfOrder(_), Some((token, _))) => {
                (1 << token, 1 << (TOKENS + usize::from(token)))
            }
            (Unit::InOrder, _) => {
                self.in_order += 1;
                (self.back(1), 0)
            }
            _ => (0, 0),
        };
        // A branch goes down the same pipeline as arithmetic.
        let kind = if step.unit == Unit::InOrder { Kind::Arithmetic } else { timed.kind };
        runtime::Step { kind, slots, waits, done, read }
    }

    fn awaited(&self, Annotation { distance, token }: Annotation) -> Signals {
        let token = token.map_or(0, |(token, mode)| match mode {
            Mode::Sources => 1 << (TOKENS + usize::from(token)),
            Mode::Results | Mode::Set => 1 << token,
        });
        token | distance.map_or(0, |distance| self.back(distance))
    }

    /// The signal of the in-order instruction that is so many back.
    fn back(&self, distance: u8) -> Signals {
        const RING: usize = MAX_DISTANCE as usize + 1;
        1 << (2 * TOKENS + (self.in_order + RING - usize::from(distance)) % RING)
    }
}
