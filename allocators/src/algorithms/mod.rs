//! The built-in allocators, one in each folder.

mod briggs;
#[cfg(feature = "sat")]
mod exact;
mod lcra;
mod lcra_classic;
mod linear_scan;
#[cfg(feature = "regalloc2")]
mod regalloc2_adapter;
mod ssa;

pub use self::ssa::Evicting;
use crate::Entry;

/// In the order in which reports show them.
pub(crate) fn entries() -> Vec<Entry> {
    vec![
        lcra_classic::entry(),
        lcra::entry(),
        linear_scan::entry(),
        briggs::entry(),
        ssa::entry(),
        #[cfg(feature = "regalloc2")]
        regalloc2_adapter::entry(),
        #[cfg(feature = "sat")]
        exact::entry(),
    ]
}
