//! From shader sources to SSA programs.

mod builder;
mod error;
mod math;
mod spirv;

pub(crate) use error::Error;
use error::{Result, ensure};
