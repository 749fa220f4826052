//! Replaces the instructions that only Bifrost has by Valhall's, with the same results.

use rabench_mali_ir::backend::{TargetError, is_identity};
use rabench_mali_ir::ir::{
    Atomic, Comparison, Field, Instruction, Message, Modifier, Modifiers, MuxTest, Opcode, Operand,
    Program, Segment, Source, Special, Swizzle, Truth, Value,
};
use rabench_mali_ir::sim::is_exact;

use super::isa;

type Inst = Instruction<Value>;

/// The largest `byte_offset` that a load or store encodes.
const LARGEST_OFFSET: u32 = i16::MAX as u32;

pub(super) fn select(program: &mut Program) -> Result<(), TargetError> {
    let mut is_truth = vec![false; program.value_count()];
    for inst in program.instructions() {
        use Opcode::{FcmpF32, IcmpI32, IcmpS32, IcmpU32};
        if matches!(inst.opcode, FcmpF32 | IcmpI32 | IcmpS32 | IcmpU32) {
            is_truth[inst.results[0].index()] = true;
        }
    }
    let mut selector = Selector { program, is_truth, code: Vec::new() };
    for id in selector.program.block_ids() {
        for inst in std::mem::take(&mut selector.program[id].instructions) {
            selector.instruction(inst)?;
        }
        selector.program[id].instructions = std::mem::take(&mut selector.code);
    }
    Ok(())
}

struct Selector<'a> {
    program: &'a mut Program,
    /// Whether each value is the result of a 32-bit comparison, and so never the float -0.
    is_truth: Vec<bool>,
    /// The block so far.
    code: Vec<Inst>,
}

impl Selector<'_> {
    fn instruction(&mut self, mut inst: Inst) -> Result<(), TargetError> {
        if inst.info().message.is_some() {
            self.message(&mut inst);
        } else if let Some(selected) = self.arithmetic(&inst) {
            inst = selected;
        }
        if !is_identity(inst.opcode) {
            if inst.info().valhall_unit.is_none() {
                let inst = self.program.numbered(&inst);
                return Err(TargetError(format!("Valhall has no instruction for `{inst}`")));
            }
            (0..inst.sources.len()).for_each(|index| self.collect_wide_source(&mut inst, index));
        }
        self.code.push(inst);
        Ok(())
    }

    /// Adds `inst` with a new result.
    fn define(&mut self, mut inst: Inst) -> Source<Value> {
        let result = self.program.new_value(inst.result_width(0));
        inst.results.push(result);
        self.code.push(inst);
        result.into()
    }

    fn add(&mut self, a: Source<Value>, b: Source<Value>) -> Source<Value> {
        self.define(Inst::new(Opcode::IaddU32, [], [a, b]))
    }

    /// Valhall's form of `inst`, which is no message, after any instructions that it needs first.
    fn arithmetic(&mut self, inst: &Inst) -> Option<Inst> {
        use Opcode::*;
        let zero = Source::ZERO;
        let with = |opcode, sources: &[Source<Value>]| {
            Some(Inst { opcode, sources: sources.into(), ..inst.clone() })
        };
        match (inst.opcode, &inst.sources[..]) {
            (Cubeface, direction) => {
                let [major, face] = [(Cubeface1, 0), (Cubeface2V9, 1)].map(|(opcode, index)| {
                    Inst::new(opcode, [inst.results[index]], direction.iter().copied())
                });
                self.code.push(major);
                Some(face)
            }
            (SegAddI64, &[offset, _]) => {
                let [low, high] = isa::pointer(segment_base(inst)?);
                let halves = [self.add(low, offset), high];
                Some(Inst::new(CollectI32, [inst.results[0]], halves))
            }
            (ClperOldI32, sources) => with(ClperI32, sources),
            // Nothing says what else would give the same result.
            _ if !is_exact(inst) => None,
            (Jump, &[address]) => try_with(with(Branchzi, &[zero, address])?, Comparison::Eq),
            (CselI32, sources) => with(CselU32, sources),
            (CselV2i16, sources) => with(CselV2u16, sources),
            (MuxI32 | MuxV2i16, _) => mux_as_select(inst),
            (FaddRscaleF32, &[a, b, scale]) => {
                with(FmaRscaleF32, &[a, Source::float(1.0), b, scale])
            }
            (ArshiftI32 | ArshiftV2i16 | ArshiftV4i8, &[a, _, distance]) => {
                let opcode = match inst.opcode {
                    ArshiftI32 => RshiftOrI32,
                    ArshiftV2i16 => RshiftOrV2i16,
                    _ => RshiftOrV4i8,
                };
                try_with(with(opcode, &[a, zero, distance])?, Modifier::Arithmetic)
            }
            (SwzV2i16 | SwzV4i8, &[source]) => {
                let of_halves =
                    matches!(source.swizzle, Swizzle::H00 | Swizzle::H10 | Swizzle::H11);
                let swizzled = Source::new(source.operand).swizzled(source.swizzle);
                with(if of_halves { IaddV2u16 } else { IaddV4u8 }, &[swizzled, zero])
            }
            (MkvecV4i8, &[a, b, c, d]) => {
                let upper = self.define(Inst::new(MkvecV2i8, [], [c, d, zero]));
                with(MkvecV2i8, &[a, b, upper])
            }
            (DiscardB32, &[condition]) => {
                let is_truth =
                    |value: Value| condition == value.into() && self.is_truth[value.index()];
                let condition = if condition.variable().is_some_and(is_truth) {
                    condition
                } else {
                    let test = Inst::new(IcmpOrU32, [], [condition, zero, zero]);
                    self.define(test.with(Comparison::Ne).with(Truth::AllOnes))
                };
                Some(Inst::new(DiscardF32, [], [condition, zero]).with(Comparison::Ne))
            }
            (BranchzI16, _) => None,
            (opcode, sources) if opcode.is_branch() => {
                let other = if let [_, other, _] = sources { *other } else { zero };
                let test = Inst::new(comparison(opcode)?, [], [sources[0], other, zero]);
                let test = try_with(Inst { modifiers: inst.modifiers, ..test }, Truth::AllOnes)?;
                let holds = self.define(test).swizzled(Swizzle::H00);
                let branch = Inst::new(BranchzI16, [], [holds, zero]).with(Comparison::Ne);
                Some(Inst { target: inst.target, ..branch })
            }
            (opcode, &[a, b]) => with(comparison(opcode)?, &[a, b, zero]),
            _ => None,
        }
    }

    fn message(&mut self, inst: &mut Inst) {
        let exchange = match inst.opcode {
            Opcode::AxchgI32 => Some(Atomic::Exchange),
            Opcode::AcmpxchgI32 => Some(Atomic::CompareExchange),
            _ => None,
        };
        if let Some(operation) = exchange
            && let Some(mut atomic) = try_with(inst.clone(), operation)
            && atomic.immediates.try_set(Field::SrCount, 1)
        {
            *inst = Inst { opcode: Opcode::AtomReturnI32, ..atomic };
        }
        let Some(low) = isa::pair(inst) else { return };
        let byte_offset = inst.immediates.get(Field::ByteOffset).unwrap_or(0);
        if inst.modifiers.contains(Segment::Uniform)
            && let Some(opcode) = buffer_load(inst.opcode)
        {
            if byte_offset != 0 {
                inst.sources[0] = self.add(inst.sources[0], Source::constant(byte_offset));
            }
            let others = inst.modifiers.iter().filter(|&other| other != Segment::Uniform.into());
            let load = Inst::new(opcode, inst.results.clone(), inst.sources.clone());
            *inst = others.fold(load, Inst::with);
        } else if let Some(base) = segment_base(inst)
            && inst.sources[low + 1] == Source::ZERO
        {
            // The address is an offset into the segment, and Valhall takes only whole addresses.
            let (offset, [mut address, high]) = (inst.sources[low], isa::pointer(base));
            let is_folded = match offset.operand {
                Operand::Constant(bytes) if offset == Source::constant(bytes) => {
                    bytes.saturating_add(byte_offset) <= LARGEST_OFFSET
                        && inst.info().message != Some(Message::Atomic)
                        && inst.immediates.try_set(Field::ByteOffset, bytes + byte_offset)
                }
                _ => false,
            };
            if !is_folded {
                address = self.add(address, offset);
            }
            inst.sources[low..low + 2].copy_from_slice(&[address, high]);
        }
    }

    /// Puts a 64-bit source that is a uniform slot or a constant in registers.
    fn collect_wide_source(&mut self, inst: &mut Inst, index: usize) {
        let low = inst.sources[index].operand;
        let high = match low {
            _ if inst.source_width(index) != 2 => return,
            Operand::Uniform { slot, .. } => Operand::Uniform { slot, high: true },
            Operand::Special { slot, .. } => Operand::Special { slot, high: true },
            Operand::Constant(_) => low,
            _ => return,
        };
        let vector = self.define(Inst::new(Opcode::CollectI32, [], [low, high].map(Source::new)));
        inst.sources[index].operand = vector.operand;
    }
}

/// `inst` with one more modifier, unless its listing gave it as many as it can have.
fn try_with(mut inst: Inst, modifier: impl Into<Modifier>) -> Option<Inst> {
    inst.modifiers.try_push(modifier.into()).then_some(inst)
}

/// The slot with the address of the segment that `inst` names.
fn segment_base(inst: &Inst) -> Option<Special> {
    inst.modifiers.iter().find_map(|modifier| match modifier {
        Modifier::Segment(Segment::ThreadLocal) => Some(Special::ThreadLocalPointer),
        Modifier::Segment(Segment::Workgroup) => Some(Special::WorkgroupPointer),
        _ => None,
    })
}

/// A `MUX` that tests whole subwords as a `CSEL`, which runs on a faster unit.
fn mux_as_select(mux: &Inst) -> Option<Inst> {
    use Opcode::*;
    let mut modifiers = mux.modifiers.iter();
    let (opcodes, comparison) = match modifiers.next().unwrap_or(MuxTest::IntZero.into()) {
        Modifier::MuxTest(MuxTest::IntZero) => ([CselU32, CselV2u16], Comparison::Eq),
        Modifier::MuxTest(MuxTest::FloatZero) => ([CselF32, CselV2f16], Comparison::Eq),
        Modifier::MuxTest(MuxTest::Negative) => ([CselS32, CselV2s16], Comparison::Lt),
        _ => return None,
    };
    let &[first, second, test] = &mux.sources[..] else { return None };
    let is_plain = mux.sources.iter().all(|source| *source == Source::new(source.operand));
    let (opcode, sources) =
        (opcodes[usize::from(mux.opcode == MuxV2i16)], [test, Source::ZERO, first, second]);
    let select =
        Inst { opcode, modifiers: Modifiers::default(), sources: sources.into(), ..mux.clone() };
    (is_plain && modifiers.next().is_none()).then(|| select.with(comparison))
}

/// The opcode that compares as a Bifrost comparison or branch does, and ORs a third source in.
fn comparison(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        FcmpF32 | BranchF32 | BranchzF32 => FcmpOrF32,
        FcmpV2f16 | BranchF16 | BranchzF16 => FcmpOrV2f16,
        IcmpI32 | IcmpU32 | BranchI32 | BranchU32 | BranchzI32 | BranchzU32 => IcmpOrU32,
        IcmpS32 | BranchS32 | BranchzS32 => IcmpOrS32,
        IcmpV2i16 | IcmpV2u16 | BranchI16 | BranchU16 | BranchzU16 => IcmpOrV2u16,
        IcmpV2s16 | BranchS16 | BranchzS16 => IcmpOrV2s16,
        IcmpV4i8 | IcmpV4u8 => IcmpOrV4u8,
        IcmpV4s8 => IcmpOrV4s8,
        _ => return None,
    })
}

fn buffer_load(load: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match load {
        LoadI8 => LdBufferI8,
        LoadI16 => LdBufferI16,
        LoadI24 => LdBufferI24,
        LoadI32 => LdBufferI32,
        LoadI48 => LdBufferI48,
        LoadI64 => LdBufferI64,
        LoadI96 => LdBufferI96,
        LoadI128 => LdBufferI128,
        _ => return None,
    })
}
