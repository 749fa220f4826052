//! Merges members of a repeat group into one `(rptN)` instruction, and takes one apart again.
//!
//! Members merge if they have come to be adjacent, their results are consecutive, and each source
//! either stays or moves on by one throughout.

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};

use super::shape::span;
use crate::ir3::{Category, Instruction, Kind, Link, Modifiers, Opcode, Operand, Program, Serial};

const MAX_REPEAT: u8 = 3;

/// Returns, for each instruction that now repeats, those that went into it.
pub(super) fn merge(program: &mut Program) -> HashMap<Serial, SmallVec<[Serial; 3]>> {
    let mut merged: HashMap<_, SmallVec<_>> = HashMap::new();
    for block in &mut program.blocks {
        let mut previous = None;
        block.instructions.dedup_by(|next, head| {
            let last = previous.replace(next.serial).unwrap_or(head.serial);
            let merges = next.link == Some(Link::After(last)) && absorb(head, next);
            if merges {
                merged.entry(head.serial).or_default().push(next.serial);
            }
            merges
        });
    }
    merged
}

fn can_repeat(opcode: Opcode) -> bool {
    match opcode.category() {
        Category::Move => matches!(opcode, Opcode::Mov | Opcode::Cov),
        Category::Alu2 | Category::Alu3 | Category::Special => {
            !matches!(opcode, Opcode::Rcp | Opcode::Dp2acc | Opcode::Dp4acc)
        }
        _ => false,
    }
}

/// Makes `head` do `next` too, if one more repeat can.
fn absorb(head: &mut Instruction, next: &Instruction) -> bool {
    let ([result], [next_result]) = (&head.results[..], &next.results[..]) else { return false };
    let step = head.repeat + 1;
    let follows =
        |first: &Operand, later: &Operand| later.mask == 1 && advanced(first, step) == Some(*later);
    let is_alike = (head.opcode, &head.suffix, &head.attributes, head.flags, head.sources.len())
        == (next.opcode, &next.suffix, &next.attributes, next.flags, next.sources.len());
    // No delay slot fits between repeats.
    let reads_result = |source| {
        let both = span(result).zip(span(source));
        both.is_some_and(|(result, source)| {
            source.cells().any(|it| result.element_at(it).is_some())
        })
    };
    if !(is_alike && can_repeat(head.opcode) && step <= MAX_REPEAT && follows(result, next_result))
        || next.sources.iter().any(reads_result)
    {
        return false;
    }
    let advances = |(first, later): (&Operand, &Operand)| match first.kind {
        Kind::Indexed { .. } | Kind::IndexedConstant(_) => None,
        _ if first == later => Some(false),
        // Only the number of a varying counts up.
        Kind::Immediate(_) if !super::is_varying(head) => None,
        _ => {
            let may_advance = step == 1 || first.modifiers.has(Modifiers::ADVANCES);
            (may_advance && follows(first, later)).then_some(true)
        }
    };
    let advancing: Option<SmallVec<[bool; 4]>> =
        head.sources.iter().zip(&next.sources).map(advances).collect();
    let Some(advancing) = advancing else { return false };
    for (source, _) in head.sources.iter_mut().zip(advancing).filter(|&(_, advances)| advances) {
        *source = source.widened(usize::from(step) + 1);
        source.modifiers |= Modifiers::ADVANCES;
    }
    head.results[0] = head.results[0].widened(usize::from(step) + 1);
    head.repeat = step;
    true
}

/// The plain operand that is `steps` after the first word of `operand`.
fn advanced(operand: &Operand, steps: u8) -> Option<Operand> {
    let kind = match operand.kind {
        Kind::Register(first) => {
            let register = first.plus(steps.into());
            let is_same_file = register.is_general() && first.is_general()
                || register.is_shared() && first.is_shared();
            Kind::Register(is_same_file.then_some(register)?)
        }
        Kind::Constant(word) => Kind::Constant(word.checked_add(steps.into())?),
        Kind::Immediate(bits) => Kind::Immediate(bits.wrapping_add(steps.into())),
        _ => return None,
    };
    let modifiers = operand.modifiers.without(Modifiers::ADVANCES);
    Some(Operand { kind, mask: 1, modifiers, ..*operand })
}

/// What `inst` does each time that it issues, under its own serial and then those of `others`.
pub(super) fn split(inst: &Instruction, others: &[Serial]) -> SmallVec<[Instruction; 1]> {
    if inst.repeat == 0 || !can_repeat(inst.opcode) {
        return smallvec![inst.clone()];
    }
    let part = |step: u8| {
        let serial = step.checked_sub(1).and_then(|other| others.get(usize::from(other)));
        let mut part =
            Instruction { serial: *serial.unwrap_or(&inst.serial), repeat: 0, ..inst.clone() };
        let moving = part.sources.iter_mut().filter(|it| it.modifiers.has(Modifiers::ADVANCES));
        for operand in moving.chain(&mut part.results) {
            *operand = advanced(operand, step).unwrap_or(*operand);
        }
        part
    };
    (0..=inst.repeat).map(part).collect()
}
