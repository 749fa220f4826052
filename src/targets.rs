//! The machines that a user can name. No other module knows which back ends there are.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::ensure;
use clap::builder::PossibleValue;
use rabench_adreno::{A630, Adreno};
use rabench_backend::pipeline::Pipeline;
use rabench_backend::{File, Pass, Settings};
use rabench_intel::Gen12;
use rabench_intel::tgl::{self, TigerLake};
use rabench_mali::{Bifrost, Valhall, Version};
use rabench_mali_ir::backend::{self as mali_ir, Compiler};
use rabench_mali_ir::ir::Isa;

/// A machine, and what can be known of its back end without making one.
#[derive(Clone)]
pub(crate) struct Target {
    pub name: &'static str,
    pub summary: &'static str,
    /// The sizes to which its register file can be cut down.
    pub budgets: RangeInclusive<usize>,
    pub files: FileKinds,
    /// Whether a file is a listing or a dump that was evidently made for it.
    pub claims: fn(&File) -> bool,
    /// Whether a real driver compiles for it, whose allocations it can finish.
    pub has_driver: bool,
    /// Whether its simulator computes real values, so that it takes the paths that a GPU would.
    pub computes_values: bool,
    /// Its passes, in the order in which each first runs.
    pub passes: fn() -> Vec<&'static Pass>,
    /// Takes one of the budgets.
    pub build: fn(usize, Settings) -> Pipeline,
}

/// The files that a back end takes from a folder.
#[derive(Clone, Copy)]
pub(crate) struct FileKinds {
    /// The ending of its listings' names.
    pub listing: &'static str,
    /// That of its driver's dumps, if they are archives with names of their own.
    pub archive: Option<&'static str>,
    /// Whether it compiles GLSL, WGSL and SPIR-V too.
    pub takes_sources: bool,
}

impl FileKinds {
    /// Whether a file with this name, in lower case, is among them.
    pub fn takes(self, name: &str) -> bool {
        self.takes_listing(name) || self.takes_sources && is_source(name)
    }

    /// The same, leaving sources aside.
    pub fn takes_listing(self, name: &str) -> bool {
        name.ends_with(self.listing) || self.archive.is_some_and(|ending| name.ends_with(ending))
    }

    /// The usual endings, for a message.
    pub fn endings(self) -> Vec<&'static str> {
        let sources = if self.takes_sources { rabench_sources::ENDINGS } else { &[] };
        [sources, &[self.listing], self.archive.as_slice()].concat()
    }
}

const MALI_IR: FileKinds =
    FileKinds { listing: mali_ir::LISTING_ENDING, archive: None, takes_sources: true };

fn mali_ir_passes() -> Vec<&'static Pass> {
    mali_ir::steps::passes().collect()
}

fn on_mali_ir(target: impl mali_ir::Target + 'static, settings: Settings) -> Pipeline {
    Pipeline::new(Compiler::new(target).with_sources(rabench_sources::read), settings)
}

pub(crate) const BIFROST: Target = Target {
    name: "bifrost",
    summary: "Arm Mali-G52 (Bifrost v7): 64 registers, and twice the threads within 32",
    budgets: rabench_mali::BUDGETS,
    files: MALI_IR,
    claims: |file| mali_ir::evident_isa(file) == Some(Isa::Bifrost),
    has_driver: true,
    computes_values: true,
    passes: mali_ir_passes,
    build: |budget, settings| on_mali_ir(Bifrost::new(Version::V7, budget), settings),
};

pub(crate) const ALL: &[Target] = &[
    BIFROST,
    Target {
        name: "bifrost-v6",
        summary: "Arm Mali-G72 (Bifrost v6): 64 registers",
        claims: |_| false,
        build: |budget, settings| on_mali_ir(Bifrost::new(Version::V6, budget), settings),
        ..BIFROST
    },
    Target {
        name: "valhall",
        summary: "Arm Mali-G57 (Valhall): Bifrost v7's registers, in aligned pairs, with last-use marks",
        claims: |file| mali_ir::evident_isa(file) == Some(Isa::Valhall),
        build: |budget, settings| on_mali_ir(Valhall::new(budget), settings),
        ..BIFROST
    },
    Target {
        name: "a630",
        summary: "Qualcomm Adreno 630, on Freedreno's own programs: 192 registers or 384 halves, and delay slots",
        budgets: rabench_adreno::BUDGETS,
        files: FileKinds { listing: A630::LISTING_ENDING, archive: None, takes_sources: false },
        claims: A630::claims,
        has_driver: true,
        computes_values: false,
        passes: || A630::PASSES.to_vec(),
        build: |budget, settings| Pipeline::new(A630::new(budget, &settings), settings),
    },
    Target {
        name: "adreno",
        summary: "A model of Qualcomm's Adreno 6xx: 192 registers, delay slots, and waves by registers used",
        budgets: rabench_adreno::BUDGETS,
        files: MALI_IR,
        claims: |_| false,
        has_driver: false,
        computes_values: true,
        passes: mali_ir_passes,
        build: |budget, settings| on_mali_ir(Adreno::new(budget, &settings), settings),
    },
    Target {
        name: "tgl",
        summary: "Intel Tiger Lake (Gen12), on the programs of Mesa's brw: 128 registers, SIMD8 to SIMD32",
        budgets: tgl::BUDGETS,
        files: FileKinds {
            listing: tgl::LISTING_ENDING,
            archive: Some(tgl::ARCHIVE_ENDING),
            takes_sources: false,
        },
        claims: tgl::claims,
        has_driver: true,
        computes_values: false,
        passes: || tgl::PASSES.into(),
        build: |budget, settings| Pipeline::new(TigerLake::new(budget, &settings), settings),
    },
    Target {
        name: "gen12",
        summary: "A model of Intel's Gen12: 128 registers, SIMD16 or SIMD8, and a software scoreboard",
        budgets: rabench_intel::BUDGETS,
        files: MALI_IR,
        claims: |_| false,
        has_driver: false,
        computes_values: true,
        passes: || [mali_ir_passes(), vec![&rabench_intel::TOKEN_RANGES]].concat(),
        build: |budget, settings| on_mali_ir(Gen12::new(budget, &settings), settings),
    },
    #[cfg(test)]
    crate::toy::TARGET,
];

/// The target where neither the user nor the shaders name one.
pub(crate) const DEFAULT: &Target = &BIFROST;

/// Whether a file with this name, in lower case, is a source, which suits any target.
pub(crate) fn is_source(name: &str) -> bool {
    rabench_sources::takes(name)
}

impl Target {
    /// Its pipeline, with the register file cut down to `budget` if there is one.
    pub fn pipeline(&self, budget: Option<u32>, settings: Settings) -> anyhow::Result<Pipeline> {
        let (least, most) = self.budgets.clone().into_inner();
        let budget = budget.map_or(most, |budget| budget as usize);
        let is_allowed = self.budgets.contains(&budget);
        ensure!(is_allowed, "{self} takes {least} to {most} registers, not {budget}");
        Ok((self.build)(budget, settings))
    }
}

/// The passes of all targets, each once. A target ignores the names of those that it lacks.
pub(crate) fn passes() -> Vec<&'static Pass> {
    let mut passes: Vec<&Pass> = Vec::new();
    for pass in ALL.iter().flat_map(|target| (target.passes)()) {
        if passes.iter().all(|other| other.name != pass.name) {
            passes.push(pass);
        }
    }
    passes
}

impl clap::ValueEnum for Target {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.summary))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
