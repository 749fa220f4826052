//! An allocator's named options.

use std::fmt::Display;
use std::str::FromStr;

use crate::SpecError;

/// An option that an allocator takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OptionInfo {
    /// What the user writes before `=`.
    pub name: &'static str,
    /// Its value where the user gives none.
    pub default: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
}

/// The value of every option that an allocator has declared.
///
/// # Panics
///
/// Each getter does, if asked for an option that was not declared.
#[derive(Clone, Debug)]
pub struct Options {
    values: Vec<(&'static str, String)>,
}

impl Options {
    /// Reads `name=value` settings, separated by commas, over the declared defaults.
    pub(crate) fn parse(declared: &[OptionInfo], settings: &str) -> Result<Self, SpecError> {
        let mut given = vec![None; declared.len()];
        for setting in settings.split_terminator(',') {
            let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
            let (name, value) = (name.trim(), value.trim());
            let index =
                declared.iter().position(|option| option.name == name).ok_or_else(|| {
                    let valid = declared.iter().map(|option| option.name).collect();
                    SpecError::UnknownOption { name: name.to_owned(), valid }
                })?;
            if value.is_empty() {
                return Err(SpecError::MissingValue(declared[index].name));
            }
            if given[index].replace(value).is_some() {
                return Err(SpecError::RepeatedOption(declared[index].name));
            }
        }
        let values = declared.iter().zip(given);
        let values = values.map(|(info, value)| (info.name, value.unwrap_or(info.default).into()));
        Ok(Self { values: values.collect() })
    }

    /// Reads the declared settings that `text` starts with. All the rest is the value of `trailing`.
    pub(crate) fn parse_with_trailing(
        declared: &[OptionInfo],
        trailing: &'static str,
        text: &str,
    ) -> Result<Self, SpecError> {
        let is_setting = |piece: &&str| {
            let name = piece.split_once('=').map(|(name, _)| name.trim());
            declared.iter().any(|option| Some(option.name) == name)
        };
        let length = text.split_inclusive(',').take_while(is_setting).map(str::len).sum();
        let (settings, rest) = text.split_at(length);
        let mut options = Self::parse(declared, settings)?;
        options.values.push((trailing, rest.to_owned()));
        Ok(options)
    }

    /// An option that is `on` or `off`.
    pub fn switch(&self, name: &str) -> Result<bool, SpecError> {
        self.choice(name, &[("on", true), ("off", false)])
    }

    /// An option that is one of a few words, each with its meaning.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, SpecError> {
        let value = self.text(name);
        let chosen = choices.iter().find(|(word, _)| *word == value);
        chosen.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|&(word, _)| word).collect();
            self.reject(name, format_args!("choose from {}", words.join(", ")))
        })
    }

    /// An option of any type that can be parsed, such as a number.
    pub fn value<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, SpecError> {
        self.text(name).parse().map_err(|cause| self.reject(name, cause))
    }

    /// The error for an option whose value the allocator cannot use.
    pub fn reject(&self, name: &str, cause: impl Display) -> SpecError {
        let (name, value) = (name.to_owned(), self.text(name).to_owned());
        SpecError::BadValue { name, value, cause: cause.to_string() }
    }

    fn text(&self, name: &str) -> &str {
        let found = self.values.iter().find(|(declared, _)| *declared == name);
        &found.unwrap_or_else(|| panic!("option `{name}` is read but not declared")).1
    }
}
