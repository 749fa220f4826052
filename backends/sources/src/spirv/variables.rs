//! The variables that belong to one thread: those of functions, private ones and outputs.
//!
//! Each scalar is an SSA slot, and an index that is known only at run time becomes a chain of
//! selects, which folding removes if the index turns out to be constant. A variable in which such
//! an index ranges over many scalars lives in thread-local memory instead, unless the pass
//! `arrays` can take it out again.

use std::collections::{BTreeMap, BTreeSet};

use rabench_mali_ir::ir::{Field, Instruction, Opcode, Segment, Value};
use rabench_mali_ir::ssa::{Slot, Ssa};
use rspirv::spirv::{StorageClass, Word};

use super::composite::{Place, RunTimeIndex};
use super::context::{Context, Pointer};
use super::io::messages::access_opcodes;
use super::limits;
use super::module::Variable;
use crate::builder::{Builder, Scalar, Scalars, instruction, known};
use crate::math::Sign;
use crate::{Result, ensure};

/// The most scalars that selects choose from: 256 bytes, as in Mesa.
const SELECTED_SCALARS: usize = 64;

/// The most words that one load or store moves.
const ACCESS_WORDS: usize = 4;

/// Which variables are in thread-local memory, and where.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Memory {
    arrays: BTreeMap<Word, Array>,
    /// The bytes of each, by number.
    pub sizes: Vec<u32>,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Array {
    number: u32,
    address: usize,
}

pub(super) struct Variables {
    pub ssa: Ssa,
    /// It grows as accesses show the need. What was lowered before that is then wrong.
    pub memory: Memory,
    /// Which scalars of each output have been stored to.
    stored: BTreeMap<Word, Vec<bool>>,
    /// The variables that have been loaded from since they were declared.
    loaded: BTreeSet<Word>,
}

pub(super) fn belongs_to_thread(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Output)
}

impl Variables {
    pub fn new(memory: Memory) -> Self {
        Self { ssa: Ssa::default(), memory, stored: BTreeMap::new(), loaded: BTreeSet::new() }
    }

    pub fn read(&mut self, builder: &mut Builder, slot: Slot) -> Scalar {
        self.ssa.read(&mut builder.program, builder.block, slot)
    }

    pub fn was_read(&self, variable: Word) -> bool {
        self.loaded.contains(&variable)
    }

    /// Forgets what an earlier call did with `variable`.
    pub fn forget(&mut self, cx: &mut Context, variable: Word) {
        self.loaded.remove(&variable);
        cx.originals.remove(&variable);
    }

    /// Starts the life of `variable`, so that nothing reaches it from an earlier call.
    pub fn declare(&mut self, cx: &mut Context, variable: Variable) -> Result<()> {
        if let Some(initializer) = variable.initializer {
            let scalars = cx.scalars(initializer)?;
            return self.store(cx, &Pointer::to(variable), &scalars);
        }
        for scalar in 0..cx.module.scalar_count(variable.ty)? {
            self.ssa.write(cx.builder.block, (variable.id, scalar), Scalar::ZERO);
        }
        Ok(())
    }

    pub fn load(&mut self, cx: &mut Context, pointer: &Pointer) -> Result<Scalars> {
        let (place, base) = self.locate(cx, pointer)?;
        let (builder, id) = (&mut cx.builder, pointer.variable.id);
        if self.loaded.insert(id) && cx.module.is_relaxed(id, pointer.variable.ty) {
            self.ssa.relax(id);
        }
        let Some(base) = base else {
            return Ok(place.read(builder, |builder, scalar| self.read(builder, (id, scalar))));
        };
        let (offset, mut scalars) = (run_time_offset(builder, &place), Scalars::new());
        for start in (0..place.scalars).step_by(ACCESS_WORDS) {
            let [load, _] = access_opcodes(4 * (place.scalars - start).min(ACCESS_WORDS));
            let address = address(builder, offset, base.address + 4 * (place.start + start));
            scalars.extend(builder.emit_vector(thread_local(load, base, &[address, Scalar::ZERO])));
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
            for (words, start) in scalars.chunks(ACCESS_WORDS).zip((0..).step_by(ACCESS_WORDS)) {
                let address = address(builder, offset, base.address + 4 * (place.start + start));
                let sources = [builder.collect(words), address, Scalar::ZERO];
                let [_, store] = access_opcodes(4 * words.len());
                builder.push(thread_local(store, base, &sources));
            }
            return Ok(());
        }
        for choice in place.choices(builder) {
            for (slot, &new) in (choice.start..).map(|scalar| (id, scalar)).zip(scalars) {
                let old = choice.condition.map_or(new, |_| self.read(builder, slot));
                let scalar = choice.select(builder, new, old);
                self.ssa.write(builder.block, slot, scalar);
            }
        }
        Ok(())
    }

    /// Where `pointer` points in its variable, and the variable's address if it is in memory.
    fn locate(&mut self, cx: &Context, pointer: &Pointer) -> Result<(Place, Option<Array>)> {
        let (Variable { id, ty, .. }, memory) = (pointer.variable, &mut self.memory);
        let place = Place::new(cx.module, ty, &pointer.path)?;
        let is_wide = |index: &RunTimeIndex| index.count * index.stride > SELECTED_SCALARS;
        if place.indices.iter().any(is_wide) && !memory.arrays.contains_key(&id) {
            let (number, bytes) = (memory.sizes.len() as u32, 4 * cx.module.scalar_count(ty)?);
            memory.arrays.insert(id, Array { number, address: memory.bytes });
            memory.sizes.push(bytes as u32);
            memory.bytes += bytes.next_multiple_of(16);
            let limit = limits::THREAD_LOCAL_BYTES;
            ensure!(memory.bytes <= limit, "a thread's arrays take over {} MiB", limit >> 20);
        }
        Ok((place, memory.arrays.get(&id).copied()))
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
            None => builder.imin(Sign::Unsigned, index, last),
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

fn thread_local(opcode: Opcode, array: Array, sources: &[Scalar]) -> Instruction<Value> {
    let access = instruction(opcode, sources.iter().copied());
    access
        .with(Segment::ThreadLocal)
        .with_immediate(Field::ByteOffset, 0)
        .with_immediate(Field::Index, array.number)
}
