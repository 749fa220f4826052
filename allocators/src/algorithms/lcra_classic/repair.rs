//! The one change to the plan that follows a failed round.
//!
//! Mesa knows only the spill of a neighbour. The other repairs act where it would give a wrong
//! result or abort.

use std::cmp::Reverse;

use super::code::{Code, Node, Op, Step};
use super::equations::{Equations, Failure, File};
use super::pin::pin_operands;
use super::plan::{Plan, Rewritten, Route};
use crate::{Error, Obstacle, Problem};

/// A failed round, and the plan for the next. Each repair says whether it changed the plan.
pub(super) struct Repair<'a> {
    pub problem: &'a Problem,
    pub file: &'a File,
    pub code: &'a Code,
    pub rewritten: &'a Rewritten,
    pub equations: &'a mut Equations,
    pub plan: &'a mut Plan,
}

impl Repair<'_> {
    pub fn mend(mut self, failure: Failure) -> Result<(), Error> {
        let (node, mended) = match failure {
            Failure::Contradiction(node) => {
                (node, self.copy_operand(node) || self.spill(node) || self.untangle(node))
            }
            Failure::Collision(a, b) => {
                // Copies shorten the time that a node spends fixed, which helps the longer one.
                let mut nodes = [a, b];
                nodes.sort_by_key(|&node| Reverse(self.equations.constraint_count(node)));
                (a, nodes.into_iter().any(|node| self.copy_operand(node)) || self.untangle(a))
            }
            Failure::Crowded(node) if self.file.tier.may_spill => match self.victim(node) {
                Some(victim) => (node, self.spill(victim)),
                None => (node, self.untangle(node)),
            },
            Failure::Crowded(node) => (node, false),
        };
        if mended { Ok(()) } else { Err(Error::DoesNotFit(self.obstacle(node))) }
    }

    fn is_temporary(&self, node: Node) -> bool {
        self.rewritten.owner(node).is_some()
    }

    fn spill(&mut self, node: Node) -> bool {
        self.file.tier.may_spill && !self.is_temporary(node) && self.plan.spill(self.code, node)
    }

    /// The neighbour with the most constraints, and of equals the first. What Mesa never spills,
    /// the failed node included, is taken only if nothing else is left.
    fn victim(&mut self, failed: Node) -> Option<Node> {
        let mut candidates = self.equations.neighbours(failed);
        candidates.push(failed);
        candidates.retain(|&node| !self.is_temporary(node));
        let mut spared = vec![false; self.code.node_count()];
        for step in self.code.steps.iter().filter(|step| self.spares_writes(step)) {
            self.code.writes(step).iter().for_each(|write| spared[write.node.index()] = true);
        }
        candidates.into_iter().min_by_key(|&node| {
            let last_resort = node == failed || spared[node.index()];
            (last_resort, Reverse(self.equations.constraint_count(node)), node)
        })
    }

    /// Mesa spills no preload, fixed result or sibling of a spilled result, and no copy of a preload
    /// that a fixed result will replace (the coverage mask).
    fn spares_writes(&self, step: &Step) -> bool {
        if let (Op::Move, [from]) = (step.op, self.code.reads(step)) {
            let preload = self.equations.preload(from.node);
            return preload.is_some_and(|reg| self.file.fixed_results.contains(reg));
        }
        let writes = self.code.writes(step);
        writes.iter().any(|write| write.fixed.is_some() || self.plan.is_spilled(write.node))
    }

    /// Frees `node` from one fixed or aligned operand by a copy: a fixed one first, and the latest.
    fn copy_operand(&mut self, node: Node) -> bool {
        let accesses = self.code.accesses.iter().enumerate();
        let constrained = accesses.filter(|&(index, access)| {
            access.node == node
                && self.plan.routes[index] == Route::Direct
                && (access.fixed.is_some() || access.align > 1)
        });
        let Some((index, _)) = constrained.max_by_key(|(_, access)| access.fixed.is_some()) else {
            return false;
        };
        let steps = &self.code.steps;
        let step = &steps[steps.partition_point(|step| step.range().end <= index)];
        self.plan.routes[index] = Route::Private;
        for write in step.range() {
            let read = self.code.accesses[write].tied.map(|r| step.range().start + usize::from(r));
            if let Some(read) = read.filter(|&read| index == read || index == write) {
                self.plan.routes[read] = Route::Private;
                self.plan.routes[write] = Route::Private;
            }
        }
        true
    }

    /// Helps a temporary that only the others of its step obstruct: first by filling no more than
    /// each operand needs, then by a search for registers that suit all the operands.
    fn untangle(&mut self, node: Node) -> bool {
        let Some(owner) = self.rewritten.owner(node) else { return false };
        let step = &self.code.steps[owner];
        let mut narrowed = false;
        for index in step.range() {
            let is_spilled = self.plan.is_spilled(self.code.accesses[index].node);
            if is_spilled && self.plan.routes[index] == Route::Direct {
                self.plan.routes[index] = Route::Private;
                narrowed = true;
            }
        }
        let routes = &mut self.plan.routes[step.range()];
        if !narrowed
            && !matches!(routes, [Route::Pinned(_), ..])
            && let Op::Inst(inst) = step.op
            && let Some(registers) = pin_operands(self.problem, self.file, inst)
        {
            routes.iter_mut().zip(registers).for_each(|(route, reg)| *route = Route::Pinned(reg));
            return true;
        }
        narrowed
    }

    /// A node's value, and the instruction at or before which it first appears.
    fn obstacle(&self, node: Node) -> Obstacle {
        let code = &self.rewritten.code;
        let is_earlier = |step: &&Step| code.accesses(step).iter().all(|a| a.node != node);
        let at = code.steps.iter().skip_while(is_earlier).find_map(|step| match step.op {
            Op::Inst(inst) => Some(inst),
            _ => None,
        });
        Obstacle { value: Some(code.values[node.index()]), at }
    }
}
