//! One instruction.

use std::sync::Arc;

use rabench_backend::cfg::BlockId;
use smallvec::{SmallVec, smallvec};

use super::{Kind, Modifiers, Opcode, Operand, marks};

/// The number by which other instructions refer to one. No two of a program share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serial(pub u32);

marks! {
    /// What is printed before the opcode, apart from counts.
    Flags {
        SY = 0 "sy",
        SS = 1 "ss",
        JP = 2 "jp",
        UL = 3 "ul",
        SAT = 4 "sat",
        EQ = 5 "eq",
        NEEDS_HELPERS = 6 "needs_helpers",
        EOLM = 7 "eolm",
        EOGM = 8 "eogm",
    }
}

/// An instruction's place in a repeat group, whose members can merge into one `(rptN)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    First,
    After(Serial),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// What follows the opcode's name, as in `.lt`, `.f32s32 (even)` or `.3d.s2en (f32)`.
    pub suffix: Arc<str>,
    pub flags: Flags,
    /// The N of `(rptN)`.
    pub repeat: u8,
    /// The N of `(nopN)`.
    pub nops: u8,
    pub results: SmallVec<[Operand; 1]>,
    /// a0 or a1 is among them if it is used.
    pub sources: SmallVec<[Operand; 3]>,
    /// What follows the operands and means nothing to allocation, as in `s#0, t#1`.
    pub attributes: Arc<str>,
    /// For a split, the component that it takes. For a spill, the byte that it stores at. In finished
    /// code, also the first constant that an instruction stores.
    pub offset: u32,
    /// Where a branch goes, once the blocks have been laid out.
    pub target: Option<BlockId>,
    pub serial: Serial,
    /// Its false dependencies: earlier instructions of its block that it must stay after.
    pub after: SmallVec<[Serial; 2]>,
    pub link: Option<Link>,
    /// Whether allocation added it. Such an `stp` or `ldp` is a spill or a fill.
    pub is_edit: bool,
}

impl Instruction {
    pub fn new(
        opcode: Opcode,
        suffix: &str,
        serial: Serial,
        results: impl IntoIterator<Item = Operand>,
        sources: impl IntoIterator<Item = Operand>,
    ) -> Self {
        Self {
            opcode,
            suffix: text(suffix),
            flags: Flags::NONE,
            repeat: 0,
            nops: 0,
            results: results.into_iter().collect(),
            sources: sources.into_iter().collect(),
            attributes: Arc::default(),
            offset: 0,
            target: None,
            serial,
            after: smallvec![],
            link: None,
            is_edit: false,
        }
    }

    /// A `mov` of one word, bit for bit.
    pub fn copy(serial: Serial, to: Operand, from: Operand) -> Self {
        Self::new(Opcode::Mov, Self::copy_suffix(to.is_half), serial, [to], [from])
    }

    pub fn copy_suffix(is_half: bool) -> &'static str {
        if is_half { ".u16u16" } else { ".u32u32" }
    }

    /// Its sources, then its results.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> + Clone {
        self.sources.iter().chain(&self.results)
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.sources.iter_mut().chain(&mut self.results)
    }

    /// Whether it is a `mov` whose result has just the bits of its first source.
    pub fn is_copy(&self) -> bool {
        let ([to], [from, ..]) = (&self.results[..], &self.sources[..]) else { return false };
        // A half read of the constant file converts if its type is a float.
        let converts = matches!(from.kind, Kind::Constant(_) | Kind::IndexedConstant(_))
            && &*self.suffix == ".f16f16";
        self.opcode == Opcode::Mov
            && !self.suffix.contains('(')
            && !converts
            && !self.flags.has(Flags::SAT)
            && !from.modifiers.has(Modifiers::NEG | Modifiers::ABS)
            && to.is_half == from.is_half
    }

    pub fn is_terminator(&self) -> bool {
        self.opcode.successor_counts().is_some()
    }
}

/// Shares the empty text, which most instructions have.
pub(super) fn text(text: &str) -> Arc<str> {
    if text.is_empty() { Arc::default() } else { text.into() }
}
