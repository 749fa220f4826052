//! Finds the fewest copies in a model, by way of cheap lower bounds.
//!
//! Each web of nodes that affinities connect is first solved as if it were alone. The sum of their
//! copies is a lower bound, and usually enough. Otherwise the whole model is solved from that bound
//! on, without the nodes that are sure to find a register afterwards.
//!
//! The bound is sound because webs share no affinity, and dropping constraints can only save copies.
//! A web is not a coalesced group: it fixes no offset, since which affinities to meet is the question.

use std::fmt;

use super::formula::Formula;
use super::model::{Affinity, Model, NodeReg};
use super::{Effort, Exhausted};
use crate::Reg;
use crate::shared::disjoint_sets::DisjointSets;

pub(super) enum SearchOutcome {
    /// No placement has fewer copies than this one, which gives the base of each node.
    Optimum { copies: usize, bases: Vec<Reg> },
    /// No placement has fewer copies than were to be beaten, or there is none at all.
    NothingBetter,
}

impl fmt::Display for SearchOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SearchOutcome::Optimum { copies, .. } => write!(f, "the optimum has {copies} copies"),
            SearchOutcome::NothingBetter => f.write_str("the model has nothing better"),
        }
    }
}

/// `hints` are the bases to try first. They change the effort needed, but never the optimum.
pub(super) fn fewest_copies(
    model: &Model,
    hints: &[Option<Reg>],
    to_beat: Option<usize>,
    effort: &mut Effort,
) -> Result<SearchOutcome, Exhausted> {
    let to_beat = to_beat.unwrap_or(usize::MAX);
    let (mut webs, mut bound) = (webs(model), 0);
    // A web whose affinities the hints meet is unlikely to raise the bound.
    for web in webs.iter_mut().filter(|web| !web.is_met_by(hints)) {
        let mut formula = Formula::new(model, &web.nodes, hints, effort)?;
        formula.add_affinities(&web.affinities, 0)?;
        let Some(copies) = formula.minimise(to_beat - bound)? else {
            return Ok(SearchOutcome::NothingBetter);
        };
        web.copies = copies;
        bound += copies;
    }

    let (hard, easy) = simplify(model, &webs);
    let mut formula = Formula::new(model, &hard, hints, effort)?;
    webs.iter().try_for_each(|web| formula.add_affinities(&web.affinities, web.copies))?;
    let Some(copies) = formula.minimise(to_beat)? else { return Ok(SearchOutcome::NothingBetter) };
    debug_assert!(copies >= bound, "the webs alone cannot need more copies than the whole");
    let mut bases = vec![None; model.nodes.len()];
    formula.solution().for_each(|(node, base)| bases[node] = Some(base));
    for &node in easy.iter().rev() {
        let mut free = model.nodes[node].bases;
        for constraint in &model.nodes[node].constraints {
            if let Some(taken) = bases[constraint.other].and_then(|b| b.shifted(-constraint.bias)) {
                free.remove(taken);
            }
        }
        bases[node] = hints[node].filter(|&hint| free.contains(hint)).or(free.first());
    }
    let bases = bases.into_iter().map(|base| base.expect("an easy node has a base to spare"));
    Ok(SearchOutcome::Optimum { copies, bases: bases.collect() })
}

/// Nodes that affinities connect.
#[derive(Default)]
struct Web<'a> {
    nodes: Vec<usize>,
    affinities: Vec<&'a Affinity>,
    /// A lower bound on its copies.
    copies: usize,
}

impl Web<'_> {
    fn is_met_by(&self, hints: &[Option<Reg>]) -> bool {
        let place =
            |node_reg: &NodeReg| hints[node_reg.node].map(|base| base.index() + node_reg.offset);
        self.affinities.iter().all(|Affinity { own, others }| {
            place(own).is_some() && others.iter().any(|other| place(other) == place(own))
        })
    }
}

/// The webs, smallest first.
fn webs(model: &Model) -> Vec<Web<'_>> {
    let mut sets = DisjointSets::default();
    sets.start(model.nodes.len());
    for Affinity { own, others } in &model.affinities {
        others.iter().for_each(|other| sets.join(other.node, own.node));
    }
    let mut webs: Vec<_> = model.nodes.iter().map(|_| Web::default()).collect();
    (0..model.nodes.len()).for_each(|node| webs[sets.root(node)].nodes.push(node));
    for affinity in &model.affinities {
        webs[sets.root(affinity.own.node)].affinities.push(affinity);
    }
    webs.retain(|web| !web.affinities.is_empty());
    webs.sort_by_key(|web| web.nodes.len());
    webs
}

/// Parts the nodes into hard and easy ones. An easy node is in no web, and has more bases than
/// constraints with hard nodes and later easy ones, each of which forbids one base.
fn simplify(model: &Model, webs: &[Web<'_>]) -> (Vec<usize>, Vec<usize>) {
    let nodes = &model.nodes;
    let mut is_in_web = vec![false; nodes.len()];
    webs.iter().flat_map(|web| &web.nodes).for_each(|&node| is_in_web[node] = true);
    let mut degrees: Vec<_> = nodes.iter().map(|node| node.constraints.len()).collect();
    let is_easy = |node: usize, degrees: &[usize]| {
        !is_in_web[node] && degrees[node] < nodes[node].bases.len()
    };
    let mut easy: Vec<_> = (0..nodes.len()).filter(|&node| is_easy(node, &degrees)).collect();
    let mut next = 0;
    while let Some(&node) = easy.get(next) {
        for other in nodes[node].constraints.iter().map(|constraint| constraint.other) {
            let was_easy = is_easy(other, &degrees);
            degrees[other] -= 1;
            if !was_easy && is_easy(other, &degrees) {
                easy.push(other);
            }
        }
        next += 1;
    }
    ((0..nodes.len()).filter(|&node| !is_easy(node, &degrees)).collect(), easy)
}
