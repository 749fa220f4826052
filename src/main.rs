//! The `rabench` command.

use std::process::ExitCode;

use rabench::allocators::Registry;

fn main() -> ExitCode {
    rabench::main(&Registry::builtin())
}
