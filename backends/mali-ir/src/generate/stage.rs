//! How each stage gets its inputs and delivers its outputs.

use rabench_allocators::Reg;

use super::draft::{
    ATTRIBUTE_TABLE, Draft, buffered_varying, load_opcode, operation, sized, store_opcode,
};
use super::generator::Generator;
use crate::ir::{
    Comparison, Field, Format, Instruction, Isa, Modifier, Opcode, Source, Special, Stage, Update,
    Value,
};

/// The uniform slots with the addresses of a compute program's buffers.
const INPUT_BUFFER: u16 = 0;
const OUTPUT_BUFFER: u16 = 1;
/// A compute thread has 2 to this power bytes of each buffer to itself: 16 vectors.
const THREAD_STRIDE_LOG2: u32 = 8;

impl Generator {
    /// Reads the preloaded registers, and a first input.
    pub(super) fn prologue(&mut self) {
        let preloads: &[u8] = match (self.settings.stage, self.settings.isa) {
            // The vertex id and the instance id, on Valhall after the index of the output buffer.
            (Stage::Vertex, Isa::Bifrost) => &[61, 62],
            (Stage::Vertex, Isa::Valhall) => &[59, 60, 61],
            // The coverage mask, and the samples that varying loads read.
            (Stage::Fragment, Isa::Valhall) => &[60, 61],
            // The coverage mask, or the global id.
            _ => &[60],
        };
        for &number in preloads {
            let input = self.define(operation(Opcode::MovI32, [Source::preload(Reg(number))]));
            self.integers.push(input);
        }
        self.load_input();
    }

    /// Sums all that is live into four words, and writes them out.
    pub(super) fn epilogue(&mut self) {
        if self.settings.isa == Isa::Valhall {
            // The output reads only the first input, but the pressure has counted all as live.
            for input in self.integers.split_off(1) {
                self.define_float(operation(Opcode::U32ToF32, [input.into()]));
            }
        }
        self.resize_to(4);
        let words = self.take_all();
        match self.settings.stage {
            Stage::Fragment => self.blend(&words),
            _ => self.store_output(&words),
        }
    }

    /// Loads a varying, an attribute or a part of the input buffer.
    pub(super) fn load_input(&mut self) {
        let (width, location) = (self.between(1..=4), self.location());
        let load = match (self.settings.stage, self.settings.isa) {
            (Stage::Fragment, Isa::Valhall) => buffered_varying(self.integers[1], width, location),
            (Stage::Fragment, Isa::Bifrost) => {
                sized(operation(Opcode::LdVarImm, [Source::DONT_CARE]), width)
                    .with(Update::Store)
                    .with(Format::F32)
                    .with(Modifier::Center)
                    .with_immediate(Field::Index, location)
            }
            (Stage::Vertex, _) => sized(self.on_vertex(Opcode::LdAttrImm, location), width),
            _ => operation(load_opcode(width), self.thread_address(INPUT_BUFFER))
                .with_immediate(Field::ByteOffset, 16 * location),
        };
        self.define_vector(load);
    }

    /// Discards or stores, in the middle of the program.
    pub(super) fn side_effect(&mut self) {
        if self.settings.stage == Stage::Fragment {
            // The threshold is low, so that most fragments go on.
            let sources = [self.peek(), Source::float(-64.0)];
            self.emit(operation(Opcode::DiscardF32, sources).with(Comparison::Lt));
        } else if self.owned() > 1 {
            let width = self.between(1..=4.min(self.owned() - 1));
            let words: Vec<_> = (0..width).map(|_| self.take()).collect();
            self.store_output(&words);
        }
    }

    fn blend(&mut self, colour: &[Source<Value>]) {
        let vector = self.collect(colour);
        let test =
            [self.integers[0].into(), colour[3], Source::special(Special::AtestParam, false)];
        let coverage = self.define(operation(Opcode::Atest, test));
        let [low, high] =
            [false, true].map(|high| Source::special(Special::BlendDescriptor0, high));
        let blend = operation(Opcode::Blend, [vector, coverage.into(), low, high, Source::NULL])
            .with(Format::F32)
            .with_immediate(Field::SrCount, 4)
            .with_immediate(Field::SrCount2, 2);
        self.define(blend);
    }

    fn store_output(&mut self, words: &[Source<Value>]) {
        let (vector, location) = (self.collect(words), self.location());
        if (self.settings.stage, self.settings.isa) == (Stage::Vertex, Isa::Valhall) {
            return self.store_in_vertex_buffer(self.integers[0], vector, words.len(), location);
        }
        let store = if self.settings.stage == Stage::Vertex {
            let address = self.define(self.on_vertex(Opcode::LeaAttrImm, location));
            let address = self.split(address).into_iter().map(Source::from);
            let store = operation(Opcode::StCvt, [vector].into_iter().chain(address));
            sized(store.with(Format::F32), words.len())
        } else {
            let [low, high] = self.thread_address(OUTPUT_BUFFER);
            operation(store_opcode(words.len()), [vector, low, high])
                .with_immediate(Field::ByteOffset, 16 * location)
        };
        self.emit(store);
    }

    fn location(&mut self) -> u32 {
        self.between(0..=15) as u32
    }

    /// An access to this vertex's attribute or varying at `location`.
    fn on_vertex(&self, opcode: Opcode, location: u32) -> Instruction<Value> {
        let on = |ids: &[Value]| operation(opcode, ids.iter().map(|&id| id.into()));
        let access = match self.settings.isa {
            Isa::Bifrost => on(&self.integers[..2]),
            Isa::Valhall => on(&self.integers[1..3]).with(ATTRIBUTE_TABLE),
        };
        access.with(Format::F32).with_immediate(Field::AttributeIndex, location)
    }

    /// The two halves of the address of this thread's part of a buffer.
    fn thread_address(&mut self, buffer: u16) -> [Source<Value>; 2] {
        let offset = self.scaled_integer(0, THREAD_STRIDE_LOG2);
        let low = self.define(operation(Opcode::IaddU32, [offset, Source::uniform(buffer, false)]));
        [low.into(), Source::uniform(buffer, true)]
    }
}
