//! Programs on registers, in the form that [`assemble`] reads. A branch on `COND` runs both ways.

mod annotations;
mod compile;
mod encoding;
mod tokens;

use rabench_mali_ir::backend::assemble::assemble;
use rabench_mali_ir::ir::Source;
use rabench_mali_ir::sim::Inputs;
use rabench_mali_ir::sim::machine::Hazard;

use super::listing::Line;
use super::*;
use crate::scoreboard::{Annotation, Mode, Note};

fn synchronised_with(text: &str, policy: Policy) -> Listing {
    let blocks = assemble(&text.replace("COND", "BRANCHZ.i32.eq #0x0, #0x0"));
    let tier = Tier { allowed: RegSet::range(0..REGISTERS), may_spill: true };
    let program = Allocated { stage: Stage::Compute, release: Default::default(), tier, blocks };
    let listing = synchronise(program, policy);
    if let Err(cause) = validate(&listing).map_err(|it| it.to_string()) {
        panic!("{cause}\n{listing}");
    }
    assert_eq!(hazard(&listing), None, "{listing}");
    listing
}

/// The annotated code of `text`, which the validator and the machine have accepted.
fn synchronised(text: &str) -> Listing {
    synchronised_with(text, Policy::LiveRange)
}

fn run(listing: &Listing) -> Result<Tally, Hazard> {
    let inputs = Inputs::new(1);
    let brief = Launch::brief(&inputs, RegSet::range(0..64));
    let launch = Launch { edge_limit: 20, tolerates_poison: true, ..brief };
    let mut tally = Tally::default();
    match listing.run(Pipes::default(), launch, &mut tally) {
        Err(Fault::Hazard { hazard, .. }) => Err(hazard),
        Ok(_) | Err(Fault::Endless(_)) => Ok(tally),
    }
}

/// What the machine finds with every branch taken, or with none.
fn hazard(listing: &Listing) -> Option<Hazard> {
    let mut untaken = listing.clone();
    for line in untaken.lines_mut().filter(|line| line.inst.opcode.is_branch()) {
        line.inst.sources[0] = Source::constant(1);
    }
    run(listing).and_then(|_| run(&untaken)).err()
}

/// `listing` with another note on line `index`.
fn changed(listing: &Listing, index: usize, change: impl FnOnce(&mut Note)) -> Listing {
    let mut listing = listing.clone();
    change(&mut listing.lines_mut().nth(index).unwrap().note.waits);
    listing
}

/// `listing` without one of its waits, for each in turn.
fn without_each_wait(listing: &Listing) -> Vec<Listing> {
    let lines = listing.lines().enumerate();
    let notes = lines.flat_map(|(index, line)| {
        line.note.waits.without_each_wait().into_iter().map(move |note| (index, note))
    });
    notes.map(|(index, less)| changed(listing, index, |note| *note = less)).collect()
}

/// What the machine finds in `listing`, which the validator must refuse too.
#[track_caller]
fn caught(listing: &Listing) -> Hazard {
    assert!(validate(listing).is_err(), "the validator accepts\n{listing}");
    hazard(listing).unwrap_or_else(|| panic!("the machine accepts\n{listing}"))
}

/// Checks the annotation of each instruction, and that every wait is needed.
#[track_caller]
fn pin(text: &str, expected: &str) {
    let listing = synchronised(text);
    let spell = |Line { note, .. }: &Line| {
        let syncs: String = note.waits.syncs.iter().map(|sync| format!("sync{{{sync}}}")).collect();
        format!("{syncs}{{{}}}", note.waits.baked)
    };
    assert_eq!(listing.lines().map(spell).collect::<Vec<_>>().join(" "), expected, "\n{listing}");
    without_each_wait(&listing).iter().for_each(|broken| _ = caught(broken));
}

/// In-order instructions that depend on nothing.
fn filler(count: usize) -> String {
    (0..count).map(|index| format!("r{} = MOV.i32 #0x0;", 64 + index % 64)).collect()
}
