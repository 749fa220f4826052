//! What a Problem's words and instructions are called in the program that it was posed from.

use rabench_allocators::{Block, Origin};
use rabench_backend::Labels;

use super::{Posed, Prepared, Target, is_posed};

/// `%7` is the listing's value 7. No identity has a name: an instruction shows the words that it
/// reads.
pub(super) fn label(target: &dyn Target, prepared: &Prepared, posed: &Posed) -> Labels {
    let (program, problem) = (&prepared.program, &posed.problem);
    let mut numbers = vec![0; problem.values().len()];
    for &result in program.instructions().flat_map(|inst| &inst.results) {
        numbers[posed.value(result).index()] = program.number(result);
    }
    let mut labels = Labels::new(problem, |value| {
        let word = problem.words(value)[0];
        match problem.origin(word) {
            Origin::Constant => posed.constant(word).to_string(),
            Origin::Preload(reg) => format!("%{reg}"),
            Origin::Phi(_) | Origin::Result(_) => format!("%{}", numbers[value.index()]),
        }
    });
    for id in program.block_ids() {
        let (block, name) = (&program[id], |value| labels.operand(problem, value));
        let insts = block.instructions.iter().filter(|inst| is_posed(target, inst));
        let named = insts.map(|inst| inst.map_variables(|_, value| name(posed.value(value))));
        let mut texts: Vec<_> = named.map(|inst| inst.to_string()).collect();
        if block.branch().is_none() {
            texts.push(match block.successors[..] {
                [] => "(exit)".to_owned(),
                [next, ..] => format!("(on to {next})"),
            });
        }
        let sources = problem.phi_sources(Block::new(id.index()));
        if !sources.is_empty() {
            let names: Vec<_> = sources.iter().map(|&source| name(source)).collect();
            let terminator = texts.last_mut().expect("every block has one");
            *terminator += &format!(" with {}", names.join(" "));
        }
        texts.into_iter().for_each(|text| labels.push_inst(text));
    }
    labels
}
