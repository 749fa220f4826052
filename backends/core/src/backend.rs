//! The trait through which the harness knows a compiler's back end.

use std::fmt::Display;

use rabench_allocators::{Allocation, Core, Kind, Problem};

use crate::listing::{Detail, Listing};
use crate::reduce::Reducible;
use crate::runtime;
use crate::{Adopted, DriverListing, DriverOutput};
use crate::{Adversary, Execution, File, Labels, Metrics, Pass, Recipe, Stages};

/// A compiler's back end for one machine, on either side of register allocation.
///
/// It never calls an allocator and counts none of an allocator's edits. The
/// [pipeline](crate::pipeline) does both, so that they mean the same on every machine.
pub trait Backend: Send + Sync + 'static {
    /// A shader in the compiler's own instructions. It displays as a listing that `read` takes.
    type Program: Reducible + Display + Send + Sync;
    /// A Problem, with whatever turns its Allocations into code.
    type Posed: AsRef<Problem>;
    /// A finished program. It displays as its final listing.
    type Code: Display;

    /// The shaders of a file, at least one. An error is a file that cannot be parsed: it names the
    /// file, and the place in it where there is one.
    fn read(&self, file: &File) -> Result<Vec<Found<Self::Program>>, String>;

    /// Runs the passes that come before allocation, and states the Problem.
    fn pose(
        &self,
        program: Self::Program,
        settings: &Settings,
        stages: &mut Stages,
    ) -> Result<Self::Posed, Error>;

    /// What the Problem's words and instructions are called in the program.
    fn label(&self, posed: &Self::Posed) -> Labels;

    /// Turns a checked allocation into scheduled and validated code. It may split the edits that
    /// one instruction cannot do, since the edits are counted afterwards.
    fn finish(
        &self,
        posed: &Self::Posed,
        allocation: &mut Allocation,
        stages: &mut Stages,
    ) -> Result<Finished<Self::Code>, Error>;

    /// The code that `finish` makes of an allocation as it has left it, with what each instruction
    /// stands for. It is not validated. Only `explain` asks, and does without if there is none.
    fn list(
        &self,
        _posed: &Self::Posed,
        _allocation: &Allocation,
        _detail: Detail,
    ) -> Option<Listing> {
        None
    }

    /// Whether the machine cannot spill in a tier that bans it. Usually the ban only keeps allocators
    /// from buying threads with spills, and code that spills has the threads that its registers allow.
    fn bans_spilling(&self) -> bool {
        false
    }

    /// Runs the code against the program. It is called only if the settings of `pose` verify.
    fn run(&self, posed: &Self::Posed, code: &Self::Code) -> Result<Execution, Error>;

    /// Finishes the driver's own allocation, as `finish` does an allocator's. `posed` has had no
    /// optional pass.
    fn adopt(
        &self,
        _posed: &Self::Posed,
        _listing: &DriverListing,
        _stages: &mut Stages,
    ) -> Result<Adopted<Self::Code>, Error> {
        Err(Error::Refused("no driver compiles for this target".to_owned()))
    }

    /// A lifelike program, with a name for its file.
    fn generate(&self, _recipe: &Recipe) -> Result<(String, Self::Program), String> {
        Err("this target has no generator".to_owned())
    }

    /// The generated programs that are benchmarked beside the bundled files, by name.
    fn bundled(&self, _seed: u64) -> Vec<(String, Found<Self::Program>)> {
        Vec::new()
    }

    /// What the fuzzer draws its programs from, each as often as it is listed.
    fn adversaries(&self) -> Vec<Adversary<Self::Program>> {
        Vec::new()
    }
}

/// How to compile, apart from the machine and the allocator.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Whether to leave out every optional pass before allocation.
    pub no_opt: bool,
    /// The optional passes to leave out.
    pub disabled: Vec<String>,
    /// Whether to run the finished code against the program, and if so the seed of the inputs.
    pub verify: Option<u64>,
    /// Whether every tier may spill, where the machine allows it.
    pub spill_for_occupancy: bool,
    /// Whether blocks are weighted by how often the simulator runs them.
    pub profile: bool,

    /// The user's, in place of the [table's](crate::runtime::LATENCIES).
    pub latencies: Vec<(Kind, u16)>,
}

impl Settings {
    /// Takes a program as it is, and runs its code on the inputs of a plain `--verify`.
    pub const VERIFY_UNOPTIMISED: Self = Self {
        no_opt: true,
        disabled: Vec::new(),
        verify: Some(0),
        spill_for_occupancy: false,
        profile: false,

        latencies: Vec::new(),
    };

    /// A machine's core, which has its rates, with the latencies in force.
    pub fn core(&self, core: Core) -> Core {
        let latencies = runtime::LATENCIES.iter().chain(&self.latencies);
        latencies.fold(core, |core, &(kind, cycles)| core.with_latency(kind, cycles))
    }

    /// Whether a pass that comes before allocation runs.
    pub fn runs(&self, pass: &Pass) -> bool {
        !pass.optional || !(self.no_opt || self.disables(pass))
    }

    /// Whether the user has named `pass`. Nothing else turns off work that follows allocation.
    pub fn disables(&self, pass: &Pass) -> bool {
        self.disabled.iter().any(|name| name == pass.name)
    }
}

/// One shader of a file.
#[derive(Clone, Debug)]
pub struct Found<P> {
    /// As its driver's statistics call it.
    pub stage: &'static str,
    pub program: Result<P, Miss>,
    pub driver: DriverOutput,
    /// Why its figures may not be what the user expects.
    pub caveat: Option<&'static str>,
}

/// The stage of a shader that failed before its stage was known.
pub const UNKNOWN_STAGE: &str = "UNKNOWN";

impl<P> Found<P> {
    pub fn new(stage: &'static str, program: Result<P, Miss>) -> Self {
        Self { stage, program, driver: DriverOutput::default(), caveat: None }
    }
}

/// Why a shader has no metrics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    /// It did not compile, for this cause.
    Failed(String),
    /// It needs this stage or feature, which the harness does not model.
    Skipped(String),
}

/// Code, and what its machine counts of it.
pub struct Finished<C> {
    pub code: C,
    /// In the order in which its driver prints them.
    pub metrics: Metrics,
    /// How many physical registers each register of the Problem stands for.
    pub registers_per_word: usize,
    /// For `runtime`, which also needs the Problem to have a core.
    pub schedule: Option<runtime::Schedule>,
}

/// Why a back end gave no code, or wrong code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The machine cannot take the program.
    #[error("{0}")]
    Refused(String),
    #[error("the passes left an invalid program: {0}")]
    Passes(String),
    #[error("wrong schedule: {0}")]
    Schedule(String),
    #[error("wrong code: {0}")]
    Execution(String),
}
