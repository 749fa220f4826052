//! From shader sources to SSA programs.

mod builder;
