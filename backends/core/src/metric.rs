//! What is measured of a shader: each metric's name, other spellings, direction and unit.
//!
//! The other spellings are those of Mesa's drivers, in their shader-db lines and as Vulkan pipeline
//! statistics. Mesa keeps most of them in `src/util/shader_stats.xml`.

use std::fmt;
use std::sync::Arc;

/// What is measured of one compilation, in the order in which it is printed.
pub type Metrics = Vec<(Metric, f64)>;

/// Which way a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A fall helps.
    LowerIsBetter,
    /// A rise helps.
    HigherIsBetter,
}

/// What a metric's numbers stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A number of things.
    Count,
    /// Estimated GPU cycles, which may be fractional.
    Cycles,
    /// Bytes of memory.
    Bytes,
    /// Time on the host: the one unit whose values differ from run to run.
    Nanoseconds,
}

macro_rules! metrics {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*, $unit:ident, $direction:ident;)*) => {
        /// A quantity measured for each shader.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Metric {
            $($(#[$doc])* $variant,)*
            /// Any other metric, taken to be a count that is better when lower. [`Metric::named`]
            /// makes these.
            Other(Arc<str>),
        }

        impl Metric {
            /// The metric with this name, in any of its spellings and any letter case.
            pub fn named(spelling: &str) -> Self {
                let words: Vec<_> = spelling.split_whitespace().collect();
                match words.join("_").to_lowercase().as_str() {
                    $($name $(| $alias)* => Self::$variant,)*
                    other => Self::Other(other.into()),
                }
            }

            /// The name in result files.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }

            /// What the numbers stand for.
            pub fn unit(&self) -> Unit {
                match self {
                    $(Self::$variant => Unit::$unit,)*
                    Self::Other(_) => Unit::Count,
                }
            }

            /// Which way is an improvement.
            pub fn direction(&self) -> Direction {
                match self {
                    $(Self::$variant => Direction::$direction,)*
                    Self::Other(_) => Direction::LowerIsBetter,
                }
            }
        }
    };
}

metrics! {
    /// Instructions in the finished program.
    Inst = "inst" | "instrs" | "instructions" | "instruction_count", Count, LowerIsBetter;
    /// Bifrost's issue slots, each an FMA and an ADD instruction.
    Tuples = "tuples", Count, LowerIsBetter;
    /// Bifrost's groups of tuples that run without interruption.
    Clauses = "clauses", Count, LowerIsBetter;
    /// Cycles of the busiest unit.
    Cycles = "cycles", Cycles, LowerIsBetter;
    /// Estimated cycles for each thread on a full core, with loops weighted and waits counted.
    Runtime = "runtime", Cycles, LowerIsBetter;
    /// The same with the latency of memory halved.
    RuntimeFastMemory = "runtime_fast_memory", Cycles, LowerIsBetter;
    /// The same with it doubled.
    RuntimeSlowMemory = "runtime_slow_memory", Cycles, LowerIsBetter;
    /// Cycles of the arithmetic unit.
    Arith = "arith", Cycles, LowerIsBetter;
    /// Cycles of the texture unit.
    Texture = "texture" | "t", Cycles, LowerIsBetter;
    /// Cycles of the varying unit.
    Vary = "vary" | "v", Cycles, LowerIsBetter;
    /// Cycles of the load and store unit.
    Ldst = "ldst" | "ls", Cycles, LowerIsBetter;
    /// Cycles of Valhall's multiply-add unit.
    Fma = "fma", Cycles, LowerIsBetter;
    /// Cycles of Valhall's conversion unit.
    Cvt = "cvt", Cycles, LowerIsBetter;
    /// Cycles of Valhall's special-function unit.
    Sfu = "sfu", Cycles, LowerIsBetter;
    /// Register reads that Valhall marks as the last.
    LastUses = "last_uses", Count, HigherIsBetter;
    /// Adreno's unfilled delay slots.
    Nops = "nops", Count, LowerIsBetter;
    /// Its other instructions.
    NonNops = "non-nops", Count, LowerIsBetter;
    /// The moves among those.
    Mov = "mov", Count, LowerIsBetter;
    /// The fours of registers that it uses.
    Full = "full", Count, LowerIsBetter;
    /// Its waits for special functions and for sources.
    Ss = "(ss)", Count, LowerIsBetter;
    /// Its waits for textures and memory.
    Sy = "(sy)", Count, LowerIsBetter;
    /// Gen12's instructions that only wait.
    Syncs = "syncs", Count, LowerIsBetter;
    /// Its messages.
    Sends = "sends", Count, LowerIsBetter;
    /// Its dispatch width.
    Simd = "simd" | "max_dispatch_width", Count, HigherIsBetter;
    /// Code size in units of 16 bytes.
    Quadwords = "quadwords", Count, LowerIsBetter;
    /// Occupancy in threads. On Mali, 2 is full and 1 is half.
    Threads = "threads" | "thread_count", Count, HigherIsBetter;
    /// Occupancy in waves.
    Waves = "waves", Count, HigherIsBetter;
    /// The most waves that can be resident.
    MaxWaves = "maxwaves" | "max_waves" | "max_waves_per_core" | "subgroups_per_simd" | "max_warps/sm", Count, HigherIsBetter;
    /// Loops in the program.
    Loops = "loops", Count, LowerIsBetter;
    /// Stores to spill slots.
    Spills = "spills" | "spill_count" | "tmu_spills" | "spills_to_memory", Count, LowerIsBetter;
    /// Loads from spill slots.
    Fills = "fills" | "fill_count" | "tmu_fills" | "fills_from_memory", Count, LowerIsBetter;
    /// Adreno's stores to private memory, which holds its spill slots.
    Stp = "stp" | "stps" | "stp_count", Count, LowerIsBetter;
    /// Its loads from there.
    Ldp = "ldp" | "ldps" | "ldp_count", Count, LowerIsBetter;
    /// AMD's spilled scalar registers.
    SpilledSgprs = "spilled_sgprs" | "spillsgprs", Count, LowerIsBetter;
    /// Its spilled vector registers.
    SpilledVgprs = "spilled_vgprs" | "spillvgprs", Count, LowerIsBetter;
    /// Its dual-issue instructions.
    Vopd = "vopd", Count, HigherIsBetter;
    /// NVK's spills from one register file into another.
    SpillsToReg = "spills_to_reg", Count, LowerIsBetter;
    /// Its fills from there.
    FillsFromReg = "fills_from_reg", Count, LowerIsBetter;
    /// nouveau's thread-local memory, which is the only sign of spills in its lines.
    Local = "local", Bytes, LowerIsBetter;
    /// Spills and fills weighted by loop depth, by Mesa's formula.
    SpillCost = "spill_cost", Count, LowerIsBetter;
    /// No allocation without recomputation has a lower `spill_cost`.
    SpillBound = "spill_bound", Count, LowerIsBetter;
    /// Words moved by spills and fills.
    SpillWords = "spill_words", Count, LowerIsBetter;
    /// Memory taken by spill slots.
    Scratch = "scratch", Bytes, LowerIsBetter;
    /// Thread-local memory taken by the arrays of a source.
    ArrayBytes = "array_bytes", Bytes, LowerIsBetter;
    /// Copies between registers that the allocator added.
    Moves = "moves", Count, LowerIsBetter;
    /// Constants and uniforms that the allocator loaded into registers.
    Remats = "remats", Count, LowerIsBetter;
    /// Instructions that the allocator ran again, instead of keeping their results.
    Recomputes = "recomputes", Count, LowerIsBetter;
    /// Registers used.
    Registers = "registers" | "registers_used", Count, LowerIsBetter;
    /// The most words live at once before allocation.
    Pressure = "pressure", Count, LowerIsBetter;
    /// The tier that a replayed problem reached, where 0 is the best.
    Tier = "tier", Count, LowerIsBetter;
    /// How many tiers the allocation is below the best one that has registers for the pressure.
    TiersLost = "tiers_lost", Count, LowerIsBetter;
    /// From an allocator that searches for the optimum: 1 if it claims to have proved it, or else 0.
    Proven = "proven", Count, HigherIsBetter;
    /// 1 if the allocator lacks a feature of the problem and was given its version 1 form, or else 0.
    Version1Form = "version_1_form", Count, LowerIsBetter;
    /// Instructions that the machine ran, over a shader's verification runs.
    ExecutedInst = "executed_inst", Count, LowerIsBetter;
    /// Spills among those.
    ExecutedSpills = "executed_spills", Count, LowerIsBetter;
    /// Fills among those.
    ExecutedFills = "executed_fills", Count, LowerIsBetter;
    /// Cycles that those runs spent waiting.
    ExecutedStalls = "executed_stalls", Cycles, LowerIsBetter;
    /// Time in the allocator's call.
    SolveNs = "solve_ns", Nanoseconds, LowerIsBetter;
    /// Time to pose the problem, solve it and apply the edits.
    AllocateNs = "allocate_ns", Nanoseconds, LowerIsBetter;
    /// The least and the most that each of those took, where it is the median of several runs.
    SolveMinNs = "solve_min_ns", Nanoseconds, LowerIsBetter;
    SolveMaxNs = "solve_max_ns", Nanoseconds, LowerIsBetter;
    AllocateMinNs = "allocate_min_ns", Nanoseconds, LowerIsBetter;
    AllocateMaxNs = "allocate_max_ns", Nanoseconds, LowerIsBetter;
    /// A Vulkan driver's time for the whole stage, as Fossilize reports it.
    StageNs = "stage_ns" | "stage_duration_(ns)", Nanoseconds, LowerIsBetter;
}

impl Metric {
    /// Whether it shows how many threads a GPU can keep in flight.
    pub fn is_occupancy(&self) -> bool {
        use Metric::*;
        matches!(self, Threads | Waves | MaxWaves | Simd | Tier | TiersLost)
    }

    /// The metrics that must move as it does, for a verdict on it to be firm.
    pub fn variants(&self) -> &'static [Metric] {
        match self {
            Self::Runtime => &[Self::RuntimeFastMemory, Self::RuntimeSlowMemory],
            _ => &[],
        }
    }

    /// For a time that can be measured repeatedly, the metrics of its least and its most.
    pub fn spread(&self) -> Option<[Metric; 2]> {
        match self {
            Self::SolveNs => Some([Self::SolveMinNs, Self::SolveMaxNs]),
            Self::AllocateNs => Some([Self::AllocateMinNs, Self::AllocateMaxNs]),
            _ => None,
        }
    }

    /// Whether it only serves to judge another, and so is compared only on request.
    pub fn is_auxiliary(&self) -> bool {
        use Metric::*;
        matches!(self, SpillBound | SolveMinNs | SolveMaxNs | AllocateMinNs | AllocateMaxNs)
            || Runtime.variants().contains(self)
    }

    /// Whether it grows when more is spilled.
    pub fn is_spilling(&self) -> bool {
        use Metric::*;
        matches!(self, Spills | Fills | SpillCost | SpillWords | Scratch)
            || matches!(self, ExecutedSpills | ExecutedFills)
            || matches!(self, Stp | Ldp | SpilledSgprs | SpilledVgprs)
            || matches!(self, SpillsToReg | FillsFromReg | Local)
    }

    /// The name in reports, where shader-db spells `inst` out.
    pub fn label(&self) -> &str {
        match self {
            Self::Inst => "instructions",
            other => other.name(),
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_name_one_metric() {
        for spelling in ["inst", "instrs", "Instructions", " INST "] {
            assert_eq!(Metric::named(spelling), Metric::Inst);
        }
        assert_eq!(Metric::named("registers used"), Metric::Registers);
        assert_eq!(Metric::named("Code Size"), Metric::named("code_size"));
        assert_ne!(Metric::named("code size"), Metric::named("code"));
    }

    #[test]
    fn occupancy_is_better_when_higher() {
        for name in ["threads", "waves", "MaxWaves"] {
            assert_eq!(Metric::named(name).direction(), Direction::HigherIsBetter);
        }
        assert_eq!(Metric::named("sends").direction(), Direction::LowerIsBetter);
    }
}
