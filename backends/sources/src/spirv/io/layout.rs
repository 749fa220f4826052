//! Where the parts of a value are in memory.

use rspirv::spirv::{Decoration, Word};

use crate::math::Bits;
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
    /// Each number is aligned to its own size.
    Dense,
    /// Each scalar has a word.
    Words,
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
    /// At most 32.
    pub bits: Bits,
}

impl<'m> Layout<'m> {
    /// The layout of shared memory, which is the compiler's to choose.
    pub fn dense(module: &'m Module, ty: Word) -> Self {
        Self { module, ty, rule: Rule::Dense }
    }

    /// The layout of a constant table.
    pub fn words(module: &'m Module, ty: Word) -> Self {
        Self { module, ty, rule: Rule::Words }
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
        if let (Rule::Dense | Rule::Words, TypeKind::Struct { members }) = (rule, self.kind()?) {
            let (mut start, mut end) = (0, 0_u64);
            for &ty in &members[..=index as usize] {
                start = end.next_multiple_of(module.ty(ty)?.alignment.min(4));
                end = start + Self { ty, ..self }.size()?;
            }
            return Ok((Self { ty: member, ..self }, start as u32));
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
            (Rule::Dense | Rule::Words, _) => element.size()? as u32,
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

    /// Its bytes, which may be more than any memory has.
    pub fn size(self) -> Result<u64> {
        let ty = self.module.ty(self.ty)?;
        Ok(match (self.rule, &ty.kind) {
            (Rule::Words, _) => 4 * ty.scalars.min(u32::MAX as usize) as u64,
            (Rule::Declared { .. }, TypeKind::Struct { members }) => {
                let end = |index| {
                    self.member(index).and_then(|(it, start)| Ok(u64::from(start) + it.size()?))
                };
                (0..members.len() as u32)
                    .map(end)
                    .try_fold(0, |most, end| end.map(|end| end.max(most)))?
            }
            (Rule::Declared { .. }, &TypeKind::Array { count, .. }) => {
                u64::from(self.element()?.1) * count as u64
            }
            (Rule::Declared { matrix_stride, .. }, TypeKind::Matrix { .. }) => {
                4 * u64::from(matrix_stride.unwrap_or(0))
            }
            _ => ty.bytes,
        })
    }

    /// Calls `visit` with the name of each scalar, vector and matrix in it, and with its offsets.
    pub fn visit(
        self,
        name: &str,
        offset: u32,
        visit: &mut impl FnMut(&str, Vec<u32>),
    ) -> Result<()> {
        match *self.kind()? {
            TypeKind::Struct { ref members } => (0..members.len() as u32).try_for_each(|index| {
                let (member, start) = self.member(index)?;
                let name = format!("{name}.{}", self.module.member_name(self.ty, index));
                member.visit(name.trim_start_matches('.'), offset.wrapping_add(start), visit)
            }),
            TypeKind::Array { count, .. } => (0..count as u32).try_for_each(|index| {
                let (element, stride) = self.element()?;
                element.visit(
                    &format!("{name}[{index}]"),
                    offset.wrapping_add(index.wrapping_mul(stride)),
                    visit,
                )
            }),
            _ => {
                let mut scalars = Vec::new();
                self.append_scalars(offset, &mut scalars)?;
                visit(name, scalars.iter().map(|scalar| scalar.offset).collect());
                Ok(())
            }
        }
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
            let bits =
                if matches!(self.rule, Rule::Words) { 32 } else { 8 * self.scalar_size()?.min(4) };
            for word in 0..self.module.ty(self.ty)?.scalars as u32 {
                let offset = offset.wrapping_add(4 * word);
                scalars.push(StoredScalar { index: scalars.len(), offset, bits: Bits::of(bits) });
            }
        }
        Ok(())
    }

    fn scalar_size(&self) -> Result<u32> {
        Ok(self.module.bits(self.ty)? / 8)
    }

    fn require(&self, number: Option<u32>, decoration: &str) -> Result<u32> {
        let ty = self.ty;
        number.ok_or_else(|| Error::failed(format!("type %{ty} in a buffer has no {decoration}")))
    }
}

/// Divides `scalars` into the runs that one access can move: up to four neighbours of one size.
pub(super) fn runs(scalars: &[StoredScalar]) -> impl Iterator<Item = &[StoredScalar]> {
    let adjoin = |a: &StoredScalar, b: &StoredScalar| {
        a.bits == b.bits && b.offset - a.offset == a.bits.count() / 8
    };
    scalars.chunk_by(adjoin).flat_map(|neighbours| neighbours.chunks(4))
}
