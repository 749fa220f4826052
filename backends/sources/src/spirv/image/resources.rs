//! Numbers images and samplers, and reads what the driver says of each image.

use std::collections::BTreeMap;

use rspirv::spirv::{Dim, Word};

use super::lookup::Shape;
use crate::builder::{Builder, Scalar, Scalars};
use crate::math::Sign;
use crate::spirv::context::{Context, Pointer};
use crate::spirv::io::messages::{self, Address, Offset};
use crate::spirv::module::Module;
use crate::spirv::types::{ImageType, TypeKind};
use crate::{Error, Result, ensure};

/// The numbers that an array without a length takes.
const UNSIZED_ARRAY: u32 = 1 << 12;
/// The most numbers of each kind.
const NUMBERS: u32 = 1 << 24;

/// Where the records start in the driver's uniform buffer, beyond the sizes of any buffers. Those
/// of textures and of storage images alternate.
/// Each has up to three words of size, then the counts of levels and of samples.
pub(super) const RECORDS: u32 = 1 << 31;
const RECORD_BYTES: u32 = 32;
const LEVELS: u32 = 12;
const SAMPLES: u32 = 16;

/// Variables are numbered as they are first used, since low numbers allow shorter instructions.
#[derive(Default)]
pub(super) struct Tables {
    first: BTreeMap<Word, u32>,
    textures: u32,
    samplers: u32,
    storage_images: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Image {
    pub ty: ImageType,
    pub shape: Shape,
    /// Its place among the textures or among the storage images.
    pub number: Scalar,
}

impl Tables {
    pub fn image(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Image> {
        let ty = match *cx.module.kind(pointer.ty)? {
            TypeKind::SampledImage { image } => image,
            _ => pointer.ty,
        };
        let TypeKind::Image(ty) = *cx.module.kind(ty)? else {
            return Err(Error::failed(format!("type %{ty} is not an image")));
        };
        let shape = match ty.dim {
            Dim::Dim1D | Dim::DimBuffer => Shape::Line,
            Dim::Dim2D | Dim::DimRect | Dim::DimSubpassData => Shape::Plane,
            Dim::Dim3D => Shape::Volume,
            Dim::DimCube => Shape::Cube,
            _ => return Err(Error::skipped("tile images")),
        };
        ensure!(!(ty.arrayed && shape == Shape::Volume), "a 3D image cannot have layers");
        Ok(Image { ty, shape, number: self.number(cx, pointer)? })
    }

    /// The number of an image or a sampler. One that is both has the same in both tables.
    pub fn number(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalar> {
        let (module, mut ty) = (cx.module, pointer.variable.ty);
        let (mut number, count) = (Offset::default(), element_count(module, ty)?);
        let first = self.first(pointer.variable.id, module.kind(pointer.ty)?, count)?;
        if let Some((reflection, name)) =
            cx.reflection.as_mut().zip(module.name(pointer.variable.id))
        {
            reflection.images.insert(name.to_owned(), first);
        }
        for &index in &pointer.path {
            ty = module.part_type(ty, None)?;
            number = number.step(&mut cx.builder, index, element_count(module, ty)?);
        }
        Ok(number.plus(first).scalar(&mut cx.builder))
    }

    /// The first number of `variable`, which holds `count` things of this `kind`.
    fn first(&mut self, variable: Word, kind: &TypeKind, count: u32) -> Result<u32> {
        if let Some(&first) = self.first.get(&variable) {
            return Ok(first);
        }
        let tables = match kind {
            TypeKind::Sampler => vec![&mut self.samplers],
            TypeKind::SampledImage { .. } => vec![&mut self.textures, &mut self.samplers],
            TypeKind::Image(ty) if is_storage(ty) => vec![&mut self.storage_images],
            _ => vec![&mut self.textures],
        };
        let first = tables.iter().fold(0, |first, used| first.max(**used));
        ensure!(count <= NUMBERS - first, "the shader has over {NUMBERS} images or samplers");
        tables.into_iter().for_each(|used| *used = first + count);
        self.first.insert(variable, first);
        Ok(first)
    }
}

/// How many images or samplers a variable of type `ty` holds, saturating.
fn element_count(module: &Module, ty: Word) -> Result<u32> {
    let (element, count) = match *module.kind(ty)? {
        TypeKind::Array { element, count } => (element, count as u32),
        TypeKind::RuntimeArray { element } => (element, UNSIZED_ARRAY),
        TypeKind::Struct { .. } => return Err(Error::skipped("images and samplers in structs")),
        _ => return Ok(1),
    };
    Ok(element_count(module, element)?.saturating_mul(count))
}

/// A subpass input is declared like a storage image, but is read as a texture.
fn is_storage(ty: &ImageType) -> bool {
    ty.storage && ty.dim != Dim::DimSubpassData
}

impl Image {
    pub fn is_storage(&self) -> bool {
        is_storage(&self.ty)
    }

    /// The extents of its first level, and then how many layers it has, if any.
    pub fn size(&self, b: &mut Builder) -> Scalars {
        self.record(b, 0, self.shape.extents() + usize::from(self.ty.arrayed))
    }

    pub fn size_at(&self, b: &mut Builder, level: Scalar) -> Scalars {
        let mut size = self.size(b);
        if level != Scalar::ZERO {
            for extent in &mut size[..self.shape.extents()] {
                let halved = b.shr(*extent, level);
                *extent = b.imax(Sign::Unsigned, halved, Scalar::constant(1));
            }
        }
        size
    }

    pub fn levels(&self, b: &mut Builder) -> Scalar {
        self.record(b, LEVELS, 1)[0]
    }

    pub fn samples(&self, b: &mut Builder) -> Scalar {
        self.record(b, SAMPLES, 1)[0]
    }

    fn record(&self, b: &mut Builder, field: u32, words: usize) -> Scalars {
        let start = Offset::from(RECORDS + RECORD_BYTES * u32::from(self.is_storage()) + field);
        let address = Address::system(start.step(b, self.number, 2 * RECORD_BYTES));
        messages::load_words(b, address, words)
    }
}
