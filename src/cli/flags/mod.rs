//! The flags that several commands share.

mod one_file;
mod sources;
mod specs;
mod workload;

use std::num::NonZeroUsize;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use rabench_allocators::Kind;
use rabench_backend::Settings;
use rabench_backend::pipeline::Pipeline;
use rabench_backend::runtime::LATENCIES;

pub use self::one_file::OneFile;
pub use self::specs::{entry_of, resolve, resolve_all, split_name, with_first};
pub use self::workload::Workload;
use super::remark;
use crate::driver::is_driver;
use crate::runner::{self, Input, Named};
use crate::targets::{self, Target};

/// The allocator of `run` and `compile`, unless the user names another.
pub const DEFAULT_ALLOCATOR: &str = "lcra";

/// Offers the optional passes. It takes the others too, so that they are refused with a reason.
fn optional_pass_names() -> PossibleValuesParser {
    let names = targets::passes()
        .into_iter()
        .map(|pass| PossibleValue::new(pass.name).hide(!pass.optional));
    PossibleValuesParser::new(names)
}

/// How many threads `--jobs` stands for.
pub fn threads(jobs: Option<NonZeroUsize>) -> usize {
    jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

// How to compile.
#[derive(Clone, clap::Args)]
pub struct Compilation {
    /// The machine to compile for [default: bifrost, unless the input is another machine's listings]
    #[arg(short, long, value_enum)]
    target: Option<Target>,
    /// Use at most this many registers (`rabench list` gives each target's range)
    #[arg(short, long, value_name = "N")]
    registers: Option<u32>,
    /// Run no optional pass before allocation
    #[arg(long)]
    no_opt: bool,
    /// Leave out an optional pass; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = optional_pass_names(), hide_possible_values = true)]
    disable: Vec<String>,
    /// Let an allocator spill in every tier, to reach more threads
    #[arg(long)]
    spill_for_occupancy: bool,
    /// Weigh blocks by how often the simulator runs them, and not by their loop depth
    #[arg(long)]
    profile: bool,
    /// Replace a latency of `runtime`, as in memory=400 (`rabench list` shows them); may be repeated
    #[arg(long, value_name = "KIND=CYCLES", value_delimiter = ',', value_parser = latency)]
    latency: Vec<(Kind, u16)>,
}

fn latency(setting: &str) -> anyhow::Result<(Kind, u16)> {
    let (name, cycles) = setting.split_once('=').context("write it as KIND=CYCLES")?;
    let kinds = LATENCIES.map(|(kind, _)| kind);
    let kind = kinds.into_iter().find(|kind| kind.to_string() == name).with_context(|| {
        format!("the kinds are {}", kinds.map(|kind| kind.to_string()).join(", "))
    })?;
    let cycles = cycles.parse().ok().filter(|cycles| (1..=MOST_CYCLES).contains(cycles));
    Ok((kind, cycles.with_context(|| format!("a latency is 1 to {MOST_CYCLES} cycles"))?))
}

/// Far above any GPU's latency. Twice this still fits.
const MOST_CYCLES: u16 = 30_000;

impl Compilation {
    pub fn target(&self) -> &Target {
        self.target.as_ref().unwrap_or(targets::DEFAULT)
    }

    /// Settles what the user has left open, given the files and the allocators.
    fn settle(&mut self, files: &[Input], allocators: &[Named]) {
        self.target.get_or_insert_with(|| runner::evident_target(files).clone());
        // The driver allocated the program as it stands. Passes would help only its rivals.
        if !self.no_opt && allocators.iter().any(|it| is_driver(&it.factory)) {
            self.no_opt = true;
            if allocators.len() > 1 {
                remark("note: `driver` implies --no-opt, so that all allocate the same programs");
            }
        }
    }

    /// `verify` is the seed of the inputs, if the code is to be run.
    fn pipeline(&self, verify: Option<u64>) -> anyhow::Result<Pipeline> {
        self.pipeline_within(self.registers, self.no_opt, verify)
    }

    /// A pipeline that verifies for each budget that the flags leave open, smallest first.
    pub fn verifying_pipelines(&self) -> anyhow::Result<Vec<(u32, Pipeline)>> {
        let (least, most) = self.target().budgets.clone().into_inner();
        let budgets = self.registers.map_or(least as u32..=most as u32, |budget| budget..=budget);
        // The inputs' seed is that of a plain `--verify`. Passes would smooth out the awkward shapes.
        budgets
            .map(|budget| Ok((budget, self.pipeline_within(Some(budget), true, Some(0))?)))
            .collect()
    }

    /// The flags that give one of those pipelines, with `registers` if there is no `--registers`.
    pub fn arguments(&self, registers: Option<u32>) -> Vec<String> {
        let mut words = vec!["--target".to_owned(), self.target().to_string()];
        if let Some(registers) = self.registers.or(registers) {
            words.extend(["--registers".to_owned(), registers.to_string()]);
        }
        words.push("--no-opt".to_owned());
        words.extend(self.disable.iter().flat_map(|pass| ["--disable".to_owned(), pass.clone()]));
        words.extend(self.spill_for_occupancy.then(|| "--spill-for-occupancy".to_owned()));
        words.extend(self.profile.then(|| "--profile".to_owned()));
        words.extend(self.latencies().into_iter().map(|setting| format!("--latency={setting}")));
        words
    }

    /// The values of `--latency`.
    fn latencies(&self) -> Vec<String> {
        self.latency.iter().map(|(kind, cycles)| format!("{kind}={cycles}")).collect()
    }

    /// Whether a flag is given whose effect shows in a problem's advice.
    fn changes_advice(&self) -> bool {
        self.spill_for_occupancy || self.profile || !self.latency.is_empty()
    }

    fn pipeline_within(
        &self,
        registers: Option<u32>,
        no_opt: bool,
        verify: Option<u64>,
    ) -> anyhow::Result<Pipeline> {
        for pass in targets::passes().into_iter().filter(|pass| !pass.optional) {
            let name = pass.name;
            ensure!(
                !self.disable.iter().any(|other| other == name),
                "the pass `{name}` is required, so it cannot be disabled"
            );
        }
        let Self { spill_for_occupancy, profile, .. } = *self;
        ensure!(
            !profile || self.target().computes_values,
            "--profile needs a simulator that follows a program's own branches, which {} lacks",
            self.target()
        );
        let (disabled, latencies) = (self.disable.clone(), self.latency.clone());
        let settings =
            Settings { no_opt, disabled, verify, spill_for_occupancy, profile, latencies };
        self.target().pipeline(registers, settings).context("--registers")
    }
}

// Whether to run the code.
#[derive(Clone, clap::Args)]
pub struct Verify {
    /// Run each program and its finished code on the same inputs, and compare what they do
    #[arg(long)]
    verify: bool,
    /// The seed of those inputs, and of the bundled shaders where they are used [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Verify {
    /// The seed of the inputs, if the code is to be run.
    fn inputs_seed(&self) -> Option<u64> {
        self.verify.then(|| self.seed.unwrap_or(0))
    }

    /// Checks the flags for shaders that the user has named.
    fn check_for_files(&self) -> anyhow::Result<()> {
        let is_idle = self.seed.is_some() && !self.verify;
        ensure!(!is_idle, "on files, --seed has no effect without --verify");
        Ok(())
    }

    fn bundled(&self, target: &Target, pipeline: &Pipeline) -> Vec<Input> {
        Input::bundled(target.files, pipeline, self.seed.unwrap_or(0))
    }
}
