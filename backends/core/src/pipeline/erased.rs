//! Hides a back end's own types, so that the harness is compiled once and names none of them.

use std::fmt::{self, Display};
use std::sync::Arc;

use rabench_allocators::{Allocation, Problem};

use super::{Compiled, Failure, Program, Verification, check, measure, occupancy};
use crate::listing::{Detail, Listing};
use crate::reduce::{Reduced, Reducible, reduce};
use crate::{Adopted, DriverListing, Usage};
use crate::{Adversary, Backend, Error, File, Finished, Found, Labels, Recipe, Settings, Stages};

pub(super) trait AnyBackend: Send + Sync {
    fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String>;
    fn generate(&self, recipe: &Recipe) -> Result<(String, Program), String>;
    fn bundled(&self, seed: u64) -> Vec<(String, Found<Program>)>;
    fn adversaries(&self) -> Vec<Adversary<Program>>;
}

pub(super) trait AnyProgram: Display + Send + Sync {
    fn is_bare(&self) -> bool;
    fn instruction_count(&self) -> usize;
    fn duplicate(&self) -> Program;
    fn reduce(&self, is_interesting: &mut dyn FnMut(Program) -> bool) -> Reduced<Program>;
    fn pose(self: Box<Self>, stages: &mut Stages) -> Result<Box<dyn AnyPosed>, Error>;
}

pub(super) trait AnyPosed {
    fn problem(&self) -> &Problem;
    fn label(&self) -> Labels;
    fn list(&self, allocation: &Allocation, detail: Detail) -> Option<Listing>;
    /// Finishes, measures and perhaps runs a checked allocation. Its metrics have no times yet.
    fn finish(
        &self,
        allocation: Allocation,
        pressure: usize,
        stages: &mut Stages,
    ) -> Result<Compiled, Error>;
    /// The same for the driver's allocation, which has not been checked.
    fn adopt(
        &self,
        listing: &DriverListing,
        pressure: usize,
        stages: &mut Stages,
    ) -> Result<Compiled, Failure>;
}

pub(super) struct Configured<B> {
    backend: B,
    settings: Settings,
}

/// A program or a posed one, with the back end that it belongs to.
struct Bound<B, T> {
    owner: Arc<Configured<B>>,
    item: T,
}

impl<B: Backend> Configured<B> {
    pub fn new(backend: B, settings: Settings) -> Arc<Self> {
        Arc::new(Self { backend, settings })
    }

    pub fn bind(self: &Arc<Self>, program: B::Program) -> Program {
        Program::of(Bound { owner: self.clone(), item: program })
    }

    fn bind_found(self: &Arc<Self>, found: Found<B::Program>) -> Found<Program> {
        let Found { stage, program, driver, caveat } = found;
        let program = program.map(|it| Program { driver: Arc::new(driver), ..self.bind(it) });
        Found { caveat, ..Found::new(stage, program) }
    }
}

impl<B: Backend> AnyBackend for Arc<Configured<B>> {
    fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String> {
        let shaders = self.backend.read(file)?.into_iter();
        Ok(shaders.map(|found| self.bind_found(found)).collect())
    }

    fn generate(&self, recipe: &Recipe) -> Result<(String, Program), String> {
        self.backend.generate(recipe).map(|(name, program)| (name, self.bind(program)))
    }

    fn bundled(&self, seed: u64) -> Vec<(String, Found<Program>)> {
        let programs = self.backend.bundled(seed).into_iter();
        programs.map(|(name, found)| (name, self.bind_found(found))).collect()
    }

    fn adversaries(&self) -> Vec<Adversary<Program>> {
        let bind = |Adversary { tiers, generate }| {
            let owner = self.clone();
            let generate = Box::new(move |registers, seed| owner.bind(generate(registers, seed)));
            Adversary { tiers, generate }
        };
        self.backend.adversaries().into_iter().map(bind).collect()
    }
}

impl<B: Backend> Display for Bound<B, B::Program> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.item.fmt(f)
    }
}

impl<B: Backend> AnyProgram for Bound<B, B::Program> {
    fn is_bare(&self) -> bool {
        false
    }

    fn instruction_count(&self) -> usize {
        self.item.instruction_count()
    }

    fn duplicate(&self) -> Program {
        self.owner.bind(self.item.clone())
    }

    fn reduce(&self, is_interesting: &mut dyn FnMut(Program) -> bool) -> Reduced<Program> {
        reduce(&self.item, |candidate| is_interesting(self.owner.bind(candidate.clone())))
            .map(|program| self.owner.bind(program))
    }

    fn pose(self: Box<Self>, stages: &mut Stages) -> Result<Box<dyn AnyPosed>, Error> {
        let Self { owner, item } = *self;
        let item = owner.backend.pose(item, &owner.settings, stages)?;
        Ok(Box::new(Bound { owner, item }))
    }
}

impl<B: Backend> AnyPosed for Bound<B, B::Posed> {
    fn problem(&self) -> &Problem {
        self.item.as_ref()
    }

    fn label(&self) -> Labels {
        self.owner.backend.label(&self.item)
    }

    fn list(&self, allocation: &Allocation, detail: Detail) -> Option<Listing> {
        self.owner.backend.list(&self.item, allocation, detail)
    }

    fn finish(
        &self,
        mut allocation: Allocation,
        pressure: usize,
        stages: &mut Stages,
    ) -> Result<Compiled, Error> {
        occupancy::promote(self.problem(), &mut allocation, self.owner.backend.bans_spilling());
        let finished = self.owner.backend.finish(&self.item, &mut allocation, stages)?;
        let usage = Usage::of(self.problem(), &allocation);
        self.measure(Adopted { finished, usage, allocation: Some(allocation) }, pressure, stages)
    }

    fn adopt(
        &self,
        listing: &DriverListing,
        pressure: usize,
        stages: &mut Stages,
    ) -> Result<Compiled, Failure> {
        let adopted = self.owner.backend.adopt(&self.item, listing, stages)?;
        adopted.allocation.iter().try_for_each(|it| check(self.problem(), it, stages))?;
        Ok(self.measure(adopted, pressure, stages)?)
    }
}

impl<B: Backend> Bound<B, B::Posed> {
    fn measure(
        &self,
        Adopted { finished, usage, allocation }: Adopted<B::Code>,
        pressure: usize,
        stages: &mut Stages,
    ) -> Result<Compiled, Error> {
        let Finished { code, mut metrics, registers_per_word, schedule } = finished;
        let timed = schedule.zip(self.problem().core());
        metrics.extend(timed.into_iter().flat_map(|(schedule, core)| schedule.metrics(core)));
        let proven = allocation.as_ref().and_then(|allocation| allocation.proven);
        metrics.extend(measure::usage(&usage, self.problem().edit_costs(), registers_per_word));
        metrics.extend(measure::limits(self.problem(), pressure, usage.tier, proven));
        stages.ended("measure");
        let mut verification = None;
        if self.owner.settings.verify.is_some() {
            let execution = self.owner.backend.run(&self.item, &code);
            stages.ended("verify");
            verification = Some(Verification::new(execution?, &mut metrics));
        }
        Ok(Compiled { allocation, code: Some(Box::new(code)), metrics, verification })
    }
}
