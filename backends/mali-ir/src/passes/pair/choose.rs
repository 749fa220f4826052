//! Chooses which operations to pair.
//!
//! A pair is wanted where its two numbers are packed into a word anyway, or where it would read two
//! halves that lie in one. From each pair the search goes on to its sources and to its readers.

use std::collections::VecDeque;

use super::super::operands::{halves, has_no_modifiers};
use super::super::rewrite::{Inst, Src};
use super::scalars::{Role, Scalar};
use crate::ir::{BlockId, Opcode, Operand, Program, Value};

/// How many instructions apart the two of a pair can be. One of them waits for the other, and its
/// sources stay live meanwhile.
const REACH: usize = 256;
/// The same for two conversions that have nothing else to do with each other.
const CONVERSION_REACH: usize = 8;
/// How many readers of a word are tried as a partner, and how many instructions are searched for a
/// path between two. They keep the time linear.
const EFFORT: usize = 32;

/// One half of an operand.
type Half = (Operand<Value>, usize);

/// A value's place in a pair.
#[derive(Clone, Copy)]
pub(super) struct Partner {
    pub other: Value,
    pub is_low: bool,
}

struct Chooser<'a> {
    program: &'a Program,
    scalars: &'a [Option<Scalar>],
    places: Vec<(BlockId, usize)>,
    /// By value: the scalars that read it, and its lower or upper half.
    readers: Vec<[Vec<Value>; 2]>,
    partners: Vec<Option<Partner>>,
    /// The words whose readers are yet to be looked at, each as its two halves.
    words: VecDeque<[(Value, usize); 2]>,
}

/// By value.
pub(super) fn choose(program: &Program, scalars: &[Option<Scalar>]) -> Vec<Option<Partner>> {
    let count = program.value_count();
    let mut places = vec![(BlockId::ENTRY, usize::MAX); count];
    for block in program.block_ids() {
        for (index, inst) in program[block].instructions.iter().enumerate() {
            inst.results.iter().for_each(|result| places[result.index()] = (block, index));
        }
    }
    let (readers, partners) = (vec![Default::default(); count], vec![None; count]);
    let mut chooser =
        Chooser { program, scalars, places, readers, partners, words: VecDeque::new() };
    let candidates: Vec<Value> = program
        .instructions()
        .filter_map(|it| it.results.first().copied())
        .filter(|it| scalars[it.index()].is_some())
        .collect();
    for &reader in &candidates {
        for (operand, half) in Vec::from_iter(chooser.packed(reader)) {
            if let Operand::Variable(value) = operand {
                chooser.readers[value.index()][half].push(reader);
            }
        }
    }
    for pack in program.instructions().filter(|inst| inst.opcode == Opcode::MkvecV2i16) {
        chooser.want([0, 1].map(|index| chooser.half(pack.sources[index])));
    }
    let whole = (0..count).map(Value::new).filter(|it| !chooser.readers[it.index()][1].is_empty());
    chooser.words.extend(Vec::from_iter(whole.map(|word| [(word, 0), (word, 1)])));
    chooser.follow_readers();

    let is_conversion = |it: &&Value| chooser.definition(**it).opcode == Opcode::V2f32ToV2f16;
    let conversions: Vec<_> = candidates.iter().filter(is_conversion).copied().collect();
    for pair in conversions.windows(2).map(|pair| [pair[0], pair[1]]) {
        if chooser.distance(pair) <= CONVERSION_REACH && chooser.can_pair(pair) {
            chooser.pair(pair);
            chooser.follow_readers();
        }
    }
    chooser.partners
}

impl<'a> Chooser<'a> {
    fn definition(&self, value: Value) -> &'a Inst {
        let (block, index) = self.places[value.index()];
        &self.program[block].instructions[index]
    }

    fn distance(&self, pair: [Value; 2]) -> usize {
        let [(first, at), (second, other)] = pair.map(|value| self.places[value.index()]);
        if first == second { at.abs_diff(other) } else { usize::MAX }
    }

    /// Where the number that `source` puts in the lower half comes from, behind any swizzle.
    fn half(&self, source: Src) -> Half {
        let half = halves(source.swizzle).map_or(0, |halves| halves[0]);
        match source.variable().map(|value| (value, self.definition(value))) {
            Some((_, inst)) if inst.opcode == Opcode::SwzV2i16 && has_no_modifiers(inst) => {
                halves(inst.sources[0].swizzle)
                    .map_or((source.operand, half), |it| (inst.sources[0].operand, it[half]))
            }
            // Both of its halves are the same.
            Some((value, _)) if self.scalars[value.index()].is_some() => (source.operand, 0),
            _ => (source.operand, half),
        }
    }

    /// The sources of the scalar `value` that a pair packs.
    fn packed(&self, value: Value) -> impl Iterator<Item = Half> {
        let roles = self.scalars[value.index()].iter().flat_map(|scalar| &scalar.roles);
        let sources = self.definition(value).sources.iter().zip(roles);
        sources.filter(|(_, role)| **role == Role::Packed).map(|(&source, _)| self.half(source))
    }

    fn source_pairs(&self, [low, high]: [Value; 2]) -> impl Iterator<Item = [Half; 2]> {
        self.packed(low).zip(self.packed(high)).map(<[Half; 2]>::from)
    }

    /// Whether the two are in one word, or are constants.
    fn are_together(&self, [(low, _), (high, _)]: [Half; 2]) -> bool {
        match (low, high) {
            (
                Operand::Constant(_) | Operand::DontCare,
                Operand::Constant(_) | Operand::DontCare,
            ) => true,
            (Operand::Variable(low), Operand::Variable(high)) if low != high => {
                self.partners[low.index()].is_some_and(|partner| partner.other == high)
            }
            _ => low == high,
        }
    }

    /// The two values, if they could be paired.
    fn as_pair(&self, halves: [Half; 2]) -> Option<[Value; 2]> {
        let [(Operand::Variable(low), _), (Operand::Variable(high), _)] = halves else {
            return None;
        };
        Some([low, high]).filter(|&pair| self.can_pair(pair))
    }

    fn can_pair(&self, pair @ [low, high]: [Value; 2]) -> bool {
        let [Some(scalar), Some(other)] = pair.map(|it| self.scalars[it.index()].as_ref()) else {
            return false;
        };
        let [a, b] = pair.map(|value| self.definition(value));
        let agree = |((a, b), role): ((&Src, &Src), &Role)| match role {
            Role::Packed => (a.abs, a.neg) == (b.abs, b.neg),
            Role::Shared => a == b,
            Role::Own => true,
        };
        low != high
            && pair.iter().all(|value| self.partners[value.index()].is_none())
            && (scalar.opcode, a.modifiers) == (other.opcode, b.modifiers)
            && a.sources.iter().zip(&b.sources).zip(&scalar.roles).all(agree)
            && match a.opcode {
                Opcode::Phi => self.distance(pair) < usize::MAX,
                _ => self.distance(pair) <= REACH && !self.are_chained(pair),
            }
    }

    /// Whether a short search finds that one is computed from the other, as in a dot product.
    fn are_chained(&self, mut pair: [Value; 2]) -> bool {
        pair.sort_by_key(|value| self.places[value.index()]);
        let ((block, start), mut pending) = (self.places[pair[0].index()], vec![pair[1]]);
        for _ in 0..EFFORT {
            let Some(value) = pending.pop() else { return false };
            for read in self.definition(value).variables_read() {
                let (of, at) = self.places[read.index()];
                if read == pair[0] {
                    return true;
                }
                pending.extend((of == block && at > start).then_some(read));
            }
        }
        false
    }

    /// How many of a pair's sources would need an instruction to pack them.
    fn cost(&self, pair: [Value; 2]) -> usize {
        self.source_pairs(pair)
            .filter(|&it| !self.are_together(it) && self.as_pair(it).is_none())
            .count()
    }

    /// Pairs two numbers that are needed in one word. That saves an operation and their packing, and
    /// a phi saves a register too.
    fn want(&mut self, halves: [Half; 2]) {
        let mut wanted = vec![halves];
        while let Some(halves) = wanted.pop() {
            if let Some(pair) = self.as_pair(halves).filter(|&pair| self.cost(pair) <= 1) {
                self.pair(pair);
                wanted.extend(self.source_pairs(pair));
            }
        }
    }

    fn pair(&mut self, [low, high]: [Value; 2]) {
        self.partners[low.index()] = Some(Partner { other: high, is_low: true });
        self.partners[high.index()] = Some(Partner { other: low, is_low: false });
        self.words.push_back([(low, 0), (high, 0)]);
    }

    /// Pairs like readers of the two halves of each word, where that needs no packing.
    fn follow_readers(&mut self) {
        while let Some(word) = self.words.pop_front() {
            let [lows, highs] = word.map(|(value, half)| self.readers[value.index()][half].clone());
            let mut first_free = 0;
            for low in lows {
                // Both lists are in the program's order, so a partner is near the front.
                let is_past = |high: &Value| {
                    self.partners[high.index()].is_some()
                        || self.places[high.index()] < self.places[low.index()]
                            && self.distance([low, *high]) > REACH
                };
                first_free += highs[first_free..].iter().take_while(|it| is_past(it)).count();
                let pairs = highs[first_free..].iter().take(EFFORT).map(|&high| [low, high]);
                let apart = |&pair: &[Value; 2]| {
                    self.source_pairs(pair).filter(|&it| !self.are_together(it)).count()
                };
                let is_free = |&pair: &[Value; 2]| self.can_pair(pair) && self.cost(pair) == 0;
                if let Some(pair) =
                    pairs.filter(is_free).min_by_key(|it| (apart(it), self.distance(*it)))
                {
                    self.pair(pair);
                    Vec::from_iter(self.source_pairs(pair))
                        .into_iter()
                        .for_each(|it| self.want(it));
                }
            }
        }
    }
}
