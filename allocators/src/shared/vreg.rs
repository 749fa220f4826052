//! The unit of interference in the allocators that build a graph.

/// A virtual register: one register of a node.
///
/// A node is a run of consecutive registers that is placed as a whole, and its vregs are numbered
/// consecutively. Vregs interfere, not nodes, so that the components of a vector can die apart. A
/// vreg is not a word: a word that is copied or reloaded is in several, and a tied result takes
/// over those of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VReg(pub u32);

impl VReg {
    /// No vreg. Its index is past the end of every array, so `get` with it finds nothing.
    pub const NONE: VReg = VReg(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn plus(self, count: usize) -> VReg {
        VReg(self.0 + count as u32)
    }
}
