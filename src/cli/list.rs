//! `rabench list`: the names that other commands take.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::ValueEnum;

use super::print;
use crate::allocators::Registry;
use crate::pipeline;
use crate::target::TargetName;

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
}

/// A name, and what it stands for.
type Line = (String, String);

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let sections = [
        (
            Topic::Allocators,
            "Allocators, and their options with the defaults",
            allocators(registry),
        ),
        (Topic::Targets, "Targets", targets()),
        (Topic::Passes, "Passes, in order", passes()),
    ];
    let wanted =
        sections.iter().filter(|section| args.topic.is_none_or(|topic| topic == section.0));
    print(|out| {
        wanted.enumerate().try_for_each(|(index, (_, heading, lines))| {
            writeln!(out, "{}{heading}:", if index > 0 { "\n" } else { "" })?;
            write_aligned(out, lines)
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

fn allocators(registry: &Registry) -> Vec<Line> {
    let mut lines = Vec::new();
    for entry in registry.entries() {
        let remark = if entry.is_default() { "" } else { " (on request)" };
        lines.push((entry.name().into(), format!("{}{remark}", entry.summary())));
        for option in entry.options() {
            lines.push((format!("  {}={}", option.name, option.default), option.summary.into()));
        }
    }
    lines
}

fn targets() -> Vec<Line> {
    let line = |target: &TargetName| {
        let (value, (least, most)) = (target.to_possible_value()?, target.budgets().into_inner());
        let summary = format!("{} (--registers {least} to {most})", value.get_help()?);
        Some((target.to_string(), summary))
    };
    TargetName::value_variants().iter().filter_map(line).collect()
}

fn passes() -> Vec<Line> {
    let line = |pass: &pipeline::Pass| {
        let remark = if pass.optional { " (optional)" } else { "" };
        (pass.name.into(), format!("{}{remark}", pass.summary))
    };
    pipeline::passes().map(line).collect()
}

fn write_aligned(out: &mut dyn Write, lines: &[Line]) -> io::Result<()> {
    let width = lines.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    lines.iter().try_for_each(|(name, summary)| writeln!(out, "  {name:width$}  {summary}"))
}
