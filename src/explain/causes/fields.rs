//! Every place in an Allocation that names a register, in the order in which they are read and written.

use std::ops::Range;

use rabench_allocators::{Allocation, Block, Edit, Inst, OperandId, Problem, Reg, Size, Word};
use rabench_backend::listing::Site;

use crate::explain::cell::{Cell, HALVES};
use crate::explain::trace::{Point, Trace, edits_before};

/// A moment of the allocated program. Each site has three: before it, its reads and its writes.
pub(super) type Time = usize;
const READ: Time = 1;
const WRITE: Time = 2;
const MOMENTS: Time = 3;

/// Where the Allocation has a field's first register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Operand(OperandId),
    /// Of the edit at this position. A swap's first register counts as its source.
    Source(usize),
    Destination(usize),
    /// By its position among the sources of recomputations.
    RepeatedSource(usize),
}

/// Consecutive registers that a site reads or writes.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub site: Site,
    pub holder: Holder,
    pub time: Time,
    base: Reg,
    pub size: Size,
    width: usize,
}

/// A word's stay in a register, with both ends included.
#[derive(Clone, Copy)]
pub(super) struct Stay {
    pub from: Time,
    pub to: Time,
    pub word: Word,
    /// Its place among the trace's bars.
    pub bar: usize,
}

pub(super) struct Fields {
    /// In order of time.
    pub all: Vec<Field>,
    /// By half of a register, in order of time.
    pub stays: Vec<Vec<Stay>>,
    /// When each instruction and edit starts.
    insts: Vec<Time>,
    edits: Vec<Time>,
    /// When each block does, and then the end.
    blocks: Vec<Time>,
}

impl Field {
    pub fn is_write(&self) -> bool {
        self.time % MOMENTS == WRITE
    }

    pub fn halves(&self) -> Range<usize> {
        let first = Cell::new(self.base, self.size).halves();
        first.start..HALVES.min(first.start + self.width * first.len())
    }

    /// Writes it into `allocation`, `shift` whole registers from where it was. `None` if there is no
    /// such register.
    pub fn shift(&self, allocation: &mut Allocation, shift: isize) -> Option<()> {
        let shift = if self.size == Size::Half { 2 * shift } else { shift };
        let base = Reg(self.base.index().checked_add_signed(shift)?.try_into().ok()?);
        let held = match self.holder {
            Holder::Operand(id) => &mut allocation.registers[id.index()],
            Holder::RepeatedSource(index) => &mut allocation.remat_sources[index],
            Holder::Source(position) => ends(&mut allocation.edits[position].1)[0].take()?,
            Holder::Destination(position) => ends(&mut allocation.edits[position].1)[1].take()?,
        };
        *held = base;
        Some(())
    }
}

fn ends(edit: &mut Edit) -> [Option<&mut Reg>; 2] {
    match edit {
        Edit::Move { from, to } | Edit::Swap(from, to) => [Some(from), Some(to)],
        Edit::Spill { from, .. } => [Some(from), None],
        Edit::Fill { to, .. } | Edit::Remat { to, .. } => [None, Some(to)],
    }
}

impl Fields {
    pub fn new(problem: &Problem, allocation: &Allocation, trace: &Trace) -> Self {
        let [insts, edits, blocks] = Default::default();
        let mut fields =
            Self { all: Vec::new(), stays: vec![Vec::new(); HALVES], insts, edits, blocks };
        let (mut now, mut repeated_sources) = (0, 0..);
        for block in problem.blocks() {
            fields.blocks.push(now);
            for inst in problem.insts(block) {
                for position in edits_before(allocation, inst) {
                    fields.edits.push(now);
                    fields.add_edit(problem, allocation, position, &mut repeated_sources);
                    now += MOMENTS;
                }
                fields.insts.push(now);
                fields.add_inst(problem, allocation, inst);
                now += MOMENTS;
            }
        }
        fields.blocks.push(now);
        fields.add_stays(trace);
        fields
    }

    fn add_inst(&mut self, problem: &Problem, allocation: &Allocation, inst: Inst) {
        let (site, start) = (Site::Inst(inst), self.insts[inst.index()]);
        let sources = problem.sources(inst).map(|id| (id, READ));
        for (id, moment) in sources.chain(problem.results(inst).map(|id| (id, WRITE))) {
            let (value, base) = (problem.operand(id).value, allocation.registers[id.index()]);
            let (holder, size, width) =
                (Holder::Operand(id), problem.value_size(value), problem.width(value));
            self.all.push(Field { site, holder, time: start + moment, base, size, width });
        }
    }

    fn add_edit(
        &mut self,
        problem: &Problem,
        allocation: &Allocation,
        position: usize,
        repeated_sources: &mut impl Iterator<Item = usize>,
    ) {
        let (site, start) = (Site::Edit(position), self.edits[position]);
        let (edit, size) = (allocation.edits[position].1, allocation.edit_size(position));
        let (source, destination) = (Holder::Source(position), Holder::Destination(position));
        let mut add = |holder, moment, base, width| {
            self.all.push(Field { site, holder, time: start + moment, base, size, width });
        };
        match edit {
            Edit::Move { from, to } if from == to => {}
            Edit::Move { from, to } => {
                add(source, READ, from, 1);
                add(destination, WRITE, to, 1);
            }
            Edit::Swap(a, b) => {
                for moment in [READ, WRITE] {
                    add(source, moment, a, 1);
                    add(destination, moment, b, 1);
                }
            }
            Edit::Spill { from, words, .. } => add(source, READ, from, words.into()),
            Edit::Fill { to, words, .. } => add(destination, WRITE, to, words.into()),
            Edit::Remat { to, .. } => {
                let Some(inst) = problem.repeated_by(edit) else {
                    return add(destination, WRITE, to, 1);
                };
                let width = |id| problem.operand_words(id).len();
                for (id, index) in problem.sources(inst).zip(repeated_sources) {
                    let base = allocation.remat_sources[index];
                    add(Holder::RepeatedSource(index), READ, base, width(id));
                }
                add(destination, WRITE, to, problem.results(inst).map(width).sum());
            }
        }
    }

    fn add_stays(&mut self, trace: &Trace) {
        for (index, bar) in trace.bars.iter().enumerate() {
            let start = |point| match point {
                Point::Start(block) => self.blocks[block.index()],
                Point::Edit(position) => self.edits[position],
                Point::Inst(inst) => self.insts[inst.index()],
            };
            let from =
                start(bar.from) + if matches!(bar.from, Point::Start(_)) { 0 } else { WRITE };
            let to = match bar.to {
                Point::Start(_) => start(bar.to).saturating_sub(1),
                _ => start(bar.to) + READ,
            };
            // A result that nothing reads stays only for its write.
            let stay = Stay { from, to: to.max(from), word: bar.word, bar: index };
            bar.cell.halves().for_each(|half| self.stays[half].push(stay));
        }
        self.stays.iter_mut().for_each(|stays| stays.sort_unstable_by_key(|stay| stay.from));
    }

    pub fn times_of(&self, block: Block) -> Range<Time> {
        self.blocks[block.index()]..self.blocks[block.index() + 1]
    }

    /// When `inst` writes.
    pub fn write_time(&self, inst: Inst) -> Time {
        self.insts[inst.index()] + WRITE
    }

    pub fn during(&self, times: Range<Time>) -> &[Field] {
        let first = |time| self.all.partition_point(|field| field.time < time);
        &self.all[first(times.start)..first(times.end)]
    }

    pub fn of(&self, site: Site) -> &[Field] {
        let start = match site {
            Site::Inst(inst) => self.insts[inst.index()],
            Site::Edit(position) => self.edits[position],
        };
        self.during(start..start + MOMENTS)
    }

    /// What is in a half of a register. There is nothing where a source is undefined.
    pub fn stay(&self, half: usize, time: Time) -> Option<Stay> {
        let stays = &self.stays[half];
        stays.get(stays.partition_point(|it| it.to < time)).filter(|it| it.from <= time).copied()
    }
}
