//! WGSL to SPIR-V, through naga.

use std::fmt::Write;
use std::path::Path;

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage, SourceLocation};

use super::lexer::Lexer;
use super::source::{Unit, check_limits};
use super::{Error, ensure};

/// A SPIR-V module for each entry point, so that one which fails loses no other.
pub(super) fn compile(path: &Path, text: &str) -> Result<Vec<Unit>, Error> {
    let (module, info) = parse(path, text)?;
    ensure!(!module.entry_points.is_empty(), "{}: there is no entry point", path.display());
    let units = module.entry_points.iter().map(|entry| Unit {
        stage: Some(stage_name(entry.stage)),
        words: write(path, &module, &info, entry),
    });
    Ok(units.collect())
}

fn parse(path: &Path, text: &str) -> Result<(Module, ModuleInfo), Error> {
    let fault = |line: Option<usize>, cause: &str| {
        let line = line.map_or(String::new(), |line| format!(":{line}"));
        Error::Failed(format!("{}{line}: {cause}", path.display()))
    };
    let line = |location: Option<SourceLocation>| location.map(|at| at.line_number as usize);
    let (tokens, lines): (Vec<_>, Vec<_>) =
        Lexer::wgsl(text).map(|token| (token.text, token.line)).unzip();
    check_limits(&tokens).map_err(|(at, cause)| fault(Some(lines[at]), &cause))?;
    let module = naga::front::wgsl::parse_str(text).map_err(|error| {
        let cause: Vec<_> = std::iter::once(error.message()).chain(error.notes()).collect();
        fault(line(error.location(text)), &cause.join("; "))
    })?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| {
        // The spans run from the function to the expression at fault.
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        fault(line(innermost), &with_causes(error.as_inner()))
    })?;
    Ok((module, info))
}

fn write(
    path: &Path,
    module: &Module,
    info: &ModuleInfo,
    entry: &naga::EntryPoint,
) -> Result<Vec<u32>, Error> {
    if !matches!(entry.stage, ShaderStage::Vertex | ShaderStage::Fragment | ShaderStage::Compute) {
        return Err(Error::Skipped(format!("{:?} shaders", entry.stage).to_lowercase()));
    }
    let fault = |error: &dyn std::error::Error| {
        Error::Failed(format!("{}: {}: {}", path.display(), entry.name, with_causes(error)))
    };
    let chosen = Some((entry.stage, entry.name.as_str()));
    let (module, info) = process_overrides(module, info, chosen, &PipelineConstants::default())
        .map_err(|error| fault(&error))?;
    // The shader as written, without the guards that a browser adds.
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::empty(),
        fake_missing_bindings: true,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..spv::Options::default()
    };
    let pipeline =
        spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
    spv::write_vec(&module, &info, &options, Some(&pipeline)).map_err(|error| fault(&error))
}

fn stage_name(stage: ShaderStage) -> &'static str {
    match stage {
        ShaderStage::Vertex => "MESA_SHADER_VERTEX",
        ShaderStage::Fragment => "MESA_SHADER_FRAGMENT",
        ShaderStage::Compute => "MESA_SHADER_COMPUTE",
        ShaderStage::Task => "MESA_SHADER_TASK",
        ShaderStage::Mesh => "MESA_SHADER_MESH",
        ShaderStage::RayGeneration => "MESA_SHADER_RAYGEN",
        ShaderStage::Miss => "MESA_SHADER_MISS",
        ShaderStage::AnyHit => "MESA_SHADER_ANY_HIT",
        ShaderStage::ClosestHit => "MESA_SHADER_CLOSEST_HIT",
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        _ = write!(text, ": {cause}");
    }
    text
}
