//! What the back ends on this IR have in common.
//!
//! A [`Target`] states its rules through small hooks. Posing and applying are written once, over
//! those hooks, and compiled for each target.

pub mod assemble;
pub mod legal;
pub mod linear;
pub mod model;
pub mod steps;

mod adopt;
mod advice;
mod apply;
mod compiler;
mod labels;
mod pose;
mod sites;
mod superseded;
mod verify;

use std::fmt;

use rabench_allocators::{Allocation, Core, EditCosts, Operand, Reg, RegSet, Tier};
use rabench_backend::listing::Listing;
use rabench_backend::{Error, Metrics, Settings, runtime};

use self::advice::Advice;
pub use self::advice::kind;
pub use self::apply::Allocated;
pub use self::compiler::{Compiler, LISTING_ENDING, evident_isa};
pub use self::pose::Posed;
pub use self::sites::Sites;
pub use self::verify::Reference;
use crate::ir::{
    BlockId, Field, Instruction, Isa, Loops, Opcode, Program, Registers, Release, Segment, Source,
    Stage, Value,
};
use crate::sim::Effects;
use crate::sim::machine::{Fault, Launch, Tally};

/// Why a target cannot take a program.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TargetError(pub String);

impl From<TargetError> for Error {
    fn from(TargetError(cause): TargetError) -> Self {
        Self::Refused(cause)
    }
}

/// A machine's rules, in the order in which a compilation needs them.
pub trait Target: Send + Sync {
    /// The instructions that sources are lowered to, and programs generated in.
    fn isa(&self) -> Isa {
        Isa::Bifrost
    }

    /// Whether it runs Mali's instructions without being a Mali, and so takes either's listings.
    fn is_model(&self) -> bool {
        false
    }

    /// How many registers it has, whatever the budget.
    fn register_count(&self) -> usize;

    /// Rewrites the instructions that the machine cannot encode.
    fn legalise(&self, program: &mut Program) -> Result<(), TargetError>;

    /// Orders instructions for the machine's latencies, before allocation.
    fn order_by_depth(&self, _program: &mut Program) {}

    /// An unconditional jump.
    fn jump(&self, to: BlockId) -> Instruction<Value> {
        Instruction::jump(to)
    }

    /// The levels of occupancy, best first.
    fn tiers(&self, stage: Stage) -> Vec<Tier>;

    /// The rates of its core.
    fn core(&self) -> Core;

    /// How many threads that holds, of a program that keeps to `tier`.
    fn threads(&self, stage: Stage, tier: Tier) -> u32;

    /// See [`Backend::bans_spilling`](rabench_backend::Backend::bans_spilling).
    fn bans_spilling(&self) -> bool {
        false
    }

    /// Whether the preloads that a program reads arrive from r0 up, and not where Mali has them.
    fn packs_preloads(&self) -> bool {
        false
    }

    /// The constant in the result of `inst`, if loading it is all that `inst` does. It is then posed
    /// as a move of that constant.
    fn loaded_constant(&self, _inst: &Instruction<Value>) -> Option<u32> {
        None
    }

    /// The source of `inst` that must be in an even register, with the next source in the one after.
    fn register_pair(&self, _inst: &Instruction<Value>) -> Option<usize> {
        None
    }

    /// `operand` with the constraints on source `index` of `inst`. Only messages and instructions
    /// with a vector operand can have constraints or clobbers: posing asks about no others.
    fn constrain_source(
        &self,
        _stage: Stage,
        _inst: &Instruction<Value>,
        _index: usize,
        operand: Operand,
    ) -> Operand {
        operand
    }

    /// `operand` with the constraints on result `index` of `inst`. A tie counts only the sources
    /// that are variables.
    fn constrain_result(
        &self,
        _stage: Stage,
        _inst: &Instruction<Value>,
        _index: usize,
        operand: Operand,
    ) -> Operand {
        operand
    }

    /// The registers that `inst` destroys, if any.
    fn clobbers(&self, _stage: Stage, _inst: &Instruction<Value>) -> Option<RegSet> {
        None
    }

    /// Completes an instruction that names a register somewhere other than in an operand.
    fn encode_registers(&self, _inst: &mut Instruction<Registers>) {}

    /// How an instruction reads zero.
    fn zero(&self) -> Source<Registers> {
        Source::ZERO
    }

    /// Loads a constant or uniform word.
    fn load_constant(&self, to: Reg, constant: Source<Registers>) -> Instruction<Registers> {
        Instruction::mov(Registers::one(to), constant)
    }

    /// What edits cost, and which spills and fills have to be split.
    fn edit_costs(&self) -> EditCosts {
        EditCosts::default()
    }

    /// Stores 1 to 4 registers at a thread-local byte address.
    fn spill(&self, from: Registers, address: u32) -> Instruction<Registers> {
        slot_store(from, [Source::constant(address), Source::ZERO], 0)
    }

    /// Loads 1 to 4 registers from a thread-local byte address.
    fn fill(&self, to: Registers, address: u32) -> Instruction<Registers> {
        slot_load(to, [Source::constant(address), Source::ZERO], 0)
    }

    /// Orders and synchronises a program on registers.
    fn schedule(&self, program: Allocated) -> Result<Box<dyn Code>, TargetError>;

    /// Poses the program's Problem. No target overrides this: as a provided method it is compiled
    /// with each target's hooks inlined.
    fn pose(&self, prepared: &Prepared, posed: &mut Posed) {
        pose::pose(self, prepared, posed);
    }

    /// Puts the program on the registers of a checked `allocation`. Provided, like `pose`.
    fn apply(&self, prepared: &Prepared, posed: &Posed, allocation: &Allocation) -> Allocated {
        apply::apply(self, prepared, posed, allocation).0
    }
}

/// The two words of a thread-local address.
type Address = [Source<Registers>; 2];

pub fn slot_store(from: Registers, [low, high]: Address, offset: u32) -> Instruction<Registers> {
    let store = Opcode::STORES[usize::from(from.count) - 1];
    thread_local(Instruction::new(store, [], [from.into(), low, high]), offset)
}

pub fn slot_load(to: Registers, address: Address, offset: u32) -> Instruction<Registers> {
    thread_local(Instruction::new(Opcode::LOADS[usize::from(to.count) - 1], [to], address), offset)
}

fn thread_local(access: Instruction<Registers>, offset: u32) -> Instruction<Registers> {
    access.with(Segment::ThreadLocal).with_immediate(Field::ByteOffset, offset)
}

/// A finished program. It displays as its final listing.
pub trait Code: fmt::Display {
    /// Checks it against the machine's rules, sharing no decision with the scheduler.
    fn validate(&self) -> Result<(), TargetError>;

    /// What the target counts of it, in the order in which its driver prints them.
    fn metrics(&self) -> Metrics;

    /// What its time depends on. `weights` are those of the blocks that it was made from.
    fn timed(&self, weights: &[u64]) -> runtime::Schedule;

    /// Gives `listing` its instructions. `sites` are those of the program that it was made from.
    fn list(&self, sites: &Sites, listing: &mut Listing);

    /// How many physical registers each register of its Problem stands for.
    fn registers_per_word(&self) -> usize {
        1
    }

    /// Runs it with the machine's timing, and adds what it executes to `tally`.
    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault>;
}

/// Where spill slots start, in bytes, in a program that has thread-local data of its own. A listing
/// does not say how large that is, so the slots keep well clear of it.
const SPILLS_ABOVE_LOCAL_DATA: u32 = 1 << 24;

/// A legal program in normal layout, with what posing needs to know about it.
#[derive(Debug)]
pub struct Prepared {
    program: Program,
    tiers: Vec<Tier>,
    loops: Loops,
    /// The preloads that it reads, if they arrive from r0 up.
    packed_preloads: Option<RegSet>,
    /// The thread-local address of spill slot 0.
    spill_base: u32,
    /// See [`collected_words`].
    collected: Vec<Option<(Value, u8)>>,
    advice: Option<Advice>,
}

impl Prepared {
    pub fn new(program: Program, target: &dyn Target) -> Self {
        debug_assert!(program.has_normal_layout(), "a Problem has the program's blocks");
        let has_local_data =
            program.instructions().any(|inst| inst.modifiers.contains(Segment::ThreadLocal));
        Self {
            tiers: target.tiers(program.stage),
            loops: Loops::new(&program.blocks),
            packed_preloads: target.packs_preloads().then(|| program.preloads()),
            spill_base: if has_local_data { SPILLS_ABOVE_LOCAL_DATA } else { 0 },
            collected: collected_words(&program),
            advice: None,
            program,
        }
    }

    /// The same, as `settings` have it, and with advice for the allocator.
    fn advised(mut self, target: &dyn Target, settings: &Settings) -> Self {
        // A blend shader has no memory of its own, so none of its tiers may spill.
        if settings.spill_for_occupancy && self.tiers.iter().any(|tier| tier.may_spill) {
            self.tiers.iter_mut().for_each(|tier| tier.may_spill = true);
        }
        let threads = self.tiers.iter().map(|&tier| target.threads(self.program.stage, tier));
        let advice = Advice::new(&self.program, target.core(), threads.collect(), settings);
        Self { advice: Some(advice), ..self }
    }

    /// The collected vector of which `halves` are an aligned pair of words, and where they start.
    #[inline]
    fn collected_pair(&self, halves: &[Source<Value>]) -> Option<(Value, u8)> {
        let place = |half: usize| *self.collected.get(halves[half].variable()?.index())?;
        let (vector, start) = place(0)?;
        (start % 2 == 0 && place(1) == Some((vector, start + 1))).then_some((vector, start))
    }
}

/// For each value that is split from the result of a `COLLECT`, that vector and its place there.
///
/// Mesa 26 reads a register pair straight from such a vector, and prints its allocator's input with
/// one made for each pair. Mesa 22.3 collects every pair anew, so for it the table is empty.
fn collected_words(program: &Program) -> Vec<Option<(Value, u8)>> {
    if program.release == Release::Mesa22 {
        return Vec::new();
    }
    let mut is_collected = vec![false; program.value_count()];
    let mut places = vec![None; program.value_count()];
    // In normal layout a definition comes before its uses.
    for inst in program.instructions() {
        if inst.opcode == Opcode::CollectI32 {
            is_collected[inst.results[0].index()] = true;
        } else if inst.opcode == Opcode::SplitI32
            && let Some(vector) = inst.variables_read().find(|read| is_collected[read.index()])
        {
            (0..)
                .zip(&inst.results)
                .for_each(|(at, word)| places[word.index()] = Some((vector, at)));
        }
    }
    places
}

/// Whether `opcode` only gives new names to words, and so is no instruction of a Problem.
#[inline]
pub fn is_identity(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Phi | Opcode::CollectI32 | Opcode::SplitI32 | Opcode::MovI32)
}

/// Whether `inst` is an instruction or terminator of its program's Problem.
#[inline]
fn is_posed<T: Target + ?Sized>(target: &T, inst: &Instruction<Value>) -> bool {
    !is_identity(inst.opcode) && target.loaded_constant(inst).is_none()
}
