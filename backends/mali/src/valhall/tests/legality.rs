//! Selecting instructions, placing constants, and what allocation adds.

use rabench_allocators::{Edit, IdentityKind, Reg, Registry, Slot};
use rabench_backend::{Metric, Settings};
use rabench_mali_ir::backend::{Compiler, Target};
use rabench_mali_ir::ir::{Program, parse};
use rabench_mali_ir::sim::{Inputs, interpret};

use crate::valhall::Valhall;

fn program(lines: &str) -> Program {
    let lines = lines.replace("; ", "\n");
    parse(&format!("shader: MESA_SHADER_COMPUTE\nblock0 {{\n{lines}\n}}\n")).unwrap().remove(0)
}

/// What `line`, which may read value 0, becomes. Value 1 must keep its bits.
#[track_caller]
fn legalised(line: &str) -> String {
    let before = program(&format!("0 = MOV.i32 u9; {line}; STORE.i32 1, u8, u8[1]"));
    let mut after = before.clone();
    Valhall::new(64).legalise(&mut after).unwrap();
    after.validate().unwrap();
    for inputs in (0..8).map(Inputs::new) {
        let [before, after] =
            [&before, &after].map(|it| interpret(it, &inputs, 100).effects.unwrap());
        assert_eq!(before.writes(), after.writes(), "{line}");
    }
    let lines: Vec<_> = after.instructions().map(|inst| after.numbered(inst).to_string()).collect();
    lines[1..lines.len() - 1].join("; ")
}

#[test]
fn bifrosts_instructions_become_valhalls() {
    for (line, expected) in [
        ("1 = FCMP.f32.lt.m1 0, u1", "1 = FCMP_OR.f32.lt.m1 0, u1, u256"),
        ("1 = CSEL.i32.eq 0, u1, 0, u1[1]", "1 = CSEL.u32.eq 0, u1, 0, u1[1]"),
        ("1 = MUX.i32.neg 0, u1, 0", "1 = CSEL.s32.lt 0, u256, 0, u1"),
        ("1 = SWZ.v2i16 0.h10", "1 = IADD.v2u16 0.h10, u256"),
        ("1 = FADD_RSCALE.f32 0, 0.abs, u1", "1 = FMA_RSCALE.f32 0, u264, 0.abs, u1"),
        ("1 = ARSHIFT.i32 0, _.h00, #0x3.b0", "1 = RSHIFT_OR.i32.arithmetic 0, u256, u260.b3"),
        (
            "1 = MKVEC.v4i8 0.b3, 0.b2, 0.b1, 0.b0",
            "2 = MKVEC.v2i8 0.b1, 0.b0, u256; 1 = MKVEC.v2i8 0.b3, 0.b2, 2",
        ),
        (
            "2, 1 = CUBEFACE 0, u1, u1[1]",
            "2 = CUBEFACE1 0, u1, u1[1]; 1 = CUBEFACE2_V9 0, u1, u1[1]",
        ),
        ("1 = LOAD.i32.ubo 0, #0x0, byte_offset:0", "1 = LD_BUFFER.i32 0, u256"),
        ("1 = LOAD.i32.wls #0x40, #0x0", "1 = LOAD.i32.wls wls_ptr, wls_ptr[1], byte_offset:64"),
        ("1 = LOAD.i32.wls 0, #0x0", "2 = IADD.u32 wls_ptr, 0; 1 = LOAD.i32.wls 2, wls_ptr[1]"),
        ("1 = AXCHG.i32 0, u1, u1[1]", "1 = ATOM_RETURN.i32.axchg 0, u1, u1[1], sr_count:1"),
        // As a float, this condition is zero.
        (
            "1 = MOV.i32 #0x80000000; DISCARD.b32 1",
            "1 = MOV.i32 #0x80000000; 2 = ICMP_OR.u32.ne.m1 1, u256, u256; DISCARD.f32.ne 2, u256",
        ),
    ] {
        assert_eq!(legalised(line), expected);
    }
    let refusal = Valhall::new(64).legalise(&mut program("0 = IADDC.i32 u0, u0, u0")).unwrap_err();
    assert!(refusal.to_string().contains("0 = IADDC.i32 u0, u0, u0"), "{refusal}");
}

#[test]
fn constants_and_uniforms_take_registers_only_if_they_must() {
    for (line, expected) in [
        ("1 = FMA.f32 0, #0xbf800000, #0x0.neg", "1 = FMA.f32 0, u264.neg, u256.neg"),
        ("1 = FMAX.f32 0, #0x3f000000", "1 = FMAX.f32 0, u269.h11"),
        ("1 = ISUB.s32 0, #0xfffffffe", "1 = ISUB.s32 0, u257[1].b0"),
        ("1 = ISUB.u32 0, #0xfffffffe", "2 = MOV.i32 #0xfffffffe; 1 = ISUB.u32 0, 2"),
        ("1 = FADD.f32 #0x7.neg, 0", "1 = FADD_IMM.f32 0, index:2147483655"),
        ("1 = FADD.f32 0.abs, #0x7", "2 = MOV.i32 #0x7; 1 = FADD.f32 0.abs, 2"),
        ("1 = FMA.f32 u1, u2, u1[1]", "2 = MOV.i32 u2; 1 = FMA.f32 u1, 2, u1[1]"),
        ("1 = FMA.f32 u1, u1[1], #0x0", "2 = MOV.i32 u256; 1 = FMA.f32 u1, u1[1], 2"),
        ("1 = FMAX.f32 u32, #0x0", "2 = MOV.i32 u256; 1 = FMAX.f32 u32, 2"),
    ] {
        assert_eq!(legalised(line), expected);
    }
}

#[test]
fn an_instruction_with_no_room_for_its_new_form_is_refused() {
    let full = ".sat".repeat(12);
    for line in [
        format!("1 = ARSHIFT.i32{full} 0, _, u1"),
        format!("1 = AXCHG.i32{full} 0, u0, u0[1]"),
        "1 = AXCHG.i32 0, u0, u0[1], index:0, shift:0".to_owned(),
        format!("JUMP{full} 0"),
        format!("BRANCHZ.i32{full} 0, u0"),
    ] {
        let mut program = program(&format!("0 = MOV.i32 u9; {line}"));
        let cause = Valhall::new(64).legalise(&mut program).unwrap_err().0;
        assert!(cause.starts_with("Valhall has no instruction for"), "{cause}");
    }
    // An offset can go into the address instead.
    let load = legalised("1 = LOAD.i32.wls #0x4, #0x0, index:0, shift:0");
    assert!(load.contains("IADD_IMM.i32 wls_ptr, index:4"), "{load}");
}

#[test]
fn mesa_26_reads_a_pair_straight_from_a_collected_vector() {
    // A size before a result makes the listing Mesa 26's.
    let collects = |size: &str, vector: &str, halves: &str| {
        let lines =
            format!("{size} %0 = {vector}; %1, %2, %3, %4 = SPLIT.i32 %0; STORE.i128 %0, {halves}");
        let compiler = Compiler::new(Valhall::new(64));
        let front = compiler.front(program(&lines), Settings::VERIFY_UNOPTIMISED).unwrap();
        let mut allocator =
            Registry::builtin().resolve("lcra-classic").unwrap().instantiate().unwrap();
        front.back(&mut *allocator, &mut |_, _| {}).unwrap();
        front.problem().identities().filter(|it| it.kind == IdentityKind::Collect).count()
    };
    let collect = "COLLECT.i32 u3, u4, u5, u6";
    assert_eq!(collects("32x4", collect, "%1, %2"), 1);
    assert_eq!(collects("32x4", collect, "%3, %4"), 1);
    // In each of these the pair is collected anew.
    assert_eq!(collects("32x4", collect, "%2, %3"), 2);
    assert_eq!(collects("32x4", collect, "%1, %4"), 2);
    assert_eq!(collects("", collect, "%1, %2"), 2);
    assert_eq!(collects("32x4", "LOAD.i128 u2, u2[1]", "%1, %2"), 1);
}

#[test]
fn every_stand_in_for_a_constant_gives_its_bits() {
    let uses = [
        "FMA.f32 0, C, 0",
        "FMA.f32 0, C.neg.h11, 0",
        "FADD.f32 0, C.h00",
        "FADD.v2f16 0, C.neg.h10",
        "FMA.v2f16 0, C, 0",
        "FMA_RSCALE.f32 0, C.neg, 0, u256",
        "ISUB.s32 0, C",
        "IADD.s32 0, C.b1",
        "IMUL.i32 0, C.h11",
        "ICMP.s32.lt.m1 C, 0",
        "RSHIFT_OR.i32.arithmetic C, 0, C.b0",
        "LSHIFT_AND.i32 0, C.neg, #0x1.b0",
        "MKVEC.v2i16 C.h11, C.h00",
        "MKVEC.v4i8 C.b1, C.b0, 0.b0, C.b3",
    ];
    let constants: [u32; 10] = [
        0x1f,
        0xc0,
        0x3c00,
        0xffff_ffc0,
        0xffff_8000,
        0xc000_0000,
        0xbc00_bc00,
        0x3800_c400,
        0x8000_0000,
        0x4049_0fdb,
    ];
    for (line, bits) in uses.iter().flat_map(|line| constants.map(|bits| (line, bits))) {
        legalised(&format!("1 = {}", line.replace(" C", &format!(" #{bits:#x}"))));
    }
}

#[test]
fn a_spill_is_split_at_an_odd_register_and_at_sixteen_bytes() {
    let pieces = |reg, slot, words| {
        let edit = Edit::Spill { from: Reg(reg), to: Slot(slot), words };
        let pieces = Valhall::new(64).edit_costs().pieces(edit).map(|piece| match piece {
            Edit::Spill { from, to, words } => (from.0, to.0, words),
            _ => panic!("a spill stays one"),
        });
        pieces.collect::<Vec<_>>()
    };
    assert_eq!(pieces(2, 4, 4), [(2, 4, 4)]);
    assert_eq!(pieces(1, 4, 4), [(1, 4, 1), (2, 5, 3)]);
    assert_eq!(pieces(2, 3, 4), [(2, 3, 1), (3, 4, 1), (4, 5, 2)]);
}

#[test]
fn every_allocator_aligns_pairs_and_its_spills_are_counted_as_emitted() {
    let loads = (1..9).map(|n| format!("{n} = LOAD.i96 0, u0, byte_offset:{}", 16 * n));
    let stores = (1..9).map(|n| format!("STORE.i96 {n}, #0x1234, 0, byte_offset:{}", 16 * n));
    let lines: Vec<_> = loads.chain(stores).collect();
    let program = program(&format!("0 = IADD_IMM.i32 u256, index:77; {}", lines.join("; ")));
    let (registry, compiler) = (Registry::builtin(), Compiler::new(Valhall::new(20)));
    let front = compiler.front(program, Settings::VERIFY_UNOPTIMISED).unwrap();
    assert_eq!(front.problem().inst_count(), 17, "a constant is no instruction");
    for entry in registry.defaults() {
        let mut allocator = registry.resolve(entry.name()).unwrap().instantiate().unwrap();
        let compiled = front.back(&mut *allocator, &mut |_, _| {}).unwrap();
        let listing = compiled.code.unwrap().to_string();
        for (metric, opcode) in [(Metric::Spills, "STORE"), (Metric::Fills, "LOAD")] {
            let count = listing.lines().filter(|l| l.contains(opcode) && l.contains(".tl")).count();
            assert!(count > 0 && compiled.metrics.contains(&(metric, count as f64)), "{listing}");
        }
    }
}
