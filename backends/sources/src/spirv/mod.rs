//! Lowers SPIR-V to SSA programs: inlined, scalar, and with Mali's opcodes.

mod binary;
mod composite;
mod constants;
mod context;
mod control;
mod flow;
mod function;
mod image;
mod io;
mod limits;
mod lowering;
mod module;
mod operands;
mod ssa;
#[cfg(test)]
mod tests;
mod types;
mod variables;

use rabench_mali_ir::ir::{Isa, Program, Stage};

pub use self::io::dispatch::Dispatch;
use self::module::{EntryPoint, Module};
use super::{Result, ensure};

/// What became of one entry point.
#[derive(Debug)]
pub(crate) struct Entry {
    pub name: String,
    /// None for a stage that is skipped.
    pub stage: Option<Stage>,
    pub program: Result<Program>,
}

/// Lowers each entry point of the module in `bytes`.
pub(crate) fn lower_bytes(bytes: &[u8], isa: Isa) -> Result<Vec<Entry>> {
    lower(&binary::words(bytes)?, isa)
}

/// Lowers each entry point of the module in `words`.
pub(crate) fn lower(words: &[u32], isa: Isa) -> Result<Vec<Entry>> {
    let raw = binary::parse(words)?;
    let (count, limit) = (raw.entry_points.len(), limits::ENTRY_POINTS);
    ensure!(count > 0, "the module has no entry point");
    ensure!(count <= limit, "the module has {count} entry points, and the limit is {limit}");
    let entries =
        raw.entry_points.iter().map(|entry| EntryPoint::read(entry, &raw.execution_modes));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let module = match Module::read(raw) {
        Err(failure @ super::Error::Failed(_)) => return Err(failure),
        module => module,
    };
    let lower_entry = |entry: EntryPoint| {
        // A stage that is skipped is a better reason than a type that only it can use.
        let module = entry.stage().and(module.as_ref().map_err(Clone::clone));
        let program = module.and_then(|module| lowering::lower(module, &entry, isa));
        Entry { stage: entry.stage().ok(), name: entry.name, program }
    };
    Ok(entries.into_iter().map(lower_entry).collect())
}
