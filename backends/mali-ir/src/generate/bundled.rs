//! The generated programs that are benchmarked beside the bundled corpus.

use std::ops::RangeInclusive;

use super::{Settings, generate};
use crate::ir::{Isa, Program, Stage};

/// Programs whose size and pressure rise evenly through their ranges.
struct Family {
    name: &'static str,
    count: usize,
    instructions: RangeInclusive<usize>,
    pressure: RangeInclusive<usize>,
}

/// The families lie on either side of Mali's limits: 32 registers at full occupancy and 64 in all.
const FAMILIES: [Family; 4] = [
    Family { name: "light", count: 6, instructions: 20..=200, pressure: 8..=22 },
    Family { name: "tight", count: 7, instructions: 120..=600, pressure: 24..=32 },
    Family { name: "heavy", count: 6, instructions: 250..=900, pressure: 34..=64 },
    Family { name: "spilling", count: 5, instructions: 400..=1200, pressure: 66..=96 },
];

const STAGES: [(Stage, &str); 5] = [
    (Stage::Fragment, "fs"),
    (Stage::Vertex, "vs"),
    (Stage::Fragment, "fs"),
    (Stage::Compute, "cs"),
    (Stage::Fragment, "fs"),
];

/// The bundled programs with their names, which are like `generated/heavy-03.cs`.
/// Each `seed` gives other programs of the same sizes and pressures.
pub fn bundled(seed: u64, isa: Isa) -> Vec<(String, Program)> {
    let members = FAMILIES.iter().flat_map(|family| (0..family.count).map(move |n| (family, n)));
    let programs = members.enumerate().map(|(serial, (family, member))| {
        let along = |range: &RangeInclusive<usize>| {
            range.start() + (range.end() - range.start()) * member / (family.count - 1)
        };
        let (stage, extension) = STAGES[serial % STAGES.len()];
        let settings = Settings {
            seed: seed.rotate_left(8) ^ serial as u64,
            isa,
            stage,
            instructions: along(&family.instructions),
            pressure: along(&family.pressure),
            depth: serial % 4,
        };
        let program = generate(&settings).expect("the families' settings are in range");
        (format!("generated/{}-{member:02}.{extension}", family.name), program)
    });
    programs.collect()
}
