//! A part of the model as clauses, and the fewest copies that they allow.
//!
//! There is a variable for each node and base, and one for each affinity. The copies are minimised
//! by OLL (Morgado, Dodaro and Marques-Silva, "Core-Guided MaxSAT with Soft Cardinality
//! Constraints"): assume that none is needed, and allow one more among each set of assumptions
//! that proves contradictory.

use std::collections::BTreeMap;

use rustsat::encodings::card::Totalizer;
use rustsat::types::Lit;

use super::model::{Affinity, Model, NodeReg};
use super::sat::Sat;
use super::{Effort, Exhausted};
use crate::Reg;

/// Some nodes, with the constraints among them. Leaving the others out can only save copies.
pub(super) struct Formula<'a> {
    model: &'a Model,
    sat: Sat<'a>,
    /// By node: its bases in order, each with the literal that says that it starts there.
    starts: BTreeMap<usize, Vec<(Reg, Lit)>>,
    /// What has to hold for there to be no more copies than `bound`.
    assumptions: BTreeMap<Lit, Option<Allowance>>,
    /// No solution has fewer copies.
    bound: usize,
}

/// How many of some earlier assumptions may fail.
struct Allowance {
    failures: Totalizer,
    limit: usize,
}

impl<'a> Formula<'a> {
    pub fn new(
        model: &'a Model,
        nodes: &[usize],
        hints: &[Option<Reg>],
        effort: &'a mut Effort,
    ) -> Result<Self, Exhausted> {
        let (mut sat, mut starts) = (Sat::new(effort), BTreeMap::<_, Vec<_>>::new());
        for &node in nodes {
            let bases = model.nodes[node].bases.iter();
            let own: Vec<_> = bases.map(|b| (b, sat.literal(hints[node] == Some(b)))).collect();
            sat.require_one(own.iter().map(|&(_, literal)| literal).collect())?;
            for constraint in &model.nodes[node].constraints {
                let Some(others) = starts.get(&constraint.other) else { continue };
                for &(base, literal) in &own {
                    if let Some(other) = start_at(others, base, constraint.bias) {
                        sat.require_any(&[!literal, !other])?;
                    }
                }
            }
            starts.insert(node, own);
        }
        Ok(Self { model, sat, starts, assumptions: BTreeMap::new(), bound: 0 })
    }

    /// Adds affinities between its nodes, of which `unmet` are known to need a copy.
    pub fn add_affinities(
        &mut self,
        affinities: &[&Affinity],
        unmet: usize,
    ) -> Result<(), Exhausted> {
        let met = affinities.iter().map(|affinity| self.add_affinity(affinity));
        let met = met.collect::<Result<Vec<_>, _>>()?;
        self.bound += unmet;
        if unmet > 0 {
            return self.allow(Allowance::new(&met, unmet));
        }
        self.assumptions.extend(met.into_iter().map(|literal| (literal, None)));
        Ok(())
    }

    /// Returns a literal that says that no copy is needed.
    fn add_affinity(&mut self, Affinity { own, others }: &Affinity) -> Result<Lit, Exhausted> {
        let met = self.sat.literal(true);
        self.follow(met, *own, others)?;
        // This is implied, but lets the solver propagate both ways.
        if let [other] = others[..] {
            self.follow(met, other, &[*own])?;
        }
        for &(base, literal) in &self.starts[&own.node] {
            if !self.model.file.editable.contains(base.plus(own.offset)) {
                self.sat.require_any(&[!literal, met])?;
            }
        }
        Ok(met)
    }

    /// Under `condition`, one of `followers` is wherever `leader` is.
    fn follow(
        &mut self,
        condition: Lit,
        leader: NodeReg,
        followers: &[NodeReg],
    ) -> Result<(), Exhausted> {
        let mut clause = Vec::new();
        for &(base, literal) in &self.starts[&leader.node] {
            clause.clear();
            clause.extend([!condition, !literal]);
            clause.extend(followers.iter().filter_map(|node_reg| {
                let bias = leader.offset as isize - node_reg.offset as isize;
                start_at(&self.starts[&node_reg.node], base, bias)
            }));
            self.sat.require_any(&clause)?;
        }
        Ok(())
    }

    fn allow(&mut self, mut allowance: Allowance) -> Result<(), Exhausted> {
        if let Some(literal) = self.sat.at_most(&mut allowance.failures, allowance.limit)? {
            self.assumptions.insert(literal, Some(allowance));
        }
        Ok(())
    }

    /// The fewest copies of any solution, or `None` if there is none with fewer than `to_beat`.
    pub fn minimise(&mut self, to_beat: usize) -> Result<Option<usize>, Exhausted> {
        // Allowances wait until the other assumptions hold, which keeps cores small and disjoint.
        let mut waiting = Vec::new();
        while self.bound < to_beat {
            let assumptions: Vec<_> = self.assumptions.keys().copied().collect();
            match self.sat.core(&assumptions)? {
                None if waiting.is_empty() => return Ok(Some(self.bound)),
                None => waiting.drain(..).try_for_each(|allowance| self.allow(allowance))?,
                Some(core) if core.is_empty() => break,
                Some(core) => {
                    self.bound += 1;
                    for literal in &core {
                        let used = self.assumptions.remove(literal).expect("a core was assumed");
                        waiting
                            .extend(used.map(|used| Allowance { limit: used.limit + 1, ..used }));
                    }
                    waiting.extend((core.len() > 1).then(|| Allowance::new(&core, 1)));
                }
            }
        }
        Ok(None)
    }

    /// Each node with its base, in the solution that [`minimise`](Self::minimise) found.
    pub fn solution(&self) -> impl Iterator<Item = (usize, Reg)> {
        self.starts.iter().flat_map(|(&node, starts)| {
            starts.iter().filter(|start| self.sat.holds(start.1)).map(move |start| (node, start.0))
        })
    }
}

impl Allowance {
    fn new(assumptions: &[Lit], limit: usize) -> Self {
        Self { failures: assumptions.iter().map(|&literal| !literal).collect(), limit }
    }
}

/// The literal for starting `bias` registers after `base`, if that is among `starts`.
fn start_at(starts: &[(Reg, Lit)], base: Reg, bias: isize) -> Option<Lit> {
    let index = starts.binary_search_by_key(&base.shifted(bias)?, |start| start.0).ok()?;
    Some(starts[index].1)
}
