//! A GPU core, as far as an estimate of running time needs it. `docs/runtime.md` has the reasons.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

/// What an instruction does, as far as its time goes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Ordinary arithmetic, or a move.
    #[default]
    Arithmetic,
    /// A branch or a discard.
    Control,
    /// A special function, such as a reciprocal or a sine.
    Special,
    /// The interpolation of a varying.
    Varying,
    /// An access that stays on the core: to a workgroup's memory, the tile buffer or a barrier.
    Local,
    /// A load from a uniform buffer.
    Uniform,
    /// A texture look-up.
    Texture,
    /// Any other load, store or atomic. Spills and fills are of this kind.
    Memory,
}

const KINDS: usize = Kind::ALL.len();

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = {
        use Kind::*;
        &[Arithmetic, Control, Special, Varying, Local, Uniform, Texture, Memory]
    };

    /// The kind whose unit runs this one.
    const fn unit(self) -> Self {
        match self {
            Self::Control => Self::Arithmetic,
            Self::Local | Self::Uniform => Self::Memory,
            own => own,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How fast a core issues instructions, and how long their results take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "CoreForm", into = "CoreForm")]
pub struct Core {
    /// By the kind that names a unit.
    rates: [u16; KINDS],
    latencies: [u16; KINDS],
    is_serial: bool,
}

impl Core {
    /// One that issues an instruction of any kind for `lanes` threads in each cycle, and has its
    /// result in the next.
    pub const fn new(lanes: u16) -> Self {
        let lanes = if lanes == 0 { 1 } else { lanes };
        Self { rates: [lanes; KINDS], latencies: [1; KINDS], is_serial: false }
    }

    /// The same, with this [`rate`](Self::rate), which is at least 1.
    #[must_use]
    pub const fn with_rate(mut self, kind: Kind, threads: u16) -> Self {
        self.rates[kind.unit() as usize] = if threads == 0 { 1 } else { threads };
        self
    }

    /// The same, with this [`latency`](Self::latency).
    #[must_use]
    pub const fn with_latency(mut self, kind: Kind, cycles: u16) -> Self {
        self.latencies[kind as usize] = cycles;
        self
    }

    /// The same, for a back end that makes each access to memory wait for the one before.
    #[must_use]
    pub const fn with_serial_accesses(self) -> Self {
        Self { is_serial: true, ..self }
    }

    /// How many threads the unit that runs `kind` serves in a cycle. Local, uniform and other
    /// accesses share a unit, and the rate of arithmetic is also that of issuing anything.
    pub const fn rate(&self, kind: Kind) -> u16 {
        self.rates[kind.unit() as usize]
    }

    /// The cycles from the issue of an instruction until its results can be read.
    pub const fn latency(&self, kind: Kind) -> u16 {
        self.latencies[kind as usize]
    }

    /// Whether an instruction of `kind` waits for the accesses to memory before it.
    pub(crate) fn waits_its_turn(&self, kind: Kind) -> bool {
        self.is_serial && kind.unit() == Kind::Memory
    }

    /// The cycles that the core spends on each thread while it is kept full with `threads`.
    ///
    /// It is the *machine repairman* model of queueing theory. Warps take turns at the busiest
    /// unit, and between turns each is away for the rest of the time that it would take alone. So
    /// with few warps the estimate is that time divided by their number, and with many it is the
    /// busiest unit's.
    #[doc(hidden)]
    pub fn runtime(&self, load: &Load, threads: u32) -> f64 {
        let lanes = f64::from(self.rate(Kind::Arithmetic));
        let busy = |&unit: &Kind| match unit {
            Kind::Arithmetic => load.slots,
            _ => load.by_unit[unit as usize] * lanes / f64::from(self.rate(unit)),
        };
        let turn = Kind::ALL.iter().map(busy).fold(0.0, f64::max);
        if turn == 0.0 {
            return 0.0;
        }
        let away = (load.slots + load.waits - turn).max(0.0);
        let warps = (threads / u32::from(self.rate(Kind::Arithmetic))).clamp(1, MOST_WARPS);
        // Erlang's recurrence, for the share of the time in which all the warps are away.
        let idle =
            (1..=warps).fold(1.0, |idle, n| away * idle / (f64::from(n) * turn + away * idle));
        turn / (1.0 - idle) / lanes
    }
}

/// Far more than a core holds. It bounds the time that a stored problem can ask for.
const MOST_WARPS: u32 = 1024;

/// What one thread asks of a [`Core`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    slots: f64,
    waits: f64,
    by_unit: [f64; KINDS],
}

impl Load {
    /// Adds an instruction that takes `slots` issue slots, and runs so many `times`.
    #[inline]
    pub fn issue(&mut self, kind: Kind, slots: f64, times: f64) {
        self.slots += slots * times;
        self.by_unit[kind.unit() as usize] += times;
    }

    /// Adds cycles in which the thread would issue nothing, even if it had the core to itself.
    #[inline]
    pub fn wait(&mut self, cycles: f64) {
        self.waits += cycles;
    }
}

/// A kind that is not listed has the rate of arithmetic, and a latency of 1.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a core")]
struct CoreForm {
    lanes: NonZeroU16,
    #[serde(default)]
    rates: BTreeMap<Kind, NonZeroU16>,
    #[serde(default)]
    latencies: BTreeMap<Kind, u16>,
    #[serde(default)]
    serial_accesses: bool,
}

impl From<Core> for CoreForm {
    fn from(core: Core) -> Self {
        let rate = |kind| NonZeroU16::new(core.rate(kind)).unwrap_or(NonZeroU16::MIN);
        let units =
            Kind::ALL.iter().filter(|&&kind| kind.unit() == kind && kind != Kind::Arithmetic);
        Self {
            lanes: rate(Kind::Arithmetic),
            rates: units.map(|&kind| (kind, rate(kind))).collect(),
            latencies: Kind::ALL.iter().map(|&kind| (kind, core.latency(kind))).collect(),
            serial_accesses: core.is_serial,
        }
    }
}

impl From<CoreForm> for Core {
    fn from(form: CoreForm) -> Self {
        let core = Self { is_serial: form.serial_accesses, ..Self::new(form.lanes.get()) };
        let core = form.rates.into_iter().fold(core, |it, (kind, n)| it.with_rate(kind, n.get()));
        form.latencies.into_iter().fold(core, |it, (kind, cycles)| it.with_latency(kind, cycles))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(slots: f64, waits: f64, accesses: f64) -> Load {
        let mut load = Load::default();
        load.issue(Kind::Arithmetic, 1.0, slots - accesses);
        load.issue(Kind::Uniform, 1.0, accesses);
        load.wait(waits);
        load
    }

    #[test]
    fn threads_hide_waits_until_a_unit_is_always_busy() {
        let core = Core::new(8).with_rate(Kind::Memory, 1);
        let runtime = |load, warps: u32| core.runtime(&load, 8 * warps);
        assert!((runtime(load(80.0, 720.0, 0.0), 1) - 100.0).abs() < 1e-9);
        assert!((runtime(load(80.0, 720.0, 0.0), 64) - 10.0).abs() < 1e-9);
        assert!((runtime(load(80.0, 720.0, 40.0), 64) - 40.0).abs() < 1e-9);
        // Both of two warps are away for 4.5 / 8.5 of the time.
        assert!((runtime(load(80.0, 240.0, 0.0), 2) - 10.0 * 8.5 / 4.0).abs() < 1e-9);
        assert_eq!(runtime(Load::default(), 4), 0.0);
    }

    #[test]
    fn a_core_is_stored_whole() {
        let core = Core::new(8).with_rate(Kind::Local, 2).with_latency(Kind::Texture, 90);
        for core in [core, core.with_serial_accesses()] {
            let read: Core = serde_json::from_str(&serde_json::to_string(&core).unwrap()).unwrap();
            assert!(Kind::ALL.iter().all(|&kind| read.rate(kind) == core.rate(kind)));
            assert_eq!(read, core);
        }
        assert!(serde_json::from_str::<Core>(r#"{"lanes": 0}"#).is_err());
    }
}
