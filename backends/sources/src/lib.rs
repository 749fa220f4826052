//! From shader sources to SSA programs.
//!
//! This crate is a part of `rabench`'s implementation and has no stable interface.

#![doc(hidden)]

mod builder;
mod declarations;
mod error;
#[cfg(feature = "glsl")]
mod glsl;
mod lexer;
mod math;
mod nesting;
mod shader_test;
mod source;
mod spirv;
mod wgsl;

use std::path::Path;
use std::thread;

use rabench_backend::{File, Found, Miss, UNKNOWN_STAGE, isolate};
use rabench_mali_ir::ir::{Isa, Program};

use self::error::{Error, Result, ensure};
use self::source::{Language, Lowered, MAX_SOURCE_BYTES, STACK_BYTES, lower_module};
pub use self::spirv::Dispatch;

/// The usual endings of sources, as a message lists them.
pub const ENDINGS: &[&str] = &[".vert", ".frag", ".comp", ".shader_test", ".wgsl", ".spv"];

/// Whether a file's name, in lower case, is that of a source or a SPIR-V module.
pub fn takes(name: &str) -> bool {
    name.ends_with(".spv") || Language::of(name).is_some()
}

/// Lowers the shaders of a file, unless its name is not that of a source. One that does not
/// compile is no error here, but a shader that failed.
pub fn read(file: &File, isa: Isa) -> Option<Result<Vec<Found<Program>>, String>> {
    let (path, name) = (file.path, File::name(file.path));
    if let Some(language) = Language::of(&name) {
        let include = |path: &Path| (file.include)(path, MAX_SOURCE_BYTES as u64);
        Some(Ok(on_large_stack(path, || language.lower(path, file.text(), &include, isa))))
    } else if name.ends_with(".spv") {
        Some(Ok(on_large_stack(path, || lower_module(path, file.bytes, isa))))
    } else {
        let advice = "the name gives no stage; end it in .vert, .frag or .comp";
        name.ends_with(".glsl").then(|| Err(format!("{}: {advice}", path.display())))
    }
}

/// Runs the front end on a thread with the stack that it needs.
fn on_large_stack(path: &Path, work: impl FnOnce() -> Vec<Lowered> + Send) -> Vec<Found<Program>> {
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || isolate(|| Ok::<_, String>(work())));
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        thread.join().expect("its panics are caught")
    });
    let lowered = outcome.unwrap_or_else(|cause| {
        vec![Lowered { stage: None, program: Err(Error::failed(cause).at(path.display())) }]
    });
    let found = |Lowered { stage, program }| {
        let program = program.map_err(|error| match error {
            Error::Failed(cause) => Miss::Failed(cause),
            Error::Skipped(feature) => Miss::Skipped(feature),
        });
        Found::new(stage.unwrap_or(UNKNOWN_STAGE), program)
    };
    lowered.into_iter().map(found).collect()
}
