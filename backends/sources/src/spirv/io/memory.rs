//! Uniform, push-constant and storage buffers, and the memory that a workgroup shares.
//!
//! Each buffer has a number, which is the upper word of its addresses. Numbers go by variable, as
//! bindings can be missing or left at a default.

use std::collections::BTreeMap;

use rabench_mali_ir::ir::{Buffer, Opcode, Segment};
use rspirv::spirv::{Decoration, StorageClass, Word};

use super::built_ins::local_index;
use super::layout::{Layout, dense_size, runs};
use super::messages::{self, Address, Offset};
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::spirv::context::{Context, Pointer};
use crate::spirv::module::{Module, Variable};
use crate::spirv::types::TypeKind;
use crate::{Error, Result, ensure};

/// The most bytes that a workgroup may share.
const SHARED_LIMIT: u64 = 1 << 20;
/// The most buffers that an array may have, and how many one without a length is taken to have.
const BUFFER_ARRAY_LIMIT: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Memory {
    buffers: BTreeMap<Word, Buffer>,
    /// How many numbers buffers have taken.
    numbers: u32,
    /// The offset of each shared variable.
    shared: BTreeMap<Word, u32>,
    shared_size: u64,
}

impl Memory {
    pub fn into_buffers(self) -> Vec<Buffer> {
        self.buffers.into_values().collect()
    }

    pub fn load(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        let (address, layout) = self.locate(cx, pointer)?;
        let stored = layout.scalars()?;
        let mut scalars = Scalars::from_elem(Scalar::DONT_CARE, stored.len());
        for run in runs(&stored) {
            let load = if run[0].is_half { messages::load_halves } else { messages::load_words };
            let loaded = load(&mut cx.builder, address.plus(run[0].offset), run.len());
            run.iter().zip(loaded).for_each(|(place, scalar)| scalars[place.index] = scalar);
        }
        Ok(scalars)
    }

    pub fn store(&mut self, cx: &mut Context, pointer: &Pointer, value: &[Scalar]) -> Result<()> {
        let (address, layout) = self.locate(cx, pointer)?;
        check_writable(address)?;
        let stored = layout.scalars()?;
        ensure!(stored.len() == value.len(), "the value is not of the type that is pointed to");
        for run in runs(&stored) {
            let scalars: Scalars = run.iter().map(|scalar| value[scalar.index]).collect();
            messages::store(&mut cx.builder, address.plus(run[0].offset), &scalars, run[0].is_half);
        }
        Ok(())
    }

    /// The address of the word that an atomic operation updates.
    pub fn writable(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Address> {
        let (address, layout) = self.locate(cx, pointer)?;
        check_writable(address)?;
        match layout.kind()? {
            TypeKind::Int { bits: 32, .. } | TypeKind::Float { bits: 32 } => Ok(address),
            _ => Err(Error::skipped("atomics on anything but 32-bit numbers")),
        }
    }

    /// How many elements of `array` fit in the rest of its buffer.
    pub fn array_length(&mut self, cx: &mut Context, array: &Pointer) -> Result<Scalar> {
        let (address, layout) = self.locate(cx, array)?;
        let (_, stride) = layout.element()?;
        ensure!(stride > 0, "an array's stride is not zero");
        let b = &mut cx.builder;
        let entry = Offset::from(Buffer::SIZES).step(b, address.buffer, 4);
        let (size, start) =
            (messages::load_words(b, Address::system(entry), 1)[0], address.offset.scalar(b));
        let bytes = b.isub(size, start);
        Ok(b.unsigned_quotient([bytes, Scalar::constant(stride)]))
    }

    /// Zeroes the shared variables that have an initialiser, which can only be null. The
    /// invocations take a word each in turn, and padding spares them a test for the end.
    pub fn clear_shared(&mut self, cx: &mut Context, workgroup: [u32; 3]) -> Result<()> {
        for variable in &cx.module.variables {
            if variable.class == StorageClass::Workgroup && variable.initializer.is_some() {
                self.shared_address(cx.module, *variable)?;
            }
        }
        if self.shared_size == 0 {
            return Ok(());
        }
        let (b, round) = (&mut cx.builder, 4 * workgroup.iter().product::<u32>());
        self.shared_size = self.shared_size.next_multiple_of(round.into());
        let index = local_index(b, workgroup);
        let first = shared(Offset::default().step(b, index, 4));
        for offset in (0..self.shared_size as u32).step_by(round as usize) {
            messages::store(b, first.plus(offset), &[Scalar::ZERO], false);
        }
        b.push(instruction(Opcode::Barrier, []));
        Ok(())
    }

    fn locate<'m>(
        &mut self,
        cx: &mut Context<'m>,
        pointer: &Pointer,
    ) -> Result<(Address, Layout<'m>)> {
        let (module, b, variable) = (cx.module, &mut cx.builder, pointer.variable);
        let mut path = &pointer.path[..];
        let (mut address, mut layout) = match variable.class {
            StorageClass::Workgroup => {
                (self.shared_address(module, variable)?, Layout::dense(module, variable.ty))
            }
            StorageClass::Uniform | StorageClass::PushConstant | StorageClass::StorageBuffer => {
                self.block(module, b, variable, &mut path)?
            }
            StorageClass::Input => return Err(Error::failed("an input cannot be written")),
            class => return Err(Error::skipped(format!("numbers of storage class {class:?}"))),
        };
        for &index in path {
            (layout, address.offset) = match (layout.kind()?, known(index)) {
                (TypeKind::Struct { .. }, Some(member)) => {
                    let (member, offset) = layout.member(member)?;
                    (member, address.offset.plus(offset))
                }
                _ => {
                    let (element, stride) = layout.element()?;
                    (element, address.offset.step(b, index, stride))
                }
            };
        }
        Ok((address, layout))
    }

    fn shared_address(&mut self, module: &Module, variable: Variable) -> Result<Address> {
        if !self.shared.contains_key(&variable.id) {
            self.shared.insert(variable.id, self.shared_size as u32);
            self.shared_size += dense_size(module, variable.ty)?.next_multiple_of(16);
            ensure!(self.shared_size <= SHARED_LIMIT, "shared memory exceeds {SHARED_LIMIT} bytes");
        }
        Ok(shared(self.shared[&variable.id].into()))
    }

    /// The start of the buffer in `variable`. If that has an array of them, `path` gives up the
    /// indices that choose one.
    fn block<'m>(
        &mut self,
        module: &'m Module,
        b: &mut Builder,
        variable: Variable,
        path: &mut &[Scalar],
    ) -> Result<(Address, Layout<'m>)> {
        let (mut ty, mut count, mut choice) = (variable.ty, 1_usize, Offset::default());
        loop {
            let (element, length) = match *module.kind(ty)? {
                TypeKind::Array { element, count } => (element, count),
                TypeKind::RuntimeArray { element } => (element, BUFFER_ARRAY_LIMIT),
                _ => break,
            };
            let Some(&index) = path.split_off_first() else {
                return Err(Error::skipped("copies of whole arrays of buffers"));
            };
            let outer = choice.scalar(b);
            choice = Offset::default().step(b, outer, length as u32).step(b, index, 1);
            (ty, count) = (element, count.saturating_mul(length));
        }
        ensure!(count <= BUFFER_ARRAY_LIMIT, "an array has more than {BUFFER_ARRAY_LIMIT} buffers");
        let buffer = *self.buffers.entry(variable.id).or_insert_with(|| {
            let decoration = |kind| module.decoration_word(variable.id, None, kind);
            let set = decoration(Decoration::DescriptorSet).unwrap_or(0);
            let number = self.numbers.saturating_add(Buffer::SYSTEM + 1);
            self.numbers = self.numbers.saturating_add(count as u32);
            Buffer {
                binding: decoration(Decoration::Binding).map(|binding| (set, binding)),
                is_storage: variable.class == StorageClass::StorageBuffer
                    || module.decoration(ty, None, Decoration::BufferBlock).is_some(),
                number,
            }
        });
        let address = Address {
            segment: (!buffer.is_storage).then_some(Segment::Uniform),
            buffer: choice.plus(buffer.number).scalar(b),
            offset: Offset::default(),
        };
        Ok((address, Layout::declared(module, ty)))
    }
}

fn shared(offset: Offset) -> Address {
    Address { segment: Some(Segment::Workgroup), buffer: Scalar::ZERO, offset }
}

fn check_writable(address: Address) -> Result<()> {
    ensure!(address.segment != Some(Segment::Uniform), "a uniform cannot be written");
    Ok(())
}
