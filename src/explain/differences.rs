//! What differs between two allocators' answers.

use std::collections::BTreeMap;

use rabench_allocators::{Block, Edit};
use rabench_backend::Metrics;

use super::findings::value_of;
use super::picture::Row;
use super::reasons::Reason;
use super::section::{Column, Link, Section, Table, Text, figure};
use super::{Account, Answer, Subject, spills};
use crate::results::Unit;

/// How many rows a ranking has. Each allocator's own tables are whole.
pub(super) const RANKED: usize = 10;

/// Something that both allocators have a figure for.
struct Pair {
    label: Text,
    values: [f64; 2],
    remark: Option<Text>,
}

impl Pair {
    fn new(label: impl Into<Text>, values: [f64; 2]) -> Self {
        Self { label: label.into(), values, remark: None }
    }

    fn change(&self) -> f64 {
        self.values[1] - self.values[0]
    }
}

/// `None` if one of them failed.
pub(super) fn between(subject: &Subject, accounts: [&Account; 2]) -> Option<Section> {
    let names = accounts.map(|account| account.allocator.as_str());
    let heading = format!("{} against {}", names[1], names[0]);
    let figures = metrics([accounts[0].metrics()?, accounts[1].metrics()?]);
    let figures = table("Metrics", ["metric", ""], names, figures);
    let [Ok(first), Ok(second)] = accounts.map(|account| &account.outcome) else {
        return Some(Section { heading, statements: Vec::new(), tables: Vec::from_iter(figures) });
    };
    let answers = [first, second];
    let moves =
        |reason: Reason| Pair::new(reason.name(), answers.map(|a| a.moves_for(reason) as f64));
    let tables = [
        figures,
        table("Moves", ["reason", ""], names, differing(Reason::ALL.map(moves))),
        ranking("Spill cost", ["value", "defined by"], names, spill_costs(subject, answers)),
        ranking("Instructions added", ["block", "loop depth"], names, added(subject, answers)),
    ];
    let tables: Vec<_> = tables.into_iter().flatten().collect();
    let [a, b] = answers.map(|answer| &answer.allocation);
    let verdict = if a.tier != b.tier {
        let [first, second] = [a.tier, b.tier].map(|tier| subject.tier(tier));
        format!("{} reaches {first}, and {} {second}.", names[0], names[1])
    } else if (&a.registers, &a.edits) == (&b.registers, &b.edits) {
        "The allocations are the same.".to_owned()
    } else if tables.is_empty() {
        "The allocations differ, but in nothing that is measured.".to_owned()
    } else {
        format!("Both reach {}.", subject.tier(a.tier))
    };
    Some(Section { heading, statements: vec![verdict.into()], tables })
}

fn differing(pairs: impl IntoIterator<Item = Pair>) -> Vec<Pair> {
    pairs.into_iter().filter(|pair| figure(pair.change()) != "0").collect()
}

/// Without the times, so that the same command always says the same.
fn metrics([a, b]: [&Metrics; 2]) -> Vec<Pair> {
    let exact =
        a.iter().filter(|(metric, _)| metric.unit() != Unit::Nanoseconds && !metric.is_auxiliary());
    differing(
        exact.filter_map(|(it, value)| Some(Pair::new(it.label(), [*value, value_of(b, it)?]))),
    )
}

fn spill_costs(subject: &Subject, answers: [&Answer; 2]) -> Vec<Pair> {
    let mut pairs = BTreeMap::new();
    for (side, answer) in answers.into_iter().enumerate() {
        for spilled in spills::by_value(subject, &answer.allocation, &answer.trace) {
            let pair = pairs.entry(spilled.values.first().copied()).or_insert_with(|| {
                let (label, origin) = subject.describe(&spilled.values);
                Pair { label, values: [0.0; 2], remark: Some(origin) }
            });
            pair.values[side] = spilled.cost;
        }
    }
    differing(pairs.into_values())
}

/// By block: how many instructions the edits become.
fn added(subject: &Subject, answers: [&Answer; 2]) -> Vec<Pair> {
    let problem = &subject.problem;
    let empty = |block: Block| Pair {
        remark: Some(problem.loop_depth(block).to_string().into()),
        ..Pair::new(Text::link(block, Link::Row(Row::Header(block))), [0.0; 2])
    };
    let mut pairs: Vec<_> = problem.blocks().map(empty).collect();
    for (side, answer) in answers.into_iter().enumerate() {
        let edits = &answer.allocation.edits;
        let copies = answer.copies.iter().map(|copy| (edits[copy.edit].0, copy.moves));
        let others = edits.iter().filter(|it| !matches!(it.1, Edit::Move { .. } | Edit::Swap(..)));
        for (inst, count) in copies.chain(others.map(|&(inst, _)| (inst, 1))) {
            pairs[problem.block_of(inst).index()].values[side] += count as f64;
        }
    }
    differing(pairs)
}

fn ranking(what: &str, ends: [&str; 2], names: [&str; 2], mut pairs: Vec<Pair>) -> Option<Table> {
    let caption = match pairs.len() {
        count if count > RANKED => format!("{what}, the {RANKED} largest of {count} changes"),
        _ => what.to_owned(),
    };
    pairs.sort_by(|a, b| b.change().abs().total_cmp(&a.change().abs()));
    pairs.truncate(RANKED);
    table(&caption, ends, names, pairs)
}

/// `ends` are the headings of the labels and the remarks.
fn table(caption: &str, ends: [&str; 2], names: [&str; 2], pairs: Vec<Pair>) -> Option<Table> {
    let figures = [names[0], names[1], "change"].map(Column::figure);
    let remark = pairs.first()?.remark.is_some().then(|| Column::text(ends[1]));
    let columns = [Column::text(ends[0])].into_iter().chain(figures).chain(remark);
    let row = |pair: Pair| {
        let [before, after] = pair.values.map(figure);
        let figures = [before, after, change(pair.change())].map(Text::from);
        [pair.label].into_iter().chain(figures).chain(pair.remark).collect()
    };
    Table::new(caption, columns, pairs.into_iter().map(row))
}

/// With its sign.
pub(super) fn change(change: f64) -> String {
    format!("{}{}", if change > 0.0 { "+" } else { "" }, figure(change))
}
