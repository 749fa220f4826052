//! Prints a schedule: `*` starts an FMA slot and `+` an ADD slot.

use std::fmt::{self, Display, Formatter};

use rabench_mali_ir::ir::BlockId;

use super::demands::members;
use super::{Clause, Constant, Schedule, ScheduledBlock, Slot, Tuple};
use crate::bifrost::isa;

impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "shader: {}", self.stage)?;
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "{} {{", BlockId::new(index))?;
            block.clauses.iter().try_for_each(|clause| write_clause(f, block, clause))?;
            block.input.write_footer(f)?;
        }
        Ok(())
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Bits(bits) => write!(f, "#{bits:#x}"),
            Constant::BranchOffset => f.write_str("offset"),
        }
    }
}

fn write_clause(f: &mut Formatter<'_>, block: &ScheduledBlock, clause: &Clause) -> fmt::Result {
    f.write_str("   clause")?;
    if block.message(clause).is_some_and(|inst| inst.info().message.is_some()) {
        write!(f, " slot({})", clause.slot)?;
    }
    if clause.waits != 0 {
        let slots: Vec<_> = members(clause.waits.into()).map(|slot| slot.to_string()).collect();
        write!(f, " wait({})", slots.join(" "))?;
    }
    if clause.staging_barrier {
        f.write_str(" staging-barrier")?;
    }
    clause.constants.iter().try_for_each(|[low, high]| write!(f, " [{low} {high}]"))?;
    f.write_str("\n")?;
    clause.tuples.iter().try_for_each(|tuple| {
        write_slot(f, block, tuple, '*', tuple.fma)?;
        write_slot(f, block, tuple, '+', tuple.add)
    })
}

fn write_slot(
    f: &mut Formatter<'_>,
    block: &ScheduledBlock,
    tuple: &Tuple,
    unit: char,
    slot: Slot,
) -> fmt::Result {
    let Some(inst) = block.instruction(slot) else {
        let note = if slot == Slot::FirstHalf { " (first half)" } else { "" };
        return writeln!(f, "      {unit}{note}");
    };
    let skips_register_file = (inst.results.iter().enumerate()).any(|(index, result)| {
        !isa::is_staging_result(inst.opcode, index) && !tuple.write_back.contains(result.base)
    });
    writeln!(f, "      {unit} {inst}{}", if skips_register_file { " (no write)" } else { "" })
}
