//! The one change to the plan that follows a failed round.
//!
//! Mesa knows only the spill of a neighbour. The other repairs act where it would give a wrong
//! result or abort.

use std::cmp::Reverse;

use log::trace;

use super::code::{Node, NodeCode, Op, Statement};
use super::equations::{Equations, Failure, TierRegisters};
use super::pin::pin_operands;
use super::plan::{Rewritten, Route, SpillPlan};
use crate::{Error, Obstacle, Problem};

/// A failed round, and the plan for the next. Each repair says whether it changed the plan.
pub(super) struct Repair<'a> {
    pub problem: &'a Problem,
    pub file: &'a TierRegisters,
    pub code: &'a NodeCode,
    pub rewritten: &'a Rewritten,
    pub equations: &'a mut Equations,
    pub plan: &'a mut SpillPlan,
}

impl Repair<'_> {
    pub fn apply(mut self, failure: Failure) -> Result<(), Error> {
        match failure {
            Failure::Contradiction(node) => {
                trace!("{} has constraints that no register meets", self.name(node))
            }
            Failure::Collision(a, b) => {
                trace!("{} and {} are fixed where they collide", self.name(a), self.name(b))
            }
            Failure::Crowded(node) => {
                trace!("{} gets no register: its neighbours forbid them all", self.name(node))
            }
        }
        let (node, repaired) = match failure {
            Failure::Contradiction(node) => {
                (node, self.copy_operand(node) || self.spill(node) || self.isolate_operands(node))
            }
            Failure::Collision(a, b) => {
                // Copies shorten the time that a node spends fixed, which helps the longer one.
                let mut nodes = [a, b];
                nodes.sort_by_key(|&node| Reverse(self.equations.constraint_count(node)));
                (
                    a,
                    nodes.into_iter().any(|node| self.copy_operand(node))
                        || self.isolate_operands(a),
                )
            }
            Failure::Crowded(node) if self.file.tier.may_spill => match self.victim(node) {
                Some(victim) => (node, self.spill(victim)),
                None => (node, self.isolate_operands(node)),
            },
            Failure::Crowded(node) => (node, false),
        };
        if repaired { Ok(()) } else { Err(Error::DoesNotFit(self.obstacle(node))) }
    }

    fn name(&self, node: Node) -> String {
        self.rewritten.code.name(self.problem, node)
    }

    fn is_temporary(&self, node: Node) -> bool {
        self.rewritten.owner(node).is_some()
    }

    /// A temporary lives for one statement, so spilling it would only make another like it.
    fn spill(&mut self, node: Node) -> bool {
        if !self.file.tier.may_spill || self.is_temporary(node) {
            return false;
        }
        trace!(
            "{} is spilled, which removes {} constraints",
            self.name(node),
            self.equations.constraint_count(node)
        );
        self.plan.spill(self.code, node)
    }

    /// The neighbour with the most constraints, and of equals the first. What Mesa never spills,
    /// the failed node included, is taken only if nothing else is left.
    ///
    /// This is benefit without cost, as in Mesa: a word that a loop reads ten times is as likely a
    /// victim as one that is read once after it.
    fn victim(&mut self, failed: Node) -> Option<Node> {
        let mut candidates = self.equations.neighbours(failed);
        candidates.push(failed);
        candidates.retain(|&node| !self.is_temporary(node));
        let mut spared = vec![false; self.code.node_count()];
        for statement in
            self.code.statements.iter().filter(|statement| self.spares_writes(statement))
        {
            self.code.writes(statement).iter().for_each(|write| spared[write.node.index()] = true);
        }
        candidates.into_iter().min_by_key(|&node| {
            let last_resort = node == failed || spared[node.index()];
            (last_resort, Reverse(self.equations.constraint_count(node)), node)
        })
    }

    /// Mesa spills no preload, fixed result or sibling of a spilled result, and no copy of a preload
    /// that a fixed result will replace (the coverage mask).
    fn spares_writes(&self, statement: &Statement) -> bool {
        if let (Op::Move, [from]) = (statement.op, self.code.reads(statement)) {
            let preload = self.equations.preload(from.node);
            return preload.is_some_and(|reg| self.file.fixed_results.contains(reg));
        }
        let writes = self.code.writes(statement);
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
        trace!("{} is copied for a fixed or aligned operand", self.name(node));
        let statements = &self.code.statements;
        let statement =
            &statements[statements.partition_point(|statement| statement.range().end <= index)];
        self.plan.routes[index] = Route::Private;
        // The two sides of a tie are the same registers, so they get their temporary together.
        for write in statement.range() {
            let read =
                self.code.accesses[write].tied.map(|r| statement.range().start + usize::from(r));
            if let Some(read) = read.filter(|&read| index == read || index == write) {
                self.plan.routes[read] = Route::Private;
                self.plan.routes[write] = Route::Private;
            }
        }
        true
    }

    /// Helps a temporary that only the others of its statement obstruct: first by filling no more than
    /// each operand needs, then by a search for registers that suit all the operands.
    fn isolate_operands(&mut self, node: Node) -> bool {
        let Some(owner) = self.rewritten.owner(node) else { return false };
        let statement = &self.code.statements[owner];
        let mut narrowed = false;
        for index in statement.range() {
            let is_spilled = self.plan.is_spilled(self.code.accesses[index].node);
            if is_spilled && self.plan.routes[index] == Route::Direct {
                self.plan.routes[index] = Route::Private;
                narrowed = true;
            }
        }
        let routes = &mut self.plan.routes[statement.range()];
        if !narrowed
            && !matches!(routes, [Route::Pinned(_), ..])
            && let Op::Inst(inst) = statement.op
            && let Some(registers) = pin_operands(self.problem, self.file, inst)
        {
            trace!(
                "the operands of {inst} are pinned to {registers:?}: first fit cannot arrange them"
            );
            routes.iter_mut().zip(registers).for_each(|(route, reg)| *route = Route::Pinned(reg));
            return true;
        }
        if narrowed {
            trace!("the fills around {} are cut to the words that are read", self.name(node));
        }
        narrowed
    }

    /// A node's value, and the instruction at or before which it first appears.
    fn obstacle(&self, node: Node) -> Obstacle {
        let code = &self.rewritten.code;
        let is_earlier =
            |statement: &&Statement| code.accesses(statement).iter().all(|a| a.node != node);
        let at =
            code.statements.iter().skip_while(is_earlier).find_map(|statement| {
                match statement.op {
                    Op::Inst(inst) => Some(inst),
                    _ => None,
                }
            });
        Obstacle { value: Some(code.values[node.index()]), at }
    }
}
