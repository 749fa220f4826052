//! The metric `runtime`: estimated cycles for each thread, on a core that is kept full.
//!
//! A back end describes its finished code as a [`Schedule`]. One warp is timed through each block as if
//! it had the core to itself, and the weighted totals go to [`Core::runtime`], which works out how
//! much of the waiting other warps hide. `docs/runtime.md` says what this leaves out.

#[cfg(test)]
mod tests;

use rabench_allocators::{Core, Kind, Load, Problem};

use crate::Metric;
use crate::cfg::{BlockId, Loops, Node};

/// Cycles from the issue of each kind until its results can be read, on every target. They are round
/// figures of the order that Mesa's schedulers assume, and were fitted to nothing.
pub const LATENCIES: [(Kind, u16); 7] = [
    (Kind::Arithmetic, 10),
    (Kind::Special, 20),
    (Kind::Varying, 20),
    (Kind::Local, 50),
    (Kind::Uniform, 50),
    (Kind::Texture, 200),
    (Kind::Memory, 200),
];

/// The kinds that go through a cache, so that their latencies are the least sure.
const CACHED: [Kind; 3] = [Kind::Uniform, Kind::Texture, Kind::Memory];

/// What a later instruction can wait for, a bit each: a scoreboard's slots, flags or tokens.
pub type Signals = u64;

/// One instruction, or several that issue together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub kind: Kind,
    /// The issue slots that it takes.
    pub slots: f32,
    /// What it waits for before it issues.
    pub waits: Signals,
    /// What is pending until it is done.
    pub done: Signals,
    /// What is pending until it has read its sources, which takes as long as arithmetic.
    pub read: Signals,
}

impl Step {
    /// One slot that neither waits nor is waited for.
    pub const fn new(kind: Kind) -> Self {
        Self { kind, slots: 1.0, waits: 0, done: 0, read: 0 }
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    /// How often it runs, relative to the first block's weight.
    pub weight: u64,
    pub predecessors: Vec<BlockId>,
    pub steps: Vec<Step>,
}

/// Finished code, as far as its time goes.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// In the order of memory.
    pub blocks: Vec<Block>,
    /// How many threads the core holds.
    pub threads: u32,
    /// How many cycles an issue slot lasts: 2 for a warp that is twice as wide as its unit.
    pub cycles_per_slot: u8,
}

/// By block: the weights that its loop depth gives.
pub fn static_weights(blocks: &[impl Node]) -> Vec<u64> {
    let loops = Loops::new(blocks);
    (0..blocks.len()).map(|at| Problem::weight_at_depth(loops.depth(BlockId::new(at)))).collect()
}

/// A signal that has not come yet.
#[derive(Clone, Copy, Default)]
struct Pending {
    /// The cycle at which it will, counted from the start of the block.
    until: f32,
    /// That of the block which set it. It is waited for no more often than it is set.
    weight: f32,
}

type Scoreboard = [Pending; Signals::BITS as usize];

impl Schedule {
    /// The estimate, and then the same with the latency of memory halved and doubled.
    pub fn metrics(&self, core: &Core) -> [(Metric, f64); 3] {
        let scaled = |scale: fn(u16) -> u16| {
            CACHED.iter().fold(*core, |it, &kind| it.with_latency(kind, scale(core.latency(kind))))
        };
        [
            (Metric::Runtime, *core),
            (Metric::RuntimeFastMemory, scaled(|cycles| cycles / 2)),
            (Metric::RuntimeSlowMemory, scaled(|cycles| cycles.saturating_mul(2))),
        ]
        .map(|(metric, core)| (metric, (self.runtime(&core) * 1e3).round() / 1e3))
    }

    fn runtime(&self, core: &Core) -> f64 {
        core.runtime(&self.load(core), self.threads)
    }

    fn load(&self, core: &Core) -> Load {
        let mut load = Load::default();
        // By block: the signals that it leaves pending. Those of back edges are not followed.
        let mut exits: Vec<Vec<(usize, Pending)>> = Vec::with_capacity(self.blocks.len());
        for block in &self.blocks {
            let mut pending = [Pending::default(); Signals::BITS as usize];
            let earlier = block.predecessors.iter().filter_map(|from| exits.get(from.index()));
            earlier.flatten().for_each(|&(signal, left)| set(&mut pending, 1 << signal, left));
            let end = self.time(block, core, &mut pending, &mut load);
            let left = pending.into_iter().enumerate().filter(|(_, it)| it.until > end);
            exits
                .push(left.map(|(at, it)| (at, Pending { until: it.until - end, ..it })).collect());
        }
        load
    }

    /// Adds `block` to `load`, and returns the cycle at which it ends.
    fn time(&self, block: &Block, core: &Core, pending: &mut Scoreboard, load: &mut Load) -> f32 {
        let (weight, mut now) = (block.weight as f32 / self.blocks[0].weight as f32, 0.0);
        for step in &block.steps {
            for Pending { until, weight: set_weight } in members(step.waits).map(|at| pending[at]) {
                if until > now {
                    load.wait(f64::from((until - now) * weight.min(set_weight)));
                    now = until;
                }
            }
            load.issue(step.kind, step.slots.into(), weight.into());
            for (signals, kind) in [(step.done, step.kind), (step.read, Kind::Arithmetic)] {
                set(
                    pending,
                    signals,
                    Pending { until: now + f32::from(core.latency(kind)), weight },
                );
            }
            now += step.slots * f32::from(self.cycles_per_slot);
        }
        now
    }
}

/// Instructions can share a signal, which then comes when the last is done.
fn set(pending: &mut Scoreboard, signals: Signals, new: Pending) {
    for signal in members(signals) {
        if new.until > pending[signal].until {
            pending[signal] = new;
        }
    }
}

fn members(mut signals: Signals) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (signals != 0).then(|| signals.trailing_zeros() as usize);
        signals &= signals.wrapping_sub(1);
        lowest
    })
}
