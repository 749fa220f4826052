//! Register classes, and the two numbers of Runeson and Nyström's ⟨p, q⟩ test.
//!
//! A node is sure to get a register if its neighbours, at worst, block fewer placements (the sum of
//! their q) than it has (p). For scalars that is Chaitin's "degree below k". An unaligned pair
//! has p = 7 in eight registers, and a scalar can block two of those, so three scalar neighbours are
//! safe and four are not.

use crate::{Reg, RegSet};

/// The most registers that a coalesced node can span, so that [`Conflicts`] fit in 64 bits.
pub(super) const MAX_SPAN: isize = 32;

/// The distances from a node's first register to a neighbour's at which the two would collide.
/// Bit `MAX_SPAN` is the distance zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Conflicts(u64);

impl Conflicts {
    /// Between the node's vreg at offset `own` and the neighbour's at offset `other`.
    pub fn between(own: isize, other: isize) -> Self {
        debug_assert!((own - other).abs() < MAX_SPAN, "coalescing bounds the span");
        Self(1 << (MAX_SPAN + own - other))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The same, as the neighbour sees them.
    pub fn reversed(self) -> Self {
        Self(self.0.reverse_bits() << 1)
    }

    /// The same, once the node starts `count` registers earlier.
    pub fn shifted(self, count: isize) -> Self {
        Self(self.0 << count)
    }

    /// Whether the neighbour may not start `distance` registers after the node.
    pub fn contains(self, distance: isize) -> bool {
        self.0 >> (MAX_SPAN + distance) & 1 != 0
    }

    /// Where the neighbour may not start if the node starts at `base`.
    pub fn around(self, base: Reg) -> RegSet {
        RegSet([self.0, 0, 0, 0]).lowered_by(MAX_SPAN - isize::from(base.0))
    }
}

/// Every base of a class is `phase` more than a multiple of `align`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Alignment {
    align: u8,
    phase: u8,
}

impl Alignment {
    /// That of a node that starts `count` registers after this one.
    pub fn advanced_by(self, count: isize) -> Self {
        Self { phase: self.phase.wrapping_add(count as u8) % self.align, ..self }
    }

    /// The paper's q: the most bases that one `neighbour` can block.
    #[inline]
    pub fn blocked_by(self, neighbour: Self, conflicts: Conflicts) -> u32 {
        if self.align == 1 {
            return conflicts.0.count_ones();
        }
        // Only distances that lead to an aligned base block one. Which those are depends on where
        // the neighbour is, so take the worst that its own alignment allows.
        let multiples = u64::MAX / ((1 << self.align) - 1);
        let step = self.align.min(neighbour.align);
        let residues =
            (neighbour.phase.wrapping_sub(self.phase) % step..self.align).step_by(step.into());
        residues.map(|residue| (conflicts.0 & multiples << residue).count_ones()).max().unwrap_or(0)
    }
}

/// Where a node can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    bases: RegSet,
    size: u32,
    alignment: Alignment,
}

impl Class {
    /// `bases` must be multiples of `align` apart.
    pub fn new(bases: RegSet, align: u8) -> Self {
        let phase = bases.first().map_or(0, |first| first.0 % align);
        Self { bases, size: bases.len() as u32, alignment: Alignment { align, phase } }
    }

    pub fn alignment(&self) -> Alignment {
        self.alignment
    }

    pub fn bases(&self) -> RegSet {
        self.bases
    }

    /// The paper's p.
    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn remove(&mut self, bases: RegSet) {
        self.bases = self.bases - bases;
        self.size = self.bases.len() as u32;
    }

    /// The class of a node that has each of `parts` at its offset.
    pub fn joined(parts: [(&Class, isize); 2]) -> Self {
        let [(a, a_offset), (b, b_offset)] = parts;
        let align = a.alignment.align.max(b.alignment.align);
        Self::new(a.bases.lowered_by(a_offset) & b.bases.lowered_by(b_offset), align)
    }
}
