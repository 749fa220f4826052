//! What the validators share with each other, and with no pass.

use super::State;

pub fn require<Rule>(holds: bool, rule: Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule) }
}

/// Runs `check` over each of `blocks` blocks until it has seen what every path brings there.
///
/// `check` carries a state through a block. The code is finished, so a block that starts with more
/// dangers ends with no fewer, and what is wrong on the way is wrong at the fixed point. This does
/// not use the passes' solver, so that a path which that overlooked is not overlooked here too.
pub fn on_every_path<S: State, Error, Edges: IntoIterator<Item = usize>>(
    blocks: usize,
    successors: impl Fn(usize) -> Edges,
    mut check: impl FnMut(usize, &mut S) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut at_start = vec![S::default(); blocks];
    let mut is_due = vec![true; blocks];
    let mut block = 0;
    while block < blocks {
        let mut next = block + 1;
        if std::mem::take(&mut is_due[block]) {
            let mut state = at_start[block].clone();
            check(block, &mut state)?;
            for successor in successors(block) {
                let before = at_start[successor].clone();
                at_start[successor].join(&state);
                if at_start[successor] != before {
                    is_due[successor] = true;
                    next = next.min(successor);
                }
            }
        }
        block = next;
    }
    Ok(())
}
