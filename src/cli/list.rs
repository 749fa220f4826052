//! `rabench list`: the names that other commands take.

use std::process::ExitCode;

use clap::ValueEnum;
use rabench_allocators::{Kind, Registry};
use rabench_backend::Pass;
use rabench_backend::runtime::LATENCIES;

use super::print;
use crate::targets::{self, Target};
use crate::text::columns;

#[derive(clap::Args)]
pub struct Args {
    /// What to list [default: everything]
    #[arg(value_enum)]
    topic: Option<Topic>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Topic {
    Allocators,
    Targets,
    Passes,
    Latencies,
}

/// A name, and what it stands for.
type Line = [String; 2];

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let sections = [
        (
            Topic::Allocators,
            "Allocators, and their options with the defaults",
            allocators(registry),
        ),
        (Topic::Targets, "Targets", targets()),
        (Topic::Passes, "Passes, in order", passes()),
        (Topic::Latencies, "Latencies of `runtime`, in cycles", LATENCIES.map(latency).into()),
    ];
    let wanted =
        sections.iter().filter(|section| args.topic.is_none_or(|topic| topic == section.0));
    print(|out| {
        wanted.enumerate().try_for_each(|(index, (_, heading, lines))| {
            writeln!(out, "{}{heading}:", if index > 0 { "\n" } else { "" })?;
            let lines: Vec<_> = lines.iter().map(|line| line.to_vec()).collect();
            columns(&lines, |_| false).lines().try_for_each(|line| writeln!(out, "  {line}"))
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

fn allocators(registry: &Registry) -> Vec<Line> {
    let mut lines = Vec::new();
    for entry in registry.entries() {
        let remark = if entry.is_default() { "" } else { " (on request)" };
        lines.push([entry.name().into(), format!("{}{remark}", entry.summary())]);
        for option in entry.options() {
            lines.push([format!("  {}={}", option.name, option.default), option.summary.into()]);
        }
    }
    lines
}

fn targets() -> Vec<Line> {
    let line = |Target { name, summary, budgets, .. }: &Target| {
        let (least, most) = (budgets.start(), budgets.end());
        [name.to_string(), format!("{summary} (--registers {least} to {most})")]
    };
    targets::ALL.iter().map(line).collect()
}

fn passes() -> Vec<Line> {
    let line = |pass: &Pass| {
        let remark = if pass.optional { " (optional)" } else { "" };
        [pass.name.into(), format!("{}{remark}", pass.summary)]
    };
    targets::passes().into_iter().map(line).collect()
}

fn latency((kind, cycles): (Kind, u16)) -> Line {
    [kind.to_string(), cycles.to_string()]
}
