//! SPIR-V's types, and how their values flatten into scalars.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Dim, Op, StorageClass, Word};

use super::operands::Operands;
use super::{Module, limits};
use crate::builder::known;
use crate::{Error, Result, ensure};

/// More than any memory has, and little enough to add to.
const MOST_BYTES: u64 = 1 << 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: TypeKind,
    /// How many scalars a value of it has, saturating. Opaque types and run-time arrays have none.
    pub scalars: usize,
    /// The bytes that it takes where each number is aligned to its own size, saturating.
    pub bytes: u64,
    pub alignment: u64,
    depth: usize,
}

/// The parts of a type are the ids of earlier types, so none contains itself, except
/// through a pointer into a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum TypeKind {
    Void,
    Bool,
    Int { bits: u32, signed: bool },
    Float { bits: u32 },
    Vector { element: Word, count: usize },
    Matrix { column: Word, columns: usize },
    Array { element: Word, count: usize },
    RuntimeArray { element: Word },
    Struct { members: Vec<Word> },
    Pointer { class: StorageClass, pointee: Word },
    Image(ImageType),
    Sampler,
    SampledImage { image: Word },
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ImageType {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Whether it is read and written without a sampler.
    pub storage: bool,
}

impl TypeKind {
    /// The type and number of the elements of a vector or array, or of the columns of a matrix.
    pub fn elements(&self) -> Option<(Word, usize)> {
        match *self {
            Self::Vector { element, count } | Self::Array { element, count } => {
                Some((element, count))
            }
            Self::Matrix { column, columns } => Some((column, columns)),
            _ => None,
        }
    }

    fn parts(&self) -> &[Word] {
        match self {
            Self::Vector { element, .. }
            | Self::Matrix { column: element, .. }
            | Self::Array { element, .. }
            | Self::RuntimeArray { element } => std::slice::from_ref(element),
            Self::Struct { members } => members,
            _ => &[],
        }
    }
}

impl Module {
    /// The type that an `OpType…` declares.
    pub(super) fn read_type(&self, declaration: &Instruction) -> Result<Type> {
        let kind = self.read_kind(declaration)?;
        let (mut scalars, mut depth, mut bytes, mut alignment) = (0_usize, 0, 0_u64, 1);
        for &part in kind.parts() {
            let part = self.ty(part)?;
            scalars = scalars.saturating_add(part.scalars);
            depth = depth.max(part.depth + 1);
            bytes = (bytes.next_multiple_of(part.alignment) + part.bytes).min(MOST_BYTES);
            alignment = alignment.max(part.alignment);
        }
        ensure!(depth <= limits::TYPE_DEPTH, "types nest more than {} deep", limits::TYPE_DEPTH);
        let number =
            |bits: u32| (bits.div_ceil(32) as usize, u64::from(bits / 8), u64::from(bits / 8));
        let count = kind.elements().map_or(1, |(_, count)| count);
        let (scalars, bytes, alignment) = match kind {
            TypeKind::Bool => number(32),
            TypeKind::Int { bits, .. } | TypeKind::Float { bits } => number(bits),
            TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => number(64),
            TypeKind::RuntimeArray { .. } => (0, 0, alignment),
            _ => {
                let bytes = bytes.next_multiple_of(alignment).saturating_mul(count as u64);
                (scalars.saturating_mul(count), bytes.min(MOST_BYTES), alignment)
            }
        };
        Ok(Type { kind, scalars, bytes, alignment, depth })
    }

    fn read_kind(&self, declaration: &Instruction) -> Result<TypeKind> {
        let earlier = |index| declaration.id(index).and_then(|id| self.ty(id).map(|_| id));
        Ok(match declaration.class.opcode {
            Op::TypeVoid => TypeKind::Void,
            Op::TypeBool => TypeKind::Bool,
            Op::TypeInt => TypeKind::Int {
                bits: number_bits(declaration, "integers")?,
                signed: declaration.literal(1)? != 0,
            },
            Op::TypeFloat if declaration.operands.len() > 1 => {
                return Err(Error::skipped("floats in other encodings than IEEE 754"));
            }
            Op::TypeFloat => TypeKind::Float { bits: number_bits(declaration, "floats")? },
            Op::TypeVector => {
                let (element, count) = (earlier(0)?, declaration.literal(1)? as usize);
                let part = self.ty(element)?;
                ensure!(part.depth == 0 && part.scalars > 0, "a vector's elements are scalars");
                ensure!((2..=4).contains(&count), "a vector has 2 to 4 elements, not {count}");
                TypeKind::Vector { element, count }
            }
            Op::TypeMatrix => {
                let (column, columns) = (earlier(0)?, declaration.literal(1)? as usize);
                let is_vector = matches!(self.kind(column)?, TypeKind::Vector { .. });
                ensure!(is_vector, "a matrix's columns are vectors");
                ensure!((2..=4).contains(&columns), "a matrix has 2 to 4 columns, not {columns}");
                TypeKind::Matrix { column, columns }
            }
            Op::TypeArray => {
                let length = self.constant(declaration.id(1)?)?.first().copied().and_then(known);
                // Specialisation leaves no items in an array that its settings have no use for.
                let count = length.unwrap_or(0).max(1) as usize;
                TypeKind::Array { element: earlier(0)?, count }
            }
            Op::TypeRuntimeArray => TypeKind::RuntimeArray { element: earlier(0)? },
            Op::TypeStruct => {
                let members = (0..declaration.operands.len()).map(earlier);
                TypeKind::Struct { members: members.collect::<Result<_>>()? }
            }
            Op::TypePointer => match declaration.operands[..] {
                [Operand::StorageClass(class @ StorageClass::PhysicalStorageBuffer), _] => {
                    TypeKind::Pointer { class, pointee: declaration.id(1)? }
                }
                [Operand::StorageClass(class), _] => {
                    TypeKind::Pointer { class, pointee: earlier(1)? }
                }
                _ => return Err(Error::failed("a pointer has a storage class")),
            },
            Op::TypeImage => match declaration.operands[..] {
                [_, Operand::Dim(dim), ..] => TypeKind::Image(ImageType {
                    dim,
                    arrayed: declaration.literal(3)? != 0,
                    multisampled: declaration.literal(4)? != 0,
                    storage: declaration.literal(5)? == 2,
                }),
                _ => return Err(Error::failed("an image has a dimension")),
            },
            Op::TypeSampler => TypeKind::Sampler,
            Op::TypeSampledImage => TypeKind::SampledImage { image: earlier(0)? },
            Op::TypeFunction => TypeKind::Function,
            // What it points to is filled in by its own declaration.
            Op::TypeForwardPointer => {
                TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, pointee: 0 }
            }
            Op::TypeAccelerationStructureKHR | Op::TypeRayQueryKHR => {
                return Err(Error::skipped("ray tracing"));
            }
            _ => return Err(declaration.unsupported()),
        })
    }

    /// How many scalars a value of type `ty` has, if that is within the limit.
    pub fn scalar_count(&self, ty: Word) -> Result<usize> {
        let (count, limit) = (self.ty(ty)?.scalars, limits::VALUE_SCALARS);
        ensure!(count <= limit, "a value or variable has more than {limit} scalars");
        Ok(count)
    }

    /// The type of part `index` of a composite, or of any element if the index is not constant. An
    /// array's index is not checked against its length.
    pub fn part_type(&self, composite: Word, index: Option<u32>) -> Result<Word> {
        let kind = self.kind(composite)?;
        let position = match kind {
            TypeKind::Struct { .. } => index.map(|index| index as usize),
            _ => Some(0),
        };
        let part = position.and_then(|position| kind.parts().get(position));
        part.copied().ok_or_else(|| Error::failed(format!("type %{composite} has no such part")))
    }

    /// The type of part `index` of a composite, and how many scalars come before that part.
    pub fn part(&self, composite: Word, index: u32) -> Result<(Word, usize)> {
        let (part, index) = (self.part_type(composite, Some(index))?, index as usize);
        let kind = self.kind(composite)?;
        let offset = if let TypeKind::Struct { members } = kind {
            members[..index].iter().map(|&member| self.scalar_count(member)).sum::<Result<_>>()?
        } else {
            let count = kind.elements().map_or(0, |(_, count)| count);
            ensure!(index < count, "type %{composite} has no element {index}");
            index * self.scalar_count(part)?
        };
        Ok((part, offset))
    }

    /// The type of the scalars of a scalar, vector, matrix or array of those.
    pub fn scalar_kind(&self, ty: Word) -> Result<&TypeKind> {
        let mut kind = self.kind(ty)?;
        while let Some((element, _)) = kind.elements() {
            kind = self.kind(element)?;
        }
        Ok(kind)
    }

    /// The storage class of a pointer type, and the type to which it points.
    pub fn pointer_type(&self, ty: Word) -> Result<(StorageClass, Word)> {
        match *self.kind(ty)? {
            TypeKind::Pointer { class, pointee } => Ok((class, pointee)),
            _ => Err(Error::failed(format!("type %{ty} is not a pointer"))),
        }
    }
}

fn number_bits(declaration: &Instruction, numbers: &str) -> Result<u32> {
    match declaration.literal(0)? {
        bits @ (16 | 32 | 64) => Ok(bits),
        8 if numbers == "integers" => Ok(8),
        bits => Err(Error::failed(format!("{numbers} cannot have {bits} bits"))),
    }
}
