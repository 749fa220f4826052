//! The `rabench` command, run as a user would.

mod a630;
mod bench;
mod drivers;
mod dumps;
#[cfg(unix)]
mod exec;
mod experiments;
mod explain;
mod export;
mod folder;
mod gate;
mod inputs;
mod library;
mod limits;
#[cfg(all(unix, feature = "glsl"))]
mod manual;
mod results;
mod runtime;
mod samples;
#[cfg(feature = "glsl")]
mod sources;
mod stored;
mod tgl;
mod tools;
mod usage;
