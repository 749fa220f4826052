//! Runs finished code against its program, with all the lanes of a thread.
//!
//! The program runs first, on its virtual registers, and logs what each instruction reads. The code
//! then takes the same path on the register file, and each of its instructions must read the same.
//! Moves, swaps, spills and fills carry bytes as the hardware does, and are not logged, since
//! allocation adds and removes them. Every other opcode is a hash of its operands.
//!
//! Only bytes that the program can rely on are compared. A byte that was written under the mask
//! belongs to its lane, and counts while that lane is on. One that was written NoMask always counts.

mod control;
mod execute;
mod machine;
mod paths;
mod reference;
mod storage;
#[cfg(test)]
mod tests;

pub use self::reference::Reference;

/// A bit for each lane of a thread.
type Lanes = u32;

fn first_lanes(count: u8) -> Lanes {
    ((1_u64 << count) - 1) as Lanes
}

/// The numbers of the bits that are set.
fn members(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

/// Folds `value` into a hash. For either argument, different values give different results.
#[inline]
fn mix(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ product >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
}
