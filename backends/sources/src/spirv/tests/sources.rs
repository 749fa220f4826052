//! Control flow, variables and composites give the answers that Rust does.

use rabench_mali_ir::ir::{Opcode, Program, Segment};

use super::{INVOCATIONS, assert_computes, count, only_program};
use crate::source::Language;

pub(super) fn words_of(source: &str, name: &str) -> Vec<u32> {
    let units = Language::of(name)
        .unwrap()
        .compile(crate::Request::plain(name, rabench_mali_ir::ir::Isa::Bifrost), source);
    units.unwrap().remove(0).words.unwrap()
}

/// A shader that applies the `uint f(uint x)` in `source` to its word of a buffer.
pub(super) fn kernel(source: &str) -> Vec<u32> {
    let source = format!(
        "#version 450
        layout(local_size_x = {INVOCATIONS}) in;
        layout(set = 0, binding = 0) buffer Data {{ uint words[]; }};
        {source}
        void main() {{ words[gl_LocalInvocationIndex] = f(words[gl_LocalInvocationIndex]); }}"
    );
    words_of(&source, "a.comp")
}

#[track_caller]
fn check(source: &str, expected: impl Fn(u32) -> u32) -> Program {
    let program = only_program(&kernel(source)).unwrap();
    assert_computes(&program, expected);
    program
}

fn uses_memory(program: &Program) -> bool {
    program.instructions().any(|inst| inst.modifiers.contains(Segment::ThreadLocal))
}

pub(super) const CALLS: &str = "
    uint calls = 100;
    uint root(uint x, out uint rest) {
        calls++;
        for (uint i = 0; ; i++) if ((i + 1) * (i + 1) > x) { rest = x - i * i; return i; }
    }
    uint f(uint x) {
        uint a, b;
        if (x == 3) return 99;
        uint r = root(x, a);
        if (x > 8 && root(a, b) == 1) r += 10 * b;
        return r + calls;
    }";

#[test]
fn calls_return_early_and_share_globals() {
    check(CALLS, |x| {
        let rest = |x: u32| x - x.isqrt().pow(2);
        match x {
            3 => 99,
            ..=8 => x.isqrt() + 101,
            _ if rest(x).isqrt() == 1 => x.isqrt() + 10 * rest(rest(x)) + 102,
            _ => x.isqrt() + 102,
        }
    });
}

pub(super) const SWITCH: &str = "
    uint f(uint x) {
        uint sum = 0, i = 0;
        do {
            switch (i) {
                case 1: sum += 1;
                case 2: case 7: sum += 10; break;
                default: sum += 100;
                case 4: sum += 1000; break;
                case 5: continue;
                case 9: return sum;
            }
            sum += 10000;
        } while (++i < x);
        return sum + 5;
    }";

#[test]
fn a_switch_falls_through_continues_and_returns() {
    let added = [11100, 10011, 10010, 11100, 11000, 0, 11100, 10010, 11100];
    check(SWITCH, |x| {
        added.iter().take(x.max(1) as usize).sum::<u32>() + if x > 9 { 0 } else { 5 }
    });
}

#[test]
fn only_what_changes_gets_a_phi() {
    let source = "uint f(uint x) {
        uvec4 v = uvec4(x, 2 * x, 3 * x, 0);
        for (uint i = 0; i < 3; i++) for (uint j = 0; j < 2; j++) { uint t = v.x + v.y; v.w += t; }
        return v.z + v.w;
    }";
    let mut program = check(source, |x| 21 * x);
    rabench_mali_ir::passes::remove_dead_code(&mut program);
    assert_eq!(count(&program, Opcode::Phi), 4, "i, j, and v.w in each loop");
}

pub(super) const COMPOSITES: &str = "
    struct Cell { uint tag; uvec3 v[2]; };
    void bump(inout Cell cell, uint x) { cell.v[x & 1][x % 3] += 50; }
    uint f(uint x) {
        Cell cells[3];
        for (uint i = 0; i < 3; i++) cells[i] = Cell(i, uvec3[](uvec3(1, 2, 3) + i, uvec3(7, 8, 9).zyx));
        bump(cells[x >> 3], x);
        mat2x3 m = mat2x3(1, 2, 3, 4, 5, 6);
        m[x & 1].zx = vec2(0, 9);
        return cells[1].v[x & 1].y + 100 * cells[x >> 3].tag + 1000 * uint((m[1] + m[0])[x % 3]);
    }";

#[test]
fn small_composites_are_indexed_in_registers() {
    let program = check(COMPOSITES, |x| {
        let (odd, component) = (x as usize % 2, x as usize % 3);
        let bump = if x >> 3 == 1 && component == 1 { 50 } else { 0 };
        [3, 8][odd] + bump + 100 * (x >> 3) + 1000 * [[13, 7, 6], [10, 7, 3]][odd][component]
    });
    assert!(!uses_memory(&program));
}

pub(super) fn tables(length: u32) -> String {
    format!(
        "uvec2 first[{length}];
        uint f(uint x) {{
            first[0] = uvec2(7);
            for (uint i = 1; i < {length}; i++) first[i] = uvec2(i * i, x);
            uvec2 second[{length}] = first;
            second[x].y = 1000;
            return second[x].x + second[3].y + first[x + 1].y;
        }}"
    )
}

#[test]
fn large_arrays_move_to_memory() {
    let expected = |x| (if x == 0 { 7 } else { x * x }) + (if x == 3 { 1000 } else { x }) + x;
    assert!(!uses_memory(&check(&tables(32), expected)));
    assert!(uses_memory(&check(&tables(33), expected)));
    let constant_indices = "uint f(uint x) { uint a[99]; a[98] = x; return a[98]; }";
    assert!(!uses_memory(&check(constant_indices, |x| x)));
}

pub(super) const SPECIALISED: &str = "
    layout(constant_id = 0) const uint N = 3;
    layout(constant_id = 1) const bool SLOW = false;
    const uvec2 PAIR = uvec2(N, N << 2);
    uint f(uint x) {
        uint a[N + 1];
        if (SLOW) while (x > 1) x /= 2;
        return x + a.length() + (N > 2 ? PAIR.yx.x : 0);
    }";

#[test]
fn specialisation_constants_take_their_defaults_and_decide_branches() {
    assert_eq!(check(SPECIALISED, |x| x + 16).blocks.len(), 1);
}

#[test]
fn a_conditional_discard_needs_no_branch() {
    let source = "#version 450
        layout(location = 0) in vec4 colour; layout(location = 0) out vec4 result;
        void main() { if (colour.a < 0.5) discard; result = colour; }";
    let program = only_program(&words_of(source, "a.frag")).unwrap();
    assert_eq!((program.blocks.len(), count(&program, Opcode::DiscardF32)), (1, 1));
}
