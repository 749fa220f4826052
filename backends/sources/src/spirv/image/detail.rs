//! Works out a level of detail in the shader, where the texture unit is not asked to.

use rabench_mali_ir::ir::Comparison;
use rspirv::spirv::Dim;

use super::lookup::Shape;
use super::resources::Image;
use crate::builder::{Builder, Scalar, Scalars};
use crate::math::{Axis, Bits, Grain};

/// The binary logarithm of the longer of the two `gradients`, measured in texels.
pub(super) fn from_gradients(
    b: &mut Builder,
    image: &Image,
    position: &[Scalar],
    gradients: &[Scalars; 2],
) -> Scalar {
    let steps = match (image.shape, image.ty.dim) {
        (Shape::Cube, _) => on_cube_face(b, image, position, gradients),
        (_, Dim::DimRect) => gradients.clone(),
        _ => {
            let extents = image.size(b).into_iter().take(position.len());
            let extents: Scalars = extents.map(|extent| b.s32_to_f32(extent)).collect();
            let mut f = b.floats(Bits::B32);
            gradients.each_ref().map(|gradient| {
                gradient.iter().zip(&extents).map(|(&step, &extent)| f.mul(step, extent)).collect()
            })
        }
    };
    let mut f = b.floats(Bits::B32);
    let [across, down] = steps.map(|step| f.dot(&step, &step));
    let longer_squared = f.max(across, down);
    let twice = f.log2(longer_squared);
    f.scale(twice, 0.5)
}

/// The `gradients` in texels of the face that `direction` hits, up to their signs.
///
/// With `m` as its largest component, `p` meets the cube at `p / m`, which changes by
/// `(dp - p dm / m) / m`. That is zero along the axis of `m`, so the other two need no picking out.
fn on_cube_face(
    b: &mut Builder,
    image: &Image,
    direction: &[Scalar],
    gradients: &[Scalars; 2],
) -> [Scalars; 2] {
    let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].absolute());
    let mut f = b.floats(Bits::B32);
    let larger = f.max(x, y);
    let (is_y, is_z) = (f.compare(y, Comparison::Ge, x), f.compare(z, Comparison::Ge, larger));
    let [major, changes @ ..] = [direction, &gradients[0], &gradients[1]].map(|vector| {
        let x_or_y = b.select(is_y, vector[1], vector[0]);
        b.select(is_z, vector[2], x_or_y)
    });
    let width = image.size(b)[0];
    let width = b.s32_to_f32(width);
    let mut f = b.floats(Bits::B32);
    // A face runs from -1 to 1.
    let (inverse, texels_per_unit) = (f.reciprocal(major), f.scale(width, 0.5));
    let scale = f.mul(inverse, texels_per_unit);
    [0, 1].map(|which| {
        let growth = f.mul(changes[which], inverse);
        let step = |(&p, &dp): (&Scalar, &Scalar)| {
            let sideways = f.fma(p.negated(), growth, dp);
            f.mul(sideways, scale)
        };
        direction.iter().zip(&gradients[which]).map(step).collect()
    })
}

/// The level that a sample at `position` would read, and the same before it is limited to the
/// levels that there are. The sampler's own bias and limits are taken to change nothing.
pub(super) fn query(b: &mut Builder, image: &Image, position: &[Scalar]) -> [Scalar; 2] {
    let mut f = b.floats(Bits::B32);
    let gradients = [Axis::X, Axis::Y].map(|axis| {
        position.iter().map(|&number| f.derivative(number, axis, Grain::Coarse)).collect()
    });
    let (level, levels) = (from_gradients(b, image, position, &gradients), image.levels(b));
    let last = b.isub(levels, Scalar::constant(1));
    let last = b.s32_to_f32(last);
    [b.floats(Bits::B32).clamp([level, Scalar::ZERO, last]), level]
}
