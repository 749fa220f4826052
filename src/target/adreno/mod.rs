//! Skeleton.

use std::ops::RangeInclusive;

use super::{Allocated, Code, Target, TargetError};
use crate::allocators::Tier;
use crate::ir::{Program, Stage};

pub(super) const BUDGETS: RangeInclusive<usize> = 20..=64;

pub(super) struct Adreno;

impl Adreno {
    pub fn new(_budget: usize, _refines: bool) -> Self {
        Self
    }
}

impl Target for Adreno {
    fn legalise(&self, _: &mut Program) -> Result<(), TargetError> {
        todo!()
    }

    fn tiers(&self, _: Stage) -> Vec<Tier> {
        todo!()
    }

    fn schedule(&self, _: Allocated) -> Result<Box<dyn Code>, TargetError> {
        todo!()
    }
}
