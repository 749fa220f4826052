//! What there is to say about a shader, and about each allocator's answer.

use std::collections::BTreeSet;
use std::fmt;

use rabench_allocators::{Edit, Inst, Obstacle, Origin, Reg, Size, Value, Word};
use rabench_backend::Metrics;
use rabench_backend::pipeline::best_tier;

use super::causes::{stand_in, without_causes};
use super::cell::{Cell, Part};
use super::reasons::{Copy, Purpose, Reason};
use super::section::{Column, Link, Section, Statement, Table, Text, figure, text};
use super::spills::Spilled;
use super::{Account, Answer, Explanation, Silence, Subject, differences, overheads_differ};
use crate::results::Metric;
use crate::text::counted;

/// How many of the values that share slots are named in their row.
const NAMED: usize = 6;

impl Explanation<'_> {
    /// The shader, each allocator, and for two of them what differs.
    pub(super) fn sections(&self) -> (Section, Vec<Section>, Vec<Section>) {
        let subject = self.subject;
        let accounts = self.accounts.iter().map(|account| subject.account(account)).collect();
        let mut differences = Vec::new();
        if let [a, b] = self.accounts[..] {
            differences.extend(differences::between(subject, [a, b]));
            if overheads_differ([a, b]) {
                let is_even = matches!(self.causes, Ok(None));
                differences.extend([a, b].into_iter().filter_map(|it| stand_in(it, is_even)));
            }
            match (&self.causes, &a.outcome, &b.outcome) {
                (Ok(Some(causes)), Ok(first), Ok(second)) => {
                    let names = [a.allocator.as_str(), &b.allocator];
                    differences.extend(causes.sections(subject, names, [first, second]));
                }
                (Err(why), ..) => differences.push(without_causes(why)),
                _ => {}
            }
        }
        (subject.pressure(), accounts, differences)
    }
}

/// The differences come last, where a terminal leaves them in view.
impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shader, accounts, differences) = self.sections();
        shader.fmt(f)?;
        accounts.iter().chain(&differences).try_for_each(|section| write!(f, "\n{section}"))
    }
}

impl Subject {
    fn pressure(&self) -> Section {
        let (problem, peak) = (&self.problem, self.liveness.peak_pressure());
        let above = |words: usize| {
            let insts = (0..problem.inst_count()).map(Inst::new);
            insts.filter(move |&inst| self.liveness.pressure(inst) > words)
        };
        let size = counted(problem.inst_count(), "instruction");
        let blocks = counted(problem.blocks().len(), "block");
        let mut statements = vec![format!("The problem has {size} in {blocks}.").into()];
        let first_peak = above(peak.saturating_sub(1)).next();
        let text = format!("Pressure peaks at {}", counted(peak, "word"));
        statements.push(self.statement(text, first_peak));
        let best = best_tier(problem, peak);
        for (number, tier) in problem.tiers().iter().enumerate().take(best.unwrap_or(usize::MAX)) {
            let count = counted(above(tier.allowed.len()).count(), "instruction");
            let text = format!("It is above {} at {count}", self.tier(number));
            statements.push(self.statement(text, above(tier.allowed.len()).next()));
        }
        statements.push(Statement::from(match best {
            Some(best) => format!("It allows {}.", self.tier(best)),
            None => "It allows no tier without spilling.".to_owned(),
        }));
        Section { heading: self.title.clone(), statements, tables: Vec::new() }
    }

    pub(super) fn tier(&self, number: usize) -> String {
        let registers = self.problem.tiers()[number].allowed.len();
        let threads = self.problem.threads(number).map(|count| format!(", {count} threads"));
        format!("tier {number} ({}{})", counted(registers, "register"), threads.unwrap_or_default())
    }

    /// `text` as a sentence, ending with the place of `inst`.
    fn statement(&self, text: String, inst: Option<Inst>) -> Statement {
        let Some(inst) = inst else { return format!("{text}.").into() };
        let place = match (self.problem.block_of(inst), self.loop_depth(inst)) {
            (block, 0) => block.to_string(),
            (block, depth) => format!("{block}, at loop depth {depth}"),
        };
        Statement {
            text: format!("{text}, first in {place}:").into(),
            quotes: vec![self.quote(inst)],
        }
    }

    pub(super) fn quote(&self, inst: Inst) -> Text {
        text![Text::inst(inst), ": ", Text::code(self.labels.inst(inst))]
    }

    /// Its name, which leads to its value.
    pub(super) fn word(&self, word: Word) -> Text {
        Text::link(self.labels.word(word), Link::Value(self.labels.definition(word)))
    }

    /// As the final listing has it.
    pub(super) fn register(&self, cell: Cell) -> String {
        match cell.part {
            Part::Whole => self.labels.register(cell.reg, Size::Whole),
            _ => self.labels.register(Reg(cell.halves().start as u8), Size::Half),
        }
    }

    fn account(&self, account: &Account) -> Section {
        let (statements, tables) = match &account.outcome {
            Ok(answer) => {
                let tables = [self.spill_table(answer), self.copy_table(answer)];
                (self.statements(answer), tables.into_iter().flatten().collect())
            }
            Err(Silence::Failed(cause)) => {
                (vec![text!["It fails: ", Text::message(cause)].into()], Vec::new())
            }
            Err(Silence::Untraceable(metrics)) => {
                let why = "Its listing does not have the problem's instructions in their order, \
                    so its words cannot be followed.";
                (vec![additions(metrics), why.to_owned().into()], Vec::new())
            }
        };
        Section { heading: account.allocator.clone(), statements, tables }
    }

    fn statements(&self, answer: &Answer) -> Vec<Statement> {
        let (reached, peak) = (answer.allocation.tier, self.liveness.peak_pressure());
        let best = best_tier(&self.problem, peak);
        let standing = match best {
            Some(best) if best < reached => {
                format!(", although pressure allows {}", self.tier(best))
            }
            Some(best) if best == reached => ", the best that pressure allows".to_owned(),
            _ if !answer.spilled.is_empty() => " by spilling".to_owned(),
            _ => ", although pressure is above it".to_owned(),
        };
        let mut statements = vec![format!("It reaches {}{standing}.", self.tier(reached)).into()];
        if let Some(better) = reached.checked_sub(1) {
            statements.push(self.obstacle(better, answer.allocation.obstacle));
        }
        if value_of(&answer.metrics, &Metric::Version1Form) == Some(1.0) {
            let features = self.problem.features();
            statements.push(format!("It lacks some of the problem's features ({features}), and solves the version 1 form.").into());
        }
        statements.push(additions(&answer.metrics));
        let by_reason = Reason::ALL.into_iter().map(|reason| (answer.moves_for(reason), reason));
        let by_reason = by_reason.filter(|&(moves, _)| moves > 0);
        let parts: Vec<_> = by_reason.map(|(n, reason)| format!("{} {n}", reason.name())).collect();
        if !parts.is_empty() {
            statements.push(format!("Moves by reason: {}.", parts.join(", ")).into());
        }
        statements
    }

    /// The checker does not look at an obstacle, so it can name what does not exist.
    fn obstacle(&self, tier: usize, obstacle: Option<Obstacle>) -> Statement {
        let Obstacle { value, at } = obstacle.unwrap_or_default();
        let value = value.filter(|value| value.index() < self.problem.values().len());
        let at = at.filter(|inst| inst.index() < self.problem.inst_count());
        let tier = self.tier(tier);
        let text = match value {
            Some(value) => {
                format!(
                    "In {tier} it finds no room for {}",
                    self.labels.operand(&self.problem, value)
                )
            }
            None if at.is_some() => format!("In {tier} it runs out of registers"),
            None => format!("It does not say where {tier} failed"),
        };
        self.statement(text, at)
    }

    fn spill_table(&self, answer: &Answer) -> Option<Table> {
        let row = |Spilled { values, spills, fills, cost }: &Spilled| {
            let (names, origin) = self.describe(values);
            let [spills, fills, cost] =
                [spills.to_string(), fills.to_string(), figure(*cost)].map(Text::from);
            vec![names, spills, fills, cost, origin]
        };
        let figures = ["spills", "fills", "cost"].map(Column::figure);
        let columns = [Column::text("value")].into_iter().chain(figures);
        let columns = columns.chain([Column::text("defined by")]);
        Table::new("Spilled values, dearest first", columns, answer.spilled.iter().map(row))
    }

    /// The names of values that are spilled as one, and where they come from.
    pub(super) fn describe(&self, values: &BTreeSet<Value>) -> (Text, Text) {
        let name = |&value: &Value| Text::link(self.labels.value(value), Link::Value(value));
        let Some(first) = values.first() else { return ("-".into(), "never read".into()) };
        let origin = match self.problem.origin(self.problem.words(*first)[0]) {
            _ if values.len() > 1 => "phis and their sources, which share slots".into(),
            Origin::Result(inst) => self.quote(inst),
            Origin::Phi(block) => format!("a phi of {block}").into(),
            Origin::Preload(_) => "a preload".into(),
            Origin::Constant => "a constant".into(),
        };
        let others = values.iter().take(NAMED).skip(1).map(|value| text![", ", name(value)]);
        let rest =
            (values.len() > NAMED).then(|| format!(" and {} more", values.len() - NAMED).into());
        ([name(first)].into_iter().chain(others).chain(rest).collect(), origin)
    }

    fn copy_table(&self, answer: &Answer) -> Option<Table> {
        let row = |copy: &Copy| {
            let inst = answer.allocation.edits[copy.edit].0;
            let purpose = match copy.purpose {
                Some(Purpose::Inst(inst)) => self.quote(inst),
                Some(Purpose::Phi(phi)) => self.word(phi),
                None => Text::default(),
            };
            let (depth, edit) = (self.loop_depth(inst).to_string(), self.edit(answer, copy.edit));
            vec![
                Text::inst(inst),
                depth.into(),
                Text::code(edit),
                copy.reason.name().into(),
                purpose,
            ]
        };
        let columns = [Column::text("before"), Column::figure("loop depth")];
        let columns = columns.into_iter().chain(["copy", "reason", "for"].map(Column::text));
        Table::new("Copies", columns, answer.copies.iter().map(row))
    }

    /// An edit with the words that it carries.
    pub(super) fn edit(&self, answer: &Answer, position: usize) -> String {
        let cargo = answer.trace.cargo[position].iter();
        let names: Vec<_> = cargo.map(|word| word.map_or("_", |it| self.labels.word(it))).collect();
        let words = names.join(" ");
        let size = answer.allocation.edit_size(position);
        let at = |reg| self.labels.register(reg, size);
        let slot = if size == Size::Half { "half slot" } else { "slot" };
        match answer.allocation.edits[position].1 {
            Edit::Move { from, to } => format!("move {words} from {} to {}", at(from), at(to)),
            Edit::Swap(a, b) => {
                format!("swap {} in {} and {} in {}", names[0], at(a), names[1], at(b))
            }
            Edit::Remat { to, .. } => format!("remat {words} in {}", at(to)),
            Edit::Spill { from, to, .. } => {
                format!("spill {words} from {} to {slot} {}", at(from), to.0)
            }
            Edit::Fill { from, to, .. } => {
                format!("fill {words} from {slot} {} to {}", from.0, at(to))
            }
        }
    }
}

pub(super) fn value_of(metrics: &Metrics, wanted: &Metric) -> Option<f64> {
    metrics.iter().find(|(metric, _)| metric == wanted).map(|&(_, value)| value)
}

fn additions(metrics: &Metrics) -> Statement {
    let count = |metric, noun| counted(value_of(metrics, &metric).unwrap_or(0.0) as usize, noun);
    let (spills, fills) = (count(Metric::Spills, "spill"), count(Metric::Fills, "fill"));
    let (moves, remats) = (count(Metric::Moves, "move"), count(Metric::Remats, "remat"));
    format!("It adds {spills}, {fills}, {moves} and {remats}.").into()
}

impl Answer {
    pub(super) fn moves_for(&self, reason: Reason) -> usize {
        self.copies.iter().filter(|copy| copy.reason == reason).map(|copy| copy.moves).sum()
    }
}
