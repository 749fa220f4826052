//! A Problem that comes without its program. It is solved and measured, but gives no code.

use std::fmt::{self, Display};
use std::sync::Arc;

use rabench_allocators::{Allocation, Problem};

use super::erased::{AnyPosed, AnyProgram};
use super::{Compiled, Failure, Program, measure, occupancy};
use crate::listing::{Detail, Listing};
use crate::reduce::{Reduced, reduce};
use crate::{DriverListing, Error, Labels, Metric, Stages, Usage};

#[derive(Clone)]
pub(super) struct Bare(pub Arc<Problem>);

impl Display for Bare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", serde_json::to_string(&*self.0).map_err(|_| fmt::Error)?)
    }
}

impl AnyProgram for Bare {
    fn is_bare(&self) -> bool {
        true
    }

    fn instruction_count(&self) -> usize {
        self.0.inst_count()
    }

    fn duplicate(&self) -> Program {
        Program::of(self.clone())
    }

    fn reduce(&self, is_interesting: &mut dyn FnMut(Program) -> bool) -> Reduced<Program> {
        reduce(&*self.0, |candidate| is_interesting(candidate.clone().into())).map(Program::from)
    }

    fn pose(self: Box<Self>, _: &mut Stages) -> Result<Box<dyn AnyPosed>, Error> {
        Ok(self)
    }
}

impl AnyPosed for Bare {
    fn problem(&self) -> &Problem {
        &self.0
    }

    fn label(&self) -> Labels {
        Labels::of_problem(&self.0)
    }

    fn list(&self, _: &Allocation, _: Detail) -> Option<Listing> {
        None
    }

    fn finish(
        &self,
        mut allocation: Allocation,
        pressure: usize,
        _: &mut Stages,
    ) -> Result<Compiled, Error> {
        occupancy::promote(&self.0, &mut allocation, true);
        let mut metrics = vec![(Metric::Tier, allocation.tier as f64)];
        metrics.extend(measure::usage(&Usage::of(&self.0, &allocation), self.0.edit_costs(), 1));
        metrics.extend(measure::limits(&self.0, pressure, allocation.tier, allocation.proven));
        Ok(Compiled { allocation: Some(allocation), code: None, metrics, verification: None })
    }

    fn adopt(&self, _: &DriverListing, _: usize, _: &mut Stages) -> Result<Compiled, Failure> {
        unreachable!("no file has a driver's listing for a bare Problem")
    }
}
