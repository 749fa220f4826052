//! Mistakes and pipes.

use std::process::Stdio;

use crate::folder::Folder;
use crate::samples::SHADER;

#[test]
fn bad_usage_says_what_would_be_right() {
    let folder = Folder::with(&[("a.bir", SHADER), ("empty/notes.txt", "")]);
    for (line, hint) in [
        ("run --allocator lrca", "lcra-classic"),
        ("bench --baseline lrca", "lcra-classic"),
        ("run --allocator lcra:fast=on", "unknown option `fast`"),
        ("run --target mali", "bifrost-v6"),
        ("run --registers 8", "20 to 64"),
        ("run --disable dce", "pressure, depth, recompute, free-moves"),
        ("run --disable legalise", "required"),
        ("run missing", "cannot read missing"),
        ("run empty", ".bir"),
        ("run . --filter b*", "like `a.bir`"),
        ("compile a.bir --print-after ra", "allocate"),
        ("explain a.bir -a lcra,ssa,briggs", "one allocator or two"),
        ("explain a.bir --stage vertex", "there are: a.bir (MESA_SHADER_FRAGMENT)"),
        ("reduce a.bir --while spils>0", "spills"),
        ("generate --pressure 2", "from 8"),
    ] {
        folder.refuses(line, hint);
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    for line in ["generate --count 1000000", "run --filter *light*", "list"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let folder = Folder::with(&[]);
        let output = folder.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}
