//! Makes the readers of a copy read the original.
//!
//! Before: the program is valid. After: it is valid and computes the same. A move is left only of a
//! preloaded register, of a vector's first word or of a texture's descriptor. No split reads a
//! collect, and no collect puts back together what a split has taken apart.

use super::rewrite::{Inst, Rewriter, rewrite};
use crate::ir::{Opcode, Operand, Program, Value};

pub fn propagate_copies(program: &mut Program) {
    let mut origins = vec![None; program.value_count()];
    rewrite(program, |rewriter, inst| match (inst.opcode, &inst.results[..], &inst.sources[..]) {
        (Opcode::MovI32 | Opcode::SplitI32 | Opcode::CollectI32, &[result], &[source])
            if rewriter.is_one_word(source.operand) =>
        {
            rewriter.replace(result, source.operand);
        }
        (Opcode::SplitI32, results, &[source]) => match rewriter.definition(source).cloned() {
            Some(collect) if collect.opcode == Opcode::CollectI32 => {
                for (&result, word) in results.iter().zip(collect.sources) {
                    rewriter.copy(result, word.operand);
                }
            }
            _ => {
                for (word, result) in results.iter().enumerate() {
                    origins[result.index()] = source.variable().map(|vector| (vector, word));
                }
                rewriter.keep(inst);
            }
        },
        (Opcode::CollectI32, &[result], _) => match reassembled(rewriter, &origins, &inst) {
            Some(vector) => rewriter.replace(result, Operand::Variable(vector)),
            None => rewriter.keep(inst),
        },
        _ => rewriter.keep(inst),
    });
}

/// The vector of which `collect` takes every word, in order. `origins` has the vector and the word
/// that each result of a split is.
fn reassembled(
    rewriter: &Rewriter,
    origins: &[Option<(Value, usize)>],
    collect: &Inst,
) -> Option<Value> {
    let origin = |word: usize| *origins.get(collect.sources[word].variable()?.index())?;
    let (vector, _) = origin(0)?;
    let width = collect.sources.len();
    let is_whole = rewriter.program().width(vector) == width
        && (0..width).all(|word| origin(word) == Some((vector, word)));
    is_whole.then_some(vector)
}

#[cfg(test)]
mod tests {
    use super::super::testing::assert_rewrites;
    use super::*;

    #[test]
    fn moves_go_unless_they_read_a_register_or_a_vector() {
        assert_rewrites(
            propagate_copies,
            "3 = MOV.i32 0; 4 = MOV.i32 u2; 5 = FADD.f32 3.neg, 4.abs",
            "5 = FADD.f32 0.neg, u2.abs",
        );
        let first_word = "3 = LOAD.i64 0, 1, byte_offset:0; 4 = MOV.i32 3; 5 = FADD.f32 4, 4";
        assert_rewrites(propagate_copies, first_word, first_word);
    }

    #[test]
    fn a_split_of_a_collect_is_its_words() {
        assert_rewrites(
            propagate_copies,
            "3 = COLLECT.i32 0, #0x1; 4, 5 = SPLIT.i32 3; 6 = IADD.u32 4, 5",
            "6 = IADD.u32 0, #0x1",
        );
    }

    #[test]
    fn only_a_whole_vector_in_order_is_reassembled() {
        let load = "3 = LOAD.i64 0, 1, byte_offset:0";
        let program = |words| {
            let store = "STORE.i64 6, 0, 1, byte_offset:0; 7 = FRCP.f32 0";
            format!("{load}; 4, 5 = SPLIT.i32 3; 6 = COLLECT.i32 {words}; {store}")
        };
        let direct = format!("{load}; STORE.i64 3, 0, 1, byte_offset:0; 7 = FRCP.f32 0");
        assert_rewrites(propagate_copies, &program("4, 5"), &direct);
        assert_rewrites(propagate_copies, &program("5, 4"), &program("5, 4"));
    }
}
