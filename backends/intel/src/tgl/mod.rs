//! `tgl`: the programs of Mesa's own compiler for Tiger Lake, from its allocator's input on.

mod adopt;
mod apply;
mod bits;
mod file;
mod generate;
mod input;
mod list;
mod pose;
mod reduce;

use std::ops::RangeInclusive;

use rabench_allocators::{Allocation, Problem, RegSet};
use rabench_backend::listing::{Detail, Listing};
use rabench_backend::{Adopted, Backend, DriverListing, Error, Execution, File, Finished, Found};
use rabench_backend::{Adversary, Labels, Pass, Recipe, RecipeStage, Settings, Stages};

use self::file::RegisterFile;
pub use self::input::{ARCHIVE_ENDING, LISTING_ENDING, claims};
use self::pose::Posing;
use crate::brw::{Program, REGISTERS};
use crate::finish::{Code, finish};
use crate::scoreboard::{Policy, TOKEN_RANGES};
use crate::verify::Reference;

/// The least budget has as many registers at the bottom of the file as at its top.
pub const BUDGETS: RangeInclusive<usize> = 32..=REGISTERS;

/// In the order in which they run.
pub const PASSES: [&Pass; 7] = [
    &Pass::INPUT,
    &Pass::POSE,
    &pose::FREE_MOVES,
    &pose::FREE_CONSTANTS,
    &Pass::ALLOCATE,
    &Pass::SCHEDULE,
    &TOKEN_RANGES,
];

pub struct TigerLake {
    budget: usize,
    policy: Policy,
}

impl TigerLake {
    pub fn new(budget: usize, settings: &Settings) -> Self {
        debug_assert!(BUDGETS.contains(&budget));
        Self { budget, policy: Policy::of(settings) }
    }
}

pub struct Posed {
    program: Program,
    posing: Posing,
    /// What the program does, if its code is to be verified.
    reference: Option<Reference>,
}

impl AsRef<Problem> for Posed {
    fn as_ref(&self) -> &Problem {
        &self.posing.problem
    }
}

impl Backend for TigerLake {
    type Program = Program;
    type Posed = Posed;
    type Code = Code;

    fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String> {
        input::read(file)
    }

    fn pose(
        &self,
        program: Program,
        settings: &Settings,
        stages: &mut Stages,
    ) -> Result<Posed, Error> {
        let posing = stages.allocating(|| pose::pose(&program, self.budget, settings))?;
        let reference = settings.verify.map(|seed| Reference::new(&program, seed));
        Ok(Posed { program, posing, reference })
    }

    fn label(&self, posed: &Posed) -> Labels {
        posed.posing.labels(&posed.program)
    }

    fn finish(
        &self,
        posed: &Posed,
        allocation: &mut Allocation,
        stages: &mut Stages,
    ) -> Result<Finished<Code>, Error> {
        let allocated =
            stages.allocating(|| apply::apply(&posed.program, &posed.posing, allocation))?;
        stages.passed(&Pass::ALLOCATE, &allocated);
        finish(allocated, self.policy, stages)
    }

    fn list(&self, posed: &Posed, allocation: &Allocation, detail: Detail) -> Option<Listing> {
        list::list(&posed.program, &posed.posing, allocation, self.policy, detail).ok()
    }

    /// The tier that bans spilling has no register to spare for the header.
    fn bans_spilling(&self) -> bool {
        true
    }

    fn run(&self, posed: &Posed, code: &Code) -> Result<Execution, Error> {
        posed.reference.as_ref().expect("only settings that verify run code").check(code)
    }

    fn adopt(
        &self,
        posed: &Posed,
        listing: &DriverListing,
        stages: &mut Stages,
    ) -> Result<Adopted<Code>, Error> {
        if self.budget < REGISTERS {
            return Err(Error::Refused(format!("the driver allocates all {REGISTERS} registers")));
        }
        let allocated = adopt::read(&posed.program, listing)?;
        stages.passed(&Pass::ALLOCATE, &allocated);
        let (usage, allocation) =
            (adopt::usage(&posed.posing, &allocated), adopt::allocation(&posed.posing, &allocated));
        Ok(Adopted { finished: finish(allocated, Policy::RoundRobin, stages)?, usage, allocation })
    }

    fn generate(&self, recipe: &Recipe) -> Result<(String, Program), String> {
        let program = generate::lifelike(recipe)?;
        Ok((format!("{}{}{LISTING_ENDING}", recipe.stem(), program.width), program))
    }

    fn adversaries(&self) -> Vec<Adversary<Program>> {
        let adversary = |stage| Adversary {
            tiers: RegisterFile::new(self.budget, RegSet::EMPTY).tiers(),
            generate: Box::new(move |registers, seed| generate::adversary(stage, registers, seed)),
        };
        [RecipeStage::Fragment, RecipeStage::Vertex, RecipeStage::Compute].map(adversary).into()
    }
}
