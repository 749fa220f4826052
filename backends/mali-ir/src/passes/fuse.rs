//! Fuses multiplications into the additions that read them.
//!
//! Before: the program is valid. After: it is valid and computes the same, except that a fused
//! product is not rounded and a short sum of products may be added up in another order. A product
//! is fused only if every reader is an addition, so that it dies; dead code elimination removes it.

use smallvec::SmallVec;

use super::operands::{
    Subwords, at_most_clamps, has_no_modifiers, is_plain, moves_needed, reads_whole_words, through,
};
use super::rewrite::{Inst, Rewriter, Src, rewrite};
use crate::ir::{Opcode, Program};

/// The most products in a sum that is rebuilt around a new addend: those of a dot product.
const LONGEST_SUM: usize = 4;

/// The opcodes of one float type.
#[derive(Clone, Copy)]
struct Opcodes {
    fma: Opcode,
    negate: Opcode,
    subwords: Subwords,
}

pub fn fuse_multiply_add(program: &mut Program) {
    let is_only_added = only_added(program);
    rewrite(program, |rewriter, inst| {
        let fused = Opcodes::of_addition(&inst).and_then(|opcodes| {
            let fuser = Fuser { rewriter, opcodes };
            fuser.fuse(&inst, &is_only_added)
        });
        rewriter.keep(fused.unwrap_or(inst));
    });
}

impl Opcodes {
    fn of_addition(inst: &Inst) -> Option<Self> {
        let (fma, negate, subwords) = match inst.opcode {
            Opcode::FaddF32 => (Opcode::FmaF32, Opcode::FabsnegF32, Subwords::Single),
            Opcode::FaddV2f16 => (Opcode::FmaV2f16, Opcode::FabsnegV2f16, Subwords::Halves),
            _ => return None,
        };
        (at_most_clamps(inst) && (subwords == Subwords::Halves || reads_whole_words(inst)))
            .then_some(Self { fma, negate, subwords })
    }
}

/// For each value, whether nothing reads it but additions, and negations of which that is true.
fn only_added(program: &Program) -> Vec<bool> {
    let mut table = vec![true; program.value_count()];
    let is_negation = |inst: &&Inst| {
        matches!(inst.opcode, Opcode::FabsnegF32 | Opcode::FabsnegV2f16) && !inst.sources[0].abs
    };
    for inst in program.instructions().filter(|inst| !is_negation(inst)) {
        let is_addition = Opcodes::of_addition(inst).is_some();
        for source in inst.sources.iter().filter(|source| source.abs || !is_addition) {
            source.variable().into_iter().for_each(|value| table[value.index()] = false);
        }
    }
    for inst in program.instructions().filter(is_negation) {
        let holds = table[inst.results[0].index()];
        inst.variables_read().for_each(|value| table[value.index()] &= holds);
    }
    table
}

struct Fuser<'a, 'b> {
    rewriter: &'a mut Rewriter<'b>,
    opcodes: Opcodes,
}

/// A sum of products that an addition reads, last product first.
struct Term {
    products: SmallVec<[[Src; 2]; LONGEST_SUM]>,
    /// Whether the addition's source negates it.
    has_neg: bool,
    /// Whether an instruction of its own negates it.
    has_negation: bool,
}

impl Fuser<'_, '_> {
    fn fuse(mut self, addition: &Inst, is_only_added: &[bool]) -> Option<Inst> {
        let [a, b] = [addition.sources[0], addition.sources[1]];
        let candidates = [(b, a), (a, b)].into_iter().filter_map(|(term, addend)| {
            let takes_addend = !addend.abs || self.opcodes.fma.info().abs_sources & 0b100 != 0;
            let term = self.term(term, is_only_added)?;
            let [x, y] = *term.products.last()?;
            // A move to make room for the addend would cost what fusing saves.
            let is_gain = moves_needed(&[x, y, addend]) == moves_needed(&[x, y]);
            (takes_addend && is_gain).then_some((term, addend))
        });
        let (term, mut sum) = candidates.min_by_key(|(term, _)| term.products.len())?;
        let mut last = None;
        for &[x, y] in term.products.iter().rev() {
            if let Some(partial) = last.take() {
                sum = self.rewriter.emit(partial);
            }
            let x = if term.has_negation { self.negated(x) } else { x };
            let x = if term.has_neg { x.negated() } else { x };
            last = Some(Inst::new(self.opcodes.fma, [], [x, y, sum]));
        }
        Some(Inst { results: addition.results.clone(), modifiers: addition.modifiers, ..last? })
    }

    /// A negation stays an instruction, which is for modifier propagation to remove.
    fn negated(&mut self, source: Src) -> Src {
        self.rewriter.emit(Inst::new(self.opcodes.negate, [], [source.negated()]))
    }

    /// Whether `source` has no sign, and no swizzle that changes the size of its floats.
    fn is_unsigned(&self, source: Src) -> bool {
        is_plain(source) || self.opcodes.subwords == Subwords::Halves && !source.abs && !source.neg
    }

    fn term(&self, source: Src, is_only_added: &[bool]) -> Option<Term> {
        let mut inst = self.rewriter.definition(source).filter(|_| !source.abs)?;
        let mut is_private = self.rewriter.other_reads(source) == 0;
        let has_negation = inst.opcode == self.opcodes.negate;
        let mut swizzle = source.swizzle;
        if has_negation {
            let negated = through(swizzle, inst.sources[0])
                .filter(|&inner| self.is_unsigned(inner.negated()))?;
            swizzle = negated.swizzle;
            is_private &= self.rewriter.other_reads(negated) == 1;
            inst = self.rewriter.definition(negated)?;
        }
        if is_only_added.get(inst.results[0].index()) != Some(&true) {
            return None;
        }
        let mut products = SmallVec::new();
        while inst.opcode == self.opcodes.fma && has_no_modifiers(inst) {
            let [x, y, addend] = [0, 1, 2].map(|index| through(swizzle, inst.sources[index]));
            let addend = addend?;
            products.push([x?, y?]);
            swizzle = addend.swizzle;
            if self.opcodes.subwords.is_minus_zero(addend) {
                return Some(Term { products, has_neg: source.neg, has_negation });
            }
            is_private &= self.is_unsigned(addend) && self.rewriter.other_reads(addend) == 1;
            if !is_private || has_negation || products.len() == LONGEST_SUM {
                break;
            }
            inst = self.rewriter.definition(addend)?;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::assert_rewrites;
    use super::fuse_multiply_add as fuse;

    const PRODUCT: &str = "3 = FMA.f32 0, 1, #0x0.neg";

    #[test]
    fn a_product_is_fused_with_its_sign_and_the_sums_clamp() {
        assert_rewrites(
            fuse,
            &format!("{PRODUCT}; 4 = FADD.f32.clamp_0_1 2, 3.neg"),
            "4 = FMA.f32.clamp_0_1 0.neg, 1, 2",
        );
        assert_rewrites(
            fuse,
            &format!("{PRODUCT}; 4 = FABSNEG.f32 3.neg; 5 = FADD.f32 2, 4"),
            "6 = FABSNEG.f32 0.neg; 5 = FMA.f32 6, 1, 2",
        );
    }

    #[test]
    fn a_sum_of_products_takes_the_addend_at_its_start() {
        assert_rewrites(
            fuse,
            &format!("{PRODUCT}; 4 = FMA.f32 1, 2, 3; 5 = FADD.f32 4, 0"),
            "6 = FMA.f32 0, 1, 0; 5 = FMA.f32 1, 2, 6",
        );
    }

    #[test]
    fn a_product_that_is_needed_as_such_stays() {
        for kept in [
            format!("{PRODUCT}; 4 = FADD.f32 3, 2; 5 = FMAX.f32 3, 4"),
            format!("{PRODUCT}; 4 = FADD.f32 3.abs, 2"),
            format!("{PRODUCT}; 4 = FADD.f32.rtz 3, 2"),
            "3 = FMA.f32.clamp_0_1 0, 1, #0x0.neg; 4 = FADD.f32 3, 2".into(),
        ] {
            assert_rewrites(fuse, &kept, &kept);
        }
    }
}
