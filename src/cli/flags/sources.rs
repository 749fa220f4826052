//! The flags that a compiler's user passes beside a source.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use rabench_backend::SourceOptions;

// What to compile sources with.
#[derive(Clone, clap::Args)]
pub struct SourceFlags {
    /// Define a macro in GLSL, as 1 if no value is given; may be repeated
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = define)]
    pub defines: Vec<String>,
    /// Search this folder for what GLSL includes; may be repeated
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    pub include_paths: Vec<PathBuf>,
    /// Set a specialisation constant or a WGSL override; may be repeated
    #[arg(long = "constant", value_name = "NAME_OR_ID=VALUE", value_parser = constant)]
    pub constants: Vec<String>,
}

fn define(text: &str) -> Result<String, &'static str> {
    let starts_with_name = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    starts_with_name.then(|| text.to_owned()).ok_or("it must start with the macro's name")
}

fn constant(text: &str) -> Result<String, &'static str> {
    let has_both =
        text.split_once('=').is_some_and(|(name, value)| !name.is_empty() && !value.is_empty());
    has_both.then(|| text.to_owned()).ok_or("write it as NAME=VALUE or ID=VALUE")
}

impl SourceFlags {
    pub fn options(&self, stage: Option<&String>) -> anyhow::Result<SourceOptions> {
        for folder in &self.include_paths {
            ensure!(folder.is_dir(), "-I {}: there is no such folder", folder.display());
        }
        let cache =
            std::env::var_os("RABENCH_CACHE").filter(|it| !it.is_empty()).map(PathBuf::from);
        if let Some(folder) = &cache {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("RABENCH_CACHE: cannot make {}", folder.display()))?;
        }
        let pair = |text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            (name.to_owned(), value.to_owned())
        };
        Ok(SourceOptions {
            defines: self.defines.iter().map(pair).collect(),
            include_paths: self.include_paths.clone(),
            constants: self.constants.iter().map(pair).collect(),
            stage: stage.cloned(),
            cache,
        })
    }
}
