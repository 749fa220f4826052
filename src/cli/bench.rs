//! `rabench bench`: several allocators against a baseline.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::Workload;
use super::{print, report_failures, report_verification};
use crate::allocators::{Entry, Factory, Registry};
use crate::report::Bench;

#[derive(clap::Parser)]
pub struct Args {
    /// The allocators to compare, each NAME[:OPTION=VALUE,...]; may be repeated [default: all]
    #[arg(short, long, value_name = "SPEC,...")]
    allocator: Vec<String>,
    /// The allocator that the others are compared with
    #[arg(short, long, value_name = "SPEC", default_value = "lcra-classic")]
    baseline: String,
    #[command(flatten)]
    workload: Workload,
    /// Write the results, reports and charts into this folder
    #[arg(short, long, value_name = "FOLDER", default_value = "reports/latest")]
    out: PathBuf,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let allocators = resolve_all(Some(&args.baseline), &args.allocator, registry)?;
    let outcome = args.workload.run(&allocators)?;
    let status = report_failures(&outcome);
    report_verification(&outcome);
    let bench = Bench::new(&outcome.results[0], &outcome.results[1..]);
    print(|out| writeln!(out, "{}", bench.table().trim_end()))?;
    bench.write_folder(&args.out)?;
    print(|out| writeln!(out, "\nResults, reports and charts are in {}", args.out.display()))?;
    Ok(status)
}

/// `first`, then the allocators that `lists` name or else all, each once.
pub(super) fn resolve_all(
    first: Option<&str>,
    lists: &[String],
    registry: &Registry,
) -> anyhow::Result<Vec<Factory>> {
    let mut named: Vec<_> = lists.iter().flat_map(|list| split_specs(list)).collect();
    if named.is_empty() {
        named.extend(registry.entries().iter().map(Entry::name).map(String::from));
    }
    let mut allocators: Vec<Factory> = Vec::new();
    for spec in first.into_iter().chain(named.iter().map(String::as_str)) {
        if allocators.iter().all(|other| other.spec() != spec) {
            allocators.push(registry.resolve(spec)?);
        }
    }
    Ok(allocators)
}

/// Commas separate allocators as well as options. A piece is an option if it is like `a=b`.
fn split_specs(list: &str) -> Vec<String> {
    let mut specs: Vec<String> = Vec::new();
    for piece in list.split(',').map(str::trim) {
        match specs.last_mut() {
            Some(spec) if piece.contains('=') && !piece.contains(':') => spec.extend([",", piece]),
            _ => specs.push(piece.to_owned()),
        }
    }
    specs
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_stay_with_their_allocator() {
        assert_eq!(super::split_specs("a,b:x=1,y=2, c:z=3,d"), ["a", "b:x=1,y=2", "c:z=3", "d"]);
    }
}
