//! Decides which branches may still jump over the code that no lane takes.
//!
//! The checker has proved the path on which the thread runs everything. With all lanes off the
//! program's own instructions change nothing that is needed, but an edit has its mask off. So a
//! jump is as good as that path unless it passes an edit that brings an older word, or a constant,
//! to where it is read after the jump's target. Such a branch is marked to fall through.

use std::collections::{BTreeMap, HashMap};

use rabench_allocators::{Reg, RegSet};

use super::Item;
use super::merge::{Location, Run};
use crate::brw::{self, Inst, Op};
use crate::tgl::bits::Bits;

pub(super) fn forbid_harmful(items: &mut [Item]) {
    if !items.iter().any(|item| matches!(item, Item::Edit(_))) {
        return;
    }
    let lines = items.iter().enumerate().filter_map(|(at, item)| Some((at, item.inst()?)));
    let (positions, insts): (Vec<usize>, Vec<&Inst>) = lines.unzip();
    let mut branches: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (&at, join) in positions.iter().zip(brw::joins(&insts)) {
        join.into_iter().for_each(|join| branches.entry(positions[join]).or_default().push(at));
    }
    let numbers = Numbers::new(items);
    let live = numbers.liveness(items);
    for (join, mut branches) in branches {
        let mut flow = Flow { needed: live[&join].clone(), ..Flow::default() };
        for at in (branches[0]..join).rev() {
            if let (Some(_), Item::Inst { inst, .. }) =
                (branches.pop_if(|branch| *branch == at), &mut items[at])
            {
                inst.no_skip = flow.has_constant || !flow.moved.is_empty();
            }
            numbers.trace(&items[at], &mut flow);
        }
    }
}

impl Item {
    fn inst(&self) -> Option<&Inst> {
        match self {
            Item::Inst { inst, .. } => Some(inst),
            Item::Edit(_) => None,
        }
    }
}

/// Where the contents that are needed at a later point are now.
#[derive(Default)]
struct Flow {
    needed: Bits,
    /// Those that an edit has yet to move.
    moved: Bits,
    /// Whether an edit has yet to load one of them as a constant.
    has_constant: bool,
}

/// A small number for each location, since an allocator can pick any slots.
struct Numbers(HashMap<Location, usize>);

impl Numbers {
    fn new(items: &[Item]) -> Self {
        let mut slots = HashMap::new();
        for item in items {
            let Item::Edit(run) = item else { continue };
            for slot in run.ends().into_iter().flatten().filter(|&it| it >= Reg::LIMIT) {
                let next = Reg::LIMIT + slots.len();
                slots.entry(slot).or_insert(next);
            }
        }
        Self(slots)
    }

    fn of(&self, location: Location) -> usize {
        if location < Reg::LIMIT { location } else { self.0[&location] }
    }

    /// What is live before each instruction of control flow, by its position.
    fn liveness(&self, items: &[Item]) -> HashMap<usize, Bits> {
        let (mut before, mut grew) = (HashMap::<usize, Bits>::new(), true);
        while std::mem::take(&mut grew) {
            let (mut flow, mut ends) = (Flow::default(), Vec::new());
            for (at, item) in items.iter().enumerate().rev() {
                self.trace(item, &mut flow);
                let Item::Inst { inst, read, .. } = item else { continue };
                read.iter().for_each(|register| flow.needed.set(register.index(), true));
                if inst.op == Op::Do {
                    let end = ends.pop().expect("control flow is well nested");
                    grew |= before.entry(end).or_default().absorb(&flow.needed);
                } else if inst.op.is_control_flow() {
                    let known = before.entry(at).or_default();
                    known.absorb(&flow.needed);
                    if inst.op == Op::While {
                        flow.needed.absorb(known);
                        ends.push(at);
                    }
                }
            }
        }
        before
    }

    /// Takes `flow` from after `item` to before it.
    fn trace(&self, item: &Item, flow: &mut Flow) {
        match *item {
            Item::Inst { written, kept, .. } => flow.forget(written - kept),
            Item::Edit(run) => self.trace_edit(run, flow),
        }
    }

    fn trace_edit(&self, run: Run, flow: &mut Flow) {
        let [mut sources, targets] = run.ends();
        for to in targets.map(|it| self.of(it)) {
            let from = sources.next().map(|it| self.of(it));
            let is_needed = flow.take(to);
            if run.is_swap() && from.is_some_and(|from| flow.take(from)) {
                flow.move_from(to);
            }
            match from {
                Some(from) if is_needed => flow.move_from(from),
                _ => flow.has_constant |= is_needed,
            }
        }
    }
}

impl Flow {
    fn forget(&mut self, registers: RegSet) {
        for register in registers.iter() {
            self.take(register.index());
        }
    }

    /// Tells whether what is written to `location` here was needed.
    fn take(&mut self, location: usize) -> bool {
        self.moved.set(location, false);
        self.needed.take(location)
    }

    fn move_from(&mut self, location: usize) {
        self.needed.set(location, true);
        self.moved.set(location, true);
    }
}
