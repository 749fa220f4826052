//! Computes in 16 bits what the source has marked `mediump`, `lowp` or `RelaxedPrecision`.
//!
//! Before: the program is valid. After: it is valid, and computes the same but for the rounding and
//! the range of its relaxed values. Float arithmetic, varyings, attributes, texels and colours are
//! narrowed, and so are the phis and selects between them. Each operation has a word to itself, with
//! its number in both halves, for `pair` to pack. A conversion stands before each reader that needs
//! one, for `cse` to share.

mod choose;
mod forms;

use half::f16;
use smallvec::SmallVec;

use self::choose::{choose, compares_narrow, copied, reads_narrow};
use super::operands::{replace_modifier, swizzle_of};
use super::rewrite::{Inst, Src, drop_unreachable, reverse_postorder};
use crate::ir::{Field, Modifier, Opcode, Operand, Program, Source, Swizzle, Value};

pub fn narrow_relaxed(program: &mut Program) {
    if !(0..program.value_count()).any(|index| program.is_relaxed(Value::new(index))) {
        return;
    }
    drop_unreachable(program);
    let is_narrow = choose(program);
    let words = vec![SmallVec::new(); program.value_count()];
    let mut narrower = Narrower { program, is_narrow, words, code: Vec::new() };
    let order = reverse_postorder(narrower.program);
    for &block in &order {
        for inst in std::mem::take(&mut narrower.program[block].instructions) {
            narrower.instruction(inst);
        }
        narrower.program[block].instructions = std::mem::take(&mut narrower.code);
    }
    // A phi's sources are converted at the end of their blocks, once those are done.
    for &block in &order {
        for edge in 0..narrower.program[block].predecessors.len() {
            for phi in 0..narrower.program[block].phis().len() {
                let inst = &narrower.program[block].instructions[phi];
                let (result, source) = (inst.results[0], inst.sources[edge]);
                narrower.program[block].instructions[phi].sources[edge] =
                    match narrower.is_narrow[result.index()] {
                        true => narrower.narrow_word(source),
                        false => narrower.wide(source),
                    };
            }
            let from = narrower.program[block].predecessors[edge];
            let from = &mut narrower.program[from];
            let end = from.len_before_branch();
            from.instructions.splice(end..end, narrower.code.drain(..));
        }
    }
}

struct Narrower<'a> {
    program: &'a mut Program,
    /// By value of the old program. A narrow one keeps its name, unless it is a part of a load.
    is_narrow: Vec<bool>,
    /// For a narrow load and the words split from it: where its numbers are now. For a `COLLECT`:
    /// its sources as they were.
    words: Vec<SmallVec<[Src; 4]>>,
    /// The block so far.
    code: Vec<Inst>,
}

impl Narrower<'_> {
    fn emit(&mut self, mut inst: Inst) -> Src {
        let result = self.program.new_value(inst.result_width(0));
        inst.results = [result].into_iter().collect();
        self.code.push(inst);
        result.into()
    }

    fn split(&mut self, vector: Src, width: usize) -> SmallVec<[Src; 4]> {
        let words: SmallVec<[Value; 4]> = (0..width).map(|_| self.program.new_value(1)).collect();
        self.code.push(Inst::new(Opcode::SplitI32, words.clone(), [vector]));
        words.into_iter().map(Source::from).collect()
    }

    /// The number of `source` in both halves, with its signs.
    fn narrow(&mut self, source: Src) -> Src {
        let bare = Source::new(source.operand);
        let half = match source.operand {
            Operand::Constant(0) | Operand::DontCare | Operand::Null => bare,
            Operand::Constant(bits) => {
                Source::constant(f16::from_f32(f32::from_bits(bits)).to_bits().into())
                    .swizzled(Swizzle::H00)
            }
            Operand::Variable(value) if self.is_narrow[value.index()] => {
                self.words[value.index()].first().copied().unwrap_or(bare.swizzled(Swizzle::H00))
            }
            _ => {
                self.emit(Inst::new(Opcode::V2f32ToV2f16, [], [bare, bare])).swizzled(Swizzle::H00)
            }
        };
        Src { abs: source.abs, neg: source.neg, ..half }
    }

    /// The same in the lower half of a word, for a reader that takes no swizzle.
    fn narrow_word(&mut self, source: Src) -> Src {
        match self.narrow(source) {
            high if high.swizzle == Swizzle::H11 => {
                self.emit(Inst::new(Opcode::SwzV2i16, [], [high]))
            }
            low => Source::new(low.operand),
        }
    }

    /// `source` as it was.
    fn wide(&mut self, source: Src) -> Src {
        if !reads_narrow(source, &self.is_narrow) {
            return source;
        }
        let half = self.narrow(Source::new(source.operand));
        source.with_operand(self.emit(Inst::new(Opcode::F16ToF32, [], [half])).operand)
    }

    fn instruction(&mut self, mut inst: Inst) {
        let is_narrow = inst.results.first().is_some_and(|result| self.is_narrow[result.index()]);
        let (opcode, copied) = (inst.opcode, copied(&inst).filter(|_| is_narrow));
        match forms::arithmetic(opcode) {
            _ if opcode == Opcode::Phi => return self.code.push(inst),
            Some(narrow) if is_narrow || compares_narrow(&inst, &self.is_narrow) => {
                return self.arithmetic(Inst { opcode: narrow, ..inst });
            }
            _ if opcode == Opcode::SplitI32 && is_narrow => {
                let vector = inst.sources[0].variable().expect("only a value can be split");
                for (word, half) in inst.results.iter().zip(self.words[vector.index()].clone()) {
                    self.words[word.index()].push(half);
                }
                return;
            }
            _ if opcode == Opcode::CollectI32 => {
                self.words[inst.results[0].index()] = inst.sources.clone()
            }
            _ => {}
        }
        let is_blend = forms::is_narrow_blend(self.program, &inst);
        for index in 0..inst.sources.len() {
            let source = inst.sources[index];
            inst.sources[index] = match (opcode, index) {
                (_, 0) if is_blend => self.colour(source),
                (Opcode::Atest, 1) if reads_narrow(source, &self.is_narrow) => self.narrow(source),
                _ if copied.as_ref().is_some_and(|it| it.contains(&index)) => {
                    self.narrow_word(source)
                }
                _ => self.wide(source),
            };
        }
        if is_blend {
            inst =
                forms::in_halves(&inst).expect("it has floats").with_immediate(Field::SrCount, 2);
        }
        match forms::load(&inst).filter(|_| is_narrow) {
            Some(load) => self.load(load),
            None => self.code.push(inst),
        }
    }

    /// `inst` has its new opcode. What that cannot take of signs and clamps is done apart.
    fn arithmetic(&mut self, mut inst: Inst) {
        for index in 0..inst.sources.len() {
            let mut source = self.narrow(inst.sources[index]);
            let takes_abs = inst.info().abs_sources >> index & 1 == 1
                && !inst.sources[..index].iter().any(|it| it.abs && it.operand == source.operand);
            let takes_neg = inst.info().neg_sources >> index & 1 == 1;
            if source.abs && !takes_abs || source.neg && !takes_neg {
                source =
                    self.emit(Inst::new(Opcode::FabsnegV2f16, [], [source])).swizzled(Swizzle::H00);
            }
            inst.sources[index] = source;
        }
        if let Some(clamp) = inst.modifiers.clamp().filter(|_| !inst.info().clamp) {
            let results = inst.results.clone();
            let others =
                replace_modifier(&inst.modifiers, |it| matches!(it, Modifier::Clamp(_)), None);
            let unclamped = self.emit(Inst { modifiers: others.expect("they are fewer"), ..inst });
            inst = Inst::new(Opcode::FclampV2f16, results, [unclamped.swizzled(Swizzle::H00)])
                .with(clamp);
        }
        self.code.push(inst);
    }

    fn load(&mut self, inst: Inst) {
        let (old, width) = (inst.results[0], inst.result_width(0));
        let vector = self.emit(inst);
        let words = self.split(vector, width);
        let half = |at: usize| words[at / 2].swizzled(swizzle_of([at % 2; 2]));
        self.words[old.index()] = (0..self.program.width(old)).map(half).collect();
    }

    /// The two words of the colour that the four of `vector` were.
    fn colour(&mut self, vector: Src) -> Src {
        let value = vector.variable().expect("a narrow blend has a value");
        let mut channels = self.words[value.index()].clone();
        if !self.is_narrow[value.index()] {
            if channels.is_empty() {
                channels = self.split(vector, 4);
                self.is_narrow.resize(self.program.value_count(), false);
            }
            channels =
                channels.into_iter().map(|it| self.narrow(Source::new(it.operand))).collect();
        }
        let pack = |at: usize| {
            self.emit(Inst::new(Opcode::MkvecV2i16, [], [channels[at], channels[at + 1]]))
        };
        let words = [0, 2].map(pack);
        self.emit(Inst::new(Opcode::CollectI32, [], words))
    }
}
