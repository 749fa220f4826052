//! Small programs on registers. Their instructions are separated by `;`.

mod mesa;

use rabench_backend::{Metric, Metrics};

use super::*;
use crate::brw::{Form, read};

/// Ends a thread with g127.
const END: &str = "send(8) (mlen: 1) (EOT) (null), 33554432u, 0u, v127, (null) Desc 0x00031400";

/// `LOAD a, b` is a message that reads one register and returns one.
pub(crate) fn listing(text: &str) -> String {
    let line = |line: &str| match line.trim().strip_prefix("LOAD ") {
        Some(operands) => {
            let (result, payload) = operands.split_once(", ").unwrap();
            format!(
                "send(8) (mlen: 1) {result}, 34603008u, 0u, {payload}, (null) Desc 0x00020001\n"
            )
        }
        None => format!("{}\n", line.trim()),
    };
    text.split(';').map(line).collect()
}

pub(crate) fn allocated(text: &str) -> Program {
    read(&listing(&format!("{text}; {END}")), Form::Allocated).unwrap().numbered()
}

fn metric(metrics: &Metrics, name: &str) -> usize {
    metrics.iter().find(|(metric, _)| *metric == Metric::named(name)).unwrap().1 as usize
}

fn counted(text: &str, name: &str) -> usize {
    metric(&count::metrics(&Code::new(allocated(text), Policy::RoundRobin)), name)
}

/// The waits of each instruction but the last, with Mesa's policy and then with ours.
fn waits(text: &str) -> [String; 2] {
    [Policy::RoundRobin, Policy::LiveRange].map(|policy| {
        let code = Code::new(allocated(text), policy);
        code.validate().unwrap();
        let spell = |note: &Note| {
            let syncs: String = note.syncs.iter().map(|sync| format!("sync{{{sync}}}")).collect();
            format!("{syncs}{{{}}}", note.baked)
        };
        code.notes[..code.notes.len() - 1].iter().map(spell).collect::<Vec<_>>().join(" ")
    })
}

/// The order that the scheduler gives the instructions, without the last.
fn order(text: &str) -> Vec<u32> {
    let mut insts = allocated(text).blocks.remove(0).insts;
    schedule::reorder(&mut insts);
    insts[..insts.len() - 1].iter().map(|inst| inst.origin.unwrap()).collect()
}

#[test]
fn mesa_waits_again_for_what_a_distance_has_settled() {
    let text = "mov(8) v4:F, 1f; mov(8) v5:F, 2f; frc(8) v6:F, v5:F; frc(8) v7:F, v4:F";
    assert_eq!(waits(text), ["{} {} {@1} {@3}", "{} {} {@1} {}"]);
}

#[test]
fn mesa_deals_a_new_token_where_the_old_one_would_save_a_sync() {
    let text = "rcp(8) v4:F, v2:F; rcp(8) v5:F, v4:F";
    assert_eq!(waits(text), ["{$0} sync{$0.dst}{$1}", "{$0} {$0}"]);
}

#[test]
fn mesa_remembers_a_no_mask_write_that_has_left_the_pipeline() {
    let filler: String = (20..30).map(|it| format!("mov(8) v{it}:F, 1f;")).collect();
    let text = format!("mov(8) v4:F, 1f NoMask; {filler} add(8) v5:F, v4:F, v29:F");
    let last = waits(&text).map(|all| all.rsplit(' ').next().unwrap().to_owned());
    assert_eq!(last, ["sync{@1}{}", "{@1}"]);
}

#[test]
fn messages_on_both_arms_share_a_token() {
    let text = "(+f0.0) if(8) (null):UD; LOAD v4, v2; (+f0.0) if(8) (null):UD; LOAD v4, v3;
        endif(8) (null):UD; endif(8) (null):UD; frc(8) v5:F, v4:F";
    assert_eq!(waits(text), ["{} {$0} {} {$0} {} {} {$0.dst}"; 2]);
}

#[test]
fn only_a_read_that_names_the_accumulator_waits_for_it() {
    let text = "mul(8) acc0:UD, v2:UD, v3:UW; mach(8) v4:UD, v2:UD, v3:UD;
        mov(8) v5:UD, acc0<8,8,1>:UD";
    assert_eq!(waits(text), ["{} {} {@1}"; 2]);
}

#[test]
fn opcodes_count_as_what_they_expand_to() {
    for (text, expected) in [
        ("do(8) (null):UD; flow(8) (null):UD; (+f0.0) while(8) (null):UD", 1),
        ("broadcast(1) v4:UD, v15:UD, v2<0>:UD, 32u NoMask group0", 2),
        ("broadcast(1) v4:UD, v16:UD, v2<0>:UD, 32u NoMask group0", 3),
        ("halt_target(8) (null):UD", 0),
        ("(+f0.0) halt(8) (null):UD; halt_target(8) (null):UD", 3),
        ("ddy_fine(8) v4:F, v2:F", 2),
        ("addc(8) v4:UD, v2:UD, v3:UD", 2),
    ] {
        assert_eq!(counted(text, "inst"), expected + 1, "{text}");
    }
}

#[test]
fn the_last_two_of_three_sources_conflict_in_one_bank() {
    for (sources, expected) in
        [([2, 4, 6], 1), ([2, 4, 5], 0), ([2, 4, 68], 0), ([2, 4, 4], 0), ([6, 4, 6], 0)]
    {
        let [a, b, c] = sources;
        let text = format!("mad(8) v9:F, v{a}:F, v{b}:F, v{c}:F");
        assert_eq!(counted(&text, "bank_conflicts"), expected, "{text}");
    }
}

#[test]
fn independent_work_goes_between_a_message_and_its_use() {
    assert_eq!(order("LOAD v4, v2; frc(8) v5:F, v4:F; frc(8) v6:F, v3:F"), [0, 2, 1]);
}

#[test]
fn no_dependency_is_broken_to_fill_a_wait() {
    for pair in [
        "add(8) v5:F, v4:F, v6:F; mov(8) v6:F, 1f",
        "frc(8) v5:F, v4:F; mov(8) v5:F, 1f",
        "cmp.l.f0.0(8) null:F, v4:F, 1f; (+f0.0) mov(8) v6:F, 1f",
        "(+f0.0) mov(8) v6:F, v4:F; cmp.l.f0.0(8) null:F, v3:F, 1f",
        "mul(8) acc0:UD, v4:UD, v3:UW; mach(8) v6:UD, v2:UD, v3:UD",
        "send(8) (mlen: 1) (null), 33554432u, 0u, v4, (null) Desc 0x00026e01; LOAD v6, v3",
    ] {
        assert_eq!(order(&format!("LOAD v4, v2; {pair}")), [0, 1, 2], "{pair}");
    }
}

#[test]
fn payloads_must_be_apart_and_the_last_at_the_top() {
    let refusal = |text| placement::check(&allocated(text)).unwrap_err();
    let overlap = "send(8) (mlen: 2) (ex_mlen: 1) (null), 67108864u, 64u, v4, v5 Desc 0x00026e01";
    assert!(refusal(overlap).ends_with("has payloads that overlap"));
    assert!(refusal(&END.replace("v127", "v111")).ends_with("from below g112"));
}
