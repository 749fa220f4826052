//! What users should know about their shaders, said once for all that it holds for.

use std::collections::BTreeMap;

use crate::text::{Printable, counted};

/// For each caveat, the first shader that has it, and how many do.
#[derive(Default)]
pub(crate) struct Caveats(BTreeMap<&'static str, (String, usize)>);

impl Caveats {
    pub fn add(&mut self, caveat: Option<&'static str>, shader: &str) {
        if let Some(caveat) = caveat {
            self.0.entry(caveat).or_insert_with(|| (shader.to_owned(), 0)).1 += 1;
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(caveat, (first, count))| {
            format!("{}, first in {}: {caveat}", counted(*count, "program"), Printable(first))
        })
    }
}
