//! The edits that shrink a program.

mod branches;
mod gather;
mod instructions;
mod operands;
#[cfg(test)]
mod tests;

use rabench_backend::reduce::{Reducible, Sites, Size, Step};

use crate::ir::{self, Program, Value};
use crate::passes::remove_dead_code;

impl Reducible for Program {
    const STEPS: &[Step<Self>] = &[
        instructions::delete,
        branches::fold::<1>,
        branches::fold::<0>,
        branches::stop_early,
        instructions::bypass::<0>,
        instructions::bypass::<1>,
        instructions::bypass::<2>,
        instructions::delete_for_uniforms,
        gather::gather,
        operands::narrow,
        operands::zero,
        operands::drop_modifiers,
    ];

    const CLEAN_UPS: &[fn(&mut Self)] = &[remove_dead_code, branches::simplify];

    /// Its details are modifiers, wide reads, and sources other than a plain zero.
    fn size(&self) -> Size {
        let parts = self.blocks.iter().map(|b| 1 + b.successors.len() + b.instructions.len());
        let mut size = Size { parts: parts.sum(), traffic: 0, details: 0 };
        for inst in self.instructions() {
            let written = inst.results.iter().map(|&result| self.width(result));
            size.traffic += inst.variables_read().count() + written.sum::<usize>();
            size.details += inst.modifiers.iter().count();
            for (index, source) in inst.sources.iter().enumerate() {
                size.details += inst.source_width(index)
                    + usize::from(source.operand != ir::Operand::Constant(0))
                    + usize::from(*source != ir::Source::new(source.operand));
            }
        }
        size
    }

    fn instruction_count(&self) -> usize {
        self.instructions().count()
    }

    fn admit(self, parent: &Self) -> Option<Self> {
        let hangs = branches::has_dead_end(&self) && !branches::has_dead_end(parent);
        if hangs { None } else { as_saved(&self) }
    }
}

/// `program` with its values numbered afresh, as its listing reads back, if it is valid. An
/// allocator can depend on the order of the values, so only this form is worth testing.
fn as_saved(program: &Program) -> Option<Program> {
    let mut fresh = Program::new(program.stage);
    (fresh.isa, fresh.release) = (program.isa, program.release);
    let mut renamed: Vec<Option<Value>> = vec![None; program.value_count()];
    for &result in program.instructions().flat_map(|inst| &inst.results) {
        renamed[result.index()] = Some(fresh.new_value(program.width(result)));
    }
    let undefined = fresh.new_value(1);
    fresh.blocks = program.blocks.clone();
    fresh.blocks.iter_mut().for_each(|block| block.unroll = ir::Unroll::IfShort);
    for inst in fresh.instructions_mut() {
        *inst = inst.map_variables(|_, value| renamed[value.index()].unwrap_or(undefined));
    }
    ir::parse(&fresh.to_string()).ok()?.pop()
}
