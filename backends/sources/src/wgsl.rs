//! WGSL to SPIR-V, through naga.

use std::fmt::Write;
use std::path::Path;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{ImageClass, Module, ShaderStage, SourceLocation, TypeInner};

use super::lexer::Lexer;
use super::source::{Unit, check_limits};
use super::spirv::parse_integer;
use super::{Error, ensure};

/// A SPIR-V module for each entry point, so that one which fails loses no other.
pub(super) fn compile(
    path: &Path,
    text: &str,
    constants: &[(String, String)],
) -> Result<Vec<Unit>, Error> {
    let (module, info) = parse(path, &respelled(text))?;
    let (overrides, has_all) =
        overrides(&module, constants).map_err(|error| error.at(path.display()))?;
    ensure!(!module.entry_points.is_empty(), "{}: there is no entry point", path.display());
    let units = module.entry_points.iter().map(|entry| Unit {
        stage: Some(stage_name(entry.stage)),
        words: write(path, (&module, &info), entry, &overrides),
        has_constants: Some(has_all),
    });
    Ok(units.collect())
}

/// `text` in naga's spelling. It has subgroups, but not the directive that enables them.
fn respelled(text: &str) -> String {
    let (mut respelled, mut copied, mut is_enabling, mut previous) = (String::new(), 0, false, "");
    for token in Lexer::wgsl(text).map(|lexeme| lexeme.text) {
        is_enabling = token == "enable" || is_enabling && token != ";";
        let new = match (std::mem::replace(&mut previous, token), token) {
            (_, "subgroups") if is_enabling => "f16",
            ("<", "push_constant") => "immediate",
            _ => continue,
        };
        let start = token.as_ptr().addr() - text.as_ptr().addr();
        respelled.extend([&text[copied..start], new]);
        copied = start + token.len();
    }
    respelled + &text[copied..]
}

/// The values of the module's overrides as naga takes them, and whether it has all that are named.
fn overrides(
    module: &Module,
    constants: &[(String, String)],
) -> Result<(PipelineConstants, bool), Error> {
    let (mut values, mut has_all) = (PipelineConstants::default(), true);
    for (name, text) in constants {
        let keys = module
            .overrides
            .iter()
            .map(|(_, it)| [it.id.map(|id| id.to_string()), it.name.clone()]);
        let Some(key) = keys.into_iter().find(|keys| keys.iter().flatten().any(|key| key == name))
        else {
            has_all = false;
            continue;
        };
        let number = parse_integer(text).map(|number| number as f64).or_else(|| text.parse().ok());
        let number = number.ok_or_else(|| Error::failed(format!("{name} cannot be {text:?}")))?;
        values.extend(key.into_iter().flatten().next().map(|key| (key, number)));
    }
    Ok((values, has_all))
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
    let info = validator().validate(&module).map_err(|error| {
        // The spans run from the function to the expression at fault.
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        fault(line(innermost), &with_causes(error.as_inner()))
    })?;
    Ok((module, info))
}

fn write(
    path: &Path,
    (module, info): (&Module, &ModuleInfo),
    entry: &naga::EntryPoint,
    overrides: &PipelineConstants,
) -> Result<Vec<u32>, Error> {
    if !matches!(entry.stage, ShaderStage::Vertex | ShaderStage::Fragment | ShaderStage::Compute) {
        return Err(Error::Skipped(format!("{:?} shaders", entry.stage).to_lowercase()));
    }
    let fault = |error: &dyn std::error::Error| {
        Error::Failed(format!("{}: {}: {}", path.display(), entry.name, with_causes(error)))
    };
    let chosen = Some((entry.stage, entry.name.as_str()));
    let (module, info) =
        process_overrides(module, info, chosen, overrides).map_err(|error| match error {
            PipelineConstantError::MissingValue(name) => {
                let advice =
                    format!("the override {name} has no default; pass --constant {name}=VALUE");
                Error::Failed(format!("{}: {}: {advice}", path.display(), entry.name))
            }
            other => fault(&other),
        })?;
    let mut used = module.into_owned();
    used.entry_points.retain(|other| Some((other.stage, other.name.as_str())) == chosen);
    let is_external = |(_, ty): (_, &naga::Type)| {
        matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. })
    };
    let mut info = info.into_owned();
    if used.types.iter().any(is_external) {
        naga::compact::compact(&mut used, naga::compact::KeepUnused::No);
        if used.types.iter().any(is_external) {
            return Err(Error::skipped("external textures"));
        }
        info = validator().validate(&used).map_err(|error| fault(error.as_inner()))?;
    }
    let module = used;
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

fn validator() -> Validator {
    Validator::new(ValidationFlags::all(), Capabilities::all())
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
