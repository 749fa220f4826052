//! Runs a compute program on buffers, as a driver would, for tests with known answers.

use rabench_mali_ir::ir::{Buffer, Program};
use rabench_mali_ir::sim::{Inputs, Origin, Place, Space, interpret};

const STEP_LIMIT: u64 = 10_000_000;
/// Where the system buffer has the number of workgroups.
const WORKGROUP_COUNT: u64 = super::built_ins::SystemValue::WorkgroupCount as u64;

/// A compute program and the contents of its buffers.
pub struct Dispatch<'a> {
    program: &'a Program,
    contents: Vec<(Buffer, Vec<u32>)>,
}

impl<'a> Dispatch<'a> {
    /// `program` comes from a source, through any passes.
    pub fn new(program: &'a Program) -> Self {
        Self { program, contents: Vec::new() }
    }

    /// Binds a uniform or storage buffer that holds `words`. An output needs its room, too.
    pub fn bind(self, set: u32, binding: u32, words: impl IntoIterator<Item = u32>) -> Self {
        self.fill(Some((set, binding)), words)
    }

    pub fn push_constants(self, words: impl IntoIterator<Item = u32>) -> Self {
        self.fill(None, words)
    }

    fn fill(mut self, binding: Option<(u32, u32)>, words: impl IntoIterator<Item = u32>) -> Self {
        let mut buffers = self.program.interface.iter().flat_map(|interface| &interface.buffers);
        let buffer = buffers.find(|buffer| buffer.binding == binding);
        self.contents.push((*buffer.expect("the program uses it"), words.into_iter().collect()));
        self
    }

    /// Runs so many workgroups of the declared size along each axis, one after another.
    pub fn run(mut self, groups: [u32; 3]) -> Self {
        let size = self.program.interface.as_ref().and_then(|interface| interface.workgroup_size);
        let [columns, rows, _] = groups;
        for index in 0..groups.iter().product() {
            let mut inputs = self.inputs(groups);
            let group = [index % columns, index / columns % rows, index / columns / rows];
            inputs.set_workgroup(size.expect("it is a compute program"), group);
            inputs.set_warp_size(self.program.isa.warp_size());
            let effects = interpret(self.program, &inputs, STEP_LIMIT).effects.unwrap();
            for &(place, word) in effects.writes() {
                if let Place::Memory { space: Space::Global, address, bytes } = place {
                    self.write(address, bytes, word.bits().expect("what is stored is defined"));
                }
            }
        }
        self
    }

    /// What a buffer holds now.
    pub fn read(&self, set: u32, binding: u32) -> &[u32] {
        let mut contents = self.contents.iter();
        &contents.find(|(buffer, _)| buffer.binding == Some((set, binding))).expect("it is bound").1
    }

    fn inputs(&self, groups: [u32; 3]) -> Inputs {
        let (mut inputs, uniform) = (Inputs::new(0), Origin::Memory(Space::Uniform));
        let start = |number| u64::from(number) << 32;
        inputs.set(uniform, start(Buffer::SYSTEM) + WORKGROUP_COUNT, groups);
        for (buffer, words) in &self.contents {
            let origin = if buffer.is_storage { Origin::Memory(Space::Global) } else { uniform };
            inputs.set(origin, start(buffer.number), words.iter().copied());
            let size = start(Buffer::SYSTEM) + u64::from(Buffer::SIZES + 4 * buffer.number);
            inputs.set(uniform, size, [4 * words.len() as u32]);
        }
        inputs
    }

    fn write(&mut self, address: u64, bytes: u8, bits: u32) {
        let (number, offset) = ((address >> 32) as u32, address as u32 as usize);
        let buffer = self.contents.iter_mut().find(|(buffer, _)| buffer.number == number);
        let (_, words) = buffer.expect("a buffer that is written is bound");
        for (at, byte) in (offset..).zip(bits.to_le_bytes()).take(bytes.into()) {
            let word = words.get_mut(at / 4).expect("a store is within its buffer");
            let mut bytes = word.to_le_bytes();
            bytes[at % 4] = byte;
            *word = u32::from_le_bytes(bytes);
        }
    }
}
