//! Rules for comparisons, selects and truth values.
//!
//! All of them choose between two words by a test. A test of a choice between constants is that
//! choice's own test, and this one fact removes negations, conversions of truth values and
//! comparisons with them, and merges a comparison into its select.

use super::super::operands::{is_plain, moves_needed, reads_whole_words};
use super::super::rewrite::{Inst, Src};
use super::{Folder, bits, copy};
use crate::ir::{Comparison, Modifier, MuxTest, Opcode, Operand, Source, Swizzle, Truth};

const TRUE: Src = Source::constant(u32::MAX);
const TRUTHS: [(Truth, Src); 3] = [
    (Truth::AllOnes, TRUE),
    (Truth::Integer, Source::constant(1)),
    (Truth::Float, Source::float(1.0)),
];
/// The comparison and the select of each type.
const OPCODES: [(Opcode, Opcode); 4] = [
    (Opcode::FcmpF32, Opcode::CselF32),
    (Opcode::IcmpI32, Opcode::CselI32),
    (Opcode::IcmpS32, Opcode::CselS32),
    (Opcode::IcmpU32, Opcode::CselU32),
];

#[derive(Clone, Copy, PartialEq)]
struct Test {
    /// The opcode that compares its type.
    opcode: Opcode,
    comparison: Comparison,
    sources: [Src; 2],
}

/// `yes` if the test holds, and else `no`. Neither has modifiers.
#[derive(Clone, Copy, PartialEq)]
struct Choice {
    test: Test,
    yes: Src,
    no: Src,
}

impl Test {
    fn non_zero(word: Src) -> Self {
        Self { opcode: Opcode::IcmpI32, comparison: Comparison::Ne, sources: [word, Source::ZERO] }
    }

    fn of(inst: &Inst, opcode: Opcode) -> Option<Self> {
        let comparison = inst.modifiers.iter().find_map(|modifier| match modifier {
            Modifier::Comparison(comparison) => Some(comparison),
            _ => None,
        })?;
        let is_ordinary = !matches!(comparison, Comparison::OrderedNe | Comparison::Total);
        is_ordinary.then(|| Self {
            opcode,
            comparison,
            sources: [inst.sources[0], inst.sources[1]],
        })
    }

    /// The test that holds when this does not. A NaN fails both of two opposite orderings.
    fn opposite(self) -> Option<Self> {
        use Comparison::*;
        let comparison = match self.comparison {
            Eq => Ne,
            Ne => Eq,
            _ if self.opcode == Opcode::FcmpF32 => return None,
            Lt => Ge,
            Ge => Lt,
            Gt => Le,
            _ => Gt,
        };
        Some(Self { comparison, ..self })
    }

    fn instruction(self, truth: Truth) -> Inst {
        let inst = Inst::new(self.opcode, [], self.sources);
        match self.opcode {
            Opcode::FcmpF32 => inst.with(self.comparison).with(truth),
            _ => inst.with(truth).with(self.comparison),
        }
    }
}

impl Choice {
    fn swapped(self, test: Test) -> Self {
        Self { test, yes: self.no, no: self.yes }
    }

    /// The same as a test that a word is not zero, if it can be put so.
    fn on_word(self) -> Option<Self> {
        let Test { opcode, comparison, sources: [a, b] } = self.test;
        let word = if a == Source::ZERO { b } else { Some(a).filter(|_| b == Source::ZERO)? };
        match comparison {
            _ if opcode == Opcode::FcmpF32 || !is_plain(word) => None,
            Comparison::Ne => Some(Self { test: Test::non_zero(word), ..self }),
            Comparison::Eq => Some(self.swapped(Test::non_zero(word))),
            _ => None,
        }
    }

    fn as_comparison(self) -> Option<Inst> {
        let this = if self.no == Source::ZERO { self } else { self.swapped(self.test.opposite()?) };
        let (truth, _) = TRUTHS.into_iter().find(|&(_, word)| word == this.yes)?;
        (this.no == Source::ZERO).then(|| this.test.instruction(truth))
    }

    fn as_mux(self) -> Option<Inst> {
        let Self { test, yes, no } = self.on_word()?;
        Some(Inst::new(Opcode::MuxI32, [], [no, yes, test.sources[0]]).with(MuxTest::IntZero))
    }

    /// A `CSEL`, if it needs no move and no more than the three registers that a tuple can read.
    fn as_select(self) -> Option<Inst> {
        let sources = [self.test.sources[0], self.test.sources[1], self.yes, self.no];
        let is_new_register =
            |n: usize| sources[n].variable().is_some() && !sources[..n].contains(&sources[n]);
        let fits = sources.into_iter().all(is_plain)
            && !(0..sources.len()).all(is_new_register)
            && moves_needed(&sources) == 0;
        let (_, opcode) = OPCODES.into_iter().find(|&(compare, _)| compare == self.test.opcode)?;
        fits.then(|| Inst::new(opcode, [], sources).with(self.test.comparison))
    }
}

impl Folder<'_, '_, '_> {
    pub(super) fn choice(&self, inst: &Inst) -> Option<Inst> {
        let choice = self.as_choice(inst)?;
        let Choice { test, yes, no } = choice;
        if yes == no || no.operand == Operand::DontCare {
            return Some(copy(yes));
        } else if yes.operand == Operand::DontCare {
            return Some(copy(no));
        } else if let Some(holds) = self.holds(test) {
            return Some(copy(if holds { yes } else { no }));
        }
        if let Some(Choice { test, yes: TRUE, no: Source::ZERO }) = choice.on_word()
            && self.is_boolean(test.sources[0])
        {
            return Some(copy(test.sources[0]));
        }
        self.merge_tests(choice).or_else(|| self.skip_repeated_test(choice))
    }

    /// What `inst` chooses between, if it is a choice.
    fn as_choice(&self, inst: &Inst) -> Option<Choice> {
        let sources = &inst.sources[..];
        let choice = if let Some(word) = self.negated(inst).filter(|&word| self.is_boolean(word)) {
            Choice { test: Test::non_zero(word), yes: Source::ZERO, no: TRUE }
        } else if let Some((word, mask)) = self.masked(inst).filter(|&(w, _)| self.is_boolean(w)) {
            Choice { test: Test::non_zero(word), yes: mask, no: Source::ZERO }
        } else if inst.opcode == Opcode::MuxI32 {
            let is_zero_test = inst.modifiers.iter().all(|test| test == MuxTest::IntZero.into());
            let test = Some(Test::non_zero(sources[2])).filter(|_| is_zero_test)?;
            Choice { test, yes: sources[1], no: sources[0] }
        } else {
            let (compare, _) =
                OPCODES.into_iter().find(|pair| inst.opcode == pair.0 || inst.opcode == pair.1)?;
            let test = Test::of(inst, compare)?;
            if inst.opcode == compare {
                let (_, yes) =
                    TRUTHS.into_iter().find(|(truth, _)| inst.modifiers.contains(*truth))?;
                Choice { test, yes, no: Source::ZERO }
            } else {
                Choice { test, yes: sources[2], no: sources[3] }
            }
        };
        let is_whole = choice.test.sources.iter().all(|source| source.swizzle == Swizzle::IDENTITY);
        let is_inverted =
            inst.modifiers.contains(Modifier::NotResult) && self.negated(inst).is_none();
        (is_whole && !is_inverted && is_plain(choice.yes) && is_plain(choice.no)).then_some(choice)
    }

    /// The two constants between which `inst` chooses, if it does.
    pub(super) fn constant_arms(&self, inst: &Inst) -> Option<[u32; 2]> {
        let Choice { yes, no, .. } = self.as_choice(inst)?;
        Some([bits(yes)?, bits(no)?])
    }

    fn choice_behind(&self, source: Src) -> Option<Choice> {
        self.as_choice(self.rewriter.definition(source)?)
    }

    fn holds(&self, test: Test) -> Option<bool> {
        Some(self.constant_result(&test.instruction(Truth::Integer))? != 0)
    }

    /// `outer` as a choice by the test of a choice between constants that its own test reads, and
    /// the source that reads it.
    fn look_through(&self, outer: Choice) -> Option<(Choice, Src)> {
        let index = outer.test.sources.iter().position(|source| source.variable().is_some())?;
        let read = outer.test.sources[index];
        let inner = self.choice_behind(read)?;
        let [yes, no] = [inner.yes, inner.no].map(|arm| {
            let mut test = outer.test;
            test.sources[index].operand = Operand::Constant(bits(arm)?);
            Some(if self.holds(test)? { outer.yes } else { outer.no })
        });
        Some((Choice { test: inner.test, yes: yes?, no: no? }, read))
    }

    fn merge_tests(&self, outer: Choice) -> Option<Inst> {
        let (merged, read) = self.look_through(outer)?;
        if merged.yes == merged.no {
            return Some(copy(merged.yes));
        }
        // A negation is free to most of its readers, so it is worth no second comparison.
        let is_private = self.rewriter.other_reads(read) == 0;
        let is_negation = (outer.yes, outer.no) == (Source::ZERO, TRUE);
        let comparison = merged.as_comparison().filter(|_| is_private || !is_negation);
        // A comparison can take the signs that a select would leave in instructions of their own.
        let has_signs = merged.test.sources.iter().any(|&source| self.is_sign_change(source));
        let select = || merged.as_select().filter(|_| is_private && !has_signs);
        comparison.or_else(|| merged.as_mux()).or_else(select)
    }

    /// An arm that chooses by the same test again can only go one way.
    fn skip_repeated_test(&self, outer: Choice) -> Option<Inst> {
        let repeated = |arm| self.choice_behind(arm).filter(|inner| inner.test == outer.test);
        let yes = repeated(outer.yes).map_or(outer.yes, |inner| inner.yes);
        let no = repeated(outer.no).map_or(outer.no, |inner| inner.no);
        Some(Choice { yes, no, ..outer }).filter(|direct| *direct != outer)?.as_mux()
    }

    fn is_sign_change(&self, source: Src) -> bool {
        self.rewriter.definition(source).is_some_and(|inst| inst.opcode == Opcode::FabsnegF32)
    }

    /// A branch or discard that does the test behind its truth value itself.
    pub(super) fn direct_decision(&self, inst: &Inst) -> Option<Inst> {
        let condition = *inst.sources.first()?;
        let choice = self.choice_behind(condition)?;
        let is_truth = (choice.yes, choice.no) == (TRUE, Source::ZERO);
        let Test { opcode, comparison, sources } = choice.test;
        match inst.opcode {
            Opcode::DiscardB32 if is_truth && opcode == Opcode::FcmpF32 && !condition.neg => {
                let fits = sources.iter().all(|&s| is_plain(s) && !self.is_sign_change(s));
                fits.then(|| Inst::new(Opcode::DiscardF32, [], sources).with(comparison))
            }
            Opcode::BranchzI16 => {
                let Choice { test, yes: Source::ZERO, no: TRUE } = choice.on_word()? else {
                    return None;
                };
                let word = Some(test.sources[0]).filter(|&word| self.is_boolean(word))?;
                let own = Test::of(inst, Opcode::IcmpI32)?.comparison;
                let flipped = match own {
                    Comparison::Eq => Comparison::Ne,
                    Comparison::Ne => Comparison::Eq,
                    _ => return None,
                };
                let sources = [condition.with_operand(word.operand), inst.sources[1]];
                Some(Inst::new(inst.opcode, [], sources).with(flipped).with_target(inst.target?))
            }
            _ => None,
        }
    }

    /// Whether the operand of `source` is known to be zero or all ones.
    fn is_boolean(&self, source: Src) -> bool {
        match source.operand {
            Operand::Constant(bits) => bits == 0 || bits == u32::MAX,
            Operand::Variable(value) => self.state.is_boolean.get(value.index()) == Some(&true),
            _ => false,
        }
    }

    pub(super) fn gives_boolean(&self, inst: &Inst) -> bool {
        let are_boolean = |sources: &[Src]| sources.iter().all(|&source| self.is_boolean(source));
        match self.as_choice(inst) {
            Some(choice) => are_boolean(&[choice.yes, choice.no]),
            None if inst.opcode == Opcode::Phi => {
                are_boolean(&inst.sources) && reads_whole_words(inst)
            }
            None => self.bitwise(inst).is_some_and(|(_, operands)| are_boolean(&operands)),
        }
    }
}
