//! A schedule as `explain` sees it.

use rabench_backend::listing::{Listing, Overhead};
use rabench_mali_ir::backend::Sites;
use rabench_mali_ir::ir::BlockId;

use super::timed::steps;
use super::{Schedule, Slot};
use crate::bifrost::isa;

impl Schedule {
    /// `origins` tells which block of the allocated program each is.
    pub fn list(&self, origins: &[BlockId], sites: &Sites, listing: &mut Listing) {
        listing.is_filled_backwards = true;
        for (block, &origin) in self.blocks.iter().zip(origins) {
            let site = |slot| match slot {
                Slot::Input(index) => Some(sites.of(origin, index as usize)),
                _ => None,
            };
            let is_message =
                |slot: &Slot| block.instruction(*slot).is_some_and(|it| isa::is_message(it.opcode));
            listing.enter(origin.index());
            for clause in &block.clauses {
                let message = clause.tuples.iter().map(|tuple| tuple.add).filter(is_message);
                listing.charge(Overhead::Clause, 1, message.filter_map(site).collect());
                for (tuple, step) in clause.tuples.iter().zip(steps(block, clause)) {
                    let slots = [tuple.fma, tuple.add];
                    listing.charge(
                        Overhead::Tuple,
                        1,
                        slots.into_iter().filter_map(site).collect(),
                    );
                    for slot in slots {
                        let Some(inst) = block.instruction(slot) else { continue };
                        let mut step = step;
                        if !is_message(&slot) {
                            (step.done, step.read) = (0, 0);
                        }
                        listing.push(&inst, site(slot).as_slice(), step);
                    }
                }
            }
        }
    }
}
