//! Prices the reuse of a register, for an allocator that gives them out in program order.
//!
//! A write must stay after the reads of what its register held before. That costs as much as the
//! [forecast](Forecast) has them the other way round.

use crate::shared::forecast::{Forecast, MARGIN, Slot};
use crate::{Inst, Problem, Reg, Word};

/// The end of a word.
#[derive(Clone, Copy, Default)]
struct LastUse {
    /// The latest in program order, if it is a read.
    reader: Option<Inst>,
    /// From which slot its register can be overwritten.
    until: Slot,
}

pub(super) struct Reuse {
    /// By instruction.
    starts: Vec<Slot>,
    /// By word.
    last_uses: Vec<LastUse>,
    /// By register: that of the word which it has held last.
    latest: [Option<LastUse>; Reg::LIMIT],
}

impl Reuse {
    /// `None` if the problem has no timings.
    pub fn new(problem: &Problem) -> Option<Self> {
        problem.timing(Inst::new(0))?;
        let mut forecast = Forecast::default();
        forecast.compute(problem);
        let (mut starts, mut last_uses) =
            (Vec::new(), vec![LastUse::default(); problem.word_count()]);
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let issue = forecast.of(problem, inst)?;
            starts.push(issue.start);
            problem.for_each_word_read(inst, |word| {
                // A constant is loaded anew in each block, so its last read says nothing.
                let last = &mut last_uses[word.index()];
                if problem.is_variable(word) {
                    *last = LastUse { reader: Some(inst), until: last.until.max(issue.released) };
                }
            });
        }
        Some(Self { starts, last_uses, latest: [None; _] })
    }

    pub fn occupy(&mut self, word: Word, reg: Reg, now: Inst) {
        let last = self.last_uses[word.index()];
        let until = last.until.max(self.starts[now.index()]);
        self.latest[reg.index()] = Some(LastUse { until, ..last });
    }

    /// What it costs to write `reg` at `inst`. That of a dying source is best of all, since the
    /// instruction has to follow its writer anyway.
    pub fn cost(&self, reg: Reg, inst: Inst) -> Slot {
        let start = self.starts[inst.index()];
        match self.latest[reg.index()] {
            Some(last) if last.reader == Some(inst) && last.until <= start => -1,
            Some(last) => (last.until + MARGIN - start).max(0).pow(2),
            None => 0,
        }
    }
}
