//! Keeps the walk out of the registers that words of the other size [reserve](crate::Problem::reserved).

use super::{Plan, Task, Walker};
use crate::{Edit, Error, Inst, RegSet, Tier};

pub(super) fn without(tier: &Tier, reserved: RegSet) -> Tier {
    Tier { allowed: tier.allowed - reserved, ..*tier }
}

impl Walker {
    /// Empties `reserved`, and then takes the step in a tier that lacks those registers.
    pub(super) fn step_around<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
        reserved: RegSet,
    ) -> Result<bool, Error> {
        let task = &Task { tier: &without(task.tier, reserved), ..*task };
        let in_the_way = self.file.occupied() & reserved;
        for from in in_the_way.iter() {
            let (word, occupied) = (self.file.holder(from), self.file.occupied());
            let to = match self.choose(task, word, task.tier.allowed - occupied, inst) {
                Some(free) => free,
                None => {
                    // The word itself can be the victim.
                    let rivals = task.tier.allowed | RegSet::span(from, 1);
                    let task = &Task { tier: &Tier { allowed: rivals, ..*task.tier }, ..*task };
                    self.choose_victim(task, rivals, inst).map_err(Error::DoesNotFit)?
                }
            };
            if to != from {
                log::trace!("{inst}: {word} is split, as {from} is reserved, and lives on in {to}");
                self.repairs.splits += 1;
                self.rewriter.edit(inst, Edit::Move { from, to });
                self.file.occupy(word, to);
            }
        }
        self.file.destroy(reserved);
        Ok(self.step_in_tier(task, inst)? && in_the_way.is_empty())
    }
}
