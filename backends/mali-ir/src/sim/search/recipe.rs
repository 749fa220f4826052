//! Compact descriptions of all the inputs of a run.

use std::rc::Rc;

use super::hints::Address;
use crate::sim::inputs::mix;
use crate::sim::{Draw, Kind, Origin, Site, Space};

/// A family of words.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    /// An ordinary float, or whatever else the reader expects.
    Tame,
    Zero,
    /// An integer that can count a loop or pick a case.
    Small,
    /// Any bits, as in a word of packed flags.
    Bits,
    /// The same with most flags off.
    Sparse,
    /// One of the program's constants, or a neighbour.
    Constant,
    /// A float at the edge of some range.
    Edge,
    /// From 1 to 4, with which a loop is entered and soon left.
    Count,
    /// A power of two, the same for the whole layer: the side of a cube that fills a few tiles.
    Side,
    /// Any power of two.
    Power,
}

/// The families that inputs are drawn from, with repeats for weight.
pub(super) type Style = &'static [Family];

pub(super) const STYLES: [Style; 8] = {
    use Family::*;
    [
        &[Tame],
        &[Tame, Tame, Small, Constant],
        &[Small],
        &[Bits],
        &[Zero, Small, Bits, Bits, Sparse],
        &[Zero, Constant, Constant, Edge],
        &[Zero, Zero, Tame, Small, Sparse],
        &[Tame, Zero, Small, Bits, Sparse, Constant, Edge],
    ]
};

/// The first so many of these are sizes.
pub(super) const SIZED_STYLES: usize = 8;
pub(super) const COMPUTE_STYLES: [Style; 14] = {
    use Family::*;
    [
        &[Count],
        &[Side],
        &[Count, Count, Zero, Side],
        &[Side],
        &[Count, Side],
        &[Count, Power],
        &[Small],
        &[Zero, Count, Power, Constant],
        &[Zero, Count],
        &[Zero, Small, Small, Tame],
        STYLES[0],
        STYLES[1],
        STYLES[4],
        STYLES[7],
    ]
};

/// The largest side, and the largest size of any kind, are two to the power of these.
const LARGEST_SIDE: u32 = 8;
pub(super) const LARGEST_POWER: u32 = 13;

const EDGES: [f32; 8] = [0.0, -0.0, 0.5, 1.0, -1.0, 100.0, f32::INFINITY, f32::NAN];

/// A value for every input: each has that of the last layer that covers it.
#[derive(Clone)]
pub(super) struct Recipe {
    /// The first covers everything.
    pub layers: Vec<Layer>,
    pub constants: Rc<[u32]>,
    /// Single words, which come before any layer.
    pub patches: Vec<(Address, u32)>,
}

#[derive(Clone, Copy)]
pub(super) struct Layer {
    pub salt: u64,
    /// It covers one input in two to the power of this.
    pub rarity: u32,
    /// For uniforms, which tend to hold the counts of loops, and for everything else.
    pub styles: [Style; 2],
}

impl Draw for Recipe {
    fn draw(&self, site: Site, noise: u64) -> u32 {
        if let Some(&(_, word)) =
            self.patches.iter().rfind(|(it, _)| *it == (site.origin, site.key))
        {
            return word;
        }
        let mut layers = self.layers.iter().rev().map(|layer| (layer, mix(layer.salt, noise)));
        let covering = layers.find(|(layer, noise)| noise.leading_zeros() >= layer.rarity);
        let (layer, choice) = covering.expect("the first layer covers everything");
        let noise = mix(choice, 0);
        let (low, high) = (noise as u32, (noise >> 32) as u32);
        let style = layer.styles
            [usize::from(!matches!(site.origin, Origin::Uniform | Origin::Memory(Space::Uniform)))];
        match (style[choice as u32 as usize % style.len()], site.kind) {
            // As floats these would be denormal, huge or NaN, and drown all that they touch.
            (Family::Small | Family::Bits | Family::Sparse, Kind::Float | Kind::Halves)
            | (Family::Tame, _) => site.kind.tame(noise),
            (Family::Zero, _) => 0,
            (Family::Count, _) => 1 + low % 4,
            (Family::Side, _) => 2 << ((layer.salt >> 40) as u32 % LARGEST_SIDE),
            (Family::Power, _) => 2 << (low % LARGEST_POWER),
            (Family::Small, _) => low % (4 << (high % 3)),
            (Family::Bits, _) => low,
            (Family::Sparse, _) => low & high,
            (Family::Constant, _) => {
                let constant = self.constants[low as usize % self.constants.len()];
                constant.wrapping_add_signed([0, 0, 1, -1][high as usize % 4])
            }
            (Family::Edge, _) => EDGES[low as usize % EDGES.len()].to_bits(),
        }
    }
}
