//! The epilogue, which hands a vertex or a fragment to the fixed-function hardware.

use rabench_mali_ir::ir::{Field, Format, Modifier, Opcode, Segment, Special};
use rspirv::spirv::{BuiltIn, Decoration};

use super::built_ins::SystemValue;
use super::messages::{COVERAGE, bits_of, half, preload, stage, store_varying};
use super::slots::{Qualifiers, Slot, names, slots};
use crate::builder::{Builder, Scalar, Scalars, instruction};
use crate::math::Bits;
use crate::spirv::context::Context;
use crate::spirv::module::{Module, Variable};
use crate::{Error, Result, ensure};

/// One for each render target.
const BLEND_DESCRIPTORS: [Special; 8] = {
    use Special::*;
    [
        BlendDescriptor0,
        BlendDescriptor1,
        BlendDescriptor2,
        BlendDescriptor3,
        BlendDescriptor4,
        BlendDescriptor5,
        BlendDescriptor6,
        BlendDescriptor7,
    ]
};

/// The slots of `variable`, each with its part of `scalars`: none, if it was never written.
fn contents<'a>(
    module: &Module,
    variable: &Variable,
    mut scalars: &'a [Scalar],
) -> Result<Vec<(Slot, &'a [Scalar])>> {
    let qualifiers = Qualifiers::default().with(module, variable.id, None);
    let fill = |slot: Slot| {
        let own = scalars.split_off(..slot.vector.count).unwrap_or(&[]);
        (slot, if own.iter().all(|&scalar| scalar == Scalar::DONT_CARE) { &[] } else { own })
    };
    Ok(slots(module, variable.ty, qualifiers)?.into_iter().map(fill).collect())
}

pub(super) fn vertex(cx: &mut Context, outputs: &[(Variable, Scalars)]) -> Result<()> {
    let mut written = Vec::new();
    for (variable, scalars) in outputs {
        let slots = contents(cx.module, variable, scalars)?;
        if let Some(reflection) = &mut cx.reflection {
            let names = names(cx.module, variable)?
                .into_iter()
                .zip(&slots)
                .filter(|(_, it)| !it.1.is_empty());
            reflection.outputs.extend(names.map(|(name, _)| name).zip(written.len() as u32..));
        }
        written.extend(slots.into_iter().filter(|(_, scalars)| !scalars.is_empty()));
    }
    let b = &mut cx.builder;
    for (index, (slot, scalars)) in (0..).zip(written) {
        let scalars = match (slot.qualifiers.built_in, scalars) {
            (Some(BuiltIn::Position), &[x, y, z, w]) => &to_window(b, [x, y, z], w),
            _ => scalars,
        };
        let segment = match slot.qualifiers.built_in {
            Some(BuiltIn::Position | BuiltIn::PointSize) => Segment::Position,
            _ => Segment::Varying,
        };
        store_varying(b, index, segment, slot.vector.format, scalars);
    }
    Ok(())
}

/// Mali leaves the perspective division and the viewport transform to the shader.
fn to_window(b: &mut Builder, position: [Scalar; 3], w: Scalar) -> [Scalar; 4] {
    let (scale, offset) = (SystemValue::ViewportScale.load(b), SystemValue::ViewportOffset.load(b));
    let reciprocal = b.floats(Bits::B32).reciprocal(w);
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let divided = b.floats(Bits::B32).mul(position[axis], reciprocal);
        b.floats(Bits::B32).fma(divided, scale[axis], offset[axis])
    });
    [x, y, z, reciprocal]
}

#[derive(Clone, Copy)]
struct Colour {
    format: Format,
    channels: [Scalar; 4],
    is_relaxed: bool,
}

impl Colour {
    fn registers(&self) -> u32 {
        if self.format.is_16_bit() { 2 } else { 4 }
    }

    fn stage(&self, b: &mut Builder) -> Scalar {
        stage(b, &self.channels, bits_of(self.format))
    }

    /// What alpha-to-coverage reads, which it does only for floats.
    fn alpha(&self) -> Scalar {
        match (self.format, self.channels[3]) {
            (Format::F16 | Format::F32, Scalar::DONT_CARE) => Scalar::float(1.0),
            (Format::F16, alpha) => half(alpha, 0),
            (Format::F32, alpha) => alpha,
            _ => Scalar::DONT_CARE,
        }
    }
}

#[derive(Default)]
struct Fragment {
    /// For each render target, its colour and the second one of dual-source blending.
    colours: [[Option<Colour>; 2]; BLEND_DESCRIPTORS.len()],
    depth: Option<Scalar>,
    stencil: Option<Scalar>,
    sample_mask: Option<Scalar>,
    /// Where a variable without a location goes.
    next_target: usize,
}

pub(super) fn fragment(cx: &mut Context, outputs: &[(Variable, Scalars)]) -> Result<()> {
    let mut outputs: Vec<_> = outputs.iter().collect();
    let location = |id| cx.module.decoration_word(id, None, Decoration::Location);
    outputs.sort_by_key(|(variable, _)| location(variable.id).is_none());
    let mut fragment = Fragment::default();
    for (variable, scalars) in outputs {
        fragment.add(cx.module, variable, scalars)?;
    }
    fragment.emit(&mut cx.builder);
    Ok(())
}

impl Fragment {
    fn add(&mut self, module: &Module, variable: &Variable, scalars: &[Scalar]) -> Result<()> {
        let number = |kind| module.decoration_word(variable.id, None, kind).map(|n| n as usize);
        let [source, first] =
            [Decoration::Index, Decoration::Component].map(|kind| number(kind).unwrap_or(0));
        let default = if source == 0 { self.next_target } else { 0 };
        let targets = number(Decoration::Location).unwrap_or(default)..;
        for (target, (slot, scalars)) in targets.zip(contents(module, variable, scalars)?) {
            let Some(&scalar) = scalars.first() else { continue };
            match slot.qualifiers.built_in {
                Some(BuiltIn::FragDepth) => self.depth = Some(scalar),
                Some(BuiltIn::FragStencilRefEXT) => self.stencil = Some(scalar),
                Some(BuiltIn::SampleMask) => _ = self.sample_mask.get_or_insert(scalar),
                Some(name) => return Err(Error::skipped(format!("the built-in {name:?}"))),
                None => {
                    let limit = self.colours.len();
                    ensure!(
                        target < limit,
                        "there are {limit} render targets, so none at {target}"
                    );
                    ensure!(source < 2, "an output's index is 0 or 1, not {source}");
                    ensure!(first + scalars.len() <= 4, "an output has at most 4 components");
                    let (channels, is_relaxed) =
                        ([Scalar::DONT_CARE; 4], module.is_relaxed(variable.id, variable.ty));
                    let blank = Colour { format: slot.vector.format, channels, is_relaxed };
                    let colour = self.colours[target][source].get_or_insert(blank);
                    colour.channels[first..][..scalars.len()].copy_from_slice(scalars);
                    self.next_target = self.next_target.max(target + 1);
                }
            }
        }
        Ok(())
    }

    fn emit(&self, b: &mut Builder) {
        let mut coverage = preload(b, COVERAGE);
        if let Some(mask) = self.sample_mask {
            coverage = b.and(coverage, mask);
        }
        let alpha = self.colours[0][0].map_or(Scalar::float(1.0), |colour| colour.alpha());
        coverage =
            b.op(Opcode::Atest, [coverage, alpha, Scalar::special(Special::AtestParam, false)]);
        if self.depth.or(self.stencil).is_some() {
            let [depth, stencil] =
                [self.depth, self.stencil].map(|value| value.unwrap_or(Scalar::DONT_CARE));
            let written =
                [self.depth.and(Some(Modifier::Depth)), self.stencil.and(Some(Modifier::Stencil))];
            let emit = instruction(Opcode::ZsEmit, [depth, stencil, coverage]);
            coverage =
                b.emit(written.into_iter().flatten().fold(emit, |emit, part| emit.with(part)));
        }
        for (&[colour, second], descriptor) in self.colours.iter().zip(BLEND_DESCRIPTORS) {
            let Some(colour) = colour else { continue };
            let [low, high] = [false, true].map(|high| Scalar::special(descriptor, high));
            let staged = [Some(colour), second].map(|c| c.map_or(Scalar::NULL, |c| c.stage(b)));
            let blend = instruction(Opcode::Blend, [staged[0], coverage, low, high, staged[1]])
                .with(colour.format)
                .with_immediate(Field::SrCount, colour.registers())
                .with_immediate(Field::SrCount2, second.map_or(0, |second| second.registers()));
            let link = b.emit(blend).variable().expect("a result is a value");
            b.program.set_relaxed(link, colour.is_relaxed);
        }
    }
}
