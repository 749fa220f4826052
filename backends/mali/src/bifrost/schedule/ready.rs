//! The instructions of a block that may go next, when it is scheduled from its end.
//!
//! Every ordering rule is put as access to a resource: a register, the queue of messages, or the
//! right to move at all, which each instruction reads and a fence writes. An instruction then
//! follows only the last writer of what it touches and the readers since of what it writes, so
//! there are at most two edges for each access. Each instruction writes some resource and no two
//! writers of one are ready together, so the list never outgrows the number of resources.

use std::cmp::Reverse;

use super::demands::{Demands, members};
use crate::bifrost::isa::REGISTERS;

const MESSAGES: usize = REGISTERS;
const MOVEMENT: usize = REGISTERS + 1;
/// Written by instructions that would otherwise write nothing.
const IDLE: usize = REGISTERS + 2;
const RESOURCES: usize = REGISTERS + 3;

#[derive(Clone, Default)]
struct Resource {
    last_writer: Option<u32>,
    readers_since: Vec<u32>,
}

/// A block's dependencies and ready list. It keeps its buffers from one block to the next.
#[derive(Default)]
pub(super) struct Ready {
    resources: Vec<Resource>,
    /// Instruction n must follow `earlier[starts[n]..starts[n + 1]]`.
    earlier: Vec<u32>,
    starts: Vec<usize>,
    /// For each instruction, how many edges come from instructions that are not yet placed.
    unplaced_followers: Vec<u32>,
    /// Best first: cheapest, then latest, which keeps a result near its reader.
    list: Vec<(i8, Reverse<u32>)>,
}

impl Ready {
    /// Starts on the block with these instructions.
    pub(super) fn reset(&mut self, block: &[Demands]) {
        self.resources.resize(RESOURCES, Resource::default());
        for resource in &mut self.resources {
            resource.last_writer = None;
            resource.readers_since.clear();
        }
        self.earlier.clear();
        self.starts.clear();
        self.starts.push(0);
        (0..).zip(block).for_each(|(index, inst)| self.add_edges(index, inst));

        self.unplaced_followers.clear();
        self.unplaced_followers.resize(block.len(), 0);
        self.earlier.iter().for_each(|&index| self.unplaced_followers[index as usize] += 1);
        self.list.clear();
        for (index, inst) in (0..).zip(block) {
            if self.unplaced_followers[index as usize] == 0 {
                self.insert(index, inst);
            }
        }
    }

    fn add_edges(&mut self, index: u32, inst: &Demands) {
        let writes = u128::from(inst.all_writes())
            | u128::from(inst.is_message) << MESSAGES
            | u128::from(inst.is_fence) << MOVEMENT;
        let writes = if writes == 0 { 1 << IDLE } else { writes };
        let reads = u128::from(inst.all_reads()) | 1 << MOVEMENT;
        for resource in members(reads & !writes) {
            let resource = &mut self.resources[resource];
            self.earlier.extend(resource.last_writer);
            resource.readers_since.push(index);
        }
        for resource in members(writes) {
            let resource = &mut self.resources[resource];
            self.earlier.extend(resource.last_writer.replace(index));
            self.earlier.append(&mut resource.readers_since);
        }
        self.starts.push(self.earlier.len());
    }

    fn insert(&mut self, index: u32, inst: &Demands) {
        let key = (inst.cost, Reverse(index));
        self.list.insert(self.list.partition_point(|&better| better < key), key);
    }

    /// Whether the whole block is placed.
    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Takes the best instruction that `fits`, and readies those that waited only for it.
    pub(super) fn take(
        &mut self,
        block: &[Demands],
        fits: impl Fn(&Demands) -> bool,
    ) -> Option<u32> {
        let place = self.list.iter().position(|&(_, index)| fits(&block[index.0 as usize]))?;
        let (_, Reverse(taken)) = self.list.remove(place);
        for edge in self.starts[taken as usize]..self.starts[taken as usize + 1] {
            let index = self.earlier[edge];
            self.unplaced_followers[index as usize] -= 1;
            if self.unplaced_followers[index as usize] == 0 {
                self.insert(index, &block[index as usize]);
            }
        }
        Some(taken)
    }
}
