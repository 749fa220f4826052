//! What a reduction keeps true. The search itself is [`rabench_backend::reduce`].

mod condition;
mod goal;
mod symptom;
#[cfg(test)]
mod tests;

pub(crate) use goal::{Goal, Verdict};
pub(crate) use symptom::Symptom;
