//! The front end and the passes together, on whole shaders.

#[cfg(feature = "glsl")]
mod corpus;
#[cfg(feature = "glsl")]
mod kernels;
mod passes;
#[cfg(feature = "glsl")]
mod piglit;

use std::fs;
use std::path::Path;

use rabench_backend::{File, decode};
use rabench_mali_ir::ir::{Isa, Program};
use rayon::prelude::*;
use walkdir::WalkDir;

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus");

/// The shaders that compile of the sources at or below `root`, each with its file's path.
fn lowered(root: &Path, isa: Isa) -> Vec<(String, Program)> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().map(Result::unwrap);
    let files: Vec<_> =
        entries.filter(|it| rabench_sources::takes(&File::name(it.path()))).collect();
    let shaders = files.par_iter().flat_map_iter(|entry| {
        let (path, include) = (entry.path(), |path: &Path, _| Ok(decode(&fs::read(path)?)));
        let bytes = fs::read(path).unwrap();
        let shaders = rabench_sources::read(&File::new(path, &bytes, &include), isa).unwrap();
        let programs = shaders.unwrap().into_iter().flat_map(|found| found.program);
        programs.map(|program| (path.display().to_string(), program))
    });
    shaders.collect()
}

/// A program as the allocators get it.
#[cfg(feature = "glsl")]
fn with_and_without_passes(lowered: Program) -> [Program; 2] {
    use rabench_mali_ir::backend::{Target, steps};
    let target: &dyn Target = match lowered.isa {
        Isa::Valhall => &rabench_mali::Valhall::new(64),
        _ => &rabench_mali::Bifrost::new(rabench_mali::Version::V7, 64),
    };
    [false, true].map(|no_opt| {
        let settings = rabench_backend::Settings { no_opt, ..Default::default() };
        let mut run = |program: &mut _, step: &steps::Transform| match settings.runs(&step.pass) {
            true => (step.apply)(program, target),
            false => Ok(()),
        };
        let mut program = lowered.clone();
        steps::optimise(&mut program, &mut run).unwrap();
        steps::LOWERING.iter().try_for_each(|step| run(&mut program, step)).unwrap();
        program
    })
}
