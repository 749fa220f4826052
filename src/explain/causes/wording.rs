//! [`Causes`] as sentences and a table.

use std::cmp::Reverse;

use rabench_backend::listing::{Overhead, Site};

use super::reuse::{Effect, Reuse};
use super::tally::Tally;
use super::trials::{Aim, Cause, Effort, Verdict};
use super::{Causes, Gap, Parting};
use crate::explain::differences::{RANKED, change};
use crate::explain::findings::value_of;
use crate::explain::picture::{MARKS, Row, mark_of};
use crate::explain::section::{Column, Link, Section, Statement, Table, Text, text};
use crate::explain::{Account, Answer, Subject};
use crate::text::counted;

/// How many blocks get a section, and how many causes each names.
const BLOCKS: usize = 5;
const CAUSES: usize = 3;

/// The headings of [`Gap::shares`].
const SHARES: [&str; 4] = ["harmful reuse", "edits", "helpful reuse", "no cause"];

const HEADING: &str = "Where the schedules differ";

/// Stands in for the causes, if they could not be looked for.
pub(in crate::explain) fn without_causes(why: &str) -> Section {
    let statements = vec![text!["No cause was looked for: ", Text::message(why)].into()];
    Section { heading: HEADING.to_owned(), statements, tables: Vec::new() }
}

/// Says how the code that is compared differs from the code that was measured, if it does.
/// `is_even` tells that the comparison found no difference.
pub(in crate::explain) fn stand_in(account: &Account, is_even: bool) -> Option<Section> {
    let answer = account.outcome.as_ref().ok().filter(|answer| !answer.is_listed)?;
    let total: Tally = answer.listing.as_ref()?.costs.iter().map(Tally::from).sum();
    let changes = Overhead::ALL.into_iter().filter_map(|overhead| {
        let measured = value_of(&answer.metrics, &overhead.metric()?)? as usize;
        let own = counted(total[overhead], overhead.noun());
        (measured != total[overhead]).then(|| format!("{own} instead of {measured}"))
    });
    let figures = match Vec::from_iter(changes).join(", ") {
        changes if changes.is_empty() => changes,
        changes => format!(", with {changes}"),
    };
    let outcome = match is_even {
        true => "That code has the other allocator's counts, so the difference is in the passes.",
        false => "The comparison below is of that code.",
    };
    let text = format!(
        "rabench's own passes would make other code of the same allocation{figures}. {outcome}"
    );
    let heading = format!("The code of {}", account.allocator);
    Some(Section { heading, statements: vec![text.into()], tables: Vec::new() })
}

struct Writer<'a> {
    subject: &'a Subject,
    names: [&'a str; 2],
    answers: [&'a Answer; 2],
}

impl Causes {
    /// One for the whole program, and then one for each of the blocks that differ most.
    pub fn sections(
        &self,
        subject: &Subject,
        names: [&str; 2],
        answers: [&Answer; 2],
    ) -> Vec<Section> {
        let writer = Writer { subject, names, answers };
        let blocks = self.gaps.iter().take(BLOCKS).map(|gap| writer.block(gap));
        [writer.program(self)].into_iter().chain(blocks).collect()
    }
}

/// As in "2 more tuples and 1 more clause".
fn amounts(tally: Tally, adjective: &str) -> String {
    let amount =
        |(it, count): (Overhead, _)| counted(count, format!("{adjective} {}", it.noun()).trim());
    let mut parts: Vec<_> = tally.iter().map(amount).collect();
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

fn outcome(aim: Aim, closed: Tally) -> String {
    format!("{} {}", if aim == Aim::Save { "saves" } else { "costs" }, amounts(closed, ""))
}

/// The table's row for one overhead, summed over `gaps`.
fn row(label: Text, overhead: Overhead, gaps: &[&Gap]) -> Vec<Text> {
    let sum =
        |part: &dyn Fn(&Gap) -> Tally| gaps.iter().map(|gap| part(gap)[overhead]).sum::<usize>();
    let [first, second] = [0, 1].map(|side| sum(&|gap| gap.tallies[side]));
    let change = change(second as f64 - first as f64);
    let cells = [format!("{}s", overhead.noun()), first.to_string(), second.to_string(), change];
    let shares = (0..SHARES.len()).map(|share| sum(&|gap| gap.shares()[share]).to_string());
    [label].into_iter().chain(cells.into_iter().chain(shares).map(Text::from)).collect()
}

impl Writer<'_> {
    fn program(&self, Causes { totals, gaps, effort }: &Causes) -> Section {
        let mut statements = Vec::new();
        for worse in 0..2 {
            let net = totals[worse].excess_over(totals[1 - worse]);
            let own = || gaps.iter().filter(|gap| gap.worse == worse);
            if net.sum() == 0 {
                continue;
            }
            let (name, blocks) = (self.names[worse], counted(own().count(), "block"));
            let mut text =
                format!("{name} has {}. The difference arises in {blocks}", amounts(net, "more"));
            let regained = own().map(|gap| gap.excess).sum::<Tally>().excess_over(net);
            if regained.sum() > 0 {
                text += &format!(", and the other blocks win back {}", amounts(regained, ""));
            }
            statements.push(format!("{text}.").into());
        }
        if *effort == Effort::Brief
            && gaps.iter().any(|gap| gap.is_cut_short() && gap.unexplained().sum() > 0)
        {
            let advice =
                Text::message("A report looks for causes briefly. `rabench explain` looks longer.");
            statements.push(advice.into());
        }
        let rows = gaps.iter().take(RANKED).flat_map(|gap| {
            let block = || Text::link(gap.block, Link::Row(Row::Header(gap.block)));
            gap.excess.iter().map(move |(overhead, _)| row(block(), overhead, &[gap]))
        });
        let has_several_blocks = gaps.iter().any(|gap| gap.block != gaps[0].block);
        let sums = Overhead::ALL.into_iter().filter_map(|overhead| {
            let own = Vec::from_iter(gaps.iter().filter(|gap| gap.excess[overhead] > 0));
            (has_several_blocks && !own.is_empty()).then(|| row("all".into(), overhead, &own))
        });
        let figures = self.names.into_iter().chain(["change"]).chain(SHARES);
        let columns =
            ["block", "of"].map(Column::text).into_iter().chain(figures.map(Column::figure));
        let caption = match gaps.len() {
            count if count > RANKED => format!("By block, the {RANKED} largest of {count}"),
            _ => "By block".to_owned(),
        };
        let tables = Vec::from_iter(Table::new(&caption, columns, rows.chain(sums)));
        Section { heading: HEADING.to_owned(), statements, tables }
    }

    fn block(&self, gap: &Gap) -> Section {
        let mut statements = vec![self.parting(&gap.parting)];
        statements.extend(self.verdict(&gap.harm, gap.worse, Aim::Save));
        statements.extend(self.edits(gap));
        statements.extend(self.verdict(&gap.help, 1 - gap.worse, Aim::Lose));
        statements.extend(self.remainder(gap));
        let heading =
            format!("{}: {} has {}", gap.block, self.names[gap.worse], amounts(gap.excess, "more"));
        Section { heading, statements, tables: Vec::new() }
    }

    fn parting(&self, &Parting { is_from_end, agreed, next, is_same }: &Parting) -> Statement {
        let edge = if is_from_end { "end" } else { "start" };
        let place = match agreed {
            0 => format!("The schedules part at the block's {edge}"),
            _ => format!(
                "The schedules part {} from the block's {edge}",
                counted(agreed, "instruction")
            ),
        };
        let quote = |side: usize| next[side].map(|site| self.quote(side, site));
        let has = |side: usize| match next[side] {
            Some(site) => text![self.names[side], " has ", self.site(side, site)],
            None => text![self.names[side], " has no more"],
        };
        match next {
            [None, None] => {
                "The schedules differ only in what follows the last instruction.".to_owned().into()
            }
            [Some(site), _] if is_same => Statement {
                text: text![place, ", in what they spend at ", self.site(0, site), ":"],
                quotes: Vec::from_iter(quote(0)),
            },
            _ => Statement {
                text: text![place, ", where ", has(0), " and ", has(1), ":"],
                quotes: quote(0).into_iter().chain(quote(1)).collect(),
            },
        }
    }

    /// The largest causes, and their sum if there is more to it.
    fn verdict(&self, verdict: &Verdict, side: usize, aim: Aim) -> Vec<Statement> {
        let mut causes: Vec<_> = verdict.causes.iter().collect();
        causes.sort_by_key(|cause| Reverse(cause.closed.sum()));
        causes.truncate(CAUSES);
        let mut statements = Vec::new();
        if aim == Aim::Lose && verdict.closed.sum() > 0 {
            let name = self.names[side];
            statements.push(
                format!("The reuses of {name} keep the scheduler from worse choices.").into(),
            );
        }
        statements.extend(causes.iter().map(|cause| self.cause(cause, side, aim)));
        if verdict.closed.excess_over(causes.iter().map(|cause| cause.closed).sum()).sum() > 0 {
            let (moved, outcome) = (counted(verdict.moved, "value"), outcome(aim, verdict.closed));
            statements.push(format!("In all, moving {moved} to spare registers {outcome}.").into());
        }
        statements
    }

    fn cause(&self, cause: &Cause, side: usize, aim: Aim) -> Statement {
        let &Cause { reuse, moved, after, closed } = cause;
        let (subject, name, other) = (self.subject, self.names[side], self.names[1 - side]);
        let Reuse { earlier, later, is_rewrite, old, new, effect } = reuse;
        let register = subject.register(self.answers[side].trace.bars[old.bar].cell);
        let (first, second) = (|| self.site(side, earlier), || self.site(side, later));
        let consequence = match effect {
            Effect::Wait => "must wait",
            Effect::Order => "cannot go first",
            Effect::Clause => "cannot share its clause",
        };
        let company = match after {
            0 => String::new(),
            _ => format!(", after {},", counted(after, "other such move")),
        };
        let text = text![
            format!("In {name}, {register} holds "),
            subject.word(old.word),
            ", which ",
            first(),
            if is_rewrite { " writes. Later " } else { " reads. Later " },
            second(),
            " overwrites the register with ",
            subject.word(new.word),
            format!(", and so {consequence}. {other} does not have this dependency. Moving "),
            subject.word(moved),
            format!(" to a spare register{company} {}.", outcome(aim, closed))
        ];
        Statement { text, quotes: [earlier, later].map(|site| self.quote(side, site)).into() }
    }

    fn edits(&self, gap: &Gap) -> Option<Statement> {
        let [own, other] = [gap.worse, 1 - gap.worse].map(|side| gap.on_edits[side]);
        let more = own.excess_over(other).among(gap.by_edits());
        let mut text = format!(
            "{} spends {} on or waiting for its edits: moves, remats, spills and fills.",
            self.names[gap.worse],
            amounts(more, "more")
        );
        if more != gap.by_edits() {
            text += &format!(" That is enough to account for {}.", amounts(gap.by_edits(), ""));
        }
        (more.sum() > 0).then(|| text.into())
    }

    fn remainder(&self, gap: &Gap) -> Option<Statement> {
        let (harm, help) = (&gap.harm, &gap.help);
        let mut text = format!("No cause was found for {}.", amounts(gap.unexplained(), ""));
        if let immovable @ 1.. = harm.immovable + help.immovable {
            text += &format!(
                " {} could not be tried in a spare register.",
                counted(immovable, "value")
            );
        }
        if gap.is_cut_short() {
            text += &format!(
                " The search was cut short after {}.",
                counted(harm.trials + help.trials, "trial")
            );
        }
        (gap.unexplained().sum() > 0).then(|| text.into())
    }

    /// What a sentence calls it.
    fn site(&self, side: usize, site: Site) -> Text {
        match site {
            Site::Inst(inst) => Text::inst(inst),
            Site::Edit(position) => {
                let (inst, edit) = self.answers[side].allocation.edits[position];
                let name = format!("a {} before {inst}", MARKS[mark_of(edit)]);
                Text::link(name, Link::Row(Row::Edit { side, position }))
            }
        }
    }

    fn quote(&self, side: usize, site: Site) -> Text {
        match site {
            Site::Inst(inst) => self.subject.quote(inst),
            Site::Edit(position) => {
                let inst = self.answers[side].allocation.edits[position].0;
                let place =
                    Text::link(format!("before {inst}"), Link::Row(Row::Edit { side, position }));
                text![place, ": ", Text::code(self.subject.edit(self.answers[side], position))]
            }
        }
    }
}
