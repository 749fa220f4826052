//! What the machine's timing depends on in one instruction.

use std::fmt;
use std::ops::{BitOr, Range};

use smallvec::SmallVec;

use super::Span;

/// The most delay slots that any read needs.
pub const LONGEST_DELAY: u8 = 6;
/// The delay slots of a result that the ALU forwards to itself.
const FORWARDED_DELAY: u8 = 3;

/// The slots between an ALU's write of a general register and the issue of its reader, before any
/// lag of either operand.
pub fn delay_slots(reader: Unit, is_same_size: bool) -> u8 {
    if reader == Unit::Alu && is_same_size { FORWARDED_DELAY } else { LONGEST_DELAY }
}

/// Where an instruction runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Nowhere: it stands for an input or a prefetched texture, which is set up before the start.
    Launch,
    #[default]
    Flow,
    Alu,
    SpecialFunction,
    Texture,
    Memory,
    Barrier,
}

impl Unit {
    /// The flag that shows that an instruction of it has read its sources, unless it reads them as
    /// it issues. `answers` is false for a store, which gives nothing that `(sy)` could wait for.
    pub fn released_by(self, answers: bool) -> Option<Flag> {
        match self {
            Self::SpecialFunction => Some(Flag::Ss),
            Self::Memory if !answers => Some(Flag::Ss),
            Self::Texture | Self::Memory => Some(Flag::Sy),
            _ => None,
        }
    }
}

/// What sets an instruction apart from the others of its unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// It reads a varying. The last one frees their storage for the vertex shader.
    Varying,
    Kill,
    /// It ends its block, and may be dropped when blocks are laid out, so it fills no delay slot.
    Branch,
    /// It ends its block, and stays.
    Terminator,
    /// It ends the program. It reads the outputs once the pipeline has drained.
    End,
}

/// One of the two ways to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// For special functions and local memory, and until every source has been read.
    Ss,
    /// For textures and other memory.
    Sy,
}

/// The flags of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waits {
    pub ss: bool,
    pub sy: bool,
}

impl Waits {
    pub const NONE: Self = Self { ss: false, sy: false };
    pub const SS: Self = Self { ss: true, sy: false };
    pub const BOTH: Self = Self { ss: true, sy: true };

    pub fn has(self, flag: Flag) -> bool {
        match flag {
            Flag::Ss => self.ss,
            Flag::Sy => self.sy,
        }
    }
}

impl BitOr for Waits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { ss: self.ss || other.ss, sy: self.sy || other.sy }
    }
}

impl Flag {
    pub const ALL: [Self; 2] = [Self::Ss, Self::Sy];
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Ss { "(ss)" } else { "(sy)" })
    }
}

/// Freedreno's estimate of how many slots a flag waits for an instruction. It steers the scheduler
/// and gives the statistics of stalls, but no hazard depends on it.
///
/// `is_wide` is for the stages whose waves can be double, and whose slots are taken to be twice as
/// long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latency {
    pub flag: Flag,
    pub slots: u8,
}

impl Latency {
    /// Of a special function, or a load from local memory.
    pub const SHORT: Self = Self { flag: Flag::Ss, slots: 10 };
    /// Of another write to a shared register.
    pub const SHARED: Self = Self { flag: Flag::Ss, slots: 6 };

    pub fn texture(width: u16, is_wide: bool) -> Self {
        let by_width = if is_wide { [29, 30, 38, 39] } else { [51, 53, 62, 64] };
        Self::long(by_width[usize::from(width.clamp(1, 4)) - 1])
    }

    pub fn uniform_buffer(width: u16, is_wide: bool) -> Self {
        Self::long(if is_wide { 10 + 4 * width } else { 18 + 4 * width })
    }

    pub fn memory(width: u16, is_wide: bool) -> Self {
        Self::long(if is_wide { 86 + width / 2 } else { 109 + width })
    }

    fn long(slots: u16) -> Self {
        Self { flag: Flag::Sy, slots: slots.try_into().unwrap_or(u8::MAX) }
    }
}

/// An instruction, less what it computes. The default is a `nop`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub unit: Unit,
    pub role: Role,
    pub results: SmallVec<[Span; 1]>,
    pub sources: SmallVec<[Span; 3]>,
    /// How many more times it issues. Each time it goes on to the next element of its operands.
    pub repeat: u8,
    /// The flag that awaits its results, and the constants that it stores.
    pub awaited_by: Option<Flag>,
    /// The flag that shows that it has read its sources, as `(ss)` always does. With none, it reads
    /// them as it issues.
    pub released_by: Option<Flag>,
    pub latency: Option<Latency>,
    /// The flags that it takes whatever is pending.
    pub demands: Waits,
    pub constants_read: SmallVec<[Range<u16>; 2]>,
    pub constants_stored: Range<u16>,
}

impl Shape {
    /// How many slots after its issue a multiply-add reads its third source.
    pub const ADDEND_LAG: u8 = 2;

    pub fn ends_block(&self) -> bool {
        matches!(self.role, Role::Branch | Role::Terminator | Role::End)
    }

    /// How many delay slots of earlier instructions it fills.
    pub fn slots(&self) -> u8 {
        let fills = matches!(self.unit, Unit::Alu | Unit::Flow) && self.role != Role::Branch;
        if fills { 1 + self.repeat } else { 0 }
    }

    /// Whether delay slots time its results, and no flag.
    pub fn is_timed(&self) -> bool {
        self.unit == Unit::Alu && self.awaited_by.is_none()
    }

    /// Whether its encoding has a bit for `(ss)`. If not, a `nop` before it takes the flag.
    pub fn can_carry_ss(&self) -> bool {
        !matches!(self.unit, Unit::Texture | Unit::Memory | Unit::Barrier)
    }

    /// How many slots after it issues it touches `element` of `operand`.
    pub fn lag(&self, operand: Span, element: u8) -> u8 {
        operand.lag + if self.repeat > 0 { element } else { 0 }
    }

    /// The slots that `flag` is expected to wait for it, if any.
    pub fn latency_of(&self, flag: Flag) -> Option<u8> {
        self.latency.filter(|latency| latency.flag == flag).map(|latency| latency.slots)
    }
}
