//! Allocators by name.

use std::fmt;
use std::sync::Arc;

use crate::shared::version_1::Adapter;
use crate::{Allocator, OptionInfo, Options};

type Build = dyn Fn(&Options) -> Result<Box<dyn Allocator>, SpecError> + Send + Sync;

/// The allocators that a user can name.
///
/// ```
/// use rabench_allocators::{Allocation, Allocator, Entry, Error, Problem, Registry};
///
/// struct Quitter {
///     attempts: u32,
/// }
///
/// impl Allocator for Quitter {
///     fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
///         Err(Error::Failed(format!("gave up after {} attempts", self.attempts)))
///     }
/// }
///
/// let quitter = Entry::new("quitter", "Gives up", |options| {
///     Ok(Quitter { attempts: options.value("attempts")? })
/// });
/// let registry = Registry::builtin().with(quitter.option("attempts", "1", "How often to try"));
/// let allocator = registry.resolve("quitter:attempts=3")?.instantiate()?;
/// # Ok::<(), rabench_allocators::SpecError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Registry {
    entries: Vec<Entry>,
}

impl Registry {
    /// The allocators of this crate, less those whose Cargo feature is off.
    pub fn builtin() -> Self {
        Self { entries: crate::algorithms::entries() }
    }

    /// The same with one more allocator, which replaces any other of its name.
    #[must_use]
    pub fn with(mut self, entry: Entry) -> Self {
        self.entries.retain(|other| other.name != entry.name);
        self.entries.push(entry);
        self
    }

    /// The allocators, in the order in which they were added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Those that take part in a comparison that names no allocator.
    pub fn defaults(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_default)
    }

    /// Splits a list of specs. Commas separate allocators as well as options, so a piece is an
    /// option if it is like `a=b`. An allocator with [trailing](Entry::trailing) text takes the rest.
    pub fn split_specs(&self, list: &str) -> Vec<String> {
        let (mut specs, mut pieces) = (Vec::<String>::new(), list.split(','));
        while let Some(piece) = pieces.next() {
            let name = piece.trim_start().split_once(':').map(|(name, _)| name);
            let takes_the_rest =
                |entry: &Entry| Some(entry.name) == name && entry.trailing.is_some();
            match specs.last_mut() {
                _ if self.entries.iter().any(takes_the_rest) => {
                    let rest: Vec<_> =
                        [piece.trim_start()].into_iter().chain(&mut pieces).collect();
                    specs.push(rest.join(","));
                }
                Some(spec) if name.is_none() && piece.contains('=') => {
                    spec.extend([",", piece.trim()])
                }
                _ => specs.push(piece.trim().to_owned()),
            }
        }
        specs
    }

    /// Reads a spec: an allocator's name, then perhaps options, as in `name:this=off,that=3`.
    pub fn resolve(&self, spec: &str) -> Result<Factory, SpecError> {
        let (name, settings) = spec.split_once(':').unwrap_or((spec, ""));
        let entry = self.entries.iter().find(|entry| entry.name == name).ok_or_else(|| {
            let valid = self.entries.iter().map(Entry::name).collect();
            SpecError::UnknownAllocator { name: name.to_owned(), valid }
        })?;
        let options = match entry.trailing {
            Some(trailing) => Options::parse_with_trailing(&entry.options, trailing, settings)?,
            None => Options::parse(&entry.options, settings)?,
        };
        let factory = Factory { spec: spec.to_owned(), entry: entry.clone(), options };
        // Only the allocator knows which values it takes.
        factory.instantiate()?;
        Ok(factory)
    }
}

/// An allocator's name, its documentation and the way to make one.
#[derive(Clone)]
pub struct Entry {
    name: &'static str,
    summary: &'static str,
    options: Vec<OptionInfo>,
    trailing: Option<&'static str>,
    is_default: bool,
    build: Arc<Build>,
}

impl Entry {
    /// An allocator without options, so far. `build` is called for each thread that needs one.
    pub fn new<A: Allocator + 'static>(
        name: &'static str,
        summary: &'static str,
        build: impl Fn(&Options) -> Result<A, SpecError> + Send + Sync + 'static,
    ) -> Self {
        let build: Arc<Build> = Arc::new(move |options| Ok(Box::new(Adapter(build(options)?))));
        Self { name, summary, options: Vec::new(), trailing: None, is_default: true, build }
    }

    /// Declares an option, with its default as a user would write it.
    #[must_use]
    pub fn option(
        mut self,
        name: &'static str,
        default: &'static str,
        summary: &'static str,
    ) -> Self {
        self.options.push(OptionInfo { name, default, summary });
        self
    }

    /// Makes whatever follows the options in a spec, commas and all, the value of the option `name`.
    #[must_use]
    pub fn trailing(self, name: &'static str) -> Self {
        Self { trailing: Some(name), ..self }
    }

    /// Leaves it out of comparisons that do not name it, as suits a slow allocator.
    #[must_use]
    pub fn only_on_request(self) -> Self {
        Self { is_default: false, ..self }
    }

    /// Whether it takes part in a comparison that names no allocator.
    pub fn is_default(&self) -> bool {
        self.is_default
    }

    /// What users call it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The options that it takes.
    pub fn options(&self) -> &[OptionInfo] {
        &self.options
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Entry").field(&self.name).field(&self.options).finish()
    }
}

/// An allocator with its options settled. It can be shared between threads; its instances cannot.
#[derive(Clone, Debug)]
pub struct Factory {
    spec: String,
    entry: Entry,
    options: Options,
}

impl Factory {
    /// The spec, as the user wrote it.
    pub fn spec(&self) -> &str {
        &self.spec
    }

    /// The allocator that the spec names.
    #[doc(hidden)]
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// A new instance. It takes problems with any [features](Allocator::features).
    pub fn instantiate(&self) -> Result<Box<dyn Allocator>, SpecError> {
        (self.entry.build)(&self.options)
    }
}

/// What is wrong with an allocator's spec.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpecError {
    /// No allocator has the name.
    #[error("unknown allocator `{name}`; {}", choices(valid))]
    #[non_exhaustive]
    UnknownAllocator {
        /// What the user wrote.
        name: String,
        /// The names that exist.
        valid: Vec<&'static str>,
    },
    /// The allocator has no such option.
    #[error("unknown option `{name}`; {}", choices(valid))]
    #[non_exhaustive]
    UnknownOption {
        /// What the user wrote.
        name: String,
        /// The allocator's options.
        valid: Vec<&'static str>,
    },
    /// An option is named without a value.
    #[error("option `{0}` needs a value, as in `{0}=VALUE`")]
    MissingValue(&'static str),
    /// An option is set twice.
    #[error("option `{0}` is set twice")]
    RepeatedOption(&'static str),
    /// The allocator cannot use an option's value.
    #[error("option `{name}` cannot be `{value}`: {cause}")]
    #[non_exhaustive]
    BadValue {
        /// The option.
        name: String,
        /// What it was set to.
        value: String,
        /// Why that will not do.
        cause: String,
    },
}

fn choices(valid: &[&str]) -> String {
    if valid.is_empty() {
        "there are none".into()
    } else {
        format!("choose from {}", valid.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Allocation, Error, Problem};

    /// Fails with the options that it was built with.
    struct Echo(bool, u8);

    impl Allocator for Echo {
        fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
            Err(Error::Failed(format!("{} {}", self.0, self.1)))
        }
    }

    fn outcome(spec: &str) -> String {
        let echo = Entry::new("echo", "", |o| Ok(Echo(o.switch("loud")?, o.value("times")?)));
        let registry = Registry::default()
            .with(Entry::new("plain", "", |_| Ok(Echo(false, 0))))
            .with(echo.option("loud", "on", "").option("times", "2", ""))
            .with(Entry::new("plain", "", |_| Ok(Echo(false, 1))));
        match registry.resolve(spec).and_then(|factory| factory.instantiate()) {
            Ok(mut allocator) => allocator.allocate(&Problem::default()).unwrap_err().to_string(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn settings_override_defaults_and_later_entries_earlier_ones() {
        assert_eq!(outcome("echo"), "true 2");
        assert_eq!(outcome("echo:times=7"), "true 7");
        assert_eq!(outcome("echo:times=7, loud=off"), "false 7");
        assert_eq!(outcome("plain"), "false 1");
    }

    #[test]
    fn a_bad_spec_says_what_would_be_right() {
        for (spec, message) in [
            ("ecko", "unknown allocator `ecko`; choose from echo, plain"),
            ("echo:lout=on", "unknown option `lout`; choose from loud, times"),
            ("plain:loud=on", "unknown option `loud`; there are none"),
            ("echo:loud", "option `loud` needs a value, as in `loud=VALUE`"),
            ("echo:loud=on,loud=off", "option `loud` is set twice"),
            ("echo:loud=yes", "option `loud` cannot be `yes`: choose from on, off"),
            ("echo:times=x", "option `times` cannot be `x`: invalid digit found in string"),
        ] {
            assert_eq!(outcome(spec), message);
        }
    }

    #[test]
    fn options_and_trailing_text_stay_with_their_allocator() {
        let say = Entry::new("say", "", |_| Ok(Echo(false, 0))).option("times", "2", "");
        let registry = Registry::default().with(say.trailing("text"));
        let specs = registry.split_specs("a,b:x=1,y=2, c:z=3,d, say:a, b=1,c:d");
        assert_eq!(specs, ["a", "b:x=1,y=2", "c:z=3", "d", "say:a, b=1,c:d"]);
        for (spec, times, text) in
            [("say:x=1, y", 2, "x=1, y"), ("say:times=3,a,times=4", 3, "a,times=4"), ("say", 2, "")]
        {
            let options = registry.resolve(spec).unwrap().options;
            assert_eq!(
                (options.value("times"), options.value("text")),
                (Ok(times), Ok(text.to_owned()))
            );
        }
    }

    #[test]
    fn every_builtin_allocator_accepts_its_defaults() {
        let registry = Registry::builtin();
        for entry in registry.entries() {
            assert_eq!(registry.resolve(entry.name()).map(|_| ()), Ok(()));
        }
    }
}
