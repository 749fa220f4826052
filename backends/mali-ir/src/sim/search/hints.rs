//! Suggests one input to change, so that a run takes a way that none has taken.
//!
//! What a branch compares is often an input as it was read, or some bits of one: a size, or the tag
//! of a command. That input is given the value of the other side (Aschermann et al., "REDQUEEN:
//! Fuzzing with Input-to-State Correspondence", 2019). Failing that, an input on which the branch
//! depends is drawn again.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::recipe::LARGEST_POWER;
use crate::ir::{BlockId, Field, Instruction, Message, Opcode, Operand, Program, Segment, Value};
use crate::sim::{Kind, Origin, Space, Word};

type Inst = Instruction<Value>;

/// How many instructions behind a branch are searched for comparisons, and how many for inputs.
const NEAR: usize = 12;
const FAR: usize = 128;

/// A word of memory.
pub(super) type Address = (Origin, u64);

pub(super) struct Hints<'a> {
    program: &'a Program,
    definitions: Vec<Option<&'a Inst>>,
    /// The constants that each value is compared with, as by the cases of a `switch`.
    cases: BTreeMap<Value, Vec<u32>>,
}

fn sides(inst: &Inst) -> Option<[Operand<Value>; 2]> {
    use Opcode::{CselI32, CselS32, CselU32, FcmpF32, IcmpI32, IcmpS32, IcmpU32};
    let compares =
        matches!(inst.opcode, IcmpI32 | IcmpS32 | IcmpU32 | FcmpF32 | CselI32 | CselS32 | CselU32);
    compares.then(|| [0, 1].map(|index| inst.sources[index].operand))
}

impl<'a> Hints<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (mut definitions, mut cases) =
            (vec![None; program.value_count()], BTreeMap::<_, Vec<_>>::new());
        for inst in program.instructions() {
            inst.results.iter().for_each(|result| definitions[result.index()] = Some(inst));
            if let Some([Operand::Variable(value), Operand::Constant(case)]) = sides(inst) {
                cases.entry(value).or_default().push(case);
            }
        }
        Self { program, definitions, cases }
    }

    /// An input with its new value, for the branch of `block`. `values` are those of a run that
    /// reached it, and `read` gives that run's inputs.
    pub fn patch(
        &self,
        block: BlockId,
        values: &[Word],
        read: &dyn Fn(Address) -> u32,
        random: &mut impl Rng,
    ) -> Option<(Address, u32)> {
        let (run, slice) = (Run { hints: self, values, read }, self.slice(block));
        let comparisons = Vec::from_iter(slice.iter().take(NEAR).filter_map(|inst| sides(inst)));
        let exact = comparisons.choose(random).and_then(|&sides| run.by_comparison(sides, random));
        exact.filter(|_| random.random_ratio(3, 4)).or_else(|| {
            let operands = slice.iter().flat_map(|inst| &inst.sources).map(|source| source.operand);
            let inputs = Vec::from_iter(operands.filter_map(|operand| run.address(operand)));
            let word = match random.random_range(0..5) {
                0 | 1 => random.random_range(1..=3) << random.random_range(0..=LARGEST_POWER),
                2 => random.random_range(0..16),
                3 => Kind::Float.tame(random.random()),
                _ => random.random(),
            };
            Some((*inputs.choose(random)?, word))
        })
    }

    /// What the branch of `block` depends on, nearest first.
    fn slice(&self, block: BlockId) -> Vec<&'a Inst> {
        let (mut found, mut next) = (Vec::from_iter(self.program[block].branch()), 0);
        while let Some(inst) = found.get(next).copied().filter(|_| found.len() < FAR) {
            for definition in
                inst.variables_read().filter_map(|value| self.definitions[value.index()])
            {
                if !found.iter().any(|&other| std::ptr::eq(other, definition)) {
                    found.push(definition);
                }
            }
            next += 1;
        }
        found
    }
}

/// A program as one run has left it.
struct Run<'a> {
    hints: &'a Hints<'a>,
    values: &'a [Word],
    read: &'a dyn Fn(Address) -> u32,
}

impl Run<'_> {
    fn definition(&self, operand: Operand<Value>) -> Option<&Inst> {
        let Operand::Variable(value) = operand else { return None };
        self.hints.definitions[value.index()]
    }

    fn bits(&self, operand: Operand<Value>) -> Option<u32> {
        match operand {
            Operand::Variable(value) => self.values[value.index()].bits(),
            Operand::Constant(bits) => Some(bits),
            _ => self.address(operand).map(self.read),
        }
    }

    /// Where `operand` was last loaded from, if it is a word of a buffer.
    fn address(&self, operand: Operand<Value>) -> Option<Address> {
        if let Operand::Uniform { slot, high } = operand {
            let (word, interface) =
                (2 * usize::from(slot) + usize::from(high), &self.hints.program.interface);
            let pushed = interface.as_ref().and_then(|it| it.pushed.get(word));
            return Some(pushed.map_or((Origin::Uniform, word as u64), |&at| {
                (Origin::Memory(Space::Uniform), at)
            }));
        }
        let (mut load, mut word) = (self.definition(operand)?, 0);
        if load.opcode == Opcode::SplitI32 {
            word = load.results.iter().position(|&result| Operand::Variable(result) == operand)?;
            load = self.definition(load.sources[0].operand)?;
        }
        let space = match load.info().message {
            Some(Message::Load) if load.loads_uniforms() => Space::Uniform,
            Some(Message::Load) if load.modifiers.contains(Segment::Workgroup) => Space::Workgroup,
            Some(Message::Load) if !load.modifiers.contains(Segment::ThreadLocal) => Space::Global,
            _ => return None,
        };
        let [low, high] = [0, 1].map(|index| self.bits(load.sources[index].operand).map(u64::from));
        let offset =
            u64::from(load.immediates.get(Field::ByteOffset).unwrap_or(0)) + 4 * word as u64;
        Some((Origin::Memory(space), (high? << 32 | low?).wrapping_add(offset) & !3))
    }

    /// The input of which `operand` is some bits: how far up they start, and which are kept.
    fn field(&self, operand: Operand<Value>) -> Option<(Address, u32, u32)> {
        use Opcode::{LshiftAndI32, RshiftAndI32, RshiftOrI32};
        if let Some(address) = self.address(operand) {
            return Some((address, 0, u32::MAX));
        }
        let inst = self
            .definition(operand)
            .filter(|it| matches!(it.opcode, LshiftAndI32 | RshiftAndI32 | RshiftOrI32))?;
        let [other, distance] = [1, 2].map(|index| self.bits(inst.sources[index].operand));
        let (distance, kept) =
            (distance? % 32, if inst.opcode == RshiftOrI32 { u32::MAX } else { other? });
        let (address, start, mask) = self.field(inst.sources[0].operand)?;
        Some((address, (start + distance).min(31), mask >> distance & kept))
    }

    fn by_comparison(
        &self,
        mut sides: [Operand<Value>; 2],
        random: &mut impl Rng,
    ) -> Option<(Address, u32)> {
        if self.field(sides[0]).is_none() || self.field(sides[1]).is_some() && random.random() {
            sides.reverse();
        }
        let (address, start, mask) = self.field(sides[0])?;
        let cases = match sides[0] {
            Operand::Variable(value) => self.hints.cases.get(&value).filter(|_| random.random()),
            _ => None,
        };
        let near =
            self.bits(sides[1])?.wrapping_add_signed([0, 0, 1, -1][random.random_range(..4_usize)]);
        let wanted = cases.and_then(|cases| cases.choose(random).copied()).unwrap_or(near);
        Some((address, (self.read)(address) & !(mask << start) | (wanted & mask) << start))
    }
}
