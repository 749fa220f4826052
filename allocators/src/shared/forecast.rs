//! Foretells how early a scheduler would like to issue each instruction.
//!
//! An instruction can go once its sources have arrived, so independent chains run side by side:
//!
//! ```text
//! a = ...    slot 0, with a latency of 4
//! b = f(a)   slot 4
//! c = ...    slot 0. But if it is given the register of `a`, it must wait for `b`
//! ```
//!
//! The model has no end of registers or of issue ports. It knows only dependencies through words,
//! so it guides a choice between registers and predicts no time.

use crate::{Inst, Origin, Problem};

/// An issue slot, counted through the listing.
pub(crate) type Slot = i64;

/// The forecast is rough, so uses of a register that are this close already cost a little.
pub(crate) const MARGIN: Slot = 16;

/// Without a forecast: for how many instructions a register should rest between two words. A longer
/// rest leaves too few that have had it.
pub(crate) const REST: usize = 16;

/// How far an instruction moves up at most. No register file holds the results of much more.
const FURTHEST_HOIST: Slot = 64;

/// The part of a latency that counts. A scheduler starts slow instructions early, and work from
/// elsewhere then hides the rest.
const LONGEST_WAIT: u16 = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Forecast {
    /// By instruction. It is empty if the problem has no [timings](Problem::timing).
    issues: Vec<Issue>,
}

/// The slots of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Issue {
    pub start: Slot,
    /// From when its sources can be overwritten.
    pub released: Slot,
    /// From when its results can be read.
    pub done: Slot,
}

impl Forecast {
    pub fn compute(&mut self, problem: &Problem) {
        self.issues.clear();
        let mut end = 0;
        for block in problem.blocks() {
            let entry = end;
            for inst in problem.insts(block) {
                let Some(timing) = problem.timing(inst) else { return };
                let is_last = inst == problem.terminator(block);
                let mut start = if is_last { end } else { entry.max(end - FURTHEST_HOIST) };
                problem.for_each_word_read(inst, |word| {
                    if let Origin::Result(writer) = problem.origin(word) {
                        start = start.max(self.issues[writer.index()].done);
                    }
                });
                end = end.max(start + 1);
                let [released, done] = [timing.hold, timing.latency.min(LONGEST_WAIT)]
                    .map(|it| start + Slot::from(it));
                self.issues.push(Issue { start, released, done });
            }
        }
    }

    /// `problem` is the one that it was computed for, a part of that, or one without timings.
    #[inline]
    pub fn of(&self, problem: &Problem, inst: Inst) -> Option<Issue> {
        problem.timing(inst)?;
        self.issues.get(inst.index()).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{builder, define, finish, read};
    use crate::{Operand, Timing};

    #[test]
    fn a_reader_waits_and_independent_work_does_not() {
        let mut b = builder(4);
        let (first, second) = (b.result(1), b.result(1));
        let slow = b.inst(&[], &[first, second].map(Operand::new));
        b.timing(slow, Timing::new(3).holding(9));
        read(&mut b, &[first]);
        define(&mut b);
        let mut forecast = Forecast::default();
        let problem = finish(b);
        forecast.compute(&problem);
        assert_eq!(Vec::from_iter(forecast.issues.iter().map(|it| it.start)), [0, 3, 0, 4]);
        assert_eq!(forecast.of(&problem, slow), Some(Issue { start: 0, released: 9, done: 3 }));
    }
}
