//! Each pass leaves the interpreter's results as they were.
//!
//! `RABENCH_CORPUS=FOLDER cargo test passes_keep` runs this over other shaders.

use std::collections::BTreeMap;

use rabench_mali::{Bifrost, Version};
use rabench_mali_ir::backend::steps::optimise;
use rabench_mali_ir::generate::{self, adversary};
use rabench_mali_ir::ir::{Isa, Program, parse};
use rabench_mali_ir::sim::{Effects, Inputs, Origin, Place, Site, choose_inputs, interpret};
use rayon::prelude::*;

use crate::{CORPUS, lowered};

/// The passes that may change rounding, and the sign of a zero.
const INEXACT: [&str; 2] = ["fold", "fuse"];
/// By how much, relative to the larger of the result and 1.
const TOLERANCE: f32 = 1e-3;
const STEP_LIMIT: u64 = 200_000;

/// Tame inputs whose texels do not depend on the last bits of their coordinates.
fn smooth_inputs(seed: u64) -> Inputs {
    let texel = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 8;
    Inputs::drawn(seed, move |site: Site, noise| {
        site.kind.tame(if site.origin == Origin::Texel { texel } else { noise })
    })
}

fn are_close(before: &Effects, after: &Effects) -> bool {
    let close = |a: f32, b: f32| (a - b).abs() <= TOLERANCE * a.abs().max(1.0) || !a.is_finite();
    before.writes().len() == after.writes().len()
        && before.writes().iter().zip(after.writes()).all(|(a, b)| match (a.1.bits(), b.1.bits()) {
            // The coverage that follows a colour is a digest of its alpha's bits, and alpha is judged.
            _ if matches!(a.0, Place::Output { unit: "BLEND", word: 4, .. }) => a.0 == b.0,
            (Some(x), Some(y)) => {
                let is_integer = x >> 23 == 0 && x != 0 && y >> 23 == 0 && y != 0;
                a.0 == b.0 && (x == y || !is_integer && close(f32::from_bits(x), f32::from_bits(y)))
            }
            (expected, _) => expected.is_none(),
        })
}

#[derive(Default)]
struct Findings {
    /// The passes that changed the program.
    active: Vec<&'static str>,
    /// The inexact ones among those whose results were not close.
    drifted: Vec<&'static str>,
}

fn follow(name: &str, mut program: Program) -> Findings {
    let target = Bifrost::new(Version::V7, 64);
    let covering = choose_inputs(&program, 0).map(|choice| choice.inputs).unwrap_or_default();
    let smooth: Vec<_> = (1..=5).map(smooth_inputs).collect();
    let mut findings = Findings::default();
    optimise(&mut program, &mut |program, step| {
        let (before, pass) = (program.clone(), step.pass.name);
        (step.apply)(program, &target)?;
        // `mediump` asks for its inputs in another format, so piglit's probes judge it instead.
        if *program == before || pass == "mediump" {
            return Ok(());
        }
        findings.active.push(pass);
        program
            .validate()
            .unwrap_or_else(|error| panic!("{name}, {pass}: {error}\n{before}\n{program}"));
        // A run that does not end before the pass says nothing; one that does must end after it.
        let outcomes = |inputs| {
            let expected = interpret(&before, inputs, STEP_LIMIT).effects.ok()?;
            Some((expected, interpret(program, inputs, 4 * STEP_LIMIT).effects))
        };
        if INEXACT.contains(&pass) {
            // A threshold can magnify the last bit without bound, so most inputs decide.
            let votes = smooth.iter().filter_map(outcomes);
            let is_close = |(expected, found): (_, Result<_, _>)| {
                found.is_ok_and(|found| are_close(&expected, &found))
            };
            if votes.map(|vote| if is_close(vote) { 1 } else { -1 }).sum::<i32>() < 0 {
                findings.drifted.push(pass);
                if let Some((expected, Ok(found))) = outcomes(&smooth[0]) {
                    println!("{name}, before {pass}:\n{expected}and after it:\n{found}");
                }
            }
        } else {
            for (expected, found) in covering.iter().chain(&smooth[..1]).filter_map(outcomes) {
                let verdict = found.map(|found| expected.admit(&found));
                assert!(
                    matches!(verdict, Ok(Ok(()))),
                    "{name}, {pass}: {verdict:?}\n{before}\n{program}"
                );
            }
        }
        Ok(())
    })
    .unwrap();
    findings
}

#[test]
fn passes_keep_the_results_of_shaders() {
    follow_shaders(Isa::Bifrost);
}

#[test]
fn passes_keep_the_results_of_shaders_for_valhall() {
    follow_shaders(Isa::Valhall);
}

fn follow_shaders(isa: Isa) {
    let programs = match std::env::var_os("RABENCH_CORPUS") {
        Some(folder) => lowered(folder.as_ref(), isa),
        None => [lowered(CORPUS.as_ref(), isa), generate::bundled(0, isa)].concat(),
    };
    let follow_named = |(name, program): (String, Program)| (follow(&name, program), name);
    let all: Vec<_> = programs.into_par_iter().map(follow_named).collect();
    let mut changes = BTreeMap::<_, usize>::new();
    all.iter()
        .flat_map(|(findings, _)| &findings.active)
        .for_each(|&pass| *changes.entry(pass).or_default() += 1);
    let drifted: Vec<_> = all
        .iter()
        .filter(|(findings, _)| !findings.drifted.is_empty())
        .map(|(f, name)| (name, &f.drifted))
        .collect();
    println!("{} programs; changes by pass: {changes:?}", all.len());
    assert!(changes.len() > INEXACT.len(), "the shaders give the passes nothing to do");
    assert!(drifted.is_empty(), "not close: {drifted:?}");
}

/// These mix the bits of floats and integers, so only the exact passes can be judged on them.
#[test]
fn exact_passes_keep_the_results_of_awkward_programs() {
    let active: Vec<_> = (0..200u64)
        .into_par_iter()
        .flat_map_iter(|seed| {
            let dialect = [&adversary::BIFROST, &adversary::VALHALL][seed as usize / 100];
            let stage = dialect.stages[seed as usize % dialect.stages.len()];
            follow(&format!("seed {seed}"), adversary::generate(dialect, stage, 24, seed)).active
        })
        .collect();
    for pass in ["if-select", "sink", "pressure"] {
        assert!(active.contains(&pass), "no program was changed by {pass}");
    }
}

#[test]
fn a_loop_with_a_break_is_unrolled_and_a_guarded_discard_is_flattened() {
    for (listing, pass) in [
        (include_str!("../files/passes/unroll-with-break.bir"), "unroll"),
        (include_str!("../files/passes/if-with-discard.bir"), "if-select"),
    ] {
        assert!(follow(pass, parse(listing).unwrap().remove(0)).active.contains(&pass));
    }
}
