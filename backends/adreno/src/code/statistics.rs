//! Freedreno's statistics, under its names and in its order.
//!
//! Each repeat counts. The preamble counts only in `preamble-inst`, `dwords`, `full`, `stp` and `ldp`.

use rabench_backend::cfg::Loops;
use rabench_backend::{Metric, Metrics, runtime};

use super::helpers::needs_helpers;
use super::shape::{kind, shape, span, waits};
use super::{Code, after_preamble, is_varying};
use crate::ir3::{Category, Flags, Instruction, Kind, Opcode, Program, Stage, Workgroup};
use crate::rules::occupancy::{self, Occupancy, WaveSize};
use crate::rules::{Flag, Waits, timed};

/// Code is padded to lines of so many instructions, and by at least so many.
const LINE: usize = 16;
const MIN_PADDING: usize = 4;

#[derive(Default)]
struct Counts {
    encoded: usize,
    inst: usize,
    preamble: usize,
    nops: usize,
    mov: usize,
    cov: usize,
    by_category: [usize; 8],
    stp: usize,
    ldp: usize,
    /// By flag.
    flags: [usize; 2],
    stalls: [usize; 2],
    last_varying: usize,
    last_helper: Option<usize>,
}

impl Code {
    /// With the fours of registers that it follows from.
    fn occupancy(&self) -> (usize, Occupancy) {
        let program = &self.program;
        let operands = program.instructions().flat_map(Instruction::operands);
        let fours = occupancy::fours(operands.filter_map(span));
        (fours, limited(program, Occupancy::new(wave_size(program), fours, self.branch_depth)))
    }

    /// The preamble runs once for all waves, so it takes no time.
    pub fn timed(&self) -> runtime::Schedule {
        let (program, weights) = (&self.program, runtime::static_weights(&self.input.blocks));
        let mut is_in_preamble = preamble_tracker();
        let mut step = |inst: &Instruction| {
            let slots = slots(inst) * encodings(inst, program.stage).count();
            let step = timed::step(kind(inst), &shape(inst, program.stage), waits(inst), slots);
            (!is_in_preamble(inst)).then_some(step)
        };
        let blocks =
            program.blocks.iter().zip(&self.origins).map(|(block, origin)| runtime::Block {
                weight: weights[origin.index()],
                predecessors: block.predecessors.to_vec(),
                steps: block.instructions.iter().filter_map(&mut step).collect(),
            });
        timed::schedule(blocks.collect(), self.occupancy().1)
    }

    pub fn metrics(&self) -> Metrics {
        let program = &self.program;
        let (counts, (fours, occupancy)) = (count(program), self.occupancy());
        // Varyings that are read in another block than the first are held to the end.
        let start = after_preamble(&self.input);
        let mut blocks = self.input.blocks.iter().enumerate();
        let frees_varyings =
            blocks.all(|(at, it)| at == start || !it.instructions.iter().any(is_varying));
        let has_helpers = program.instructions().any(needs_helpers);
        let to_the_end = if has_helpers { counts.inst.saturating_sub(1) } else { 0 };

        let named = |name: &str| Metric::Other(name.into());
        let mut metrics = vec![
            (Metric::Inst, counts.inst),
            (Metric::Nops, counts.nops),
            (Metric::NonNops, counts.inst - counts.nops),
            (Metric::Mov, counts.mov),
            (named("cov"), counts.cov),
            (
                named("dwords"),
                2 * counts.encoded.next_multiple_of(LINE).max(counts.encoded + MIN_PADDING),
            ),
            (named("last-baryf"), if frees_varyings { counts.last_varying } else { 0 }),
            (named("last-helper"), counts.last_helper.unwrap_or(to_the_end)),
            (Metric::Full, fours),
        ];
        let categories = counts.by_category.into_iter().enumerate();
        metrics
            .extend(categories.map(|(category, count)| (named(&format!("cat{category}")), count)));
        metrics.extend([
            (Metric::Stp, counts.stp),
            (Metric::Ldp, counts.ldp),
            (named("sstall"), counts.stalls[Flag::Ss as usize]),
            (Metric::Ss, counts.flags[Flag::Ss as usize]),
            (named("systall"), counts.stalls[Flag::Sy as usize]),
            (Metric::Sy, counts.flags[Flag::Sy as usize]),
            (Metric::Waves, occupancy.waves),
            (Metric::Threads, occupancy.threads),
            (Metric::Loops, Loops::new(&self.input.blocks).count()),
            (named("preamble-inst"), counts.preamble),
        ]);
        metrics.into_iter().map(|(metric, count)| (metric, count as f64)).collect()
    }
}

/// As much of `occupancy` as there is local memory for.
fn limited(program: &Program, occupancy: Occupancy) -> Occupancy {
    program.workgroup.map_or(occupancy, |Workgroup { threads, shared_bytes }| {
        occupancy.in_workgroups(threads as usize, shared_bytes as usize)
    })
}

pub fn wave_size(program: &Program) -> WaveSize {
    // A wave never holds two workgroups, so the second half of a double one would be idle.
    let fits_one = |group: Workgroup| group.threads as usize <= occupancy::THREADS_PER_SINGLE_WAVE;
    let can_double = program.stage.can_double_waves() && !program.workgroup.is_some_and(fits_one);
    WaveSize::of(can_double, is_mostly_half(program))
}

/// Whether more than a fifth of the instructions, apart from messages, read and write halves. Before
/// allocation it is an estimate, since copies and `nop`s count too.
fn is_mostly_half(program: &Program) -> bool {
    use Category::*;
    let is_counted =
        |inst: &&Instruction| matches!(inst.opcode.category(), Flow | Move | Alu2 | Alu3 | Special);
    let is_half = |inst: &&Instruction| {
        [&inst.results[..], &inst.sources].iter().all(|side| side.iter().any(|it| it.is_half))
    };
    let counted = program.instructions().filter(is_counted);
    5 * counted.clone().filter(is_half).count() > counted.count()
}

/// The flags of each machine instruction that `inst` is encoded as.
pub(super) fn encodings(inst: &Instruction, stage: Stage) -> impl Iterator<Item = Waits> {
    let own = waits(inst);
    let answered = Waits { sy: true, ..own };
    let (all, count) = match inst.opcode {
        Opcode::Input | Opcode::TexPrefetch => ([own; 4], 0),
        // A fine derivative takes two passes.
        Opcode::DsxppMacro | Opcode::DsyppMacro => ([own, Waits::NONE, own, own], 2),
        // Without quads, a look-up with gradients is done for each thread of four in turn.
        Opcode::Samgq if !matches!(stage, Stage::Fragment | Stage::Compute) => {
            ([own, own, answered, answered], 4)
        }
        _ => ([own; 4], 1),
    };
    all.into_iter().take(count)
}

/// Takes each instruction in the order of memory, and tells whether it is a part of the preamble.
pub(super) fn preamble_tracker() -> impl FnMut(&Instruction) -> bool {
    let mut is_open = false;
    move |inst| {
        let is_inside = is_open || inst.opcode == Opcode::Shps;
        is_open = is_inside && inst.opcode != Opcode::Shpe;
        is_inside
    }
}

fn count(program: &Program) -> Counts {
    let mut counts = Counts::default();
    let mut is_in_preamble = preamble_tracker();
    // By block and flag: the slots for which it would still wait at the block's end.
    let mut exits = vec![[0; 2]; program.blocks.len()];
    for (index, block) in program.blocks.iter().enumerate() {
        let entering =
            |flag: usize| block.predecessors.iter().map(|from| exits[from.index()][flag]).max();
        let mut pending = [0, 1].map(|flag| entering(flag).unwrap_or(0));
        for inst in &block.instructions {
            let is_preamble = is_in_preamble(inst);
            for waits in encodings(inst, program.stage) {
                counts.add_anywhere(inst);
                match is_preamble {
                    true => counts.preamble += slots(inst),
                    false => {
                        counts.add_waits(inst, waits, program.stage, &mut pending);
                        counts.add(inst);
                    }
                }
            }
        }
        exits[index] = pending;
    }
    counts
}

fn slots(inst: &Instruction) -> usize {
    usize::from(1 + inst.repeat + inst.nops)
}

impl Counts {
    fn add_anywhere(&mut self, inst: &Instruction) {
        self.encoded += 1;
        let components = match inst.sources.get(2).map(|count| count.kind) {
            Some(Kind::Immediate(count)) => count as usize,
            _ => 0,
        };
        self.stp += if inst.opcode == Opcode::Stp { components } else { 0 };
        self.ldp += if inst.opcode == Opcode::Ldp { components } else { 0 };
    }

    fn add(&mut self, inst: &Instruction) {
        if is_varying(inst) {
            self.last_varying = self.inst;
        }
        if inst.flags.has(Flags::EQ) {
            self.last_helper = Some(self.inst);
        }
        let (issues, folded) = (1 + usize::from(inst.repeat), usize::from(inst.nops));
        self.inst += issues + folded;
        self.nops += folded;
        self.by_category[Category::Flow as usize] += folded;
        self.by_category[inst.opcode.category() as usize] += issues;
        match inst.opcode {
            Opcode::Nop => self.nops += issues,
            Opcode::Mov => self.mov += issues,
            Opcode::Cov => self.cov += issues,
            _ => {}
        }
    }

    fn add_waits(
        &mut self,
        inst: &Instruction,
        waits: Waits,
        stage: Stage,
        pending: &mut [usize; 2],
    ) {
        let shape = shape(inst, stage);
        for (flag, pending) in Flag::ALL.into_iter().zip(pending) {
            if waits.has(flag) {
                self.flags[flag as usize] += 1;
                self.stalls[flag as usize] += std::mem::take(pending);
            }
            *pending =
                shape.latency_of(flag).map_or(pending.saturating_sub(slots(inst)), usize::from);
        }
    }
}
