//! Textures and storage images. An instruction becomes a [`Lookup`] or a [`Texel`], which know no
//! target, and [`select`] emits the code for those.

mod bifrost;
mod decode;
mod detail;
mod lookup;
mod resources;
mod select;
#[cfg(all(test, feature = "glsl"))]
mod tests;
mod tile;
mod valhall;
mod words;

use rabench_mali_ir::ir::Stage;
use rspirv::dr::Instruction;
use rspirv::spirv::{Dim, Op, Word};

use self::decode::{Extras, floats, integers, leading};
use self::lookup::{Lookup, Operation, Texel};
use self::resources::{Image, Tables};
use super::context::{Context, Handle, Lowered, Pointer};
use super::io::messages::{self, Address, Offset, Vector};
use super::io::{atomics, built_ins, slots};
use super::operands::Operands;
use crate::builder::{Scalar, Scalars};
use crate::math::Bits;
use crate::{Error, Result, ensure};

/// The images and samplers that an entry point has used so far.
#[derive(Default)]
pub(super) struct Images {
    tables: Tables,
}

impl Images {
    /// Lowers `inst` and defines its result. None if it is no concern of this module.
    pub fn instruction(&mut self, cx: &mut Context, inst: &Instruction) -> Option<Result<()>> {
        let lowered = match inst.class.opcode {
            Op::SampledImage => combine(cx, inst),
            Op::Image => image_pointer(cx, inst)
                .map(|image| Lowered::Handle(Handle { image: Some(image), sampler: None })),
            Op::ImageTexelPointer => texel_pointer(cx, inst),
            Op::ImageWrite => return Some(self.write(cx, inst)),
            Op::AtomicStore if is_on_texel(cx, inst) => {
                return Some(self.atomic_store(cx, inst));
            }
            _ => self.value(cx, inst)?.map(Lowered::Scalars),
        };
        Some(lowered.and_then(|lowered| cx.define(inst.result()?, lowered)))
    }

    fn value(&mut self, cx: &mut Context, inst: &Instruction) -> Option<Result<Scalars>> {
        let opcode = inst.class.opcode;
        Some(match opcode {
            Op::ImageRead => self.read(cx, inst),
            Op::ColorAttachmentReadEXT
            | Op::DepthAttachmentReadEXT
            | Op::StencilAttachmentReadEXT => tile::read(cx, inst),
            Op::ImageQuerySize
            | Op::ImageQuerySizeLod
            | Op::ImageQueryLevels
            | Op::ImageQuerySamples
            | Op::ImageQueryLod => self.query(cx, inst),
            Op::AtomicLoad if is_on_texel(cx, inst) => (self.texel_address(cx, inst))
                .map(|address| messages::load_words(&mut cx.builder, address, 1)),
            _ => match decode::Form::of(opcode) {
                Some(form) => self.look_up(cx, inst, form),
                None => {
                    let operation = atomics::operation(opcode).filter(|_| is_on_texel(cx, inst))?;
                    (self.texel_address(cx, inst))
                        .and_then(|address| atomics::lower(cx, inst, operation, address))
                        .map(|old| Scalars::from_slice(&[old]))
                }
            },
        })
    }

    /// The image that is the first operand of `inst`.
    fn image(&mut self, cx: &mut Context, inst: &Instruction) -> Result<Image> {
        let pointer = image_pointer(cx, inst)?;
        self.tables.image(cx, &pointer)
    }

    fn look_up(
        &mut self,
        cx: &mut Context,
        inst: &Instruction,
        form: decode::Form,
    ) -> Result<Scalars> {
        let image = self.image(cx, inst)?;
        let sampler = match cx.handle(inst.id(0)?)?.sampler {
            Some(pointer) => Some(self.tables.number(cx, &pointer)?),
            None => None,
        };
        let (lookup, corners) = form.decode(cx, inst, image, sampler)?;
        let b = &mut cx.builder;
        // A gather with an offset for each texel is four gathers. Each has that texel last.
        let mut corner = |offset| select::look_up(b, &Lookup { offset, ..lookup.clone() })[3];
        let channels = match corners {
            Some(offsets) => offsets.into_iter().map(&mut corner).collect(),
            None => select::look_up(b, &lookup),
        };
        leading(&channels, cx.module.scalar_count(inst.ty()?)?, "the texel")
    }

    fn read(&mut self, cx: &mut Context, inst: &Instruction) -> Result<Scalars> {
        let (image, extras) = (self.image(cx, inst)?, Extras::read(cx, inst, 2)?);
        let (coordinates, ty) = (integers(cx, inst.id(1)?)?, inst.ty()?);
        let (format, count) = (slots::format(cx.module, ty)?, channel_count(cx, ty)?);
        let b = &mut cx.builder;
        if image.ty.dim != Dim::DimSubpassData {
            let texel = Texel::new(b, &image, &coordinates, extras.storage_sample()?)?;
            return Ok(select::read(b, &texel, Vector { format, count }));
        }
        ensure!(b.program.stage == Stage::Fragment, "only a fragment shader has subpass inputs");
        let axes = built_ins::pixel(b).into_iter().zip(leading(&coordinates, 2, "the coordinate")?);
        let position = axes
            .map(|(own, step)| Offset::default().step(b, own, 1).step(b, step, 1).scalar(b))
            .collect();
        let operation = Operation::Fetch { level: Scalar::ZERO, sample: extras.sample };
        let lookup = Lookup::new(&image, operation, position, format);
        leading(&select::look_up(b, &lookup), count, "the texel")
    }

    fn write(&mut self, cx: &mut Context, inst: &Instruction) -> Result<()> {
        let (image, extras) = (self.image(cx, inst)?, Extras::read(cx, inst, 3)?);
        let (coordinates, value) = (integers(cx, inst.id(1)?)?, inst.id(2)?);
        let ty = cx.module.type_of(value)?;
        let (format, count) = (slots::format(cx.module, ty)?, channel_count(cx, ty)?);
        let (channels, b) = (cx.scalars(value)?, &mut cx.builder);
        let texel = Texel::new(b, &image, &coordinates, extras.storage_sample()?)?;
        select::write(b, &texel, Vector { format, count }, &channels);
        Ok(())
    }

    fn query(&mut self, cx: &mut Context, inst: &Instruction) -> Result<Scalars> {
        let image = self.image(cx, inst)?;
        Ok(match inst.class.opcode {
            Op::ImageQueryLevels => Scalars::from_slice(&[image.levels(&mut cx.builder)]),
            Op::ImageQuerySamples => Scalars::from_slice(&[image.samples(&mut cx.builder)]),
            Op::ImageQuerySize => image.size(&mut cx.builder),
            Op::ImageQuerySizeLod => {
                let level = decode::only(integers(cx, inst.id(1)?)?)?;
                image.size_at(&mut cx.builder, level)
            }
            _ => {
                let position =
                    leading(&floats(cx, inst.id(1)?)?, image.shape.axes(), "the coordinate")?;
                Scalars::from_slice(&detail::query(&mut cx.builder, &image, &position))
            }
        })
    }

    fn atomic_store(&mut self, cx: &mut Context, inst: &Instruction) -> Result<()> {
        let (address, value) = (self.texel_address(cx, inst)?, cx.scalar(inst.id(3)?)?);
        messages::store(&mut cx.builder, address, &[value], Bits::B32);
        Ok(())
    }

    /// Where the first operand of the atomic `inst` points.
    fn texel_address(&mut self, cx: &mut Context, inst: &Instruction) -> Result<Address> {
        let Lowered::Texel { image, coordinates, sample } = cx.get(inst.id(0)?)? else {
            return Err(Error::failed("it needs a pointer to a texel"));
        };
        let image = self.tables.image(cx, &image)?;
        let texel = Texel::new(&mut cx.builder, &image, &coordinates, sample)?;
        Ok(select::address(&mut cx.builder, &texel))
    }
}

fn image_pointer(cx: &Context, inst: &Instruction) -> Result<Pointer> {
    cx.handle(inst.id(0)?)?.image.ok_or_else(|| Error::failed("a sampler is not an image"))
}

fn combine(cx: &Context, inst: &Instruction) -> Result<Lowered> {
    let (image, sampler) = (image_pointer(cx, inst)?, cx.handle(inst.id(1)?)?.sampler);
    ensure!(sampler.is_some(), "an image is not a sampler");
    Ok(Lowered::Handle(Handle { image: Some(image), sampler }))
}

fn texel_pointer(cx: &mut Context, inst: &Instruction) -> Result<Lowered> {
    let (image, sample) = (cx.pointer(inst.id(0)?)?, decode::only(integers(cx, inst.id(2)?)?)?);
    Ok(Lowered::Texel { image, coordinates: integers(cx, inst.id(1)?)?, sample })
}

fn is_on_texel(cx: &Context, inst: &Instruction) -> bool {
    matches!(inst.id(0).and_then(|id| cx.get(id)), Ok(Lowered::Texel { .. }))
}

fn channel_count(cx: &Context, ty: Word) -> Result<usize> {
    let count = cx.module.scalar_count(ty)?;
    ensure!((1..=4).contains(&count), "a texel has 1 to 4 channels, not {count}");
    Ok(count)
}
