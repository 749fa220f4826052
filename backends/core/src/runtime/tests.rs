//! The formula against a simulation of warps on a core, cycle by cycle.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::Settings;

const LANES: u16 = 8;

fn core() -> Core {
    let core = Core::new(LANES).with_rate(Kind::Special, 2).with_rate(Kind::Texture, 1);
    Settings::default().core(core.with_rate(Kind::Memory, 2))
}

fn straight(steps: Vec<Step>, warps: u32) -> Schedule {
    let blocks = vec![Block { weight: 1, predecessors: Vec::new(), steps }];
    Schedule { blocks, threads: warps * u32::from(LANES), cycles_per_slot: 1 }
}

/// Messages are rare or frequent, and are awaited soon or late.
fn random_steps(rng: &mut ChaCha8Rng) -> Vec<Step> {
    let (share, distance) = (0.3 * rng.random::<f64>().powi(2), rng.random_range(1..20));
    let mut steps = vec![Step::new(Kind::Arithmetic); rng.random_range(50..300)];
    for at in 0..steps.len() - 1 {
        if rng.random_bool(share) {
            let kinds = [Kind::Special, Kind::Uniform, Kind::Texture, Kind::Memory];
            (steps[at].kind, steps[at].done) = (kinds[rng.random_range(0..4)], 1 << (at % 32));
            let reader = (at + rng.random_range(1..=distance)).min(steps.len() - 1);
            steps[reader].waits |= 1 << (at % 32);
        }
    }
    steps
}

#[derive(Clone)]
struct Warp {
    next: usize,
    signals: [u64; 32],
}

/// Cycles for each thread, once the core has filled. In each cycle the oldest warp that can issue
/// does, each unit serves one warp at a time, and a warp that ends is replaced.
fn simulate(steps: &[Step], warps: usize, core: &Core) -> f64 {
    let fresh = Warp { next: 0, signals: [0; 32] };
    let (mut resident, mut free_at) = (vec![fresh.clone(); warps], [0_u64; 3]);
    let (warm_up, measured, mut ends) = (2 * warps, 6 * warps, Vec::new());
    for now in 0.. {
        let is_ready =
            |warp: &Warp| members(steps[warp.next].waits).all(|at| warp.signals[at] <= now);
        let Some(oldest) = resident.iter().position(is_ready) else { continue };
        let warp = &mut resident[oldest];
        let step = steps[warp.next];
        if step.kind != Kind::Arithmetic {
            let unit = [Kind::Special, Kind::Texture].iter().position(|&it| it == step.kind);
            let free_at = &mut free_at[unit.unwrap_or(2)];
            let start = now.max(*free_at);
            *free_at = start + u64::from(LANES / core.rate(step.kind));
            for signal in members(step.done) {
                warp.signals[signal] = start + u64::from(core.latency(step.kind));
            }
        }
        warp.next += 1;
        if warp.next == steps.len() {
            resident.remove(oldest);
            resident.push(fresh.clone());
            ends.push(now);
            if ends.len() > warm_up + measured {
                break;
            }
        }
    }
    (ends[warm_up + measured] - ends[warm_up]) as f64 / measured as f64 / f64::from(LANES)
}

#[test]
fn the_formula_agrees_with_a_simulation_of_warps() {
    let (core, mut errors) = (core(), Vec::new());
    for seed in 0..40 {
        let steps = random_steps(&mut ChaCha8Rng::seed_from_u64(seed));
        for warps in [1, 4, 8, 16, 32] {
            let estimate = straight(steps.clone(), warps).runtime(&core);
            errors.push((estimate / simulate(&steps, warps as usize, &core) - 1.0).abs());
        }
    }
    errors.sort_by(f64::total_cmp);
    let (median, worst) = (errors[errors.len() / 2], errors[errors.len() - 1]);
    println!("median error {:.1}%, worst {:.1}%", 100.0 * median, 100.0 * worst);
    assert!(median < 0.05 && worst < 0.3, "median {median}, worst {worst}");
}

#[test]
fn a_loop_waits_once_for_what_was_sent_before_it() {
    let load = Step { done: 1, ..Step::new(Kind::Memory) };
    let reader = Step { waits: 1, ..Step::new(Kind::Arithmetic) };
    let cycles = |before: Vec<Step>, inside: Vec<Step>| {
        let mut schedule = straight(before, 1);
        schedule.blocks.push(Block {
            weight: 8,
            predecessors: vec![BlockId::ENTRY],
            steps: inside,
        });
        (schedule.runtime(&core()) * f64::from(LANES)).round()
    };
    assert_eq!(cycles(vec![load], vec![reader]), 200.0 + 8.0);
    assert_eq!(cycles(Vec::new(), vec![load, reader]), 8.0 * 201.0);
}

#[test]
fn only_the_latency_of_memory_is_halved_and_doubled() {
    let steps =
        [Kind::Special, Kind::Texture].map(|kind| Step { waits: 1, done: 1, ..Step::new(kind) });
    let steps = [&steps[..], &[Step { waits: 1, ..Step::new(Kind::Control) }]].concat();
    let cycles = straight(steps, 1).metrics(&core()).map(|(_, time)| time * f64::from(LANES));
    assert_eq!(cycles, [221.0, 121.0, 421.0]);
}
