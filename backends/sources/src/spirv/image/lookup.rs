//! What a shader asks of a texture or a storage image, in terms that suit any target.

use rabench_mali_ir::ir::Format;

use super::decode::leading;
use super::resources::Image;
use crate::builder::{Builder, Scalar, Scalars};
use crate::{Result, ensure};

/// The shape of one layer. A buffer is a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
}

impl Shape {
    /// How many numbers a position has. In a cube that is a direction.
    pub fn axes(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Plane => 2,
            Self::Volume | Self::Cube => 3,
        }
    }

    /// How many numbers its size has.
    pub fn extents(self) -> usize {
        if self == Self::Cube { 2 } else { self.axes() }
    }
}

/// One message to the texture unit. Its operands have 32 bits.
#[derive(Clone, Debug)]
pub(super) struct Lookup {
    pub operation: Operation,
    pub shape: Shape,
    pub texture: Scalar,
    pub sampler: Scalar,
    /// Integers for a fetch, and otherwise floats, after any projection.
    pub position: Scalars,
    /// An integer.
    pub layer: Option<Scalar>,
    /// What depths are compared with.
    pub reference: Option<Scalar>,
    /// Whole texels along each axis, or nothing.
    pub offset: Scalars,
    /// The type of the four channels that it gives.
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Sample(Detail),
    Fetch {
        level: Scalar,
        sample: Scalar,
    },
    /// One channel of each of the four texels that a bilinear sample would blend.
    Gather {
        channel: u32,
    },
}

/// How a sample finds its level of detail. The operands are floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    /// From how the position changes across the quad.
    Computed,
    /// As computed, plus `bias`, and at least `floor`.
    Biased {
        bias: Scalar,
        floor: Scalar,
    },
    Zero,
    Explicit(Scalar),
}

impl Lookup {
    /// A look-up with nothing optional.
    pub fn new(image: &Image, operation: Operation, position: Scalars, format: Format) -> Self {
        let (shape, texture, sampler) = (image.shape, image.number, Scalar::ZERO);
        let (layer, reference, offset) = (None, None, Scalars::new());
        Self { operation, shape, texture, sampler, position, layer, reference, offset, format }
    }
}

/// A place in a storage image.
#[derive(Clone, Copy, Debug)]
pub(super) struct Texel {
    pub image: Scalar,
    pub column: Scalar,
    pub row: Option<Scalar>,
    /// Counts the slices of a volume, or else the layers and, within those, faces or samples.
    pub slice: Scalar,
}

impl Texel {
    pub fn new(b: &mut Builder, image: &Image, at: &[Scalar], sample: Scalar) -> Result<Self> {
        ensure!(image.is_storage(), "it needs a storage image");
        let has_rows = image.shape != Shape::Line;
        let has_slices = image.ty.arrayed || image.shape.axes() == 3;
        let at =
            leading(at, 1 + usize::from(has_rows) + usize::from(has_slices), "the coordinate")?;
        let slice = match (at.last().filter(|_| has_slices), image.ty.multisampled) {
            (None, false) => Scalar::ZERO,
            (None, true) => sample,
            (Some(&slice), false) => slice,
            (Some(&layer), true) => {
                let samples = image.samples(b);
                let first = b.imul(layer, samples);
                b.iadd(first, sample)
            }
        };
        Ok(Self { image: image.number, column: at[0], row: has_rows.then(|| at[1]), slice })
    }

    /// The column, and any row in the upper half.
    pub fn within_slice(&self, b: &mut Builder) -> Scalar {
        self.row.map_or(self.column, |row| b.pack_halves(self.column, row))
    }
}
