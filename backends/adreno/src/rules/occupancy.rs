//! How many waves and threads a core holds, given the registers of each.
//!
//! A wave has 64 threads or, in a fragment or compute shader, perhaps 128. So `waves` does not fall
//! steadily as registers rise: a fragment shader has 8 double waves with 12 fours of registers,
//! and 14 single ones with 13. Threads do, and tiers go by them.

use rabench_allocators::{RegSet, Tier};

use super::Span;

/// The fours of registers that a core has for each thread of a pair of single waves.
const FOURS: usize = 96;
const MAX_WAVES: usize = 16;
pub const THREADS_PER_SINGLE_WAVE: usize = 64;

/// The entries that the waves of a core share for their diverged threads, and the most for one.
const BRANCH_STACK: usize = 256;
const MAX_BRANCH_DEPTH: usize = 64;

/// The bytes of memory that a core's workgroups share, and the unit in which it is given out.
pub const LOCAL_MEMORY: usize = 32 << 10;
const LOCAL_MEMORY_UNIT: usize = 1 << 10;

/// When the driver doubles the size of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveSize {
    Single,
    /// While that leaves eight waves.
    DoubleWhileSmall,
    /// Always, since arithmetic on halves then runs twice as fast.
    Double,
}

impl WaveSize {
    pub fn of(can_double: bool, is_mostly_half: bool) -> Self {
        match (can_double, is_mostly_half) {
            (false, _) => Self::Single,
            (true, false) => Self::DoubleWhileSmall,
            (true, true) => Self::Double,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub waves: usize,
    pub threads: usize,
}

impl Occupancy {
    /// Of code that uses `fours` of registers, and parks threads at up to `branch_depth` places.
    pub fn new(size: WaveSize, fours: usize, branch_depth: usize) -> Self {
        let is_double = branch_depth <= MAX_BRANCH_DEPTH
            && match size {
                WaveSize::Single => false,
                WaveSize::DoubleWhileSmall => 2 * fours <= FOURS / 4,
                WaveSize::Double => true,
            };
        let factor = 1 + usize::from(is_double);
        let by_registers = 2 * (FOURS / (factor * fours.max(1)));
        let by_stack = BRANCH_STACK / branch_depth.clamp(1, MAX_BRANCH_DEPTH).next_multiple_of(2);
        let waves = MAX_WAVES.min(by_registers).min(by_stack);
        Self { waves, threads: waves * factor * THREADS_PER_SINGLE_WAVE }
    }

    /// The same, as far as there is local memory for workgroups of `threads` that take `bytes` each.
    pub fn in_workgroups(self, threads: usize, bytes: usize) -> Self {
        let wave = self.threads / self.waves;
        let Some(groups) = LOCAL_MEMORY.checked_div(bytes.next_multiple_of(LOCAL_MEMORY_UNIT))
        else {
            return self;
        };
        let waves = self.waves.min(groups * threads.div_ceil(wave).next_multiple_of(2));
        Self { waves, threads: waves * wave }
    }
}

/// The threads of a row of Freedreno's statistics, which gives only `full` and `waves`. `None` if
/// those are not what its registers give a shader of this stage on an Adreno 630.
pub fn threads_of_row(stage: &str, fours: usize, waves: usize) -> Option<usize> {
    let sizes: &[_] = match stage {
        "FRAG" | "CL" => &[WaveSize::DoubleWhileSmall, WaveSize::Double],
        "VERT" | "BVERT" | "TCS" | "TES" | "GEOM" => &[WaveSize::Single],
        _ => &[],
    };
    let mut possible = sizes.iter().map(|&size| Occupancy::new(size, fours.min(FOURS), 0));
    possible.find(|occupancy| occupancy.waves == waves).map(|occupancy| occupancy.threads)
}

/// How many fours of general registers there are up to the last that `operands` touch.
pub fn fours(operands: impl IntoIterator<Item = Span>) -> usize {
    let general = operands.into_iter().filter(|operand| operand.first().is_general());
    general.map(|operand| operand.end().div_ceil(8)).max().unwrap_or(0)
}

/// The threads of code that uses the first so many `registers`, where nothing else limits them.
pub fn threads(size: WaveSize, registers: usize) -> u32 {
    Occupancy::new(size, registers.div_ceil(4), 0).threads as u32
}

/// A tier for each number of threads within `budget` registers, with that number. Only the last
/// spills.
pub fn tiers(size: WaveSize, budget: usize) -> Vec<(Tier, u32)> {
    let ends_step = |&registers: &usize| threads(size, registers + 1) < threads(size, registers);
    let tier = |registers| {
        let tier = Tier { allowed: RegSet::range(0..registers), may_spill: registers == budget };
        (tier, threads(size, registers))
    };
    (1..budget).filter(ends_step).chain([budget]).map(tier).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(size: WaveSize, budget: usize) -> Vec<(usize, u32)> {
        let tiers = tiers(size, budget);
        let (last, rest) = tiers.split_last().unwrap();
        assert!(last.0.may_spill && rest.iter().all(|(tier, _)| !tier.may_spill));
        tiers.iter().map(|(tier, threads)| (tier.allowed.len(), *threads)).collect()
    }

    #[test]
    fn each_step_of_threads_within_the_budget_is_a_tier() {
        let single =
            [(48, 1024), (52, 896), (64, 768), (76, 640), (96, 512), (128, 384), (192, 256)];
        let small = [(24, 2048), (32, 1536), (36, 1280)];
        let large = [(48, 1024), (64, 768), (96, 512), (192, 256)];
        assert_eq!(steps(WaveSize::Single, 192), single);
        assert_eq!(steps(WaveSize::DoubleWhileSmall, 192), [&small[..], &single].concat());
        assert_eq!(steps(WaveSize::Double, 192), [&small[..], &large].concat());
        assert_eq!(steps(WaveSize::Single, 53), [(48, 1024), (52, 896), (53, 768)]);
        assert_eq!(steps(WaveSize::Single, 20), [(20, 1024)]);
    }

    #[test]
    fn waves_rise_where_they_stop_being_double() {
        let at = |fours| Occupancy::new(WaveSize::DoubleWhileSmall, fours, 0);
        assert_eq!(at(12), Occupancy { waves: 8, threads: 1024 });
        assert_eq!(at(13), Occupancy { waves: 14, threads: 896 });
    }

    #[test]
    fn local_memory_limits_waves() {
        let at = |bytes| Occupancy::new(WaveSize::Double, 1, 0).in_workgroups(64, bytes).waves;
        assert_eq!([0, 4096, 4097, 32768].map(at), [16, 16, 12, 2]);
    }

    #[test]
    fn deep_divergence_limits_waves() {
        let at = |depth| Occupancy::new(WaveSize::Double, 1, depth);
        assert_eq!([16, 17, 64].map(|depth| at(depth).waves), [16, 14, 4]);
        assert_eq!([64, 65].map(|depth| at(depth).threads), [512, 256]);
    }
}
