//! The variables that belong to one thread: those of functions, private ones and outputs.
//!
//! Each scalar is an SSA slot, and an index that is known only at run time becomes a chain of
//! selects, which folding removes if the index turns out to be constant. A variable in which such
//! an index ranges over many scalars lives in thread-local memory instead.

use std::collections::BTreeMap;

use rabench_mali_ir::ir::{Comparison, Field, Instruction, Opcode, Segment, Value};
use rspirv::spirv::{StorageClass, Word};

use super::composite::{Place, RunTimeIndex};
use super::context::{Context, Pointer};
use super::limits;
use super::module::Variable;
use super::ssa::Ssa;
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::{Result, ensure};

/// The most scalars that selects choose from: 256 bytes, as in Mesa.
const SELECTED_SCALARS: usize = 64;

const LOADS: [Opcode; 4] = [Opcode::LoadI32, Opcode::LoadI64, Opcode::LoadI96, Opcode::LoadI128];
const STORES: [Opcode; 4] =
    [Opcode::StoreI32, Opcode::StoreI64, Opcode::StoreI96, Opcode::StoreI128];

/// Which variables are in thread-local memory, and where.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Memory {
    addresses: BTreeMap<Word, usize>,
    bytes: usize,
}

pub(super) struct Variables {
    pub ssa: Ssa,
    /// It grows as accesses show the need. What was lowered before that is then wrong.
    pub memory: Memory,
    /// Which scalars of each output have been stored to.
    stored: BTreeMap<Word, Vec<bool>>,
}

pub(super) fn belongs_to_thread(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Output)
}

impl Variables {
    pub fn new(memory: Memory) -> Self {
        Self { ssa: Ssa::default(), memory, stored: BTreeMap::new() }
    }

    /// Starts the life of `variable`, so that nothing reaches it from an earlier call.
    pub fn declare(&mut self, cx: &mut Context, variable: Variable) -> Result<()> {
        if let Some(initializer) = variable.initializer {
            let scalars = cx.scalars(initializer)?;
            return self.store(cx, &Pointer::to(variable), &scalars);
        }
        for scalar in 0..cx.module.scalar_count(variable.ty)? {
            self.ssa.write(&cx.builder, (variable.id, scalar), Scalar::ZERO);
        }
        Ok(())
    }

    pub fn load(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        let (place, base) = self.locate(cx, pointer)?;
        let (builder, id) = (&mut cx.builder, pointer.variable.id);
        let Some(base) = base else {
            return Ok(place.read(builder, |builder, scalar| self.ssa.read(builder, (id, scalar))));
        };
        let (offset, mut scalars) = (run_time_offset(builder, &place), Scalars::new());
        for start in (0..place.scalars).step_by(LOADS.len()) {
            let opcode = LOADS[(place.scalars - start).min(LOADS.len()) - 1];
            let address = address(builder, offset, base + 4 * (place.start + start));
            scalars.extend(builder.emit_vector(thread_local(opcode, &[address, Scalar::ZERO])));
        }
        Ok(scalars)
    }

    pub fn store(&mut self, cx: &mut Context, pointer: &Pointer, scalars: &[Scalar]) -> Result<()> {
        let (place, base) = self.locate(cx, pointer)?;
        ensure!(scalars.len() == place.scalars, "the value does not fit the variable");
        let (builder, id) = (&mut cx.builder, pointer.variable.id);
        if pointer.class() == StorageClass::Output {
            self.note_stored(id, &place);
        }
        if let Some(base) = base {
            let offset = run_time_offset(builder, &place);
            for (words, start) in scalars.chunks(STORES.len()).zip((0..).step_by(STORES.len())) {
                let address = address(builder, offset, base + 4 * (place.start + start));
                let sources = [builder.collect(words), address, Scalar::ZERO];
                builder.push(thread_local(STORES[words.len() - 1], &sources));
            }
            return Ok(());
        }
        for choice in place.choices(builder) {
            for (slot, &new) in (choice.start..).map(|scalar| (id, scalar)).zip(scalars) {
                let old = choice.condition.map_or(new, |_| self.ssa.read(builder, slot));
                let scalar = choice.select(builder, new, old);
                self.ssa.write(builder, slot, scalar);
            }
        }
        Ok(())
    }

    /// Where `pointer` points in its variable, and the variable's address if it is in memory.
    fn locate(&mut self, cx: &Context, pointer: &Pointer) -> Result<(Place, Option<usize>)> {
        let (Variable { id, ty, .. }, memory) = (pointer.variable, &mut self.memory);
        let place = Place::new(cx.module, ty, &pointer.path)?;
        let is_wide = |index: &RunTimeIndex| index.count * index.stride > SELECTED_SCALARS;
        if place.indices.iter().any(is_wide) && !memory.addresses.contains_key(&id) {
            memory.addresses.insert(id, memory.bytes);
            memory.bytes += (4 * cx.module.scalar_count(ty)?).next_multiple_of(16);
            let limit = limits::THREAD_LOCAL_BYTES;
            ensure!(memory.bytes <= limit, "a thread's arrays take over {} MiB", limit >> 20);
        }
        Ok((place, memory.addresses.get(&id).copied()))
    }

    fn note_stored(&mut self, output: Word, place: &Place) {
        let last = place.indices.iter().map(|index| (index.count - 1) * index.stride);
        let end = place.start + last.sum::<usize>() + place.scalars;
        let stored = self.stored.entry(output).or_default();
        stored.resize(stored.len().max(end), false);
        stored[place.start..end].fill(true);
    }

    /// The outputs that are stored to, with their scalars. Any that no store reaches is undefined.
    pub fn outputs(&mut self, cx: &mut Context) -> Result<Vec<(Variable, Scalars)>> {
        let mut outputs = Vec::new();
        for &variable in &cx.module.variables {
            let Some(stored) = self.stored.remove(&variable.id) else { continue };
            let mut scalars = self.load(cx, &Pointer::to(variable))?;
            for (index, scalar) in scalars.iter_mut().enumerate() {
                if stored.get(index) != Some(&true) {
                    *scalar = Scalar::DONT_CARE;
                }
            }
            outputs.push((variable, scalars));
        }
        Ok(outputs)
    }
}

/// The bytes that the run-time indices add. One that is out of bounds names the last element.
fn run_time_offset(builder: &mut Builder, place: &Place) -> Option<Scalar> {
    let mut total = None;
    for &RunTimeIndex { index, count, stride } in &place.indices {
        let last = Scalar::constant(count as u32 - 1);
        let index = match known(index) {
            Some(_) => last,
            None => builder.emit(
                instruction(Opcode::CselU32, [index, last, index, last]).with(Comparison::Lt),
            ),
        };
        let bytes = builder.imul(index, Scalar::constant(4 * stride as u32));
        total = Some(total.map_or(bytes, |total| builder.iadd(total, bytes)));
    }
    total
}

fn address(builder: &mut Builder, offset: Option<Scalar>, base: usize) -> Scalar {
    let base = Scalar::constant(base as u32);
    offset.map_or(base, |offset| builder.iadd(offset, base))
}

fn thread_local(opcode: Opcode, sources: &[Scalar]) -> Instruction<Value> {
    let access = instruction(opcode, sources.iter().copied());
    access.with(Segment::ThreadLocal).with_immediate(Field::ByteOffset, 0)
}
