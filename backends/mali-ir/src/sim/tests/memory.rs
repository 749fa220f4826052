//! Memory, fixed functions and the comparison of effects.

use super::*;

#[test]
fn memory_is_made_of_bytes() {
    let fill = "1 = COLLECT.i32 #0x44332211, #0x88776655; STORE.i64 1, #0x100, #0x0, byte_offset:0";
    for (lines, expected) in [
        ("0 = LOAD.i32 #0x100, #0x0, byte_offset:3", 0x7766_5544),
        ("0 = LOAD.i8.sext #0x107, #0x0, byte_offset:0", 0xffff_ff88),
        ("0 = LOAD.i24 #0x106, #0x0, byte_offset:4294967295", 0x88_7766),
        ("STORE.i16 #0xffffabcd, #0x103, #0x0; 0 = LOAD.i32 #0x102, #0x0", 0x66ab_cd33),
        ("STORE.i32.wls #0x0, #0x100, #0x0; 0 = LOAD.i32 #0x100, #0x0", 0x4433_2211),
    ] {
        check(&[(&format!("{fill}; {lines}"), expected)]);
    }
}

#[test]
fn a_segment_is_the_same_memory_however_it_is_addressed() {
    let store = "STORE.i32.wls #0x7, #0x10, #0x0";
    for lines in [
        "0 = LOAD.i32.wls wls_ptr, wls_ptr[1], byte_offset:16",
        "1 = SEG_ADD.i64.wls #0x10, #0x0; 2, 3 = SPLIT.i32 1; 0 = LOAD.i32 2, 3",
    ] {
        check(&[(&format!("{store}; {lines}"), 7)]);
    }
    assert_eq!(value("0 = LOAD.i32.ubo #0x8, #0x1"), value("0 = LD_BUFFER.i32 #0x8, #0x1"));
    assert_eq!(value("0 = LOAD.i32.tl #0x8, #0x0"), Word::UNDEFINED);
}

#[test]
fn atomics_update_a_word_and_return_what_it_was() {
    for (atomic, new) in [
        ("ATOM_RETURN.i32.aadd #0xffffffff, #0x10, #0x0, sr_count:1", 4),
        ("ATOM_RETURN.i32.asmin #0xffffffff, #0x10, #0x0, sr_count:1", !0),
        ("ATOM_RETURN.i32.aumin #0xffffffff, #0x10, #0x0, sr_count:1", 5),
        ("ATOM_RETURN.i32.axor #0x6, #0x10, #0x0, sr_count:1", 3),
        ("ATOM1_RETURN.i32.adec #0x10, #0x0, sr_count:1", 4),
        ("AXCHG.i32 #0x9, #0x10, #0x0", 9),
        ("ACMPXCHG.i32 1, #0x10, #0x0", 9),
        ("ACMPXCHG.i32 2, #0x10, #0x0", 5),
    ] {
        let program = straight(&format!(
            "1 = COLLECT.i32 #0x9, #0x5; 2 = COLLECT.i32 #0x9, #0x6; 0 = {atomic}
             STORE.i32 0, #0x0, #0x0"
        ));
        let mut inputs = Inputs::new(0);
        inputs.set(Origin::Memory(Space::Global), 0x10, [5]);
        assert_eq!(stored(&program, &inputs), [5, new].map(Word::from), "{atomic}");
    }
}

#[test]
fn an_image_gives_back_what_was_stored() {
    let lines = "1 = LEA_ATTR_TEX.f32 #0x3, #0x0, #0x1; 2, 3, 4 = SPLIT.i32 1
                 ST_CVT.f32 #0x12345678, 2, 3, 4; 0 = LD_ATTR_TEX.f32 #0x3, #0x0, #0x1";
    check(&[(lines, 0x1234_5678)]);
}

#[test]
fn a_fixed_function_depends_on_what_matters_and_on_nothing_else() {
    let first = |instruction: &str| value(&format!("1 = {instruction}; 0 = MOV.i32 1"));
    let sample = first("TEXS_2D.f32 u0, u1, sampler_index:0, texture_index:1");
    assert_eq!(sample, first("TEXS_2D.f32.skip u0, u1, texture_index:1, sampler_index:0"));
    assert_ne!(sample, first("TEXS_2D.f32 u1, u0, sampler_index:0, texture_index:1"));
    assert_ne!(sample, first("TEXS_2D.f32 u0, u1, sampler_index:1, texture_index:0"));
    assert_ne!(sample, first("TEXS_2D.f32.lod_mode u0, u1, sampler_index:0, texture_index:1"));

    let varying = first("LD_VAR_IMM.v4.store.f32.center fau.y, index:2");
    assert_eq!(varying, first("LD_VAR_IMM.store.f32.center fau.y, index:2"));
    assert_ne!(varying, first("LD_VAR_IMM.store.f32.centroid fau.y, index:2"));

    let dual = |descriptor: u32| {
        value(&format!(
            "1, 0 = TEXC_DUAL _.h00, u0, u1, #{descriptor:#x}, sr_count:4, sr_count_2:4"
        ))
    };
    assert_eq!(dual(0xf9f0_0015), dual(0xf9f3_f015));
    assert_ne!(dual(0xf9f0_0015), dual(0xf9f0_0095));
}

#[test]
fn inputs_come_from_the_seed_unless_they_are_set_or_steered() {
    let program = straight(
        "0 = MOV.i32 r61; 1 = LD_ATTR_IMM.f32 0, 0, attribute_index:0; 2 = LOAD.i32 #0x40, #0x0
         3 = COLLECT.i32 0, 1, 2, u3[1]; STORE.i128 3, #0x0, #0x0",
    );
    assert_eq!(stored(&program, &Inputs::new(1)), stored(&program, &Inputs::new(1)));
    assert_ne!(stored(&program, &Inputs::new(1)), stored(&program, &Inputs::new(2)));
    let mut inputs = Inputs::drawn(1, |site: Site, _| u32::from(site.origin == Origin::Attribute));
    inputs.set(Origin::Preload, 61, [7]);
    inputs.set(Origin::Uniform, 6, [8, 9]);
    assert_eq!(stored(&program, &inputs), [7, 1, 0, 9].map(Word::from));
}

#[test]
fn effects_are_compared_place_by_place() {
    let compare = |expected: &[&str], found: &[&str]| {
        let run = |lines: &[&str]| effects(&straight(&lines.join(";")), &Inputs::new(0));
        run(expected).admit(&run(found)).map_err(|difference| difference.to_string())
    };
    let (a, b) = ("STORE.i32 #0x1, #0x0, #0x0", "STORE.i32 #0x2, #0x4, #0x0");
    let (over_a, undefined) = ("STORE.i32 #0x3, #0x0, #0x0", "STORE.i32 fau.y, #0x0, #0x0");
    let at_zero = |what| Err(format!("4 bytes at 0x0 of global memory: {what}"));
    assert_eq!(compare(&[a, b], &[b, a]), Ok(()));
    assert_eq!(compare(&[undefined], &[a]), Ok(()));
    assert_eq!(compare(&[a], &[undefined]), at_zero("expected 0x00000001, found undefined"));
    assert_eq!(
        compare(&[a, over_a], &[over_a, a]),
        at_zero("expected 0x00000001, found 0x00000003")
    );
    assert_eq!(compare(&[undefined, b], &[b]), at_zero("expected undefined, found nothing"));
    assert_eq!(compare(&[b], &[a, b]), at_zero("expected nothing, found 0x00000001"));
    assert!(compare(&[a], &[a, "DISCARD.f32.eq #0x0, #0x0"]).unwrap_err().contains("discard"));
    let difference = compare(&["0 = ATEST #0x1, #0x2, u0"], &["0 = ATEST #0x1, #0x3, u0"]);
    assert!(difference.unwrap_err().starts_with("word 1 of ATEST"));
}
