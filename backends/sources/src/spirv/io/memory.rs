//! Uniform, push-constant and storage buffers, and the memory that a workgroup shares.
//!
//! Each buffer has a number, which is the upper word of its addresses. Numbers go by variable, as
//! bindings can be missing or left at a default.

use std::collections::BTreeMap;

use rabench_mali_ir::ir::{Buffer, Interface, Opcode, Segment};
use rspirv::spirv::{Decoration, StorageClass, Word};

use super::built_ins::local_index;
use super::layout::{Layout, runs};
use super::messages::{self, Address, Offset};
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::math::Bits;
use crate::spirv::context::{Base, Context, Pointer};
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
    /// The words of the constant tables, and the offset of each by its constant.
    tables: Vec<u32>,
    table_offsets: BTreeMap<Word, u32>,
}

impl Memory {
    pub fn describe(self, cx: &mut Context) -> Result<()> {
        for (&id, buffer) in self.buffers.iter().filter(|(_, buffer)| !buffer.is_storage) {
            let Some(reflection) = &mut cx.reflection else { break };
            let (module, ty) = (cx.module, cx.module.variable(id)?.ty);
            let has_instance = module.name(id).is_some_and(|name| !name.is_empty());
            let name = module.name(ty).filter(|_| has_instance).unwrap_or("");
            let mut note = |name: &str, offsets: Vec<u32>| {
                let addresses =
                    offsets.into_iter().map(|it| u64::from(buffer.number) << 32 | u64::from(it));
                reflection.uniforms.insert(name.to_owned(), addresses.collect());
            };
            if matches!(module.kind(ty)?, TypeKind::Struct { .. }) {
                Layout::declared(module, ty).visit(name, 0, &mut note)?;
            }
        }
        let interface: &mut Interface = cx.builder.program.interface.get_or_insert_default();
        (interface.buffers, interface.tables) = (self.buffers.into_values().collect(), self.tables);
        Ok(())
    }

    /// The two words of the address of what `pointer` points to in a buffer.
    pub fn address(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        let (address, _) = self.locate(cx, pointer)?;
        Ok(Scalars::from_slice(&[address.offset.scalar(&mut cx.builder), address.buffer]))
    }

    pub fn load(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        let (address, layout) = self.locate(cx, pointer)?;
        let stored = layout.scalars()?;
        let mut scalars = Scalars::from_elem(Scalar::DONT_CARE, stored.len());
        for run in runs(&stored) {
            let loaded = messages::load(
                &mut cx.builder,
                address.plus(run[0].offset),
                run.len(),
                run[0].bits,
            );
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
            messages::store(&mut cx.builder, address.plus(run[0].offset), &scalars, run[0].bits);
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
            messages::store(b, first.plus(offset), &[Scalar::ZERO], Bits::B32);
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
            _ if pointer.base == Base::Table => {
                (self.table_address(module, variable.id)?, Layout::words(module, variable.ty))
            }
            StorageClass::PhysicalStorageBuffer => {
                let from_base =
                    Address { segment: None, buffer: Scalar::ZERO, offset: Offset::default() };
                (from_base, Layout::declared(module, variable.ty))
            }
            StorageClass::Workgroup => {
                (self.shared_address(module, variable)?, shared_layout(module, variable))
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
        if let Base::Address(base) = pointer.base {
            let offset = address.offset.scalar(b);
            let [low, high] = if offset == Scalar::ZERO {
                base
            } else {
                b.wide_add(base, [offset, Scalar::ZERO])
            };
            (address.offset, address.buffer) = (Offset::default().step(b, low, 1), high);
        }
        Ok((address, layout))
    }

    fn table_address(&mut self, module: &Module, constant: Word) -> Result<Address> {
        let scalars = module.constant(constant)?;
        let offset = *self.table_offsets.entry(constant).or_insert_with(|| {
            let start = self.tables.len();
            self.tables.extend(scalars.iter().map(|&scalar| known(scalar).unwrap_or(0)));
            4 * start as u32
        });
        Ok(Address { buffer: Scalar::constant(Buffer::TABLES), ..Address::system(offset.into()) })
    }

    fn shared_address(&mut self, module: &Module, variable: Variable) -> Result<Address> {
        if !self.shared.contains_key(&variable.id) {
            // Blocks all start at one address.
            let overlaps = |it: &&Variable| {
                it.id == variable.id
                    || is_shared_block(module, **it) && is_shared_block(module, variable)
            };
            let start = self.shared_size;
            for &other in module.variables.iter().filter(overlaps) {
                self.shared.insert(other.id, start as u32);
                let size = shared_layout(module, other).size()?.min(2 * SHARED_LIMIT);
                self.shared_size = self.shared_size.max(start + size.next_multiple_of(16));
            }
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

fn is_shared_block(module: &Module, variable: Variable) -> bool {
    variable.class == StorageClass::Workgroup
        && module.decoration(variable.ty, None, Decoration::Block).is_some()
}

fn shared_layout(module: &Module, variable: Variable) -> Layout<'_> {
    let layout = if is_shared_block(module, variable) { Layout::declared } else { Layout::dense };
    layout(module, variable.ty)
}

fn shared(offset: Offset) -> Address {
    Address { segment: Some(Segment::Workgroup), buffer: Scalar::ZERO, offset }
}

fn check_writable(address: Address) -> Result<()> {
    ensure!(address.segment != Some(Segment::Uniform), "a uniform cannot be written");
    Ok(())
}
