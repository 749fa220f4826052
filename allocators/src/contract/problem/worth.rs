//! What tiers and edits are worth, in running time.
//!
//! The harness scores an allocation by its finished code. An allocator has only the Problem, so this
//! foretells that score: it takes the instructions in their order, lets each wait for its sources,
//! and gives the totals to the same [formula](Core::runtime).

use serde::Serialize;

use crate::{Allocation, Block, Core, Edit, Inst, Kind, Load, Origin, Problem};

/// The estimated running time in one tier, in cycles for each thread, and what edits add to it.
///
/// A price is for an edit in the entry block. Elsewhere it grows with the [weight](Problem::weight).
/// Prices are marginal ones, and rise as a unit gets busy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Worth {
    /// With no edit.
    pub runtime: f64,
    /// Of a move, or anything else that takes one issue slot.
    pub slot: f64,
    /// Of a spill.
    pub spill: f64,
    /// Of a fill.
    pub fill: f64,
}

/// [`Worth`], with the price of running an instruction of each kind again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prices {
    pub runtime: f64,
    pub by_kind: [f64; Kind::ALL.len()],
    pub spill: f64,
    pub fill: f64,
}

impl Problem {
    /// What the tier with this index is worth, if the problem has a [core](Self::core) and
    /// [threads](Self::threads).
    pub fn worth(&self, tier: usize) -> Option<Worth> {
        let Prices { runtime, by_kind, spill, fill } = self.prices(tier)?;
        Some(Worth { runtime, slot: by_kind[Kind::Arithmetic as usize], spill, fill })
    }

    pub(crate) fn prices(&self, tier: usize) -> Option<Prices> {
        let (core, threads) = self.core().zip(self.threads(tier))?;
        let (base, costs) = (self.load(core), self.edit_costs());
        let runtime = core.runtime(&base, threads);
        let price = |kind, slots: u16, is_read| {
            let mut load = base;
            add_edit(&mut load, core, (kind, slots.into(), is_read), 1.0);
            core.runtime(&load, threads) - runtime
        };
        Some(Prices {
            runtime,
            by_kind: std::array::from_fn(|kind| price(Kind::ALL[kind], 1, true)),
            spill: price(Kind::Memory, costs.spill, false),
            fill: price(Kind::Memory, costs.fill, true),
        })
    }

    /// Foretells the metric `runtime` of a correct allocation, under the same condition.
    pub fn runtime(&self, allocation: &Allocation) -> Option<f64> {
        let (core, threads) = self.core().zip(self.threads(allocation.tier))?;
        let mut load = self.load(core);
        for &(before, edit) in &allocation.edits {
            let slots = self.edit_costs().of(edit) as f64;
            let work = match (edit, self.repeated_by(edit)) {
                (_, Some(inst)) => (self.kind(inst).unwrap_or_default(), 1.0, true),
                (Edit::Spill { .. }, _) => (Kind::Memory, slots, false),
                (Edit::Fill { .. }, _) => (Kind::Memory, slots, true),
                _ => (Kind::Arithmetic, slots, true),
            };
            add_edit(&mut load, core, work, self.frequency(self.block_of(before)));
        }
        Some(core.runtime(&load, threads))
    }

    /// How often a block runs for each time that the entry does.
    pub(crate) fn frequency(&self, block: Block) -> f64 {
        self.weight(block) as f64 / self.weight(Block(0)) as f64
    }

    /// That of the instructions alone. The clock runs on through the blocks in their order.
    fn load(&self, core: &Core) -> Load {
        let (mut load, mut now, mut accesses_done) = (Load::default(), 0, 0);
        let mut done = Vec::with_capacity(self.inst_count());
        for block in self.blocks() {
            let times = self.frequency(block);
            for inst in self.insts(block) {
                let kind = self.kind(inst).unwrap_or_default();
                let mut start =
                    if core.waits_its_turn(kind) { accesses_done.max(now) } else { now };
                self.for_each_word_read(inst, |word| {
                    if let Origin::Result(Inst(writer)) = self.origin(word) {
                        start = start.max(done[writer as usize]);
                    }
                });
                load.wait((start - now) as f64 * times);
                load.issue(kind, 1.0, times);
                now = start + 1;
                done.push(start + exposed_latency(core, kind));
                if core.waits_its_turn(kind) {
                    accesses_done = start + exposed_latency(core, kind);
                }
            }
            // What a block leaves in flight is not waited for on each trip round a later loop.
            if self.successors(block).iter().any(|&next| self.weight(next) > self.weight(block)) {
                now += Kind::ALL.iter().map(|&kind| exposed_latency(core, kind)).max().unwrap_or(0);
            }
        }
        load
    }
}

/// A scheduler fills the short waits of arithmetic with other work.
fn exposed_latency(core: &Core, kind: Kind) -> u64 {
    match kind {
        Kind::Arithmetic | Kind::Control | Kind::Special => 1,
        _ => core.latency(kind).into(),
    }
}

/// An edit stands just before the instruction that needs it, so a result that `is_read` is awaited.
fn add_edit(load: &mut Load, core: &Core, (kind, slots, is_read): (Kind, f64, bool), times: f64) {
    load.issue(kind, slots, times);
    if is_read || core.waits_its_turn(kind) {
        load.wait(exposed_latency(core, kind).saturating_sub(1) as f64 * times);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{define, finish, read};
    use crate::{ProblemBuilder, Reg, RegSet, Slot, Tier};

    /// A load that is read at once, on a core with one lane.
    fn problem() -> Problem {
        let tier = |count| Tier { allowed: RegSet::range(0..count), may_spill: true };
        let mut builder = ProblemBuilder::new(&[tier(2), tier(4)]);
        builder.core(Core::new(1).with_latency(Kind::Memory, 101));
        builder.threads([2, 1]);
        builder.block(0);
        let loaded = define(&mut builder);
        builder.describe(Inst(0), Kind::Memory, false);
        read(&mut builder, &[loaded]);
        finish(builder)
    }

    #[test]
    fn a_lone_thread_pays_for_every_slot_and_wait() {
        let problem = problem();
        let Worth { runtime, slot, spill, fill } = problem.worth(1).unwrap();
        assert_eq!([runtime, slot, spill, fill].map(f64::round), [103.0, 1.0, 1.0, 101.0]);
        assert_eq!(problem.worth(0).unwrap().runtime.round(), 52.0);
        assert_eq!((problem.worth(2), problem.without_advice().worth(0)), (None, None));
    }

    #[test]
    fn an_allocation_takes_its_tier_and_its_edits() {
        let edits = [
            Edit::Spill { from: Reg(0), to: Slot(0), words: 1 },
            Edit::Fill { from: Slot(0), to: Reg(0), words: 1 },
        ];
        let allocation = Allocation::new(1, vec![Reg(0); 2], edits.map(|it| (Inst(1), it)).into());
        assert_eq!(problem().runtime(&allocation).map(f64::round), Some(205.0));
    }
}
