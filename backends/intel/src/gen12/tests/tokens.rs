//! What waits cost, and what the choice of tokens saves.

use super::*;

fn stalls(text: &str) -> u64 {
    run(&synchronised(text)).unwrap().stalls
}

/// The stalls and syncs with tokens in turn, and then by live range.
fn costs(text: &str) -> [(u64, usize); 2] {
    [Policy::RoundRobin, Policy::LiveRange].map(|policy| {
        let listing = synchronised_with(text, policy);
        (
            run(&listing).unwrap().stalls,
            listing.lines().map(|line| line.note.waits.syncs.len()).sum(),
        )
    })
}

fn tokens(listing: &Listing) -> Vec<u8> {
    let set = |line: &Line| line.note.waits.baked.token.filter(|&(_, mode)| mode == Mode::Set);
    listing.lines().filter_map(set).map(|(token, _)| token).collect()
}

fn loads(count: usize) -> String {
    (0..count).map(|index| format!("r{} = LOAD.i32 #0x0, #0x0;", 8 + index)).collect()
}

#[test]
fn a_distance_stalls_until_its_instruction_leaves_the_pipeline() {
    // From eight back, `@7` names a later instruction than the one that is needed.
    for (between, expected) in [(0, 10), (3, 7), (6, 4), (9, 4), (10, 0)] {
        let text = format!("r4 = MOV.i32 r0; {} r5 = MOV.i32 r4", filler(between));
        assert_eq!(stalls(&text), expected, "{between}");
    }
}

#[test]
fn a_token_stalls_for_its_latency_and_a_sync_takes_a_cycle() {
    assert_eq!(stalls("r4 = LOAD.i32 r0, r1; r5 = MOV.i32 r4"), 50);
    assert_eq!(stalls("r4 = LOAD.i32 r0, r1; r0 = MOV.i32 r2"), 10);
    assert_eq!(stalls("r4 = LOAD.i32.tl #0x0, #0x0; r5 = MOV.i32 r4"), 51);
}

#[test]
fn taking_a_token_that_is_in_flight_waits_for_it() {
    assert_eq!(costs(&loads(16)), [(0, 0); 2]);
    assert_eq!(costs(&loads(17)), [(50 - 15, 0); 2]);
}

#[test]
fn round_robin_deals_tokens_in_turn() {
    let listing = synchronised_with(&loads(18), Policy::RoundRobin);
    assert_eq!(tokens(&listing), (0..16).chain(0..2).collect::<Vec<_>>());
}

#[test]
fn short_ranges_go_round_a_long_one() {
    let short: String = (8..24).map(|reg| format!("r{reg} = FRCP.f32 #0x0;")).collect();
    let text = format!("r4 = LOAD.i32 r0, r1; {short} {} r5 = MOV.i32 r4", filler(50));
    assert_eq!(costs(&text), [(50 - 15, 0), (0, 0)]);
}

#[test]
fn a_range_takes_over_the_token_that_it_waits_for() {
    assert_eq!(costs("r4 = FRCP.f32 r0; r5 = FRCP.f32 r4"), [(11, 1), (10, 0)]);
}

#[test]
fn a_token_that_is_live_round_a_loop_is_not_given_away() {
    let short: String = (8..28).map(|reg| format!("r{reg} = FRCP.f32 r2;")).collect();
    let text = format!("| {short} r5 = MOV.i32 r4; r4 = LOAD.i32 r0, r1; COND -> block1 |");
    let mut tokens = tokens(&synchronised(&text));
    let of_load = tokens.pop().unwrap();
    assert!(!tokens.contains(&of_load), "{tokens:?} and {of_load}");
}

#[test]
fn only_mesas_policy_makes_a_read_wait_for_a_read() {
    assert_eq!(costs("r4 = FRCP.f32 r0; r5 = FRCP.f32 r0"), [(5, 1), (0, 0)]);
}
