//! A [`Target`] with the passes, the interpreter and the generators around it: a whole back end.

use std::cell::Cell;
use std::fmt;

use rabench_allocators::{Allocation, EditCosts, Problem};
use rabench_backend::listing::{Detail, Listing};
use rabench_backend::pipeline::{self, Failure, Front};
use rabench_backend::{Adopted, DriverListing};
use rabench_backend::{Adversary, Backend, Error, Execution, File, Finished, Found, Labels};
use rabench_backend::{Metric, Miss, Pass, Recipe, RecipeStage, Settings, Stages, runtime};

use super::adopt::{Adoption, adopt};
use super::steps::{self, Transform};
use super::{Allocated, Code, Posed, Prepared, Reference, Sites, Target, labels};
use crate::generate::{self, adversary};
use crate::ir::{self, Entry, Instruction, Isa, Program, Registers, Stage};
use crate::sim::machine::{Fault, Launch, Tally};
use crate::sim::{Effects, Inputs, computes_with_undefined};

/// The ending of a listing's name. A file that the user names can have any, as a Mesa dump does.
pub const LISTING_ENDING: &str = ".bir";

/// The instruction set of the first program in a listing or dump that suits only one.
pub fn evident_isa(file: &File) -> Option<Isa> {
    ir::parse(file.text()).ok()?.into_iter().find_map(|program| {
        match [Isa::Bifrost, Isa::Valhall].map(|isa| program.clone().for_isa(isa).is_ok()) {
            [true, false] => Some(Isa::Bifrost),
            [false, true] => Some(Isa::Valhall),
            _ => None,
        }
    })
}

/// Lowers the shaders of a file, unless its name is not that of a source.
type ReadSource = fn(&File, Isa) -> Option<Result<Vec<Found<Program>>, String>>;

/// The back end for one target.
pub struct Compiler {
    target: Box<dyn Target>,
    read_source: ReadSource,
}

impl Compiler {
    /// One that reads only listings.
    pub fn new(target: impl Target + 'static) -> Self {
        Self { target: Box::new(target), read_source: |_, _| None }
    }

    #[must_use]
    pub fn with_sources(self, read_source: ReadSource) -> Self {
        Self { read_source, ..self }
    }

    /// Takes a program that comes from no file to its Problem.
    pub fn front(self, program: Program, settings: Settings) -> Result<Front, Failure> {
        pipeline::Program::new(self, settings, program).front(&mut |_, _| {})
    }

    fn schedule(
        &self,
        prepared: &Prepared,
        allocated: Allocated,
        spill_base: u32,
        stages: &mut Stages,
    ) -> Result<Finished<Scheduled>, Error> {
        stages.passed(&Pass::ALLOCATE, &allocated);
        // The checker knows only the budget, so it lets a source's undefined words run past that.
        let count = self.target.register_count();
        let overhangs = |inst: &&Instruction<Registers>| {
            inst.variables_read().any(|read| read.base.index() + usize::from(read.count) > count)
        };
        if let Some(inst) = allocated.blocks.iter().flat_map(|it| &it.instructions).find(overhangs)
        {
            return Err(Error::Refused(format!("`{inst}` reads past the last register")));
        }
        let weights = match prepared.advice.as_ref().map_or(&[][..], |it| &it.weights) {
            [] => runtime::static_weights(&allocated.blocks),
            counted if counted.len() == allocated.blocks.len() => {
                counted.iter().map(|&it| it.into()).collect()
            }
            _ => {
                return Err(Error::Refused(
                    "the driver's blocks are not those that --profile counted".to_owned(),
                ));
            }
        };
        let code = self.target.schedule(allocated)?;
        stages.passed(&Pass::SCHEDULE, &code);
        code.validate().map_err(|violation| Error::Schedule(violation.0))?;
        stages.ended("validate-code");
        let mut metrics = code.metrics();
        metrics.push((Metric::Loops, prepared.loops.count() as f64));
        let arrays = prepared.program.interface.as_ref().map(|interface| &interface.arrays);
        // A listing does not give the size of its thread-local data, unless it has none.
        let bytes = arrays.map(|bytes| bytes.iter().sum()).or((spill_base == 0).then_some(0u32));
        metrics.extend(bytes.map(|bytes| (Metric::ArrayBytes, bytes.into())));
        let registers_per_word = code.registers_per_word();
        let schedule = Some(code.timed(&weights));
        Ok(Finished { metrics, registers_per_word, schedule, code: Scheduled { code, spill_base } })
    }
}

/// Splits each spill or fill that one instruction cannot do.
fn split_accesses(allocation: &mut Allocation, costs: EditCosts) {
    if allocation.edits.iter().any(|&(_, edit)| costs.pieces(edit).count() > 1) {
        let pieces = |&(at, edit)| costs.pieces(edit).map(move |piece| (at, piece));
        allocation.edits = allocation.edits.iter().flat_map(pieces).collect();
    }
}

thread_local! {
    /// The last Problem that this thread has done with. Posing the next one into its memory keeps
    /// the system's allocator out of `allocate_ns`, as a driver's arena would.
    static SPARE: Cell<Posed> = Cell::default();
}

/// A program that is ready for any allocator.
pub struct Ready {
    prepared: Prepared,
    posed: Posed,
    /// What the finished code must do, if it is to be verified.
    reference: Option<Reference>,
}

impl Ready {
    /// As the passes have left it.
    pub fn program(&self) -> &Program {
        &self.prepared.program
    }
}

impl AsRef<Problem> for Ready {
    fn as_ref(&self) -> &Problem {
        &self.posed.problem
    }
}

impl Drop for Ready {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.posed));
    }
}

/// Finished code, and the thread-local address of its spill slot 0.
pub struct Scheduled {
    code: Box<dyn Code>,
    spill_base: u32,
}

impl Scheduled {
    /// Runs it on the machine, for a test with known answers. `ready` is what it was made from.
    pub fn launch(
        &self,
        ready: &Ready,
        inputs: &Inputs,
        edge_limit: u64,
    ) -> Result<Effects, Fault> {
        let program = &ready.prepared.program;
        let launch = Launch {
            interface: program.interface.as_ref(),
            spill_base: self.spill_base,
            edge_limit,
            tolerates_poison: computes_with_undefined(program),
            ..Launch::brief(inputs, program.preloads())
        };
        self.code.run(launch, &mut Tally::default())
    }
}

impl fmt::Display for Scheduled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.code.fmt(f)
    }
}

impl Backend for Compiler {
    type Program = Program;
    type Posed = Ready;
    type Code = Scheduled;

    fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String> {
        let (path, isa) = (file.path.display(), self.target.isa());
        if let Some(shaders) = (self.read_source)(file, isa) {
            return shaders;
        }
        // A listing for the other instruction set is no damage to the file, but a failed shader.
        let take = |Entry { program, caveat, driver }| {
            let stage = program.stage.name();
            let taken = if self.target.is_model() { Ok(program) } else { program.for_isa(isa) };
            let program = taken.map_err(|why| Miss::Failed(format!("{path}: {why}")));
            Found { stage, program, driver, caveat }
        };
        let programs = ir::parse_entries(file.text()).map_err(|error| format!("{path}:{error}"))?;
        Ok(programs.into_iter().map(take).collect())
    }

    fn pose(
        &self,
        mut program: Program,
        settings: &Settings,
        stages: &mut Stages,
    ) -> Result<Ready, Error> {
        let target = &*self.target;
        let run = |program: &mut Program, step: &Transform, stages: &mut Stages| {
            if settings.runs(&step.pass) {
                (step.apply)(program, target)?;
                stages.passed(&step.pass, program);
            }
            Ok(())
        };
        steps::optimise(&mut program, &mut |program, step| run(program, step, stages))?;
        program.validate().map_err(|invalid| Error::Passes(invalid.to_string()))?;
        stages.ended("validate-program");
        // Optimisation may change rounding. From here on, no bit may change.
        let reference = settings.verify.map(|seed| Reference::new(&program, seed));
        if reference.is_some() {
            stages.ended("verify");
        }
        steps::LOWERING.iter().try_for_each(|step| run(&mut program, step, stages))?;
        let (prepared, mut posed) =
            (Prepared::new(program, target).advised(target, settings), SPARE.take());
        stages.allocating(|| target.pose(&prepared, &mut posed));
        Ok(Ready { prepared, posed, reference })
    }

    fn bans_spilling(&self) -> bool {
        self.target.bans_spilling()
    }

    fn label(&self, ready: &Ready) -> Labels {
        labels::label(&*self.target, &ready.prepared, &ready.posed)
    }

    fn finish(
        &self,
        Ready { prepared, posed, .. }: &Ready,
        allocation: &mut Allocation,
        stages: &mut Stages,
    ) -> Result<Finished<Self::Code>, Error> {
        let allocated = stages.allocating(|| {
            split_accesses(allocation, self.target.edit_costs());
            self.target.apply(prepared, posed, allocation)
        });
        self.schedule(prepared, allocated, prepared.spill_base, stages)
    }

    fn list(&self, ready: &Ready, allocation: &Allocation, detail: Detail) -> Option<Listing> {
        let (allocated, sites) =
            Sites::apply(&*self.target, &ready.prepared, &ready.posed, allocation);
        let code = self.target.schedule(allocated).ok()?;
        let mut listing = Listing::new(&code, detail);
        code.list(&sites, &mut listing);
        Some(listing)
    }

    fn adopt(
        &self,
        Ready { prepared, posed, .. }: &Ready,
        listing: &DriverListing,
        stages: &mut Stages,
    ) -> Result<Adopted<Scheduled>, Error> {
        if self.target.is_model() {
            return Err(Error::Refused("the driver's registers are a Mali's".to_owned()));
        }
        let blocks = ir::parse_allocated(listing, prepared.program.release)
            .map_err(|error| Error::Refused(format!("in the driver's listing, at {error}")))?;
        let Adoption { allocated, usage, allocation, spill_base } =
            adopt(&*self.target, prepared, posed, blocks)?;
        let finished = self.schedule(prepared, allocated, spill_base, stages)?;
        Ok(Adopted { finished, usage, allocation })
    }

    fn run(&self, ready: &Ready, scheduled: &Scheduled) -> Result<Execution, Error> {
        let reference = ready.reference.as_ref().expect("it was posed with settings that verify");
        reference.check(&*scheduled.code, scheduled.spill_base)
    }

    fn generate(&self, recipe: &Recipe) -> Result<(String, Program), String> {
        let (&Recipe { seed, instructions, pressure, depth, .. }, isa) =
            (recipe, self.target.isa());
        let stage = match recipe.stage {
            RecipeStage::Fragment => Stage::Fragment,
            RecipeStage::Vertex => Stage::Vertex,
            RecipeStage::Compute => Stage::Compute,
        };
        let settings = generate::Settings { seed, isa, stage, instructions, pressure, depth };
        let program = generate::generate(&settings)?;
        let prefix = if isa == Isa::Valhall { "valhall-" } else { "" };
        Ok((format!("{prefix}{}{LISTING_ENDING}", recipe.stem()), program))
    }

    fn bundled(&self, seed: u64) -> Vec<(String, Found<Program>)> {
        let found = |program: Program| Found::new(program.stage.name(), Ok(program));
        let programs = generate::bundled(seed, self.target.isa()).into_iter();
        programs.map(|(name, program)| (name, found(program))).collect()
    }

    fn adversaries(&self) -> Vec<Adversary<Program>> {
        let dialect = match self.target.isa() {
            Isa::Bifrost => &adversary::BIFROST,
            Isa::Valhall => &adversary::VALHALL,
        };
        let of_stage = |&stage: &Stage| Adversary {
            tiers: self.target.tiers(stage),
            generate: Box::new(move |words, seed| adversary::generate(dialect, stage, words, seed)),
        };
        dialect.stages.iter().map(of_stage).collect()
    }
}
