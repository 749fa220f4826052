use std::collections::BTreeSet;

use super::*;
use crate::ir::{BlockId, Instruction, Loops, Opcode, Value, parse};
use crate::sim::{Inputs, interpret};

/// The most words that are live at once, by a plain fixed-point analysis.
fn peak_pressure(program: &Program) -> usize {
    let mut live_in = vec![BTreeSet::<Value>::new(); program.blocks.len()];
    let (mut peak, mut changed) = (0, true);
    while std::mem::take(&mut changed) {
        for id in program.block_ids().rev() {
            let mut live = live_out(program, id, &live_in);
            for instruction in program[id].instructions.iter().rev() {
                live.extend(&instruction.results);
                peak = peak.max(live.iter().map(|&value| program.width(value)).sum());
                live.retain(|value| !instruction.results.contains(value));
                if instruction.opcode != Opcode::Phi {
                    live.extend(instruction.variables_read());
                }
            }
            changed |= live != live_in[id.index()];
            live_in[id.index()] = live;
        }
    }
    peak
}

fn live_out(program: &Program, id: BlockId, live_in: &[BTreeSet<Value>]) -> BTreeSet<Value> {
    let mut live = BTreeSet::new();
    for &next in &program[id].successors {
        let edge = program[next].predecessors.iter().position(|&from| from == id).unwrap();
        live.extend(&live_in[next.index()]);
        live.extend(program[next].phis().iter().filter_map(|phi| phi.sources[edge].variable()));
    }
    live
}

/// The instructions on which no output, store, discard or branch depends.
fn dead_instructions(program: &Program) -> Vec<&Instruction<Value>> {
    let mut needed = vec![false; program.value_count()];
    let mut dead: Vec<_> = program.instructions().collect();
    dead.reverse();
    loop {
        let before = dead.len();
        dead.retain(|inst| {
            let is_root = inst.results.is_empty() || inst.opcode == Opcode::Blend;
            let is_needed = is_root || inst.results.iter().any(|value| needed[value.index()]);
            if is_needed {
                inst.variables_read().for_each(|value| needed[value.index()] = true);
            }
            !is_needed
        });
        if dead.len() == before {
            return dead;
        }
    }
}

fn varied_settings() -> impl Iterator<Item = Settings> {
    (0..840).map(|n: usize| Settings {
        seed: n as u64,
        isa: [Isa::Bifrost, Isa::Valhall][n / 420],
        stage: Settings::STAGES[n % 3],
        instructions: [1, 30, 120, 300, 600][n % 5],
        pressure: [8, 9, 12, 20, 32, 47, 90][n % 7],
        depth: [0, 1, 3, 16][n % 4],
    })
}

#[test]
fn programs_are_valid_and_survive_printing() {
    for settings in varied_settings() {
        let program = generate(&settings).unwrap();
        assert_eq!(program.validate(), Ok(()), "{settings:?}");
        assert!(program.has_normal_layout(), "{settings:?}");
        let text = program.to_string();
        let read_back = parse(&text).unwrap().remove(0).for_isa(settings.isa).unwrap();
        assert_eq!(read_back.to_string(), text);
    }
}

#[test]
fn the_peak_of_live_words_is_the_pressure_asked_for() {
    for settings in varied_settings() {
        assert_eq!(peak_pressure(&generate(&settings).unwrap()), settings.pressure, "{settings:?}");
    }
}

#[test]
fn no_instruction_is_dead() {
    for settings in varied_settings() {
        let program = generate(&settings).unwrap();
        assert_eq!(dead_instructions(&program).first(), None, "{settings:?}");
    }
}

#[test]
fn the_size_is_about_what_was_asked_for() {
    for settings in varied_settings().filter(|s| s.instructions >= 120.max(6 * s.pressure)) {
        let size = generate(&settings).unwrap().instructions().count();
        assert!(
            size.abs_diff(settings.instructions) <= settings.instructions / 4,
            "{size} {settings:?}"
        );
    }
}

#[test]
fn large_programs_are_one_block_or_thousands() {
    let large = |depth| generate(&Settings { instructions: 150_000, depth, ..Settings::default() });
    let (flat, nested) = (large(0).unwrap(), large(3).unwrap());
    assert_eq!((flat.validate(), nested.validate()), (Ok(()), Ok(())));
    assert_eq!(flat.blocks.len(), 1);
    assert!(nested.blocks.len() > 3000);
    let loops = Loops::new(&nested.blocks);
    assert_eq!(nested.block_ids().map(|block| loops.depth(block)).max(), Some(3));
}

#[test]
fn the_seed_alone_decides() {
    let with_seed = |seed| generate(&Settings { seed, ..Settings::default() });
    assert_eq!(with_seed(1), with_seed(1));
    assert_ne!(with_seed(1), with_seed(2));
}

#[test]
fn settings_out_of_range_are_refused() {
    let message = |settings| generate(&settings).unwrap_err().to_string();
    assert_eq!(
        message(Settings { pressure: 7, ..Settings::default() }),
        "pressure must be from 8 to 4096, not 7"
    );
    assert!(message(Settings { stage: Stage::Blend, ..Settings::default() }).contains("BLEND"));
}

#[test]
fn the_bundle_spans_the_tiers_and_the_constraints() {
    let programs = bundled(0, Isa::Bifrost);
    assert_eq!(programs.iter().map(|(name, _)| name).collect::<BTreeSet<_>>().len(), 24);
    assert!(programs.iter().all(|(_, program)| program.validate().is_ok()));
    let peaks: Vec<_> = programs.iter().map(|(_, program)| peak_pressure(program)).collect();
    let above = |limit| peaks.iter().filter(|&&peak| peak > limit).count();
    assert_eq!((above(32), above(64)), (11, 5));
    let opcodes: BTreeSet<_> =
        programs.iter().flat_map(|(_, program)| program.instructions()).map(|i| i.opcode).collect();
    for opcode in [Opcode::Phi, Opcode::Texc, Opcode::Blend, Opcode::StCvt, Opcode::StoreI128] {
        assert!(opcodes.contains(&opcode), "{opcode}");
    }
}

#[test]
fn the_adversary_keeps_to_its_instruction_set_and_uses_what_that_has() {
    use Opcode::*;
    let dialects: [(_, _, &[Opcode]); 2] = [
        (&adversary::BIFROST, Isa::Bifrost, &[Texc, TexcDual, AtomPostI32, StCvt, FrsqF32]),
        (&adversary::VALHALL, Isa::Valhall, &[TexSingle, AtomReturnI32, LeaBufImm, ShaddxS64]),
    ];
    for (dialect, isa, wanted) in dialects {
        let mut opcodes = BTreeSet::new();
        for (seed, &stage) in (0..100).zip(dialect.stages.iter().cycle()) {
            let text = adversary::generate(dialect, stage, 20, seed).to_string();
            let program = parse(&text).unwrap().remove(0).for_isa(isa).unwrap();
            assert!(interpret(&program, &Inputs::new(seed), 1_000_000).effects.is_ok(), "{text}");
            opcodes.extend(program.instructions().map(|inst| inst.opcode));
        }
        assert_eq!(wanted.iter().find(|opcode| !opcodes.contains(opcode)), None);
    }
}
