//! Reads what earlier fragments have left at this pixel.

use rabench_mali_ir::ir::{Opcode, Stage};
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op};

use super::{channel_count, image_pointer};
use crate::builder::{Scalar, Scalars, instruction};
use crate::spirv::context::Context;
use crate::spirv::io::messages::{self, Address, COVERAGE, Offset, Vector};
use crate::spirv::io::slots;
use crate::spirv::operands::Operands;
use crate::{Result, ensure};

/// The numbers of the two targets that are no colour.
const DEPTH: u32 = 255;
const STENCIL: u32 = 254;
/// In a word of sample, target, column and row: the row that stands for this pixel.
const THIS_PIXEL: u32 = 0xff << 24;
/// Where the driver's buffer says how to convert each target's pixels, a word each, modulo 16.
const CONVERSIONS: u32 = 0x80;

pub(super) fn read(cx: &mut Context, inst: &Instruction) -> Result<Scalars> {
    ensure!(cx.builder.program.stage == Stage::Fragment, "only a fragment shader has a tile");
    let (target, sample) = match inst.class.opcode {
        Op::DepthAttachmentReadEXT => (Offset::from(DEPTH), inst.id(0)),
        Op::StencilAttachmentReadEXT => (Offset::from(STENCIL), inst.id(0)),
        _ => {
            let image = image_pointer(cx, inst)?;
            let first = cx.module.decoration_word(image.variable.id, None, Decoration::Location);
            let item = image.path.first().copied().unwrap_or(Scalar::ZERO);
            (Offset::from(first.unwrap_or(0)).step(&mut cx.builder, item, 1), inst.id(1))
        }
    };
    let sample = sample.map_or(Ok(Scalar::ZERO), |id| cx.scalar(id))?;
    let vector = Vector {
        format: slots::format(cx.module, inst.ty()?)?,
        count: channel_count(cx, inst.ty()?)?,
    };
    let b = &mut cx.builder;
    let target = target.scalar(b);
    let place = Offset::from(THIS_PIXEL).step(b, target, 1 << 8).step(b, sample, 1).scalar(b);
    let entry = b.and(target, Scalar::constant(15));
    let entry = Offset::from(CONVERSIONS).step(b, entry, 4);
    let (conversion, coverage) =
        (messages::load_words(b, Address::system(entry), 1)[0], messages::preload(b, COVERAGE));
    Ok(vector.receive(b, instruction(Opcode::LdTile, [place, coverage, conversion])))
}
