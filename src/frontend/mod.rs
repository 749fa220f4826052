//! From shader sources to SSA programs.

mod builder;
mod declarations;
mod error;
#[cfg(feature = "glsl")]
mod glsl;
mod lexer;
mod math;
mod nesting;
mod shader_test;
mod source;
mod spirv;
mod wgsl;

pub(crate) use error::Error;
use error::{Result, ensure};
pub(crate) use source::{Language, Lowered, MAX_SOURCE_BYTES, STACK_BYTES, lower_module};
#[cfg(all(test, feature = "glsl"))]
pub(crate) use spirv::Dispatch;
