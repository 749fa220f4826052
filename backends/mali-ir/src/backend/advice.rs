//! What a Problem tells an allocator beyond its constraints.

use rabench_allocators::{Core, Kind, Problem};
use rabench_backend::{Pass, Settings};

use crate::ir::{Class, Instruction, Message, Program, Segment, Value};
use crate::passes::Motion;
use crate::sim;

pub const RECOMPUTE: Pass = Pass::optional(
    "recompute",
    "A part of `pose`: mark the instructions that an allocator may run again",
)
.part_of(&Pass::POSE);

/// The part of it that is known before posing.
#[derive(Debug)]
pub(super) struct Advice {
    pub core: Core,
    /// By tier.
    pub threads: Vec<u32>,
    /// By block, if its runs were counted.
    pub weights: Vec<u32>,
    pub marks_repeatable: bool,
    /// Whether some load of a varying relies on the interpolation state that another has left.
    pub shares_interpolation: bool,
}

impl Advice {
    pub fn new(program: &Program, core: Core, threads: Vec<u32>, settings: &Settings) -> Self {
        Self {
            core: settings.core(core),
            threads,
            weights: settings.profile.then(|| count_runs(program)).flatten().unwrap_or_default(),
            // It changes no instruction and only widens the choice, so `--no-opt` leaves it on.
            marks_repeatable: !settings.disables(&RECOMPUTE),
            shares_interpolation: program.instructions().any(Instruction::shares_interpolation),
        }
    }

    /// Cheap arithmetic, and loads of uniforms, attributes and varyings.
    #[inline]
    pub fn is_repeatable(&self, inst: &Instruction<Value>, kind: Kind) -> bool {
        let is_pure = match kind {
            Kind::Arithmetic => !inst.opcode.crosses_lanes(),
            Kind::Varying if self.shares_interpolation => false,
            _ => Motion::of(inst) == Motion::Input,
        };
        self.marks_repeatable && is_pure && inst.results.len() == 1
    }
}

/// What `inst` does, as far as its time goes.
#[inline]
pub fn kind<V: Copy>(inst: &Instruction<V>) -> Kind {
    use Message::*;
    match inst.info().message {
        None => match inst.opcode.class() {
            Class::SpecialFunction => Kind::Special,
            Class::Flow => Kind::Control,
            _ => Kind::Arithmetic,
        },
        Some(Varying) => Kind::Varying,
        Some(Texture | VaryingTexture) => Kind::Texture,
        Some(Load) if inst.loads_uniforms() => Kind::Uniform,
        Some(Atest | Barrier | Blend | DepthStencil | Job | Tile) => Kind::Local,
        Some(_) if inst.modifiers.contains(Segment::Workgroup) => Kind::Local,
        Some(Atomic | Attribute | Load | Store) => Kind::Memory,
    }
}

/// By block: how often the inputs of a plain `--verify` enter it, unless the program never ends.
fn count_runs(program: &Program) -> Option<Vec<u32>> {
    /// The entry's weight. A block that no run entered gets 1, since it can still run.
    const ENTRY: u64 = 64;
    let choice = sim::choose_inputs(program, 0).ok()?;
    let mut counts = vec![0; program.blocks.len()];
    for inputs in &choice.inputs {
        let visits = sim::interpret(program, inputs, choice.step_limit).visits;
        counts.iter_mut().zip(visits).for_each(|(all, these)| *all += these);
    }
    let weight = |count: &u64| (ENTRY * count / counts[0]).clamp(1, Problem::MAX_WEIGHT.into());
    Some(counts.iter().map(|count| weight(count) as u32).collect())
}
