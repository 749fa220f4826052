//! An allocator under the name that results and reports give it.

use rabench_allocators::Factory;

use crate::exec;
use crate::results::{Build, Provenance};

#[derive(Clone)]
pub(crate) struct Named {
    /// The `NAME` of `NAME=SPEC`.
    pub alias: Option<String>,
    pub factory: Factory,
}

impl Named {
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or(self.factory.spec())
    }

    /// The record of its run with `settings`.
    pub(super) fn provenance(&self, settings: &Provenance) -> Provenance {
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        Provenance {
            allocator: self.factory.spec().to_owned(),
            name: self.alias.clone(),
            build: Build { version, files: exec::files(self.factory.spec()) },
            ..settings.clone()
        }
    }
}

impl From<Factory> for Named {
    fn from(factory: Factory) -> Self {
        Self { alias: None, factory }
    }
}
