//! Reads the operands of SPIR-V's sampling, fetching and gathering instructions.

use rabench_mali_ir::ir::{Format, Opcode, Stage};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{ImageOperands, Op, Word};

use super::detail;
use super::lookup::{Detail, Lookup, Operation, Shape};
use super::resources::Image;
use crate::builder::{Builder, Scalar, Scalars, known};
use crate::math::{Bits, Sign};
use crate::spirv::context::Context;
use crate::spirv::io::messages::bits_of;
use crate::spirv::io::slots;
use crate::spirv::operands::Operands;
use crate::{Error, Result, ensure};

/// What an opcode says about its look-up.
#[derive(Clone, Copy)]
pub(super) struct Form {
    access: Access,
    compares: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Sample,
    Project,
    Fetch,
    Gather,
}

impl Form {
    pub fn of(opcode: Op) -> Option<Self> {
        use Op::*;
        let (access, compares) = match opcode {
            ImageSampleImplicitLod | ImageSampleExplicitLod => (Access::Sample, false),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod => (Access::Sample, true),
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (Access::Project, false),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
                (Access::Project, true)
            }
            ImageFetch => (Access::Fetch, false),
            ImageGather => (Access::Gather, false),
            ImageDrefGather => (Access::Gather, true),
            _ => return None,
        };
        Some(Self { access, compares })
    }

    /// The look-up that `inst` asks for, and the offset of each texel if a gather gives four.
    pub fn decode(
        self,
        cx: &mut Context,
        inst: &Instruction,
        image: Image,
        sampler: Option<Scalar>,
    ) -> Result<(Lookup, Option<Vec<Scalars>>)> {
        let Self { access, compares } = self;
        ensure!(!image.is_storage(), "a storage image can only be read and written");
        ensure!(sampler.is_some() || access == Access::Fetch, "it needs a sampler");
        ensure!(access != Access::Fetch || image.shape != Shape::Cube, "a cube has no fetches");
        let extras = Extras::read(cx, inst, 2 + usize::from(compares || access == Access::Gather))?;
        let mut reference = compares.then(|| only(floats(cx, inst.id(2)?)?)).transpose()?;
        let (position, layer) = self.locate(cx, inst.id(1)?, &image, &mut reference)?;
        let operation = match access {
            Access::Fetch => {
                let level = extras.level.map(|id| only(integers(cx, id)?)).transpose()?;
                Operation::Fetch { level: level.unwrap_or(Scalar::ZERO), sample: extras.sample }
            }
            Access::Gather if extras.level.is_some() || extras.bias.is_some() => {
                return Err(Error::skipped("gathers with a level of detail"));
            }
            Access::Gather => {
                let channel = if compares { 0 } else { cx.module.constant_word(inst.id(2)?)? };
                ensure!(channel < 4, "a texel has no channel {channel}");
                Operation::Gather { channel }
            }
            _ => Operation::Sample(extras.detail(cx, &image, &position)?),
        };
        let plain = Lookup::new(&image, operation, position, slots::format(cx.module, inst.ty()?)?);
        let (sampler, offset) = (sampler.unwrap_or(plain.sampler), extras.offset);
        Ok((Lookup { sampler, layer, reference, offset, ..plain }, extras.corners))
    }

    /// The position and layer that the coordinate `id` names. A projection divides `reference` too.
    fn locate(
        self,
        cx: &mut Context,
        id: Word,
        image: &Image,
        reference: &mut Option<Scalar>,
    ) -> Result<(Scalars, Option<Scalar>)> {
        let (is_fetch, projects) = (self.access == Access::Fetch, self.access == Access::Project);
        let numbers = if is_fetch { integers(cx, id)? } else { floats(cx, id)? };
        let count = image.shape.axes() + usize::from(image.ty.arrayed) + usize::from(projects);
        let (mut position, b) = (leading(&numbers, count, "the coordinate")?, &mut cx.builder);
        let divisor = projects.then(|| position.remove(count - 1));
        let layer = image.ty.arrayed.then(|| position.remove(image.shape.axes()));
        if let Some(divisor) = divisor {
            let mut f = b.floats(Bits::B32);
            let factor = f.reciprocal(divisor);
            position
                .iter_mut()
                .chain(reference)
                .for_each(|number| *number = f.mul(*number, factor));
        }
        let nearest = |layer| if is_fetch { layer } else { b.op(Opcode::F32ToU32, [layer]) };
        Ok((position, layer.map(nearest)))
    }
}

/// An instruction's optional operands.
pub(super) struct Extras {
    bias: Option<Scalar>,
    /// A float or an integer, as the instruction requires.
    level: Option<Word>,
    gradients: Option<[Scalars; 2]>,
    floor: Option<Scalar>,
    offset: Scalars,
    corners: Option<Vec<Scalars>>,
    pub sample: Scalar,
}

impl Extras {
    /// Reads the mask that is operand `start`, if there is one, and what follows it.
    pub fn read(cx: &mut Context, inst: &Instruction, start: usize) -> Result<Self> {
        type Has = ImageOperands;
        let mask = match inst.operands.get(start) {
            Some(&Operand::ImageOperands(mask)) => mask,
            _ => Has::NONE,
        };
        let mut ids = (start + 1..).map(|index| inst.id(index));
        let mut take = |flag| mask.contains(flag).then(|| ids.next()).flatten().transpose();
        let (bias, level) = (take(Has::BIAS)?, take(Has::LOD)?);
        let gradients = take(Has::GRAD)?.zip(take(Has::GRAD)?);
        let offset = take(Has::CONST_OFFSET)?.or(take(Has::OFFSET)?);
        let (corners, sample) = (take(Has::CONST_OFFSETS)?, take(Has::SAMPLE)?);
        let floor = take(Has::MIN_LOD)?;
        // Two scopes, which change nothing here, come before the last operand.
        take(Has::MAKE_TEXEL_AVAILABLE).and(take(Has::MAKE_TEXEL_VISIBLE))?;
        let corners = corners.or(take(Has::OFFSETS)?).map(|id| integers(cx, id)).transpose()?;
        ensure!(corners.as_ref().is_none_or(|all| all.len() == 8), "a gather has four 2D offsets");
        let offset = offset.map(|id| integers(cx, id)).transpose()?.unwrap_or_default();
        ensure!(offset.len() <= 3, "an offset has at most three numbers");
        Ok(Self {
            bias: bias.map(|id| only(floats(cx, id)?)).transpose()?,
            level,
            gradients: match gradients {
                Some((across, down)) => Some([floats(cx, across)?, floats(cx, down)?]),
                None => None,
            },
            floor: floor.map(|id| only(floats(cx, id)?)).transpose()?,
            offset,
            corners: corners.map(|all| all.chunks(2).map(Scalars::from_slice).collect()),
            sample: sample.map_or(Ok(Scalar::ZERO), |id| only(integers(cx, id)?))?,
        })
    }

    /// The sample that an access to a storage image names.
    pub fn storage_sample(&self) -> Result<Scalar> {
        if self.level.is_some() || !self.offset.is_empty() {
            return Err(Error::skipped("levels and offsets in storage images"));
        }
        Ok(self.sample)
    }

    fn detail(&self, cx: &mut Context, image: &Image, position: &[Scalar]) -> Result<Detail> {
        let level = match (self.level, &self.gradients) {
            (Some(id), _) => only(floats(cx, id)?)?,
            (None, Some(gradients)) => {
                let fit = gradients.iter().all(|gradient| gradient.len() == position.len());
                ensure!(fit, "a gradient has {} numbers", position.len());
                detail::from_gradients(&mut cx.builder, image, position, gradients)
            }
            // Only fragments come in quads.
            _ if cx.builder.program.stage != Stage::Fragment => self.bias.unwrap_or(Scalar::ZERO),
            _ if self.bias.is_none() && self.floor.is_none() => return Ok(Detail::Computed),
            _ => {
                let [bias, floor] = [self.bias, self.floor].map(|x| x.unwrap_or(Scalar::ZERO));
                return Ok(Detail::Biased { bias, floor });
            }
        };
        let level =
            self.floor.map_or(level, |floor| cx.builder.floats(Bits::B32).max(level, floor));
        let is_zero = known(level).is_some_and(|bits| f32::from_bits(bits) == 0.0);
        Ok(if is_zero { Detail::Zero } else { Detail::Explicit(level) })
    }
}

/// The floats of `id`, in 32 bits.
pub(super) fn floats(cx: &mut Context, id: Word) -> Result<Scalars> {
    widened(cx, id, |b, number, format| b.widen_float(number, bits_of(format)))
}

/// The integers of `id`, in 32 bits.
pub(super) fn integers(cx: &mut Context, id: Word) -> Result<Scalars> {
    widened(cx, id, |b, number, format| {
        let sign = if format == Format::S16 { Sign::Signed } else { Sign::Unsigned };
        b.extend(number, bits_of(format), sign)
    })
}

fn widened(
    cx: &mut Context,
    id: Word,
    widen: fn(&mut Builder, Scalar, Format) -> Scalar,
) -> Result<Scalars> {
    let (numbers, format) = (cx.scalars(id)?, slots::format(cx.module, cx.module.type_of(id)?)?);
    Ok(numbers.into_iter().map(|number| widen(&mut cx.builder, number, format)).collect())
}

pub(super) fn only(numbers: Scalars) -> Result<Scalar> {
    ensure!(numbers.len() == 1, "an operand has {} numbers where one is needed", numbers.len());
    Ok(numbers[0])
}

/// The first `count` of `numbers`, which an error calls `name`.
pub(super) fn leading(numbers: &[Scalar], count: usize, name: &str) -> Result<Scalars> {
    let found = numbers.len();
    ensure!(count <= found, "{name} has {found} numbers where {count} are needed");
    Ok(Scalars::from_slice(&numbers[..count]))
}
