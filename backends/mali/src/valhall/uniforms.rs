//! Which uniforms, special slots and entries of the constant table one instruction can read.
//!
//! The two releases of Mesa know different limits, and each program keeps to those of its own.
//! Mesa 22.3 has the table on page 0. Mesa 26 has it on every page and free to a message, but lets
//! only a message read a uniform together with a special slot.

use rabench_mali_ir::ir::{CONSTANT_TABLE_SLOT, Instruction, Opcode, Operand, Release, Special};
use smallvec::SmallVec;

use super::isa::{is_half, needs_register, pair, register_pair};

/// The sources of `inst`, apart from a register pair, that it cannot read unless they are put in
/// registers. Those that the hardware expects as uniforms take precedence, and then earlier ones.
pub(super) fn excess_sources<V: Copy + PartialEq>(
    inst: &Instruction<V>,
    release: Release,
) -> SmallVec<[usize; 4]> {
    let in_registers = register_pair(inst);
    let mut order: SmallVec<[usize; 5]> =
        (0..inst.sources.len()).filter(|&index| !is_half(in_registers, index)).collect();
    order.sort_by_key(|&i| !is_half(pair(inst), i) && (inst.opcode, i) != (Opcode::Atest, 2));
    let mut port = Port { opcode: inst.opcode, release, words: SmallVec::new() };
    let is_excess = |&index: &usize| match inst.sources[index].operand {
        Operand::Variable(_) | Operand::Preload(_) | Operand::Null | Operand::DontCare => false,
        Operand::Constant(_) => true,
        word => needs_register(inst, index) || !port.admit(word),
    };
    order.into_iter().filter(is_excess).collect()
}

/// The 64 bits that an instruction reads from outside the register file.
struct Port<V> {
    opcode: Opcode,
    release: Release,
    words: SmallVec<[Operand<V>; 2]>,
}

impl<V: Copy + PartialEq> Port<V> {
    /// Makes room for `word`, and says whether there was any.
    fn admit(&mut self, word: Operand<V>) -> bool {
        if self.release == Release::Mesa26 && self.opcode.info().message.is_some() {
            if word.is_in_table() && self.is_always_message() {
                return true;
            }
            if is_thread_state(word) {
                return false;
            }
        }
        if self.words.contains(&word) {
            return true;
        }
        let fits =
            self.words.len() < 2 && self.words.iter().all(|&held| self.go_together(word, held));
        self.words.extend(fits.then_some(word));
        fits
    }

    /// `ATEST` and `BLEND` can run in the execution engine, and so have the limits of arithmetic.
    fn is_always_message(&self) -> bool {
        self.opcode.info().message.is_some()
            && !matches!(self.opcode, Opcode::Atest | Opcode::Blend)
    }

    fn go_together(&self, a: Operand<V>, b: Operand<V>) -> bool {
        use Operand::{Special, Uniform};
        let is_one_page = page(a) == page(b);
        match (a, b) {
            _ if a.is_in_table() || b.is_in_table() => {
                is_one_page || self.release == Release::Mesa26
            }
            (Uniform { slot: a, .. }, Uniform { slot: b, .. }) => a == b,
            (Special { slot: a, .. }, Special { slot: b, .. }) => a == b,
            _ => is_one_page && (self.release == Release::Mesa22 || self.is_always_message()),
        }
    }
}

/// Whether `word` says where the thread is, which only the execution engine knows.
fn is_thread_state<V>(word: Operand<V>) -> bool {
    use Special::{CoreId, LaneId, ProgramCounter, WarpId};
    matches!(word, Operand::Special { slot: LaneId | WarpId | CoreId | ProgramCounter, .. })
}

/// A source names one of 32 slots, in a page that the instruction names once.
fn page<V>(word: Operand<V>) -> u16 {
    use Special::*;
    match word {
        Operand::Uniform { slot: slot @ ..CONSTANT_TABLE_SLOT, .. } => slot / 32,
        Operand::Special { slot: ThreadLocalPointer | WorkgroupPointer, .. } => 1,
        Operand::Special { slot: LaneId | CoreId | ProgramCounter, .. } => 3,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use rabench_mali_ir::backend::assemble::instruction;

    use super::*;

    #[test]
    fn each_release_has_its_limits() {
        let cases: [(&str, &[usize], &[usize]); 7] = [
            ("r0 = LSHIFT_XOR.i32 lane-id, r1, u263.b3", &[2], &[]),
            ("r0 = FMAX.f32 u32, u256", &[1], &[]),
            ("r0 = FMA.f32 u1, u1[1], u256", &[2], &[2]),
            ("r0 = LD_ATTR.f32 u1, u1[1], u256", &[2], &[]),
            ("r60 = ATEST r60, u1, atest-param", &[], &[1]),
            ("r0 = LD_BUFFER.i32 u1, sample-pos", &[], &[]),
            ("r0 = LD_BUFFER.i32 lane-id, r1", &[], &[0]),
        ];
        for (line, in_22, in_26) in cases {
            let excess = |release| excess_sources(&instruction(line), release).to_vec();
            assert_eq!([Release::Mesa22, Release::Mesa26].map(excess), [in_22, in_26], "{line}");
        }
    }
}
