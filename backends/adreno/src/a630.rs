//! The target `a630`: Freedreno's own programs, from where they enter its allocator to the end.

use std::collections::HashMap;

use rabench_allocators::{Allocation, Problem, Tier};
use rabench_backend::listing::{Detail, Listing};
use rabench_backend::{Adopted, Adversary, Backend, DriverListing, Error, Execution, File};
use rabench_backend::{Finished, Found, Labels, Miss, Pass, Recipe, RecipeStage, Settings, Stages};
use rabench_mali_ir::backend::steps::DEPTH;

use crate::allocate::{self, Adoption, Posed, shared};
use crate::code::{self, Code};
use crate::ir3::{Program, Stage, read};
use crate::rules::occupancy::{self, LOCAL_MEMORY, WaveSize};
use crate::rules::timed;
use crate::{generate, verify};

const SHARED: Pass = Pass::required("shared", "Adreno 630: allocate the shared registers");

pub struct A630 {
    budget: usize,
    /// Whether to order instructions by depth after allocation.
    reorders: bool,
    spills_for_occupancy: bool,
}

/// A program that is ready for any allocator.
pub struct Ready {
    /// As it was read.
    program: Program,
    posed: Posed,
    /// That of the inputs, if the code is to be verified.
    seed: Option<u64>,
}

impl AsRef<Problem> for Ready {
    fn as_ref(&self) -> &Problem {
        &self.posed.problem
    }
}

impl A630 {
    /// How the names of its listings end.
    pub const LISTING_ENDING: &str = ".ir3";

    /// In the order in which they run.
    pub const PASSES: &[&Pass] =
        &[&Pass::INPUT, &SHARED, &Pass::POSE, &Pass::ALLOCATE, &DEPTH.pass, &Pass::SCHEDULE];

    pub fn new(budget: usize, settings: &Settings) -> Self {
        Self {
            budget,
            reorders: !settings.disables(&DEPTH.pass),
            spills_for_occupancy: settings.spill_for_occupancy,
        }
    }

    /// Whether `file` is evidently one of its listings or dumps.
    pub fn claims(file: &File) -> bool {
        File::name(file.path).ends_with(Self::LISTING_ENDING) || read::is_ir3(file.text())
    }

    fn tiers(&self, size: WaveSize) -> Vec<(Tier, u32)> {
        allocate::with_spilling(&occupancy::tiers(size, self.budget), self.spills_for_occupancy)
    }

    fn schedule(&self, program: Program, stages: &mut Stages) -> Result<Finished<Code>, Error> {
        stages.passed(&Pass::ALLOCATE, &program);
        let code = Code::new(program, self.reorders);
        stages.passed(&Pass::SCHEDULE, &code);
        code.validate().map_err(|violation| Error::Schedule(violation.to_string()))?;
        stages.ended("validate-code");
        Ok(Finished {
            metrics: code.metrics(),
            schedule: Some(code.timed()),
            code,
            registers_per_word: 1,
        })
    }
}

impl Backend for A630 {
    type Program = Program;
    type Posed = Ready;
    type Code = Code;

    fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String> {
        let take = |read::Entry { stage, program, driver, caveat }| {
            let program = program.and_then(|it| shared::check(&it).map(|()| it));
            Found { stage: stage.name(), program: program.map_err(Miss::Skipped), driver, caveat }
        };
        let entries = read::entries(file.text());
        let entries = entries.map_err(|error| format!("{}:{error}", file.path.display()))?;
        Ok(entries.into_iter().map(take).collect())
    }

    fn pose(
        &self,
        program: Program,
        settings: &Settings,
        stages: &mut Stages,
    ) -> Result<Ready, Error> {
        if program.workgroup.is_some_and(|it| it.shared_bytes as usize > LOCAL_MEMORY) {
            let cause = format!("its workgroup shares more than a core's {LOCAL_MEMORY} bytes");
            return Err(Error::Refused(cause));
        }
        let lowered = stages.allocating(|| shared::assign(&program)).map_err(Error::Refused)?;
        stages.passed(&SHARED, &lowered);
        let tiers = self.tiers(code::wave_size(&program));
        let posed =
            stages.allocating(|| allocate::pose(&lowered, &tiers, settings.core(timed::CORE)));
        Ok(Ready { program, posed, seed: settings.verify })
    }

    fn label(&self, ready: &Ready) -> Labels {
        ready.posed.labels()
    }

    /// The other tiers have no register for the address of a spill.
    fn bans_spilling(&self) -> bool {
        true
    }

    fn finish(
        &self,
        ready: &Ready,
        allocation: &mut Allocation,
        stages: &mut Stages,
    ) -> Result<Finished<Code>, Error> {
        let program = stages.allocating(|| allocate::apply(&ready.posed, allocation, |_, _| {}));
        self.schedule(program.map_err(Error::Refused)?, stages)
    }

    fn list(&self, ready: &Ready, allocation: &Allocation, detail: Detail) -> Option<Listing> {
        let mut sites = HashMap::new();
        let program = allocate::apply(&ready.posed, allocation, |serial, site| {
            _ = sites.insert(serial, site)
        });
        let code = Code::new(program.ok()?, self.reorders);
        let mut listing = Listing::new(&code, detail);
        code.list(&sites, &mut listing);
        Some(listing)
    }

    fn adopt(
        &self,
        ready: &Ready,
        listing: &DriverListing,
        stages: &mut Stages,
    ) -> Result<Adopted<Code>, Error> {
        let Adoption { program, usage, allocation } =
            allocate::adopt(&ready.program, &ready.posed, listing).map_err(Error::Refused)?;
        Ok(Adopted { finished: self.schedule(program, stages)?, usage, allocation })
    }

    fn run(&self, ready: &Ready, code: &Code) -> Result<Execution, Error> {
        let seed = ready.seed.expect("it was posed with settings that verify");
        verify::run(&ready.program, code, seed).map_err(Error::Execution)
    }

    fn generate(&self, recipe: &Recipe) -> Result<(String, Program), String> {
        Ok((recipe.stem() + Self::LISTING_ENDING, generate::lifelike(recipe)?))
    }

    /// From a few registers to more than there are, which no bundled listing needs.
    fn bundled(&self, seed: u64) -> Vec<(String, Found<Program>)> {
        use RecipeStage::*;
        let kinds = [
            (Fragment, 22),
            (Fragment, 35),
            (Vertex, 50),
            (Fragment, 62),
            (Vertex, 94),
            (Compute, 200),
        ];
        let found = |(stage, pressure)| {
            let recipe = Recipe { seed, stage, instructions: 8 * pressure, pressure, depth: 2 };
            let (name, program) = self.generate(&recipe).expect("the recipe is within bounds");
            (format!("generated/{name}"), Found::new(program.stage.name(), Ok(program)))
        };
        kinds.map(found).into()
    }

    fn adversaries(&self) -> Vec<Adversary<Program>> {
        let of_stage = |stage: Stage| Adversary {
            tiers: self
                .tiers(WaveSize::of(stage.can_double_waves(), false))
                .into_iter()
                .map(|(tier, _)| tier)
                .collect(),
            generate: Box::new(move |registers, seed| generate::adversary(stage, registers, seed)),
        };
        [Stage::Fragment, Stage::Vertex, Stage::Compute].map(of_stage).into()
    }
}
