//! Shortens loads to the words that are read.
//!
//! Before: the program is valid. After: it is valid and computes the same, and no load from memory,
//! of a varying or of an attribute, and no look-up with a mask of channels, ends in a whole word
//! that nothing reads.

use super::operands::replace_modifier;
use super::rewrite::Inst;
use crate::ir::{Channels, Class, Message, Modifier, Opcode, Program, StagingCount, VectorSize};

/// The loads of one to four words, for each kind of memory.
const LOADS: [[Opcode; 4]; 2] = {
    use Opcode::*;
    [Opcode::LOADS, [LdBufferI32, LdBufferI64, LdBufferI96, LdBufferI128]]
};

pub fn trim_loads(program: &mut Program) {
    let needed = words_needed(program);
    let mut trimmed = Vec::new();
    for inst in program.instructions_mut() {
        if let [result] = inst.results[..]
            && let words = needed[result.index()].max(1)
            && words < inst.result_width(0)
            && shorten(inst, words).is_some()
        {
            trimmed.push((result, words));
        }
    }
    let mut limits = vec![usize::MAX; program.value_count()];
    for (value, words) in trimmed {
        program.set_width(value, words);
        limits[value.index()] = words;
    }
    for split in program.instructions_mut().filter(|inst| inst.opcode == Opcode::SplitI32) {
        let vector = split.sources[0].variable().expect("only a value can be split");
        split.results.truncate(limits[vector.index()]);
    }
}

/// How many words of each value are read, counting from its first.
fn words_needed(program: &Program) -> Vec<usize> {
    let mut is_read = vec![false; program.value_count()];
    for value in program.instructions().flat_map(Inst::variables_read) {
        is_read[value.index()] = true;
    }
    let mut needed = vec![0; program.value_count()];
    for inst in program.instructions() {
        for (index, source) in inst.sources.iter().enumerate() {
            let Some(value) = source.variable() else { continue };
            let words = if inst.opcode == Opcode::SplitI32 {
                inst.results.iter().rposition(|word| is_read[word.index()]).map_or(0, |at| at + 1)
            } else {
                inst.source_width(index)
            };
            needed[value.index()] = needed[value.index()].max(words);
        }
    }
    needed
}

/// Makes `inst` load only `words` words, if it is a load that can.
fn shorten(inst: &mut Inst, words: usize) -> Option<()> {
    if let Some(family) = LOADS.iter().find(|family| family.contains(&inst.opcode)) {
        inst.opcode = family[words - 1];
        return Some(());
    }
    let elements = words * 2 / inst.modifiers.registers_for(2);
    if let Some(mask) = inst.modifiers.channels().filter(|_| inst.opcode.class() == Class::Texture)
    {
        let shorter = Channels::from_name(mask.name().get(..elements)?).map(Modifier::from);
        let is_mask = |modifier| matches!(modifier, Modifier::Channels(_));
        inst.modifiers = replace_modifier(&inst.modifiers, is_mask, shorter)?;
        return Some(());
    }
    let is_input = inst.info().message == Some(Message::Varying)
        || matches!(inst.opcode, Opcode::LdAttr | Opcode::LdAttrImm);
    if !is_input || inst.info().staging_count != StagingCount::Format {
        return None;
    }
    let size = VectorSize::of(elements).map(Modifier::from);
    let is_size = |modifier| matches!(modifier, Modifier::VectorSize(_));
    inst.modifiers = replace_modifier(&inst.modifiers, is_size, size)?;
    Some(())
}

#[cfg(test)]
mod tests {
    use super::super::testing::assert_rewrites;
    use super::*;

    #[test]
    fn only_trailing_words_go() {
        assert_rewrites(
            trim_loads,
            "3 = LOAD.i128 0, 1, byte_offset:0; 4, 5, 6, 7 = SPLIT.i32 3; 8 = FRCP.f32 5",
            "3 = LOAD.i64 0, 1, byte_offset:0; 4, 5 = SPLIT.i32 3; 8 = FRCP.f32 5",
        );
    }

    #[test]
    fn a_look_up_loses_its_last_channels() {
        let look_up = |form, words| {
            format!(
                "3 = TEX_SINGLE{form}.1d 0, 1, u256, sr_count:1; {words} = SPLIT.i32 3; 8 = FRCP.f32 5"
            )
        };
        assert_rewrites(
            trim_loads,
            &look_up(".rgba.f32", "4, 5, 6, 7"),
            &look_up(".rg.f32", "4, 5"),
        );
        assert_rewrites(trim_loads, &look_up(".rba.f32", "4, 5, 6"), &look_up(".rb.f32", "4, 5"));
        assert_rewrites(trim_loads, &look_up(".rgba.f16", "5, 6"), &look_up(".rg.f16", "5"));
    }

    #[test]
    fn a_varying_loses_whole_words() {
        let load = |form| format!("3 = LD_VAR_IMM{form}.center 0, index:1; 4 = FRCP.f32 3");
        assert_rewrites(trim_loads, &load(".v4.f32"), &load(".f32"));
        assert_rewrites(trim_loads, &load(".v4.f16"), &load(".v2.f16"));
    }
}
