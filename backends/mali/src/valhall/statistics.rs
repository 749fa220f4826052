//! The figures that Mesa's shader-db line gives for a Valhall program, and its marked reads.

use rabench_backend::Metric;
use rabench_mali_ir::ir::{Instruction, Registers, Release, ValhallUnit};

use super::{Listing, isa};
use crate::common;

/// Each unit's metric, and the work that it does in a cycle.
fn units(release: Release) -> [(ValhallUnit, Metric, f64); 6] {
    // Mesa 22.3 takes the Mali-G78's rate for every Valhall. Mesa 26 knows the Mali-G57's.
    let words = match release {
        Release::Mesa22 => 64.0,
        Release::Mesa26 => 32.0,
    };
    [
        (ValhallUnit::Fma, Metric::Fma, words),
        (ValhallUnit::Cvt, Metric::Cvt, words),
        (ValhallUnit::Sfu, Metric::Sfu, words / 4.0),
        (ValhallUnit::Vary, Metric::Vary, 16.0),
        (ValhallUnit::Tex, Metric::Texture, 4.0),
        (ValhallUnit::LoadStore, Metric::Ldst, 1.0),
    ]
}

const INSTRUCTION_BYTES: u64 = 8;
const QUADWORD_BYTES: u64 = 16;
/// A binary is followed by at least a quadword of zeros, up to a multiple of this.
const PROGRAM_ALIGNMENT: u64 = 128;

pub(super) fn count(listing: &Listing, threads: u8) -> Vec<(Metric, f64)> {
    let instructions = || listing.lines().map(|line| &line.inst);
    let length: u64 = instructions().map(|inst| isa::length(inst.opcode, listing.stage)).sum();
    let blend_calls = length - instructions().count() as u64;
    let units = units(listing.release).map(|(unit, metric, rate)| {
        let own = instructions().filter(|inst| inst.info().valhall_unit == Some(unit));
        let calls = if unit == ValhallUnit::Cvt { blend_calls } else { 0 };
        (metric, (own.map(|inst| work(inst, unit)).sum::<usize>() as u64 + calls) as f64 / rate)
    });
    let cycles = units.iter().map(|&(_, cycles)| cycles).fold(0.0, f64::max);
    let bytes = match length {
        0 => 0,
        _ => (INSTRUCTION_BYTES * length + QUADWORD_BYTES).next_multiple_of(PROGRAM_ALIGNMENT),
    };
    let marked = instructions().flat_map(|inst| &inst.sources).filter(|source| source.last_use);
    let mut metrics = vec![(Metric::Inst, length as f64), (Metric::Cycles, cycles)];
    metrics.extend(units);
    metrics.extend([
        (Metric::Quadwords, (bytes / QUADWORD_BYTES) as f64),
        (Metric::Threads, threads.into()),
        (Metric::LastUses, marked.count() as f64),
    ]);
    metrics
}

/// Words for arithmetic, 16-bit components for a varying, and otherwise messages.
fn work(inst: &Instruction<Registers>, unit: ValhallUnit) -> usize {
    match unit {
        ValhallUnit::Fma | ValhallUnit::Cvt | ValhallUnit::Sfu => inst.result_width(0),
        ValhallUnit::Vary => common::interpolated_halves(inst),
        _ => 1,
    }
}
