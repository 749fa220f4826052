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
mod reflection;
mod shader_test;
mod source;
mod spirv;
mod wgsl;

use std::path::Path;
use std::thread;

use rabench_backend::{File, Found, Miss, UNKNOWN_STAGE, isolate};
use rabench_mali_ir::ir::{Isa, Program};

use self::error::{Error, Result, ensure};
pub use self::reflection::Reflection;
use self::source::{Language, Lowered, MAX_SOURCE_BYTES, Request, STACK_BYTES, lower_module};
pub use self::spirv::Dispatch;

/// The usual endings of sources, as a message lists them.
pub const ENDINGS: &[&str] = &[".vert", ".frag", ".comp", ".shader_test", ".wgsl", ".spv"];

/// The endings of shaders in other languages, each with the way to SPIR-V.
const FOREIGN: [(&str, &str); 6] = [
    (".hlsl", "compile HLSL to SPIR-V first, with `dxc -spirv`"),
    (".fx", "compile HLSL to SPIR-V first, with `dxc -spirv`"),
    (".slang", "compile Slang to SPIR-V first, with `slangc -target spirv`"),
    (".spvasm", "assemble it first, with `spirv-as`"),
    (".metal", "Metal is not read; give the GLSL, WGSL or SPIR-V that it was made from"),
    (".gdshader", "Godot's language is not read; give the SPIR-V that Godot makes of it"),
];

/// Whether a file's name, in lower case, is that of a source or a SPIR-V module.
pub fn takes(name: &str) -> bool {
    name.ends_with(".spv") || name.ends_with(".glsl") || Language::of(name).is_some()
}

/// What a run over a folder makes of a file in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InFolder {
    Taken,
    /// It looks like a shader, but is in another language or has no stage.
    PassedOver,
    Ignored,
}

/// `text` is asked for where the name leaves doubt: `.glsl` is also a header, `.cs` C# and `.fs` F#.
pub fn in_folder(name: &str, has_stage: bool, text: impl FnOnce() -> String) -> InFolder {
    let lacks_stage = name.ends_with(".glsl") && Language::of(name).is_none();
    if lacks_stage || [".vs", ".fs", ".cs"].iter().any(|ending| name.ends_with(ending)) {
        let text = text();
        match source::has_main(&text) {
            false => InFolder::Ignored,
            true if lacks_stage && !has_stage && source::stated_stage(&text).is_none() => {
                InFolder::PassedOver
            }
            true => InFolder::Taken,
        }
    } else if FOREIGN.iter().any(|(ending, _)| name.ends_with(ending)) {
        InFolder::PassedOver
    } else if takes(name) {
        InFolder::Taken
    } else {
        InFolder::Ignored
    }
}

/// Lowers the shaders of a file, unless its name is not that of a source. One that does not
/// compile is no error here, but a shader that failed.
pub fn read(file: &File, isa: Isa) -> Option<Result<Vec<Found<Program>>, String>> {
    let shaders = lower(file, isa, false)?;
    Some(shaders.map(|shaders| shaders.into_iter().map(|(found, _)| found).collect()))
}

/// A shader, and where its named variables have gone.
pub type Reflected = (Found<Program>, Reflection);

/// [`read`], for tests with known answers.
pub fn read_reflected(file: &File, isa: Isa) -> Option<Result<Vec<Reflected>, String>> {
    lower(file, isa, true)
}

fn lower(file: &File, isa: Isa, reflects: bool) -> Option<Result<Vec<Reflected>, String>> {
    let (path, name, options) = (file.path, File::name(file.path), file.options);
    let include = |path: &Path| (file.include)(path, MAX_SOURCE_BYTES as u64);
    let request = Request { path, include: &include, options, isa, reflects };
    let language = match Language::of(&name) {
        Some(language) => Ok(language),
        None if name.ends_with(".spv") => {
            return Some(Ok(on_large_stack(path, || lower_module(request, file.bytes))));
        }
        None if name.ends_with(".glsl") => Language::of_stage(file.text(), options),
        None => Err(FOREIGN.iter().find(|(ending, _)| name.ends_with(ending))?.1.to_owned()),
    };
    let language = language.map_err(|advice| format!("{}: {advice}", path.display()));
    Some(language.map(|language| on_large_stack(path, || language.lower(request, file.text()))))
}

/// Runs the front end on a thread with the stack that it needs.
fn on_large_stack(path: &Path, work: impl FnOnce() -> Vec<Lowered> + Send) -> Vec<Reflected> {
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || isolate(|| Ok::<_, String>(work())));
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        thread.join().expect("its panics are caught")
    });
    let lowered =
        outcome.unwrap_or_else(|cause| source::whole_file(Error::failed(cause).at(path.display())));
    let found = |Lowered { stage, program, reflection, caveat }| {
        let program = program.map_err(|error| match error {
            Error::Failed(cause) => Miss::Failed(cause),
            Error::Skipped(feature) => Miss::Skipped(feature),
        });
        (Found { caveat, ..Found::new(stage.unwrap_or(UNKNOWN_STAGE), program) }, reflection)
    };
    lowered.into_iter().map(found).collect()
}
