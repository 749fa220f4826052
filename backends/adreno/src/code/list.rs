//! Finished code as `explain` sees it.

use std::collections::HashMap;

use rabench_backend::listing::{Listing, Site};

use super::statistics::{encodings, preamble_tracker};
use super::{Code, kind, shape, waits};
use crate::ir3::{Opcode, Serial};
use crate::rules::list::Lister;
use crate::rules::{Waits, timed};

impl Code {
    /// `sites` tells what the instructions of the program on registers stand for.
    pub fn list(&self, sites: &HashMap<Serial, Site>, listing: &mut Listing) {
        // Padding can be given the serial of a copy that was dropped.
        let kept = self.input.instructions().filter_map(|inst| sites.get_key_value(&inst.serial));
        let sites: HashMap<_, _> = kept.collect();
        let (stage, mut is_in_preamble) = (self.program.stage, preamble_tracker());
        for (block, origin) in self.program.blocks.iter().zip(&self.origins) {
            let mut lister = Lister::new(listing, origin.index());
            for inst in &block.instructions {
                let merged = self.merged.get(&inst.serial).into_iter().flatten();
                let serials = [&inst.serial].into_iter().chain(merged);
                let own: Vec<_> =
                    serials.filter_map(|it| sites.get(it).map(|site| **site)).collect();
                // As in the statistics, the preamble does not count.
                let is_preamble = is_in_preamble(inst);
                let counted = |slots: u8| if is_preamble { 0 } else { slots };
                let flags: Vec<Waits> = encodings(inst, stage).filter(|_| !is_preamble).collect();
                lister.flags(&flags);
                let shape = shape(inst, stage);
                let step = timed::step(kind(inst), &shape, waits(inst), 1);
                if inst.opcode == Opcode::Nop {
                    lister.nops(counted(1 + inst.repeat));
                }
                lister.push(inst, &own, shape, step);
                lister.nops(counted(inst.nops));
            }
            lister.finish();
        }
    }
}
