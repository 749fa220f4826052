//! A compact listing of a Problem, in terms of words, for people.
//!
//! ```text
//! tier 0: r0-r15 r48-r63, may spill
//! preloaded: w0@r60
//! constants: w1
//! block0, depth 0
//!   inst0: [w2 w3]%2=0 <- [w0 _] w1@r4 clobbers r0-r3
//!   inst1: -> block1(w3)
//! ```
//!
//! `@` marks a fixed register, `%` an alignment, `=` a tie and `_` an undefined component. In
//! version 2, `h` marks halves, `:` a class, `!` an early clobber and `|` a source that is apart.

use std::fmt::{self, Formatter};

use crate::{Block, Inst, Operand, OperandId, Origin, Problem, RegSet, Size, Value, Word};

/// A compact listing for people, whose form can change. Programs read the serialised form.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, tier) in self.tiers().iter().enumerate() {
            let spilling = if tier.may_spill { ", may spill" } else { "" };
            let threads =
                self.threads(index).map(|count| format!(", {count} threads")).unwrap_or_default();
            writeln!(f, "tier {index}: {}{spilling}{threads}", show_registers(tier.allowed))?;
        }
        for (index, &class) in self.classes.iter().enumerate() {
            writeln!(f, "class {index}: {}", show_registers(class))?;
        }
        if let Some(reach) = self.half_reach {
            writeln!(f, "halves: {}", show_registers(RegSet::range(0..reach.into())))?;
        }
        let preloads = self.preloads().iter();
        let preloads = preloads.map(|&(value, reg)| format!("{}@{reg}", self.show_value(value)));
        let words = (0..self.word_count()).map(Word::new);
        let constants = words.filter(|&word| self.origin(word) == Origin::Constant);
        let wishes = self.wishes().map(Self::show_words);
        let repeatable = (0..self.inst_count()).map(Inst::new).filter(|&it| self.is_repeatable(it));
        for (label, list) in [
            ("features", self.features.to_string()),
            ("preloaded", spaced(preloads)),
            ("constants", spaced(constants)),
            ("wishes", spaced(wishes)),
            ("repeatable", spaced(repeatable)),
        ] {
            if !list.is_empty() {
                writeln!(f, "{label}: {list}")?;
            }
        }
        for block in self.blocks() {
            writeln!(
                f,
                "{}, depth {}",
                self.show_call(block, self.phis(block)),
                self.loop_depth(block)
            )?;
            for inst in self.insts(block) {
                writeln!(f, "  {inst}: {}", self.show_inst(block, inst))?;
            }
        }
        Ok(())
    }
}

fn spaced(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

fn show_registers(set: RegSet) -> String {
    let (firsts, lasts) = (set - (set << 1), set - (set >> 1));
    spaced(firsts.iter().zip(lasts.iter()).map(|(first, last)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    }))
}

impl Problem {
    /// Names an operand for an error message.
    pub(crate) fn describe_operand(&self, inst: Inst, id: OperandId) -> String {
        let data = &self.insts[inst.index()];
        let (role, number) = match id.0.checked_sub(data.first_result) {
            Some(number) => ("result", number),
            None => ("source", id.0 - data.first_source),
        };
        format!("{inst}, {role} {number} ({})", self.operand(id).value)
    }

    fn show_value(&self, value: Value) -> String {
        if value.index() >= self.values.len() {
            return format!("{value}?");
        }
        let size = if self.value_size(value) == Size::Half { "h" } else { "" };
        format!("{size}{}", Self::show_words(self.words(value)))
    }

    /// Names a value by its words, as the listing does.
    pub(crate) fn show_words(words: &[Word]) -> String {
        let show = |word: &Word| if word.is_defined() { word.to_string() } else { "_".to_owned() };
        match words {
            [word] => show(word),
            words => format!("[{}]", spaced(words.iter().map(show))),
        }
    }

    fn show_operand(&self, id: OperandId) -> String {
        let Operand { value, fixed, align, tied, class, early_clobber, apart } = self.operand(id);
        let marks = [
            fixed.map(|reg| format!("@{reg}")),
            (align != 1).then(|| format!("%{align}")),
            tied.map(|source| format!("={source}")),
            class.map(|class| format!(":{}", class.index())),
            early_clobber.then(|| "!".to_owned()),
            apart.then(|| "|".to_owned()),
        ];
        self.show_value(value) + &marks.into_iter().flatten().collect::<String>()
    }

    fn show_call(&self, block: Block, values: &[Value]) -> String {
        match values {
            [] => block.to_string(),
            _ => format!("{block}({})", spaced(values.iter().map(|&value| self.show_value(value)))),
        }
    }

    fn show_inst(&self, block: Block, inst: Inst) -> String {
        let is_terminator = inst == self.terminator(block);
        let mut parts: Vec<_> = self.results(inst).map(|id| self.show_operand(id)).collect();
        parts.extend((!is_terminator).then(|| "<-".to_owned()));
        parts.extend(self.sources(inst).map(|id| self.show_operand(id)));
        parts.extend(self.clobbers(inst).map(|&set| format!("clobbers {}", show_registers(set))));
        if is_terminator {
            let call = |&target| self.show_call(target, self.phi_sources(block));
            parts.push(match self.successors(block) {
                [] => "-> exit".to_owned(),
                targets => format!("-> {}", spaced(targets.iter().map(call))),
            });
        }
        spaced(parts)
    }
}
