//! Lowers SPIR-V to SSA programs: inlined, scalar, and with Mali's opcodes.

mod binary;
mod composite;
mod constants;
mod context;
mod control;
mod copies;
mod flow;
mod function;
mod image;
mod io;
mod limits;
mod lowering;
mod module;
mod operands;
mod precision;
mod subgroup;
#[cfg(test)]
mod tests;
mod types;
mod variables;

use rabench_mali_ir::ir::{Program, Stage};

pub(crate) use self::constants::parse_integer;
pub use self::io::dispatch::Dispatch;
use self::module::{EntryPoint, Module};
use super::source::Request;
use super::{Reflection, Result, ensure};

/// What became of one entry point.
#[derive(Debug)]
pub(crate) struct Entry {
    pub name: String,
    /// None for a stage that is skipped.
    pub stage: Option<Stage>,
    pub program: Result<Program>,
    pub reflection: Reflection,
    /// Whether the user gave a value to a constant that the module does not declare.
    pub lacks_constant: bool,
}

/// Lowers each entry point of the module in `bytes`.
pub(crate) fn lower_bytes(bytes: &[u8], request: Request) -> Result<Vec<Entry>> {
    lower(&binary::words(bytes)?, request)
}

/// Lowers each entry point of the module in `words`.
pub(crate) fn lower(words: &[u32], request: Request) -> Result<Vec<Entry>> {
    let raw = binary::parse(words)?;
    let (count, limit) = (raw.entry_points.len(), limits::ENTRY_POINTS);
    ensure!(count > 0, "the module has no entry point");
    ensure!(count <= limit, "the module has {count} entry points, and the limit is {limit}");
    let entries =
        raw.entry_points.iter().map(|entry| EntryPoint::read(entry, &raw.execution_modes));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let module = match Module::read(raw, &request.options.constants) {
        Err(failure @ super::Error::Failed(_)) => return Err(failure),
        module => module,
    };
    let lower_entry = |entry: EntryPoint| {
        // A stage that is skipped is a better reason than a type that only it can use.
        let module = entry.stage().and(module.as_ref().map_err(Clone::clone));
        let lacks_constant = module.as_ref().is_ok_and(|module| module.lacks_constant);
        let (program, reflection) = match module.and_then(|it| lowering::lower(it, &entry, request))
        {
            Ok((program, reflection)) => (Ok(program), reflection),
            Err(error) => (Err(error), Reflection::default()),
        };
        Entry { stage: entry.stage().ok(), name: entry.name, program, reflection, lacks_constant }
    };
    Ok(entries.into_iter().map(lower_entry).collect())
}
