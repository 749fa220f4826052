//! Rules for 32-bit float arithmetic.

use super::super::operands::{
    MINUS_ZERO, at_most_clamps, compose_clamps, compose_signs, float_constant, has_no_modifiers,
    is_plain, reads_whole_words,
};
use super::super::rewrite::{Inst, Src};
use super::{Folder, copy};
use crate::ir::{Clamp, Modifier, NanRule, Opcode, Source};

/// The largest constant that is added in another order. Programs add larger ones in order to round.
const LARGEST_OFFSET: f32 = 16.0;

fn clamped(inst: Inst, clamp: Option<Clamp>) -> Inst {
    clamp.into_iter().fold(inst, Inst::with)
}

/// The instruction that applies `source`'s modifiers and then `clamp`, if one is simpler than a sum.
fn float_move(source: Src, clamp: Option<Clamp>) -> Option<Inst> {
    match (is_plain(source), clamp) {
        (true, None) => Some(copy(source)),
        (false, None) => Some(Inst::new(Opcode::FabsnegF32, [], [source])),
        (true, Some(clamp)) => Some(Inst::new(Opcode::FclampF32, [], [source]).with(clamp)),
        (false, Some(_)) => None,
    }
}

/// The first two sources, with a constant second if there is one.
fn constant_last(inst: &Inst) -> (Src, Src) {
    let (a, b) = (inst.sources[0], inst.sources[1]);
    if float_constant(a).is_some() { (b, a) } else { (a, b) }
}

/// The source of `inst` that is not `bound`, if it is the minimum or maximum `opcode` with that.
fn bounded(inst: &Inst, opcode: Opcode, bound: f32) -> Option<Src> {
    let is_ordinary = inst.modifiers.iter().all(|rule| rule == NanRule::Suppress.into());
    let (x, constant) = (inst.opcode == opcode && is_ordinary).then(|| constant_last(inst))?;
    (float_constant(constant) == Some(bound) && is_plain(x)).then_some(x)
}

impl Folder<'_, '_, '_> {
    pub(super) fn float(&mut self, inst: &Inst) -> Option<Inst> {
        if !reads_whole_words(inst) {
            return None;
        }
        let first = *inst.sources.first()?;
        match inst.opcode {
            Opcode::FmaF32 if at_most_clamps(inst) => self.multiply_add(inst),
            Opcode::FaddF32 if at_most_clamps(inst) => self.add(inst),
            Opcode::FminF32 | Opcode::FmaxF32 => self.extreme(inst),
            Opcode::FclampF32 if at_most_clamps(inst) => self.clamp(first, inst.modifiers.clamp()?),
            Opcode::FabsnegF32 if is_plain(first) && has_no_modifiers(inst) => Some(copy(first)),
            Opcode::FabsnegF32 if has_no_modifiers(inst) => {
                let inner = self.made_by(first, Opcode::FabsnegF32)?.sources[0];
                float_move(compose_signs(first, inner), None)
            }
            Opcode::FrcpF32 if has_no_modifiers(inst) => {
                let inner = self.made_by(first, Opcode::FrcpF32)?.sources[0];
                float_move(compose_signs(first, inner), None)
            }
            Opcode::FroundF32 if is_plain(first) => self.is_whole(first).then(|| copy(first)),
            Opcode::F32ToS32 | Opcode::F32ToU32 if is_plain(first) => {
                let round = self.rewriter.definition(first)?;
                let fits = round.opcode == Opcode::FroundF32 && is_plain(round.sources[0]);
                let rounds = round.modifiers.iter().all(|mode| matches!(mode, Modifier::Round(_)));
                (fits && rounds).then(|| Inst { opcode: inst.opcode, ..round.clone() })
            }
            _ => None,
        }
    }

    /// The definition of `source`, if it is an `opcode` without modifiers or swizzles.
    fn made_by(&self, source: Src, opcode: Opcode) -> Option<&Inst> {
        let inst = self.rewriter.definition(source)?;
        (inst.opcode == opcode && has_no_modifiers(inst) && reads_whole_words(inst)).then_some(inst)
    }

    fn is_whole(&self, source: Src) -> bool {
        use Opcode::{FroundF32, S32ToF32, U32ToF32};
        let definition = self.rewriter.definition(source);
        definition.is_some_and(|inst| matches!(inst.opcode, FroundF32 | S32ToF32 | U32ToF32))
    }

    fn multiply_add(&mut self, inst: &Inst) -> Option<Inst> {
        let ((a, b), c, clamp) = (constant_last(inst), inst.sources[2], inst.modifiers.clamp());
        let sum = |term| Some(clamped(Inst::new(Opcode::FaddF32, [], [term, c]), clamp));
        let product = |sources| Some(clamped(Inst::new(Opcode::FmaF32, [], sources), clamp));
        match (float_constant(a), float_constant(b)) {
            _ if float_constant(c) == Some(0.0) && c != MINUS_ZERO => product([a, b, MINUS_ZERO]),
            (Some(a), Some(b)) if (a * b).is_normal() => sum(Source::float(a * b)),
            (_, Some(0.0)) => sum(Source::ZERO),
            (_, Some(1.0)) => sum(a),
            (_, Some(-1.0)) => {
                sum(self.rewriter.emit(Inst::new(Opcode::FabsnegF32, [], [a.negated()])))
            }
            (_, Some(outer)) => {
                let (x, inner) = self.scaled(a)?;
                Some(inner * outer).filter(|factor| factor.is_normal())?;
                product([x, Source::float(inner * outer), c])
            }
            _ => None,
        }
    }

    /// `source` as a multiple of another by a constant.
    fn scaled(&self, source: Src) -> Option<(Src, f32)> {
        let product = self.made_by(source, Opcode::FmaF32).filter(|_| !source.abs)?;
        let (x, factor) = constant_last(product);
        let factor = float_constant(factor).filter(|_| product.sources[2] == MINUS_ZERO)?;
        Some((x, if source.neg { -factor } else { factor }))
    }

    fn add(&self, inst: &Inst) -> Option<Inst> {
        let ((a, b), clamp) = (constant_last(inst), inst.modifiers.clamp());
        if self.without_sign_change(a) == self.without_sign_change(b).negated() {
            return float_move(Source::ZERO, clamp);
        }
        if let Some(rest) = self.cancelled(a, b).or_else(|| self.cancelled(b, a)) {
            return float_move(rest, clamp);
        }
        let outer = float_constant(b)?;
        if outer == 0.0 {
            return float_move(a, clamp);
        }
        if !is_plain(a) || self.rewriter.other_reads(a) > 0 || outer.abs() > LARGEST_OFFSET {
            return None;
        }
        let mut inner =
            (self.made_by(a, Opcode::FaddF32)).or_else(|| self.made_by(a, Opcode::FmaF32))?.clone();
        let addends = if inner.opcode == Opcode::FaddF32 { 0.. } else { 2.. };
        let is_offset = |number: &f32| *number != 0.0 && number.abs() <= LARGEST_OFFSET;
        let (addend, offset) = inner.sources[addends].iter_mut().find_map(|addend| {
            float_constant(*addend).filter(is_offset).map(|offset| (addend, offset))
        })?;
        *addend = Source::float(offset + outer);
        Some(clamped(inner, clamp))
    }

    /// The constant that is left of `x + (constant - x)`, as blending with an opaque colour gives.
    fn cancelled(&self, x: Src, difference: Src) -> Option<Src> {
        let inner = self.made_by(difference, Opcode::FaddF32).filter(|_| is_plain(difference))?;
        let (term, constant) = constant_last(inner);
        let rest = float_constant(constant).filter(|rest| rest.abs() <= LARGEST_OFFSET)?;
        let cancels = self.without_sign_change(term) == self.without_sign_change(x).negated();
        cancels.then(|| Source::float(rest))
    }

    /// What `source` is in terms of the source of the `FABSNEG` that defines it, if one does.
    fn without_sign_change(&self, source: Src) -> Src {
        let change = self.made_by(source, Opcode::FabsnegF32);
        change.map_or(source, |change| compose_signs(source, change.sources[0]))
    }

    /// Turns bounds into clamps, which their producers can take.
    fn extreme(&self, inst: &Inst) -> Option<Inst> {
        if inst.sources[0] == inst.sources[1] {
            return float_move(inst.sources[0], inst.modifiers.clamp());
        }
        if let Some(x) = bounded(inst, Opcode::FmaxF32, 0.0) {
            return float_move(x, Some(Clamp::Positive));
        }
        let (x, other, bound) = (bounded(inst, Opcode::FminF32, 1.0)
            .map(|x| (x, Opcode::FmaxF32, -1.0)))
        .or_else(|| bounded(inst, Opcode::FmaxF32, -1.0).map(|x| (x, Opcode::FminF32, 1.0)))?;
        let inner = self.rewriter.definition(x)?;
        match bounded(inner, other, bound) {
            Some(x) => float_move(x, Some(Clamp::MinusOneToOne)),
            None if inst.opcode == Opcode::FminF32 && self.range(x) == Some(Clamp::Positive) => {
                float_move(x, Some(Clamp::ZeroToOne))
            }
            None => self.range(x).map(|_| copy(x)),
        }
    }

    /// The clamp that the definition of `source` has applied to it.
    fn range(&self, source: Src) -> Option<Clamp> {
        use Opcode::{FaddF32, FclampF32, FmaF32, FmaxF32, FminF32};
        let inst = self.rewriter.definition(source)?;
        let is_single = matches!(inst.opcode, FclampF32 | FaddF32 | FmaF32 | FminF32 | FmaxF32);
        inst.modifiers.clamp().filter(|_| is_single)
    }

    fn clamp(&self, source: Src, clamp: Clamp) -> Option<Inst> {
        let inner = self.rewriter.definition(source).filter(|_| is_plain(source))?;
        let both = compose_clamps(self.range(source), clamp);
        if self.range(source) == Some(both) {
            Some(copy(source))
        } else if inner.opcode == Opcode::FclampF32 && is_plain(inner.sources[0]) {
            float_move(inner.sources[0], Some(both))
        } else {
            let x = bounded(inner, Opcode::FminF32, 1.0)?;
            float_move(x, Some(compose_clamps(Some(Clamp::MinusOneToOne), clamp)))
        }
    }
}
