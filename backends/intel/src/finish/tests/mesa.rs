//! Agreement with Mesa's own later stages, on any folder of them that `RABENCH_BRW_FINAL` names.
//!
//! For each program the folder has `NAME.scheduled` and `NAME.swsb`, the listings before and after
//! Mesa's scoreboard, and `NAME.asm`, its code. Without the variable there is nothing to check.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::*;

fn scheduled_listings(root: &Path) -> Vec<PathBuf> {
    let (mut folders, mut found) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "scheduled") {
                found.push(path);
            }
        }
    }
    found.sort();
    found
}

fn compare(path: &Path) -> Result<(), String> {
    let text = |extension| fs::read_to_string(path.with_extension(extension)).unwrap();
    let program = |extension| read(&text(extension), Form::Allocated).map_err(|it| it.to_string());
    let code = Code::new(program("scheduled")?, Policy::RoundRobin);
    let (ours, theirs) = (code.annotated(), program("swsb")?);
    let waits = |inst: &Inst| (inst.op, inst.swsb);
    for ((ours, theirs), line) in ours.insts().zip(theirs.insts()).zip(1..) {
        if waits(ours) != waits(theirs) {
            return Err(format!("line {line} is `{ours}`, and Mesa has `{theirs}`"));
        }
    }
    placement::check(&code.program)?;
    code.validate()?;

    let (assembly, metrics) = (text("asm"), count::metrics(&code));
    let (inst, sends) = (metric(&metrics, "inst"), metric(&metrics, "sends"));
    let expected = [format!(" shader: {inst} instructions."), format!(", {sends} sends,")];
    let missing = expected.into_iter().find(|figure| !assembly.contains(figure));
    missing.map_or(Ok(()), |figure| Err(format!("Mesa does not say `{figure}`")))
}

#[test]
fn mesas_order_and_registers_give_its_waits_and_counts() {
    let Some(root) = env::var_os("RABENCH_BRW_FINAL") else { return };
    let paths = scheduled_listings(root.as_ref());
    assert!(!paths.is_empty(), "{root:?} has no .scheduled listing");
    let blame = |path: &PathBuf| Some(format!("{}: {}", path.display(), compare(path).err()?));
    let misses: Vec<String> = paths.iter().filter_map(blame).collect();
    println!("{} of {} programs agree", paths.len() - misses.len(), paths.len());
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
