//! An instruction.

use smallvec::SmallVec;

use super::{Op, Operand, Place, REGISTER_BYTES, Type};
use crate::scoreboard::Annotation;

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub predicate: Option<Predicate>,
    pub saturate: bool,
    pub condition: Option<Condition>,
    /// The 16 flag bits that the predicate reads and the condition writes: `f1.0` is 2.
    pub flag: u8,
    pub lanes: u8,
    /// The thread's lane that is its first.
    pub group: u8,
    /// Whether all its lanes run, whatever the execution mask says.
    pub no_mask: bool,
    /// For a branch: the thread goes on to the next instruction even if no lane is left on.
    pub no_skip: bool,
    pub dst: Operand,
    /// For a `send`: its descriptor, its extended descriptor and its two payloads.
    pub srcs: SmallVec<[Operand; 4]>,
    pub message: Message,
    pub swsb: Annotation,
    /// Its index in the program before allocation, unless allocation added it.
    pub origin: Option<u32>,
}

/// Which lanes run: those whose flag is set, or those whose flag is clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Set,
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Zero,
    NotZero,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    Round,
    Overflow,
    Unordered,
}

impl Condition {
    pub(super) const NAMES: [(Self, &str); 9] = [
        (Self::Zero, "z"),
        (Self::NotZero, "nz"),
        (Self::Greater, "g"),
        (Self::GreaterOrEqual, "ge"),
        (Self::Less, "l"),
        (Self::LessOrEqual, "le"),
        (Self::Round, "r"),
        (Self::Overflow, "o"),
        (Self::Unordered, "u"),
    ];
}

/// What a listing says of a `send`, apart from its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message {
    /// The registers of the first payload.
    pub mlen: u8,
    /// The registers of the second.
    pub ex_mlen: u8,
    /// Whether it ends the thread.
    pub eot: bool,
    /// Whether its payload was made with the mask off.
    pub no_mask_params: bool,
    /// The descriptors without their lengths.
    pub desc: u32,
    pub ex_desc: u32,
}

/// A message that an allocator added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scratch {
    Spill,
    Fill,
}

impl Scratch {
    /// The bits of a descriptor that tell a block message to the thread's own memory: the header
    /// bit, the message type and the binding table index.
    const SIGNATURE: u32 = 1 << 19 | 0x1f << 14 | 0xff;

    fn signature(self) -> u32 {
        1 << 19 | u32::from(self == Self::Spill) << 17 | 253
    }

    /// The message that moves `data`, of 1, 2 or 4 registers, at the offset that `header` holds.
    pub fn message(self, header: Operand, data: Operand) -> Inst {
        let count = data.registers().len() as u32;
        debug_assert!([1, 2, 4].contains(&count));
        let desc = 1 << 25 | (2 + count.ilog2()) << 8 | self.signature();
        let (dst, desc, ex_mlen, stored) = match self {
            Self::Spill => (Operand::new(Place::Null, Type::UD), desc, count, data),
            Self::Fill => (data, desc | count << 20, 0, Operand::ABSENT),
        };
        let srcs = [Operand::immediate(desc), Operand::immediate(ex_mlen << 6), header, stored];
        let message = Message { mlen: 1, ex_mlen: ex_mlen as u8, ..Message::default() };
        Inst { message, ..Inst::new(Op::Send, 8, dst, &srcs).unmasked() }
    }
}

impl Inst {
    pub fn new(op: Op, lanes: u8, dst: Operand, srcs: &[Operand]) -> Self {
        Self {
            op,
            predicate: None,
            saturate: false,
            condition: None,
            flag: 0,
            lanes,
            group: 0,
            no_mask: false,
            no_skip: false,
            dst,
            srcs: srcs.into(),
            message: Message::default(),
            swsb: Annotation::default(),
            origin: None,
        }
    }

    pub fn unmasked(self) -> Self {
        Self { no_mask: true, ..self }
    }

    /// The result, then the sources.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        std::iter::once(&self.dst).chain(&self.srcs)
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        std::iter::once(&mut self.dst).chain(&mut self.srcs)
    }

    /// Whether its condition goes to a flag. That of a selection or a branch is used on the spot.
    pub fn writes_flag(&self) -> bool {
        self.condition.is_some() && !matches!(self.op, Op::Sel | Op::Csel | Op::If | Op::While)
    }

    /// Whether its predicate keeps lanes from writing. That of `sel` only picks a source, and
    /// that of an unmasked load only keeps a thread with no lane on from sending it.
    pub fn is_write_predicated(&self) -> bool {
        let is_guard = self.op == Op::Send && self.no_mask && self.dst.is_register();
        self.predicate.is_some() && self.op != Op::Sel && !is_guard
    }

    /// Whether it is a `mov` that changes no bit. It can still have a predicate or a condition.
    pub fn is_raw_move(&self) -> bool {
        let (Op::Mov, [src, ..]) = (self.op, &self.srcs[..]) else { return false };
        let (from, to) = (src.ty, self.dst.ty);
        let is_cast = from.is_integer() && to.is_integer() && from.bytes() == to.bytes();
        (from == to || is_cast) && !(from.is_vector() || src.negate || src.abs || self.saturate)
    }

    /// Whether it is a spill or a fill. The program's own messages keep a `desc`, and these do not.
    pub fn scratch(&self) -> Option<Scratch> {
        let Place::Immediate(desc) = self.srcs.first()?.place else { return None };
        let is_added = self.op == Op::Send && self.message.desc == 0;
        let is_it = |kind: &Scratch| desc as u32 & Scratch::SIGNATURE == kind.signature();
        [Scratch::Spill, Scratch::Fill].into_iter().find(is_it).filter(|_| is_added)
    }

    /// Whether it runs as two halves, the first of which has written its register before the
    /// second reads. Its result may then be a source, but may not overlap a part of one.
    pub fn is_compressed(&self) -> bool {
        self.op != Op::Send && usize::from(self.dst.size) > REGISTER_BYTES
    }

    /// Whether it may write some of its result before it has read all of `src`, even if both start
    /// at the same register.
    pub fn has_hazard(&self, src: &Operand) -> bool {
        let is_shared = src.region.stride() == Some(0);
        match self.op {
            // These expand to several instructions.
            Op::Shuffle | Op::SelExec => true,
            Op::Broadcast => self.lanes > 8 || src.ty.bytes() > 4,
            Op::QuadSwizzle => !is_shared && !self.is_swizzle_a_region(),
            Op::Send => false,
            // The second half reads the register that the first does.
            _ => self.lanes > 8 && (is_shared || src.ty.is_integer() && src.ty.bytes() < 4),
        }
    }

    /// Whether one region takes the lanes of each quad that a `quad_swizzle` asks for.
    fn is_swizzle_a_region(&self) -> bool {
        let Place::Immediate(swizzle) = self.srcs[1].place else { return false };
        let [a, b, c, d] = [0, 2, 4, 6].map(|shift| swizzle >> shift & 3);
        a == b && c == d && (c == a || c == a + 2) || a == c && b == d && b == a + 1 && a % 2 == 0
    }

    /// How many bytes source `index` spans.
    pub(super) fn bytes_read(&self, index: usize) -> usize {
        let src = &self.srcs[index];
        match (self.op, index, self.srcs.get(2).map(|length| length.place)) {
            (Op::Send, 2, _) => usize::from(self.message.mlen) * REGISTER_BYTES,
            (Op::Send, 3, _) => usize::from(self.message.ex_mlen) * REGISTER_BYTES,
            (Op::Send, ..) => src.ty.bytes(),
            (Op::Barrier, ..) => REGISTER_BYTES,
            (Op::Broadcast | Op::MovIndirect, 0, Some(Place::Immediate(bytes))) => bytes as usize,
            // The coordinates come interleaved, four of x and four of y.
            (Op::PixelX | Op::PixelY, 0, _) => 2 * usize::from(self.lanes) * src.ty.bytes(),
            _ => src.span(self.lanes),
        }
    }
}
