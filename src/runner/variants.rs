//! Manifests, which list named variants of sources. `docs/front-end.md` has the format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rabench_backend::{File, SourceOptions, decode};
use serde::Deserialize;

use super::files::Files;

/// The ending by which a manifest is known in a folder. Named directly, any TOML file is one.
const ENDING: &str = "variants.toml";

pub(crate) fn is_manifest(path: &Path, is_named: bool) -> bool {
    File::name(path).ends_with(if is_named { ".toml" } else { ENDING })
}

/// A source with the options to compile it with.
pub(super) struct Variant {
    pub name: String,
    pub source: PathBuf,
    pub options: SourceOptions,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(default)]
    include: Vec<PathBuf>,
    #[serde(default)]
    defines: Values,
    #[serde(default)]
    constants: Values,
    variant: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    source: PathBuf,
    stage: Option<String>,
    #[serde(default)]
    include: Vec<PathBuf>,
    #[serde(default)]
    defines: Values,
    #[serde(default)]
    constants: Values,
}

type Values = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string, a number or a truth value")]
enum Value {
    Text(String),
    Integer(i64),
    Float(f64),
    Truth(bool),
}

fn pairs(values: &Values) -> impl Iterator<Item = (String, String)> {
    let text = |value: &Value| match value {
        Value::Text(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        // With its point, so that GLSL reads a float.
        Value::Float(number) => format!("{number:?}"),
        Value::Truth(truth) => truth.to_string(),
    };
    values.iter().map(move |(name, value)| (name.clone(), text(value)))
}

/// The variants in the manifest at `path`. `given` has the command line's options, which win.
pub(super) fn read(path: &Path, given: &SourceOptions) -> Result<Vec<Variant>, String> {
    let shown = path.display();
    let text =
        decode(&Files::Disk.read(path).map_err(|cause| format!("cannot read {shown}: {cause}"))?);
    let manifest: Manifest = toml::from_str(&text).map_err(|error| {
        let line = error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
        format!("{shown}:{line}: {}", error.message())
    })?;
    let mut names = BTreeSet::new();
    if let Some(entry) =
        manifest.variant.iter().find(|it| it.name.is_empty() || !names.insert(&it.name))
    {
        return Err(format!(
            "{shown}: each variant needs a name of its own, and {:?} is none",
            entry.name
        ));
    }
    let beside = |relative: &PathBuf| path.with_file_name("").join(relative);
    let variant = |entry: &Entry| {
        let merged =
            |all, own, given: &[_]| pairs(all).chain(pairs(own)).chain(given.to_vec()).collect();
        let include = entry.include.iter().chain(&manifest.include).map(beside);
        let options = SourceOptions {
            defines: merged(&manifest.defines, &entry.defines, &given.defines),
            constants: merged(&manifest.constants, &entry.constants, &given.constants),
            include_paths: given.include_paths.iter().cloned().chain(include).collect(),
            stage: entry.stage.clone().or(given.stage.clone()),
            cache: given.cache.clone(),
        };
        Variant { name: entry.name.clone(), source: beside(&entry.source), options }
    };
    Ok(manifest.variant.iter().map(variant).collect())
}
