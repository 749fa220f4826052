//! The least annotations of small programs. Taking any wait away is caught.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

#[test]
fn a_distance_reaches_ten_back_and_holds_at_most_seven() {
    for (between, expected) in [(0, "{@1}"), (5, "{@6}"), (6, "{@7}"), (9, "{@7}"), (10, "{}")] {
        let text = format!("r4 = MOV.i32 r0; {} r5 = MOV.i32 r4", filler(between));
        pin(&text, &format!("{{}} {}{expected}", "{} ".repeat(between)));
    }
}

#[test]
fn a_distance_covers_all_that_came_before() {
    pin("r4 = MOV.i32 r0; r5 = MOV.i32 r0; r6 = MOV.i32 r5; r7 = MOV.i32 r4", "{} {} {@1} {}");
    pin("r4 = MOV.i32 r0; r5 = MOV.i32 r0; r6 = MOV.i32 r4; r7 = MOV.i32 r5", "{} {} {@2} {@2}");
}

#[test]
fn only_in_order_instructions_count_towards_a_distance() {
    pin(
        "r4 = MOV.i32 r0; r5 = FRCP.f32 r0; r6 = LOAD.i32 r5, r5; r7 = FRCP.f32 r1;
         r8 = FADD.f32 r6, r7; r9 = MOV.i32 r4",
        "{} {$0} {$0} {$1} sync{$1.dst}{$0.dst} {@2}",
    );
}

#[test]
fn only_an_out_of_order_write_can_overtake_an_in_order_read() {
    pin("r4 = MOV.i32 r0; r0 = MOV.i32 r1", "{} {}");
    pin("r4 = MOV.i32 r0; r0 = FRCP.f32 r1", "{} {@1 $0}");
    pin("r4 = MOV.i32 r0; r4 = MOV.i32 r1", "{} {@1}");
}

#[test]
fn sources_and_results_are_awaited_apart() {
    let load = "r4 = LOAD.i64 r0, r1";
    pin(&format!("{load}; r0 = MOV.i32 r2; r1 = MOV.i32 r2"), "{$0} {$0.src} {}");
    pin(&format!("{load}; r0 = MOV.i32 r2; r6 = MOV.i32 r5"), "{$0} {$0.src} {$0.dst}");
    pin(&format!("{load}; r5 = MOV.i32 r2; r0 = MOV.i32 r4"), "{$0} {$0.dst} {}");
    pin(&format!("{load}; r6 = MOV.i32 r0; r7 = FRCP.f32 r0"), "{$0} {} {$1}");
}

#[test]
fn what_does_not_fit_in_the_annotation_goes_on_a_sync() {
    let start = "r4 = LOAD.i32 r0, r1; r5 = MOV.i32 r2";
    pin(&format!("{start}; r6 = FADD.f32 r4, r5"), "{$0} {} {@1 $0.dst}");
    pin(&format!("{start}; r0 = MOV.i32 r5"), "{$0} {} sync{$0.src}{@1}");
    pin(&format!("{start}; r0 = FRCP.f32 r5"), "{$0} {} sync{$0.src}{@1 $1}");
}

#[test]
fn a_masked_instruction_leaves_a_no_mask_one_to_a_sync() {
    let (fill, spill) = ("r4 = LOAD.i32.tl #0x0, #0x0", "STORE.i32.tl r4, #0x0, #0x0");
    let cross_lane = "r4 = CLPER.i32 r0, r1";
    pin(&format!("{fill}; r5 = MOV.i32 r4"), "{$0} sync{$0.dst}{}");
    pin(&format!("{fill}; r5 = FRCP.f32 r4"), "{$0} sync{$0.dst}{$1}");
    pin(&format!("{spill}; r4 = MOV.i32 r0"), "{$0} sync{$0.src}{}");
    pin(&format!("{cross_lane}; r5 = MOV.i32 r4"), "{} sync{@1}{}");
    pin(&format!("{fill}; r5 = CLPER.i32 r4, r1"), "{$0} {$0.dst}");
    pin(&format!("{cross_lane}; {spill}"), "{} {@1 $0}");
    pin(&format!("r4 = MOV.i32 r0; {spill}"), "{} {@1 $0}");
}

#[test]
fn a_masked_wait_does_not_cover_an_earlier_no_mask_instruction() {
    let text = "r4 = CLPER.i32 r0, r1; r5 = MOV.i32 r0; r6 = MOV.i32 r5; r7 = MOV.i32 r4";
    pin(text, "{} {} {@1} sync{@3}{}");
}

#[test]
fn a_distance_at_a_join_is_that_of_the_shortest_path() {
    pin(
        &format!("r4 = MOV.i32 r0; COND -> block2 | {} | r5 = MOV.i32 r4", filler(3)),
        "{} {} {} {} {} {@2}",
    );
}

#[test]
fn a_wait_on_one_path_does_not_serve_the_other() {
    let text = "r4 = LOAD.i32 r0, r1; COND -> block2 | r5 = MOV.i32 r4 | r6 = MOV.i32 r4";
    pin(text, "{$0} {} {$0.dst} {$0.dst}");
}

#[test]
fn tokens_are_unified_at_a_join() {
    let arms = |then: &str, otherwise: &str, join: &str| {
        format!("COND -> block2 | {then}; JUMP #0x0 -> block3 | {otherwise} | {join}")
    };
    let results = arms("r4 = LOAD.i32 r0, r1", "r4 = FRCP.f32 r2", "r5 = MOV.i32 r4");
    pin(&results, "{} {$0} {} {$0} {$0.dst}");
    let sources = arms("STORE.i32 r4, r0, r1", "STORE.i32 r4, r2, r3", "r4 = MOV.i32 r5");
    pin(&sources, "{} {$0} {} {$0} {$0.src}");
    let apart = arms("r4 = LOAD.i32 r0, r1", "r5 = FRCP.f32 r2", "r6 = MOV.i32 r4");
    pin(&apart, "{} {$0} {} {$1} {$0.dst}");
}

#[test]
fn dependencies_come_round_a_loop() {
    pin("| r5 = MOV.i32 r4; r4 = MOV.i32 r0; COND -> block1 |", "{@2} {} {}");
    pin(
        "r4 = FRCP.f32 r2 | STORE.i32 r4, r0, r1; r4 = LOAD.i32 r2, r3; COND -> block1 |",
        "{$0} sync{$0.dst}{$1} sync{$1.src}{$0} {}",
    );
}

#[test]
fn a_distance_that_is_too_long_or_a_wait_for_too_little_is_caught() {
    let listing = synchronised("r4 = MOV.i32 r0; r5 = MOV.i32 r0; r6 = MOV.i32 r5");
    let too_long = changed(&listing, 2, |note| note.baked.distance = Some(2));
    assert_eq!(caught(&too_long), Hazard::TooEarly(Reg(5)));

    let listing = synchronised("r4 = LOAD.i32 r0, r1; r5 = MOV.i32 r4");
    for wait in [Annotation::token(0, Mode::Sources), Annotation::token(1, Mode::Results)] {
        assert_eq!(
            caught(&changed(&listing, 1, |note| note.baked = wait)),
            Hazard::TooEarly(Reg(4))
        );
    }
}

fn random_block(rng: &mut impl Rng, length: usize) -> String {
    let line = |_| {
        let [a, b, c] = [(); 3].map(|()| rng.random_range(2..24));
        match rng.random_range(0..10) {
            0 => format!("r{a} = LOAD.i64 r{b}, r{c};"),
            1 => format!("STORE.i64 r{a}, r0, r1;"),
            2 => format!("r{a} = LOAD.i32.tl #0x0, #0x0;"),
            3 => format!("STORE.i32.tl r{a}, #0x0, #0x0;"),
            4 => format!("r{a} = FRCP.f32 r{b};"),
            5 => format!("r{a} = CLPER.i32 r{b}, r{c};"),
            _ => format!("r{a} = FADD.f32 r{b}, r{c};"),
        }
    };
    (0..length).map(line).collect()
}

#[test]
fn random_programs_are_covered_and_straight_ones_need_every_wait() {
    for seed in 0..60 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let policy = [Policy::LiveRange, Policy::RoundRobin][seed as usize % 2];
        let text = random_block(rng, 50);
        synchronised_with(&text, Policy::RoundRobin);
        let straight = synchronised(&text);
        without_each_wait(&straight).iter().for_each(|broken| _ = caught(broken));

        let block = |_| {
            let (length, target) = (rng.random_range(0..16), rng.random_range(1..9));
            format!("{} COND -> block{target} |", random_block(rng, length))
        };
        synchronised_with(&(0..8).map(block).collect::<String>(), policy);
    }
}
