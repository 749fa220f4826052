//! Works out which instructions a listing's false dependencies mean.
//!
//! Mesa names a dependency by its serial, and prints a serial only as a part of a result's name.
//! So a dependency on a store, a barrier or a kill names nothing. A reader of constants then waits
//! for the `stc` of each, which is Mesa's own rule. Anything else waits for the latest instruction
//! of each such opcode, which keeps the listed order.
//!
//! Afterwards, every dependency is on an earlier instruction of the same block, and every link of a
//! repeat group is to an instruction of that block.

use std::collections::{HashMap, HashSet};

use crate::ir3::{Block, Category, ConstantWrites, Kind, Link, Opcode, Serial};

pub(super) fn resolve(block: &mut Block) {
    let all: HashSet<Serial> = block.instructions.iter().map(|inst| inst.serial).collect();
    let (mut earlier, mut writes) = (HashSet::new(), ConstantWrites::default());
    let (mut stores, mut latest) = (HashMap::new(), Vec::<(Opcode, Serial)>::new());
    for inst in &mut block.instructions {
        let listed = inst.after.len();
        inst.after.retain(|serial| earlier.contains(serial));
        if inst.after.len() < listed {
            let known = inst.after.len();
            inst.after.extend(inst.sources.iter().filter_map(|source| match source.kind {
                Kind::Constant(word) => stores.get(&usize::from(word)).copied(),
                Kind::IndexedConstant(_) => stores.get(&0).copied(),
                _ => None,
            }));
            let is_alu = !matches!(
                inst.opcode.category(),
                Category::Flow | Category::Texture | Category::Memory | Category::Barrier
            );
            if inst.after.len() == known || !is_alu {
                inst.after.extend(latest.iter().map(|&(_, serial)| serial));
            }
            inst.after.sort();
            inst.after.dedup();
        }
        if matches!(inst.link, Some(Link::After(previous)) if !all.contains(&previous)) {
            inst.link = Some(Link::First);
        }
        earlier.insert(inst.serial);
        let written = writes.of(inst);
        if inst.opcode == Opcode::Stc && written.len() < ConstantWrites::WORDS {
            stores.extend(written.map(|word| (word, inst.serial)));
        } else if inst.results.is_empty() {
            latest.retain(|&(opcode, _)| opcode != inst.opcode);
            latest.push((inst.opcode, inst.serial));
        }
    }
}
