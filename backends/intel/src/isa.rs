//! Facts about single instructions, and what their annotations can encode.

use std::fmt;

use rabench_mali_ir::backend::linear::{self, Annotates};
use rabench_mali_ir::ir::{self, Class, Opcode, Operand, Registers, Segment};
use rabench_mali_ir::sim::machine::Token;
use smallvec::SmallVec;

pub(super) type Instruction = ir::Instruction<Registers>;
pub(super) type Line = linear::Line<Note>;
pub(super) type Listing = linear::Listing<Note>;

pub(super) const REGISTERS: usize = 128;
pub(super) const TOKENS: usize = 16;
/// How many in-order instructions can be unfinished when the next one issues.
pub(super) const PIPELINE_DEPTH: usize = 10;
/// The longest distance that an annotation can hold.
pub(super) const MAX_DISTANCE: u8 = 7;

/// Whether `inst` reads its sources and writes its results at some time after it issues.
pub(super) fn is_out_of_order(inst: &Instruction) -> bool {
    matches!(inst.opcode.class(), Class::Texture | Class::Memory | Class::SpecialFunction)
}

/// Whether `inst` must run with the execution mask off: it reads other lanes, or it has the form
/// of a spill or fill.
pub(super) fn ignores_mask(inst: &Instruction) -> bool {
    let has_fixed_address = || {
        inst.sources.iter().rev().take(2).all(|half| matches!(half.operand, Operand::Constant(_)))
    };
    matches!(inst.opcode, Opcode::ClperI32 | Opcode::ClperOldI32 | Opcode::Wmask)
        || inst.modifiers.contains(Segment::ThreadLocal) && has_fixed_address()
}

/// What an annotation does with a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// Waits until its holder has read its sources.
    Sources,
    /// Waits until its holder is done.
    Results,
    /// The same, and then takes the token.
    Set,
}

/// The scoreboard field of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Annotation {
    /// RegDist: waits for the in-order instruction that is so many back, and those before it.
    pub distance: Option<u8>,
    /// SBID.
    pub token: Option<(Token, Mode)>,
}

impl Annotation {
    pub fn distance(distance: u8) -> Self {
        Self { distance: Some(distance), token: None }
    }

    pub fn token(token: Token, mode: Mode) -> Self {
        Self { distance: None, token: Some((token, mode)) }
    }

    fn mode(self) -> Option<Mode> {
        self.token.map(|(_, mode)| mode)
    }

    fn is_in_range(self) -> bool {
        self.distance.is_none_or(|distance| (1..=MAX_DISTANCE).contains(&distance))
            && self.token.is_none_or(|(token, _)| usize::from(token) < TOKENS)
    }
}

/// How an instruction is synchronised.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Note {
    /// The annotation of each `SYNC.nop` before it. Those are always NoMask.
    pub syncs: SmallVec<[Annotation; 2]>,
    pub baked: Annotation,
    pub no_mask: bool,
}

impl Note {
    /// Each annotation in turn, and whether the instruction that has it is NoMask.
    pub fn annotations(&self) -> impl Iterator<Item = (Annotation, bool)> {
        self.syncs.iter().map(|&sync| (sync, true)).chain([(self.baked, self.no_mask)])
    }
}

/// Checks the rules that concern `line` alone.
pub(super) fn check_encoding(Line { inst, note }: &Line) -> Result<(), &'static str> {
    let is_overfull = |sync: &Annotation| sync.distance.is_some() && sync.token.is_some();
    if !note.annotations().all(|(annotation, _)| annotation.is_in_range()) {
        Err("has a distance or token that cannot be encoded")
    } else if note.syncs.iter().any(|sync| is_overfull(sync) || sync.mode() == Some(Mode::Set)) {
        Err("follows a SYNC that does more than one wait")
    } else if is_out_of_order(inst) != (note.baked.mode() == Some(Mode::Set)) {
        Err("must set a token if, and only if, it is out of order")
    } else if note.baked.distance.is_some() && note.baked.mode() == Some(Mode::Sources) {
        Err("has both a distance and a wait for sources")
    } else if ignores_mask(inst) && !note.no_mask {
        Err("must be NoMask")
    } else {
        Ok(())
    }
}

impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distance = self.distance.map(|distance| format!("@{distance}"));
        let token = self.token.map(|(token, mode)| match mode {
            Mode::Sources => format!("${token}.src"),
            Mode::Results => format!("${token}.dst"),
            Mode::Set => format!("${token}"),
        });
        write!(f, "{{{}}}", distance.into_iter().chain(token).collect::<Vec<_>>().join(" "))
    }
}

/// Marks NoMask with `(W)`, as Intel's assembly does.
impl Annotates for Note {
    fn write(&self, inst: &Instruction, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.syncs.iter().try_for_each(|sync| write!(f, "(W) SYNC.nop {sync}\n   "))?;
        write!(f, "{}{inst}", if self.no_mask { "(W) " } else { "" })?;
        if self.baked == Annotation::default() { Ok(()) } else { write!(f, " {}", self.baked) }
    }
}
