//! Writes listings as Mesa does.

use std::fmt::{self, Display, Formatter};

use super::{
    Condition, Inst, Op, Operand, Place, Predicate, Program, REGISTER_BYTES, Region, Type,
};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "shader: MESA_SHADER_{}", self.stage.name())?;
        let mut depth = 0;
        for (index, block) in self.blocks.iter().enumerate() {
            let line = |physical: bool| if physical { '~' } else { '-' };
            write!(f, "START B{index}")?;
            for from in &block.predecessors {
                let is_physical =
                    self.blocks[from.index()].physical.iter().any(|to| to.index() == index);
                write!(f, " <{}B{}", line(is_physical), from.index())?;
            }
            writeln!(f)?;
            for inst in &block.insts {
                depth -= usize::from(matches!(inst.op, Op::Else | Op::Endif | Op::While));
                writeln!(f, "{:1$}{2}", "", 2 * depth, self.show(inst))?;
                depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Do));
            }
            write!(f, "END B{index}")?;
            for to in &block.successors {
                write!(f, " {}>B{}", line(block.physical.contains(to)), to.index())?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Program {
    /// An instruction's line in its listing.
    pub fn show<'a>(&'a self, inst: &'a Inst) -> impl Display + 'a {
        Line { inst, width: self.width, sizes: &self.sizes }
    }
}

/// Without its program, which tells what goes without saying.
impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Line { inst: self, width: if self.group == 0 { self.lanes } else { 0 }, sizes: &[] }.fmt(f)
    }
}

/// Without its modifiers, region and type.
impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        name(f, self, &[])
    }
}

struct Line<'a> {
    inst: &'a Inst,
    width: u8,
    sizes: &'a [u8],
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Inst { op, lanes, message, dst, .. } = self.inst;
        self.mnemonic(f)?;
        for (name, length) in [("mlen", message.mlen), ("ex_mlen", message.ex_mlen)] {
            if length > 0 {
                write!(f, "({name}: {length}) ")?;
            }
        }
        f.write_str(if message.eot { "(EOT) " } else { "" })?;
        name(f, dst, self.sizes)?;
        if *op != Op::Send {
            stride_and_type(f, dst)?;
        }
        for (index, src) in self.inst.srcs.iter().enumerate() {
            let bar = if src.abs { "|" } else { "" };
            write!(f, ", {}{bar}", if src.negate { "-" } else { "" })?;
            name(f, src, self.sizes)?;
            f.write_str(bar)?;
            match src.place {
                Place::Immediate(_) => {}
                _ if *op == Op::Send && index >= 2 => {}
                Place::Absent | Place::Virtual(_) | Place::Address(_) => stride_and_type(f, src)?,
                _ => {
                    let Region { vertical, width, horizontal } = encoded(src, *lanes);
                    write!(f, "<{vertical},{width},{horizontal}>:{:?}", src.ty)?;
                }
            }
        }
        self.notes(f)
    }
}

impl Line<'_> {
    fn mnemonic(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inst = self.inst;
        let (flag, half) = (inst.flag / 2, inst.flag % 2);
        if let Some(predicate) = inst.predicate {
            write!(f, "({}f{flag}.{half}) ", if predicate == Predicate::Set { '+' } else { '-' })?;
        }
        write!(f, "{}{}", inst.op.name(), if inst.saturate { ".sat" } else { "" })?;
        if let Some((_, name)) = Condition::NAMES.iter().find(|it| Some(it.0) == inst.condition) {
            write!(f, ".{name}")?;
        }
        if inst.writes_flag() && inst.predicate.is_none() {
            write!(f, ".f{flag}.{half}")?;
        }
        write!(f, "({}) ", inst.lanes)
    }

    fn notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Inst { message, swsb, .. } = self.inst;
        f.write_str(if self.inst.no_mask { " NoMask" } else { "" })?;
        if self.inst.lanes != self.width {
            write!(f, " group{}", self.inst.group)?;
        }
        f.write_str(if self.inst.no_skip { " NoSkip" } else { "" })?;
        f.write_str(if message.no_mask_params { " NoMaskParams" } else { "" })?;
        for (name, bits) in [("Desc", message.desc), ("ExDesc", message.ex_desc)] {
            if bits != 0 {
                write!(f, " {name} {bits:#010x}")?;
            }
        }
        if swsb.is_empty() { Ok(()) } else { write!(f, " {{ {swsb} }}") }
    }
}

fn name(f: &mut Formatter<'_>, operand: &Operand, sizes: &[u8]) -> fmt::Result {
    let offset = usize::from(operand.offset);
    let (register, byte) = (offset / REGISTER_BYTES, offset % REGISTER_BYTES);
    match operand.place {
        Place::Absent => f.write_str("(null)"),
        Place::Null => f.write_str("null"),
        Place::Virtual(number) => {
            // Mesa counts the gap after the last element of a stride.
            let gap = operand.region.stride().map_or(0, |stride| stride.saturating_sub(1));
            let size = usize::from(operand.size) + usize::from(gap) * operand.ty.bytes();
            let whole = sizes.get(number as usize).map(|&it| usize::from(it));
            if offset == 0 && whole.is_none_or(|whole| whole * REGISTER_BYTES == size) {
                write!(f, "v{number}")
            } else {
                write!(f, "v{number}+{register}.{byte}")
            }
        }
        Place::Grf if byte == 0 => write!(f, "g{register}"),
        Place::Grf => write!(f, "g{register}.{}", byte / operand.ty.bytes()),
        Place::Immediate(bits) => immediate(f, bits, operand.ty),
        Place::Flag(number) => write!(f, "f{number}.{offset}"),
        Place::Accumulator(number) if offset == 0 => write!(f, "acc{number}"),
        Place::Accumulator(number) => write!(f, "acc{number}.{offset}"),
        Place::Address(0) => write!(f, "a0.{offset}"),
        Place::Address(number) => write!(f, "va{number}.{offset}"),
        Place::Arch(number) => write!(f, "arf{number}.{offset}"),
    }
}

fn stride_and_type(f: &mut Formatter<'_>, operand: &Operand) -> fmt::Result {
    match operand.region.stride() {
        Some(1) | None => write!(f, ":{:?}", operand.ty),
        Some(stride) => write!(f, "<{stride}>:{:?}", operand.ty),
    }
}

/// A source's region as the hardware takes it: a plain stride becomes rows of at most a register.
fn encoded(src: &Operand, lanes: u8) -> Region {
    let Region { vertical: stride @ 1..=4, width: 1, horizontal: 0 } = src.region else {
        return src.region;
    };
    let fitting = REGISTER_BYTES / (usize::from(stride) * src.ty.bytes());
    let width = (fitting as u8).min(lanes).min(16);
    if width == 1 {
        src.region
    } else {
        Region { vertical: width * stride, width, horizontal: stride }
    }
}

fn immediate(f: &mut Formatter<'_>, bits: u64, ty: Type) -> fmt::Result {
    match ty {
        Type::F | Type::HF => float(f, f32::from_bits(bits as u32))?,
        Type::DF => write!(f, "{:.6}", f64::from_bits(bits))?,
        Type::B | Type::W => write!(f, "{}", bits as i16)?,
        Type::D => write!(f, "{}", bits as i32)?,
        Type::Q => write!(f, "{}", bits as i64)?,
        Type::UB | Type::UW | Type::UD | Type::UQ => write!(f, "{bits}")?,
        Type::V | Type::UV => write!(f, "{bits:08x}")?,
        Type::VF => {
            for index in 0..4 {
                f.write_str(if index == 0 { "[" } else { "F, " })?;
                float(f, f32::from_bits(((bits >> (16 * index)) as u32) << 16))?;
            }
            return f.write_str("F]");
        }
    }
    f.write_str(ty.suffix())
}

/// With an exponent where C's `%g` has one.
fn float(f: &mut Formatter<'_>, value: f32) -> fmt::Result {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, e)| Some((digits, e.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            write!(f, "{digits}e{exponent:+03}")
        }
        _ if value.is_nan() => f.write_str(if value.is_sign_negative() { "-nan" } else { "nan" }),
        _ => write!(f, "{value}"),
    }
}
