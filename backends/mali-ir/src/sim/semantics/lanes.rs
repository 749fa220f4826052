//! Instructions that read other lanes of the warp.

use super::sources::Sources;
use crate::ir::{Instruction, Modifier, Opcode};
use crate::sim::inputs::LANE_STEP;
use crate::sim::{Environment, Word};

pub(super) fn perform<V: Copy>(
    instruction: &Instruction<V>,
    sources: &Sources,
    environment: &Environment,
) -> Option<u32> {
    let has = |modifier: Modifier| instruction.modifiers.contains(modifier);
    let sizes = [(Modifier::Subgroup2, 2), (Modifier::Subgroup8, 8), (Modifier::Subgroup16, 16)];
    let size = sizes.into_iter().find(|&(modifier, _)| has(modifier)).map_or(4, |(_, size)| size);
    let (own, first) = (environment.lane(), environment.lane() & !(size - 1));
    let offer = |lane: usize| match environment.has_warps() {
        true => environment.offers.get(first + lane).copied().flatten(),
        // The rest of the quad is not run, and is taken to hold slightly more.
        false if instruction.is_subgroup_operation() && lane > 0 => None,
        false => {
            let bits = sources.word(0, 0).bits();
            Some(bits.map(|bits| bits.wrapping_add(lane as u32 * LANE_STEP)).into())
        }
    };
    if instruction.opcode == Opcode::Wmask {
        let vote = |lane| Some(u32::from(offer(lane).map_or(Some(0), Word::bits)? != 0) << lane);
        return (0..size).map(vote).sum();
    }
    let named = sources.word(1, 0).bits()? as usize;
    let lane = match (has(Modifier::Xor), has(Modifier::Accumulate)) {
        (true, _) => own ^ named,
        (_, true) => own + named,
        _ => named,
    };
    match offer(lane % size) {
        Some(word) => word.bits(),
        // A derivative is undefined where a quad has parted, so passes may move one out of a branch.
        None => instruction.is_subgroup_operation().then_some(0),
    }
}
