//! What the parser and the validator refuse, and where they point.

use super::*;

/// Replaces `old` in the sample by `new`, in which `«` marks where the error must point.
#[track_caller]
fn refused(old: &str, new: &str, cause: &str) {
    assert!(SAMPLE.contains(old));
    refused_text(&SAMPLE.replacen(old, new, 1), cause);
}

#[track_caller]
pub(super) fn refused_text(marked: &str, cause: &str) {
    let before = marked.split_once('«').unwrap().0;
    let line = before.split('\n').count();
    let column = before.split('\n').next_back().unwrap().chars().count() + 1;
    let error = parse(&marked.replace('«', "")).unwrap_err();
    assert!(error.cause.contains(cause), "{error}");
    assert_eq!((error.line, error.column), (line, column), "{error}");
}

#[test]
fn a_text_needs_a_program() {
    refused_text("«", "there is no program");
    refused_text("«#version 450\nvoid main() {}\n", "there is no program");
    refused_text("\n«block0 {\n}\n", "`shader: MESA_SHADER_FRAGMENT` must come first");
    refused_text("«shader: MESA_SHADER_VERTEX\nname: cut short\n", "no block follows");
    refused_text(&format!("{SAMPLE}«block0 {{\n}}\n"), "already has a block0");
    refused("MESA_SHADER_FRAGMENT", "«pixel", "expected a stage");
    refused("block0 {", "«blok0 {", "found `blok0`");
    refused("block2 {\n} -> block3 from block0", "«block2 {", "no closing `}`");
}

#[test]
fn bad_syntax_is_named() {
    refused("FMA.f32", "«FMB.f32", "expected an opcode, found `FMB`");
    refused("FMA.f32", "«FMA.f64", "FMA.f32, FMA.v2f16");
    refused("clamp_0_1", "«clamp_0_2", "expected a modifier");
    refused("clamp_0_1", &format!("{}«rtz", "rtz.".repeat(12)), "more than 12 modifiers");
    refused("6, #0x3e8", "6 «#0x3e8", "expected `,` or the end of the line");
    refused("#0x3e800000", "#«0x13e800000", "expected a constant");
    refused("#0x3e800000", "#«0.25", "expected a constant");
    refused("u7[1]", "u7[«2]", "expected `0` or `1`");
    refused("u7[1]", "«é", "expected an operand, found `\\u{e9}`");
    refused("5.h00", "5.h00.«h11", "at most once");
    refused("index:5", "«slot:5", "the name of an immediate");
    refused("index:5", "index:5, «index:6", "given twice");
    refused("index:5", "index:5, shift:1, «fill:0", "more than 2 immediates");
    refused("12 = ", "«10000000 = ", "below 10,000,000");
    refused("12 = ", "«r48 = ", "already allocated");
    refused("3, 4 =", "3 «4 =", "expected `=`");
}

#[test]
fn values_are_defined_once_and_before_their_uses() {
    refused("12 = ", "«9 = ", "value 9 is defined twice");
    refused("ATEST 40", "ATEST «41", "value 41 is never defined");
    refused("ATEST 40", "ATEST «11", "value 11 is not defined on every path");
    refused("ATEST 40", "ATEST «7", "value 7 is not defined on every path");
    refused("PHI u1, 7", "PHI «7, u1", "value 7 is not defined on every path");
}

#[test]
fn operands_fit_their_instruction() {
    refused("ATEST 40, 8,", "«ATEST 8,", "ATEST has 3 sources, not 2");
    refused("11 = ATEST", "«ATEST", "ATEST has 1 result, not 0");
    refused("BLEND.f32 10", "BLEND.f32 «2", "4 words are read, but value 2 has 2");
    refused("BLEND.f32 10", "BLEND.f32 «u0", "must be a value");
    refused("SPLIT.i32 2", "SPLIT.i32 «u0", "only a value can be split");
    refused(
        "10 = COLLECT.i32",
        &format!("«10 = COLLECT.i32 {}", "8, ".repeat(13)),
        "17 words wide",
    );
    refused("ATEST 40", "ATEST «r60", "only a MOV.i32 in the first block");
    refused("r60", "«r64", "there is no register r64");
}

#[test]
fn phis_come_first_and_a_branch_last() {
    refused("PHI u1, 7", "«PHI u1", "a source per predecessor: 2, not 1");
    refused("8 = PHI", "NOP\n8 = «PHI", "before other instructions");
    refused("40 = MOV.i32 r60", "40 = «PHI", "the first block cannot have a PHI");
    refused("JUMP #0x0 -> block5", "«JUMP #0x0 -> block5\nNOP", "must end its block");
    refused("JUMP #0x0 -> block5", "«NOP -> block5", "NOP is not a branch");
}

#[test]
fn edges_agree_with_each_other_and_with_branches() {
    refused("} -> block5 from", "} -> «block6 from", "does not exist");
    refused("} -> block5 from", "} -> «block0 from", "the first block");
    refused("block2 block1", "block2 block1 «block3", "at most two");
    refused("block2 block1", "block2 «block2", "repeated");
    refused("from block1 block4", "from block1 «block2", "lacks the block after its `->`");
    refused("from block1 block4", "from block1 block4 «block1", "repeated");
    refused("block3 from block0", "«block4 block3 from block0", "lacks the block after its `from`");
    refused("JUMP #0x0 -> block5", "«JUMP #0x0 -> block4", "first successor");
    refused("JUMP #0x0", "«BRANCHZ.i16.eq 5.h00, #0x0", "needs two successors");
    refused("BRANCHZ.i16.eq 5.h00,", "«JUMP", "only one successor");
    refused("BRANCHZ.i16.eq 5.h00, #0x0 -> block2\n", "«", "must end in a branch");
    refused("JUMP #0x0 -> block5\n} -> ", "} -> «", "must be the next block");
}

#[test]
fn a_built_program_is_checked_against_its_own_values() {
    let mut program = parse_one(SAMPLE);
    program.set_width(Value::new(1), 3);
    let error = program.validate().unwrap_err().to_string();
    assert_eq!(error, "block0, instruction 1: value 2 has 3 words, not 2");

    let mut program = parse_one(SAMPLE);
    program.blocks[5].instructions[1].sources[0] = Value::new(1000).into();
    assert_eq!(program.validate().unwrap_err().part, Part::Operand(1, Position::Source(0)));
}

#[test]
fn a_pseudo_move_takes_only_a_clamp() {
    let listing = "shader: MESA_SHADER_COMPUTE\nblock0 {\n   0 = «FCLAMP.f32.rtz u0\n}\n";
    refused_text(listing, "no modifier but a clamp");
}
