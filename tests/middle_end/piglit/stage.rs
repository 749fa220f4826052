//! One stage of a test, compiled down to Bifrost's clauses.

use std::collections::BTreeMap;
use std::path::Path;

use rabench::allocators::{Registry, check};
use rabench_backend::{self as backend, Backend, File, Settings, Stages};
use rabench_mali::{Bifrost, Version};
use rabench_mali_ir::backend::Compiler;
use rabench_mali_ir::ir::{Format, Isa, Opcode, Program, Stage};
use rabench_mali_ir::sim::{Effects, Inputs, Origin, Site, Space, device};
use rabench_sources::Reflection;

use super::{Miss, not_run};

const EDGE_LIMIT: u64 = 1 << 20;
/// The registers that are preloaded with a fragment's coverage and samples.
const COVERAGE: [u64; 2] = [60, 61];

/// The words of uniforms, by name.
pub type Uniforms = BTreeMap<String, Vec<u32>>;

pub struct Compiled {
    pub stage: Stage,
    pub reflection: Reflection,
    pub workgroup_size: Option<[u32; 3]>,
    /// Whether its first colour is in 16 bits.
    pub blends_halves: bool,
    ready: <Compiler as Backend>::Posed,
    code: <Compiler as Backend>::Code,
}

fn failed(cause: impl ToString) -> Miss {
    Miss::Failed(cause.to_string())
}

pub fn compile(path: &Path, text: &str) -> Result<Vec<Compiled>, Miss> {
    let file = File::new(path, text.as_bytes(), &|_, _| Ok(String::new()));
    let shaders = rabench_sources::read_reflected(&file, Isa::Bifrost).unwrap().map_err(failed)?;
    let stages = shaders.into_iter().map(|(found, reflection)| match found.program {
        Ok(program) => Compiled::new(program, reflection),
        Err(backend::Miss::Failed(cause)) => Err(Miss::Failed(cause)),
        Err(backend::Miss::Skipped(feature)) => not_run(&feature),
    });
    stages.collect()
}

impl Compiled {
    fn new(program: Program, reflection: Reflection) -> Result<Self, Miss> {
        if !program.instructions().all(device::supports) {
            return not_run("textures other than plain 2D ones, or other fixed-function inputs");
        }
        let (stage, workgroup_size) =
            (program.stage, program.interface.as_ref().unwrap().workgroup_size);
        let (compiler, mut ignore) =
            (Compiler::new(Bifrost::new(Version::V7, 64)), |_: &str, _: &dyn std::fmt::Display| {});
        let stages = &mut Stages::new(&mut ignore);
        let ready = compiler.pose(program, &Settings::default(), stages).map_err(failed)?;
        let mut lcra = Registry::builtin().resolve("lcra").unwrap().instantiate().unwrap();
        let mut allocation = lcra.allocate(ready.as_ref()).map_err(failed)?;
        check(ready.as_ref(), &allocation).map_err(failed)?;
        let code = compiler.finish(&ready, &mut allocation, stages).map_err(failed)?.code;
        let blend = ready.program().instructions().find(|inst| inst.opcode == Opcode::Blend);
        let blends_halves = blend.is_some_and(|it| it.modifiers.format() == Some(Format::F16));
        Ok(Self { stage, reflection, workgroup_size, blends_halves, ready, code })
    }

    /// Inputs with `uniforms` and the driver's own words, and zeros elsewhere.
    pub fn inputs(&self, uniforms: &Uniforms, system: &[(u64, u32)]) -> Inputs {
        let named = uniforms.iter().filter_map(|(name, words)| {
            let all = &self.reflection.uniforms;
            Some(
                all.get(name)
                    .or_else(|| all.get(&format!("{name}[0]")))?
                    .iter()
                    .copied()
                    .zip(words.iter().copied()),
            )
        });
        let words: BTreeMap<u64, u32> = named.flatten().chain(system.iter().copied()).collect();
        let is_fragment = self.stage == Stage::Fragment;
        Inputs::drawn(0, move |site: Site, _| match site.origin {
            Origin::Memory(Space::Uniform) => words.get(&site.key).copied().unwrap_or(0),
            Origin::Preload => u32::from(is_fragment && COVERAGE.contains(&site.key)),
            _ => 0,
        })
    }

    pub fn run(&self, inputs: &Inputs) -> Result<Effects, Miss> {
        self.code.launch(&self.ready, inputs, EDGE_LIMIT).map_err(failed)
    }
}
