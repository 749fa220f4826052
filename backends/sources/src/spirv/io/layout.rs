//! Where the parts of a value are in memory.

use rspirv::spirv::{Decoration, Word};

use super::slots::format;
use crate::spirv::module::Module;
use crate::spirv::types::TypeKind;
use crate::{Error, Result};

/// A type, with what its surroundings say about its layout.
#[derive(Clone, Copy)]
pub(super) struct Layout<'m> {
    module: &'m Module,
    ty: Word,
    rule: Rule,
}

#[derive(Clone, Copy)]
enum Rule {
    /// Each scalar has a word, and there are no gaps.
    Dense,
    /// Decorations decide. This is what the enclosing member says about matrices.
    Declared { matrix_stride: Option<u32>, is_row_major: bool },
    /// A column of a row-major matrix, whose elements are so many bytes apart.
    Column(u32),
}

/// A scalar in memory.
#[derive(Clone, Copy)]
pub(super) struct StoredScalar {
    /// Its place among the scalars of its value.
    pub index: usize,
    pub offset: u32,
    pub is_half: bool,
}

impl<'m> Layout<'m> {
    /// The layout of shared memory, which is the compiler's to choose.
    pub fn dense(module: &'m Module, ty: Word) -> Self {
        Self { module, ty, rule: Rule::Dense }
    }

    /// The layout of a buffer.
    pub fn declared(module: &'m Module, ty: Word) -> Self {
        Self { module, ty, rule: Rule::Declared { matrix_stride: None, is_row_major: false } }
    }

    pub fn kind(&self) -> Result<&'m TypeKind> {
        self.module.kind(self.ty)
    }

    /// A struct's member, and its offset.
    pub fn member(self, index: u32) -> Result<(Self, u32)> {
        let Self { module, ty, rule } = self;
        let member = module.part_type(ty, Some(index))?;
        if let (Rule::Dense, TypeKind::Struct { members }) = (rule, self.kind()?) {
            let sizes = members[..index as usize].iter().map(|&ty| dense_size(module, ty));
            let offset = sizes.sum::<Result<u64>>()?;
            return Ok((Self { ty: member, ..self }, offset as u32));
        }
        let number = |kind| module.decoration_word(ty, Some(index), kind);
        let rule = Rule::Declared {
            matrix_stride: number(Decoration::MatrixStride),
            is_row_major: module.decoration(ty, Some(index), Decoration::RowMajor).is_some(),
        };
        Ok((Self { module, ty: member, rule }, self.require(number(Decoration::Offset), "Offset")?))
    }

    /// An element of an array or vector, or a column of a matrix, and the distance to the next.
    pub fn element(self) -> Result<(Self, u32)> {
        let element = Self { ty: self.module.part_type(self.ty, None)?, ..self };
        let stride = match (self.rule, self.kind()?) {
            (Rule::Dense, _) => dense_size(self.module, element.ty)? as u32,
            (Rule::Column(stride), _) => stride,
            (_, TypeKind::Vector { .. }) => self.scalar_size()?,
            (Rule::Declared { matrix_stride, is_row_major }, TypeKind::Matrix { .. }) => {
                let stride = self.require(matrix_stride, "MatrixStride")?;
                if is_row_major {
                    return Ok((
                        Self { rule: Rule::Column(stride), ..element },
                        self.scalar_size()?,
                    ));
                }
                stride
            }
            _ => {
                let stride = self.module.decoration_word(self.ty, None, Decoration::ArrayStride);
                self.require(stride, "ArrayStride")?
            }
        };
        Ok((element, stride))
    }

    /// Its scalars, by offset.
    pub fn scalars(self) -> Result<Vec<StoredScalar>> {
        let mut scalars = Vec::with_capacity(self.module.scalar_count(self.ty)?);
        self.append_scalars(0, &mut scalars)?;
        scalars.sort_by_key(|scalar| scalar.offset);
        Ok(scalars)
    }

    fn append_scalars(self, offset: u32, scalars: &mut Vec<StoredScalar>) -> Result<()> {
        let kind = self.kind()?;
        if self.module.ty(self.ty)?.scalars == 0 {
            return Ok(());
        } else if let TypeKind::Struct { members } = kind {
            for index in 0..members.len() as u32 {
                let (member, start) = self.member(index)?;
                member.append_scalars(offset.wrapping_add(start), scalars)?;
            }
        } else if let Some((_, count)) = kind.elements() {
            let (element, stride) = self.element()?;
            for index in 0..count as u32 {
                element.append_scalars(offset.wrapping_add(index.wrapping_mul(stride)), scalars)?;
            }
        } else {
            scalars.push(StoredScalar {
                index: scalars.len(),
                offset,
                is_half: self.scalar_size()? == 2,
            });
        }
        Ok(())
    }

    fn scalar_size(&self) -> Result<u32> {
        Ok(if format(self.module, self.ty)?.is_16_bit() { 2 } else { 4 })
    }

    fn require(&self, number: Option<u32>, decoration: &str) -> Result<u32> {
        let ty = self.ty;
        number.ok_or_else(|| Error::failed(format!("type %{ty} in a buffer has no {decoration}")))
    }
}

/// The bytes of a value in the dense layout, saturating at 16 GiB.
pub(super) fn dense_size(module: &Module, ty: Word) -> Result<u64> {
    Ok(4 * module.ty(ty)?.scalars.min(u32::MAX as usize) as u64)
}

/// Divides `scalars` into the runs that one access can move: up to four neighbours of one size.
pub(super) fn runs(scalars: &[StoredScalar]) -> impl Iterator<Item = &[StoredScalar]> {
    let adjoin = |a: &StoredScalar, b: &StoredScalar| {
        a.is_half == b.is_half && b.offset - a.offset == if a.is_half { 2 } else { 4 }
    };
    scalars.chunk_by(adjoin).flat_map(|neighbours| neighbours.chunks(4))
}
