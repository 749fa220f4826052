//! Code that waits long enough, but in a way that the hardware cannot encode or rely on.

use super::*;

#[track_caller]
fn breaks(text: &str, index: usize, change: impl FnOnce(&mut Note), rule: &str) {
    let hazard = caught(&changed(&synchronised(text), index, change));
    assert!(matches!(hazard, Hazard::Breaks(broken) if broken.contains(rule)), "{hazard}");
}

#[test]
fn a_wait_for_a_no_mask_instruction_cannot_be_baked_into_a_masked_one() {
    for text in [
        "r4 = LOAD.i32.tl #0x0, #0x0; r5 = MOV.i32 r4",
        "STORE.i32.tl r4, #0x0, #0x0; r4 = MOV.i32 r0",
        "r4 = CLPER.i32 r0, r1; r5 = MOV.i32 r4",
    ] {
        breaks(text, 1, |note| note.baked = note.syncs.remove(0), "only a masked one");
    }
    let take_over = |note: &mut Note| {
        note.syncs.clear();
        note.baked = Annotation::token(0, Mode::Set);
    };
    breaks("r4 = LOAD.i32.tl #0x0, #0x0; r5 = FRCP.f32 r4", 1, take_over, "only a masked one");
}

#[test]
fn spills_fills_and_cross_lane_reads_are_no_mask() {
    for text in
        ["STORE.i64.tl r4, #0x8, #0x0", "r4 = LOAD.i32.tl #0x0, #0x0", "r4 = CLPER.i32 r0, r1"]
    {
        assert!(synchronised(text).lines().all(|line| line.note.step.no_mask), "{text}");
    }
    let others = synchronised("r4 = LOAD.i32.tl r0, #0x0; r5 = LOAD.i32 #0x0, #0x0");
    assert!(others.lines().all(|line| !line.note.step.no_mask));
}

#[test]
fn exactly_the_out_of_order_instructions_set_a_token() {
    breaks("r4 = FRCP.f32 r0", 0, |note| note.baked.token = None, "must set a token");
    let set = |note: &mut Note| note.baked = Annotation::token(0, Mode::Set);
    breaks("r4 = MOV.i32 r0", 0, set, "must set a token");
}

#[test]
fn an_annotation_has_limited_room() {
    let text = "STORE.i32 r4, r0, r1; r5 = MOV.i32 r0; r4 = MOV.i32 r5";
    breaks(text, 2, |note| note.baked.token = note.syncs.remove(0).token, "both a distance");
    breaks(text, 2, |note| note.syncs[0].distance = note.baked.distance.take(), "one wait");
    breaks(text, 1, |note| note.baked.distance = Some(8), "cannot be encoded");
    breaks(text, 0, |note| note.baked = Annotation::token(16, Mode::Set), "cannot be encoded");
}
