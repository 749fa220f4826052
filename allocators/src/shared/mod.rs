//! What several allocators need, each written once.

pub mod analysis;
pub mod edits;

pub(crate) mod chains;
pub(crate) mod coalesce;
pub(crate) mod disjoint_sets;
pub(crate) mod excess;
pub(crate) mod forecast;
pub(crate) mod halves;
pub(crate) mod hints;
pub(crate) mod homes;
pub(crate) mod intervals;
pub(crate) mod lists;
pub(crate) mod placement;
pub(crate) mod recompute;
pub(crate) mod tiers;
pub(crate) mod version_1;
pub(crate) mod vreg;
pub(crate) mod walk;
pub(crate) mod wishes;
