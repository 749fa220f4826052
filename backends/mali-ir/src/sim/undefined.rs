//! Finds whether a program computes with words that it leaves undefined.
//!
//! The allocator may give such a word any register, so in that program a use of poison need not be
//! a fault. Most programs that have undefined words only pass them along.

use crate::ir::{Instruction, Opcode, Operand, Program, Value};

/// Whether on some path an instruction other than an identity reads an undefined word.
pub fn computes_with_undefined(program: &Program) -> bool {
    // Bit n is set if word n of the value may be undefined. Bits are only ever added.
    let mut undefined = vec![0; program.value_count()];
    loop {
        let mut has_grown = false;
        for inst in program.instructions() {
            let mut words =
                (0..inst.sources.len()).map(|index| words_read(inst, index, &undefined));
            let passed_on = match inst.opcode {
                Opcode::CollectI32 => words.rev().fold(0, |all, word| all << 1 | word),
                Opcode::Phi | Opcode::MovI32 | Opcode::SplitI32 => words.fold(0, |a, b| a | b),
                _ => {
                    let is_variable = |index: usize| inst.sources[index].variable().is_some();
                    if words.by_ref().enumerate().any(|(index, w)| w != 0 && is_variable(index)) {
                        return true;
                    }
                    continue;
                }
            };
            for (index, result) in inst.results.iter().enumerate() {
                let words = passed_on >> index & first(program.width(*result));
                has_grown |= words & !undefined[result.index()] != 0;
                undefined[result.index()] |= words;
            }
        }
        if !has_grown {
            return false;
        }
    }
}

/// The undefined words among those that source `index` covers.
fn words_read(inst: &Instruction<Value>, index: usize, undefined: &[u32]) -> u32 {
    match inst.sources[index].operand {
        Operand::Variable(value) => undefined[value.index()] & first(inst.source_width(index)),
        Operand::Null | Operand::DontCare => 1,
        _ => 0,
    }
}

fn first(words: usize) -> u32 {
    (1 << words) - 1
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_undefined_word_of_a_vector_counts() {
        let squares = |value| {
            let text = format!(
                "shader: MESA_SHADER_COMPUTE\nblock0 {{\n0 = COLLECT.i32 u0, fau.y\n\
                 1, 2 = SPLIT.i32 0\n3 = FMA.f32 {value}, {value}, fau.y\n}}"
            );
            super::computes_with_undefined(&crate::ir::parse(&text).unwrap()[0])
        };
        assert_eq!([squares(1), squares(2)], [false, true]);
    }
}
