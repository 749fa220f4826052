//! Small listings with just the flow fields and marks that they need. The passes must produce
//! exactly those, and the machine and the validator must each catch any weakening.

use rabench_allocators::{RegSet, Tier};
use rabench_backend::Metric;
use rabench_mali_ir::backend::assemble::assemble;
use rabench_mali_ir::backend::{Allocated, Code};
use rabench_mali_ir::ir::{Release, Stage};
use rabench_mali_ir::sim::Inputs;
use rabench_mali_ir::sim::machine::{Launch, Tally};

use crate::valhall::isa::{self, Flow, WAIT_0126, WAIT_ALL};
use crate::valhall::{Listing, Synchronised};

const VARYING: &str = "LD_VAR_BUF_IMM.f32.f32.center";
const TEXTURE: &str = "TEX_SINGLE.2d.r.computed_lod.f32";
const BLEND: &str = "r48 = BLEND.f32 r0, r60, u0, u0[1], _.h00, sr_count:4, sr_count_2:2";
/// These two make block 1 a loop that runs twice.
const COUNTER: &str = "r8 = MOV.i32 u256[1]";
const REPEAT: &str = "r8 = IADD_IMM.i32 r8, index:1; BRANCHZ.i16.eq r8, u256 -> block1";

fn whole_file() -> Tier {
    Tier { allowed: RegSet::range(0..64), may_spill: true }
}

/// The finished code for `text`, whose own `NOP`s, flow fields and marks are ignored.
fn finish(stage: Stage, text: &str) -> Synchronised {
    let bare = |block: &str| {
        let lines = block.split(';').map(|line| line.split('@').next().unwrap().trim());
        lines.filter(|&line| line != "NOP").collect::<Vec<_>>().join(";").replace('^', "")
    };
    let blocks = assemble(&text.split('|').map(bare).collect::<Vec<_>>().join("|"));
    Synchronised::new(Allocated { stage, release: Release::Mesa22, tier: whole_file(), blocks })
}

fn run(code: &Synchronised) -> Result<Tally, String> {
    let inputs = Inputs::new(1);
    let launch = Launch::brief(&inputs, RegSet::range(0..4) | RegSet::range(55..63));
    let mut tally = Tally::default();
    code.run(launch, &mut tally).map(|_| tally).map_err(|fault| fault.to_string())
}

/// Checks that the code for `text` is right, and that `show` prints its lines as `text` has them.
#[track_caller]
fn pin(stage: Stage, text: &str, show: impl Fn(String, Flow) -> String) -> Synchronised {
    let code = finish(stage, text);
    let blocks = code.listing.blocks.iter().map(|block| {
        let lines = block.lines.iter().map(|line| show(line.inst.to_string(), line.note.flow));
        lines.collect::<Vec<_>>().join("; ")
    });
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(&blocks.collect::<Vec<_>>().join(" | ")), words(text));
    code.validate().unwrap();
    run(&code).unwrap();
    code
}

/// What the machine says of `code` after `corrupt`.
#[track_caller]
fn fault(code: &Synchronised, corrupt: impl FnOnce(&mut Listing)) -> (String, Synchronised) {
    let mut code =
        Synchronised { listing: code.listing.clone(), origins: code.origins.clone(), ..*code };
    corrupt(&mut code.listing);
    (run(&code).expect_err(&format!("the machine accepts\n{code}")), code)
}

/// The same, where the validator must object too.
#[track_caller]
fn caught(code: &Synchronised, corrupt: impl FnOnce(&mut Listing)) -> String {
    let (fault, code) = fault(code, corrupt);
    assert!(code.validate().is_err(), "the validator accepts\n{code}");
    fault
}

fn places(listing: &Listing) -> Vec<(usize, usize)> {
    let blocks = listing.blocks.iter().enumerate();
    blocks.flat_map(|(b, block)| (0..block.lines.len()).map(move |line| (b, line))).collect()
}

/// Pins the flow fields of `text`, weakens each in every way, and expects a fault that has `cause`.
#[track_caller]
fn flows(stage: Stage, text: &str, cause: &str) -> Synchronised {
    let code = pin(stage, text, |inst, flow| match (inst.replace('^', ""), flow) {
        (inst, Flow::NONE) => inst,
        (inst, flow) => format!("{inst} @{flow}"),
    });
    let mut faults = Vec::new();
    for (block, line) in places(&code.listing) {
        let weaker = match code.listing.blocks[block].lines[line].note.flow {
            Flow::Discard => vec![],
            Flow::Reconverge | Flow::End => vec![0],
            Flow::Wait(WAIT_ALL) => vec![WAIT_0126],
            Flow::Wait(WAIT_0126) => vec![0b111],
            Flow::Wait(slots) => isa::members(slots).map(|slot| slots & !(1 << slot)).collect(),
        };
        for flow in weaker.into_iter().map(Flow::Wait) {
            faults
                .push(caught(&code, |listing| listing.blocks[block].lines[line].note.flow = flow));
        }
    }
    assert!(faults.iter().any(|fault| fault.contains(cause)), "{faults:#?}");
    code
}

/// Pins the marks of `text`, adds each other one in turn, and expects a fault that has `cause`.
#[track_caller]
fn marks(text: &str, cause: &str) {
    let code = pin(Stage::Compute, text, |inst, _| inst);
    let mut faults = Vec::new();
    for (block, line) in places(&code.listing) {
        let sources = code.listing.blocks[block].lines[line].inst.sources.iter().enumerate();
        for (index, _) in sources.filter(|(_, it)| it.variable().is_some() && !it.last_use) {
            faults.push(caught(&code, |listing| {
                listing.blocks[block].lines[line].inst.sources[index].last_use = true;
            }));
        }
    }
    assert!(faults.iter().any(|fault| fault.contains(cause)), "{faults:#?}");
}

#[test]
fn a_result_is_awaited_just_before_it_is_read_or_overwritten() {
    let loads =
        "r4 = LD_BUFFER.i32 r0, u256; r5 = LD_BUFFER.i32 r1, u256; r6 = LD_BUFFER.i32 r2, u256";
    let read = format!(
        "{loads}; r7 = FRCP.f32 r0 @wait1; r7 = FRCP.f32 r5 @wait02; r7 = FADD.f32 r4, r6 @end"
    );
    flows(Stage::Compute, &read, "reads r5 without a wait");
    flows(Stage::Compute, &format!("{loads} @wait2; r6 = FRCP.f32 r0 @end"), "overwrites r6");
}

#[test]
fn a_wait_settles_its_whole_slot_and_takes_its_latency() {
    let loads: String = (4..8).map(|reg| format!("; r{reg} = LD_BUFFER.i32 r0, u256")).collect();
    let text = format!("{} @wait0; r1 = FRCP.f32 r4; r1 = FRCP.f32 r7 @end", &loads[2..]);
    assert_eq!(run(&flows(Stage::Compute, &text, "reads r4")).unwrap().stalls, 50);
}

#[test]
fn memory_accesses_keep_their_order_but_a_staging_source_may_be_overwritten() {
    let text =
        "STORE.i32 r2, r0, r1; r2 = LD_BUFFER.i32 r3, u256 @wait0; r5 = LOAD.i32 r0, r1 @end";
    flows(Stage::Compute, text, "may overtake `STORE");
}

#[test]
fn a_join_waits_for_what_one_path_left_pending() {
    let text =
        "BRANCHZ.i16.ne u256, u256 -> block2 @reconverge | r0 = LD_BUFFER.i32 r1, u256 @reconverge
        | NOP @wait0; r2 = FRCP.f32 r0 @end";
    flows(Stage::Compute, text, "reads r0 without a wait");
    flows(Stage::Compute, text, "does not reconverge");
}

#[test]
fn a_loop_waits_for_its_last_turn() {
    let text = format!(
        "{COUNTER} @reconverge | r1 = FRCP.f32 r1 @wait0; r2 = FRCP.f32 r0; r0 = LD_BUFFER.i32 r3, u256;
        {REPEAT} @reconverge | NOP @end"
    );
    flows(Stage::Compute, &text, "reads r0 without a wait");
}

#[test]
fn varying_loads_finish_before_their_state_is_replaced_and_within_their_block() {
    let text = format!(
        "r4 = {VARYING}.store r61; r5 = {VARYING}.retrieve r61 @wait01; r6 = {VARYING}.clobber r61 @end"
    );
    flows(Stage::Compute, &text, "may overtake `r4");
    let text = format!(
        "r4 = {VARYING}.store r61 @wait0; BRANCHZ.i16.ne u256, u256 -> block2 @reconverge
        | r5 = {VARYING}.store r61 @wait1; NOP @reconverge | NOP @end"
    );
    flows(Stage::Compute, &text, "with a varying load pending");
}

#[test]
fn outputs_wait_for_their_turn_at_the_pixel() {
    let text = format!(
        "NOP @wait0126; r60 = ATEST r60, r3, atest-param @wait0; r1 = FRCP.f32 r1 @wait0126;
        r60 = ZS_EMIT.z r1, u256, r60 @wait; r4 = LD_TILE.f32 r0, r60, r1 @wait; {BLEND} @end"
    );
    let code = flows(Stage::Fragment, &text, "turn at the pixel");
    let metrics = code.metrics();
    assert!(metrics.contains(&(Metric::Inst, 8.0)) && metrics.contains(&(Metric::Quadwords, 8.0)));
    assert!(metrics.contains(&(Metric::Cvt, 3.0 / 64.0)));
    flows(Stage::Blend, &format!("{BLEND} @end"), "does not end the program");
}

#[test]
fn a_barrier_is_drained_before_and_awaited_after() {
    let text = "r4 = LD_BUFFER.i32 r0, u256 @wait0; BARRIER @wait; BARRIER @wait; NOP @end";
    flows(Stage::Compute, text, "may overtake `BARRIER`");
}

#[test]
fn helpers_end_after_their_last_use_and_not_within_a_loop_that_has_one() {
    let sample = format!("r4 = {TEXTURE} r0, u0, u0[1], sr_count:2");
    let text = format!(
        "r0 = FRCP.f32 r0; {sample} @wait0; r5 = FRCP.f32 r4 @discard; r5 = FRCP.f32 r5 @end"
    );
    let code = flows(Stage::Fragment, &text, "reads r4");
    let early = caught(&code, |listing| listing.blocks[0].lines[0].note.flow = Flow::Discard);
    assert!(early.contains("needs helper threads"), "{early}");
    let early = caught(&code, |listing| listing.blocks[0].lines[2].note.flow = Flow::End);
    assert!(early.contains("after the program has ended"), "{early}");
    let text = format!(
        "{COUNTER} @reconverge | r1 = CLPER.i32 r1, u256; {REPEAT} @reconverge
        | r5 = FRCP.f32 r1 @discard; r5 = FRCP.f32 r5 @end"
    );
    flows(Stage::Fragment, &text, "does not reconverge");
}

/// The finished code for `text` as Mesa 26 has it, which must be right.
fn finish_26(stage: Stage, text: &str) -> Synchronised {
    let (release, blocks) = (Release::Mesa26, assemble(text));
    let code = Synchronised::new(Allocated { stage, release, tier: whole_file(), blocks });
    code.validate().unwrap();
    run(&code).unwrap();
    code
}

#[test]
fn mesa_26_drops_its_scheduling_barriers_and_counts_at_the_g57s_rates() {
    let text = "r4 = FADD.f32 r0, r1; NOP; r4 = FRCP.f32 r4; r4 = MOV.i32 r0; NOP";
    let metrics = finish_26(Stage::Compute, text).metrics();
    assert!(metrics.contains(&(Metric::Inst, 3.0)));
    for (metric, rate) in [(Metric::Fma, 32.0), (Metric::Cvt, 32.0), (Metric::Sfu, 8.0)] {
        assert!(metrics.contains(&(metric, 1.0 / rate)), "{metrics:?}");
    }
}

#[test]
fn helpers_run_on_over_a_critical_edge() {
    let text = "BRANCHZ.i16.eq r0, u256 -> block2 | r1 = CLPER.i32 r1, u256; r1 = FRCP.f32 r1
        | r2 = FRCP.f32 r1; r2 = FRCP.f32 r2";
    let code = finish_26(Stage::Fragment, text);
    let flows: Vec<_> = code.listing.lines().map(|line| line.note.flow).collect();
    assert_eq!(flows, [Flow::Reconverge, Flow::Discard, Flow::Reconverge, Flow::NONE, Flow::End]);
}

#[test]
fn an_empty_program_stays_empty() {
    assert!(finish(Stage::Fragment, "").metrics().contains(&(Metric::Quadwords, 0.0)));
}

#[test]
fn a_read_is_marked_if_its_register_dies_or_is_overwritten() {
    marks("r4 = FADD.f32 r0, ^r1; r4 = FADD.f32 ^r4, ^r0", "marked as the last");
}

#[test]
fn a_register_that_a_loop_reads_again_is_not_marked() {
    let repeat = REPEAT.replacen("i32 r8", "i32 ^r8", 1);
    marks(&format!("{COUNTER} | r1 = FADD.f32 ^r1, r0; {repeat} | r2 = FRCP.f32 ^r1"), "uses r0");
}

#[test]
fn a_pair_is_marked_whole_or_not_at_all() {
    marks("r4 = LOAD.i32 r0, r1; r5 = FRCP.f32 ^r1; r6 = LOAD.i32 ^r2, ^r3", "uses r1");
}

#[test]
fn a_staged_register_is_not_marked_until_its_message_is_awaited() {
    let cause = "a message may not have read";
    marks("STORE.i64 r0, ^r2, ^r3; r4 = FRCP.f32 r1", cause);
    marks("STORE.i32 r0, r0, r1", cause);
    marks(&format!("r4 = {TEXTURE} r0, u0, u0[1], sr_count:2; r4 = FADD.f32 ^r4, ^r1"), cause);
    marks("BRANCHZ.i16.ne u256, u256 -> block2 | STORE.i32 r0, ^r2, ^r3 | r4 = FRCP.f32 r0", cause);
    let repeat = REPEAT.replacen("i32 r8", "i32 ^r8", 1);
    let text = format!(
        "{COUNTER} | r0 = FRCP.f32 r0; r4 = {TEXTURE} r0, u0, u0[1], sr_count:1; {repeat} | NOP"
    );
    marks(&text, cause);
}

#[test]
fn operands_that_no_encoding_holds_are_caught() {
    let code = finish(Stage::Compute, "r4 = FRCP.f32 r0");
    let replace = |text: &'static str| {
        move |listing: &mut Listing| *listing = finish(Stage::Compute, text).listing
    };
    for (text, cause) in [
        ("r5 = LOAD.i64 r0, r1", "not aligned"),
        ("STORE.i64 r1, r2, r3", "not aligned"),
        ("r4 = LOAD.i32 r1, r2", "not aligned"),
        ("r4 = LOAD.i32 r0, r2", "not aligned"),
        ("r4 = LOAD.i32 u0, u1[1]", "not aligned"),
        ("r4 = FADD.f32 u0, u1", "out of reach"),
        ("r4 = FMA.f32 u0, u0[1], u256", "out of reach"),
        ("r4 = FADD.f32 r0, #0x0", "out of reach"),
        ("r4 = ATOM_RETURN.i32.aadd r2, r0, r1, sr_count:1", "needs r2"),
        ("STORE.i64.tl r0, tls_ptr, tls_ptr[1], byte_offset:12", "16-byte boundary"),
    ] {
        // Ties are the checker's to prove, and only the machine knows where spill slots start.
        let is_static = !text.contains("ATOM") && !text.contains(".tl");
        let found =
            if is_static { caught(&code, replace(text)) } else { fault(&code, replace(text)).0 };
        assert!(found.contains(cause), "{found}");
    }
}
