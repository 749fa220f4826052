//! Prints programs as Mesa spells them.

use std::fmt::{self, Display, Formatter};

use super::{
    Block, Instruction, Isa, Modifier, Opcode, Operand, Program, Registers, Release, Source,
    Swizzle, Value,
};

impl Display for Registers {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_separated(f, self.iter(), ":")
    }
}

impl<V: Display> Display for Operand<V> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let word = |high: bool| if high { "[1]" } else { "" };
        match self {
            Operand::Variable(variable) => variable.fmt(f),
            Operand::Preload(reg) => reg.fmt(f),
            Operand::Constant(bits) => write!(f, "#{bits:#x}"),
            Operand::Uniform { slot, high } => write!(f, "u{slot}{}", word(*high)),
            Operand::Special { slot, high } => write!(f, "{slot}{}", word(*high)),
            Operand::Null => f.write_str("_.h00"),
            Operand::DontCare => f.write_str("fau.y"),
        }
    }
}

impl<V: Display> Display for Source<V> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(Release::Mesa22, f)
    }
}

impl<V: Display> Source<V> {
    fn write(&self, release: Release, f: &mut Formatter<'_>) -> fmt::Result {
        let when = |set: bool, text| if set { text } else { "" };
        let (last_use, abs, neg) =
            (when(self.last_use, "^"), when(self.abs, ".abs"), when(self.neg, ".neg"));
        match release {
            Release::Mesa22 => write!(f, "{last_use}{}{abs}{neg}", self.operand)?,
            Release::Mesa26 => write!(f, "{}{last_use}{abs}{neg}", self.operand)?,
        }
        match self.swizzle {
            Swizzle::IDENTITY => Ok(()),
            swizzle => write!(f, ".{swizzle}"),
        }
    }
}

impl<V: Display> Display for Instruction<V> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(Release::Mesa22, f)
    }
}

impl<V: Display> Instruction<V> {
    fn write(&self, release: Release, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.results.is_empty() {
            write_separated(f, &self.results, ", ")?;
            self.modifiers.result_half().iter().try_for_each(|half| write!(f, ".{half}"))?;
            f.write_str(" = ")?;
        }
        match self.opcode.suffix() {
            Some(size) if release == Release::Mesa26 && self.opcode.is_buffer_load() => {
                write!(f, "LD_PKA.{size}")?;
            }
            _ => self.opcode.fmt(f)?,
        }
        let mut modifiers = self.modifiers.iter().filter(|modifier| !modifier.is_on_operand());
        modifiers.try_for_each(|modifier| write!(f, ".{modifier}"))?;
        if !self.sources.is_empty() || self.immediates.iter().next().is_some() {
            f.write_str(" ")?;
        }
        for (index, source) in self.sources.iter().enumerate() {
            f.write_str(if index > 0 { ", " } else { "" })?;
            source.write(release, f)?;
            if index == 2 && self.modifiers.contains(Modifier::Bytes) {
                write!(f, ".{}", Modifier::Bytes)?;
            }
        }
        self.immediates.iter().try_for_each(|(field, value)| write!(f, ", {field}:{value}"))?;
        self.target.iter().try_for_each(|target| write!(f, " -> {target}"))
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "shader: {}", self.stage)?;
        if self.isa == Isa::Valhall {
            writeln!(f, "isa: valhall")?;
        }
        for id in self.block_ids() {
            let block = &self[id];
            writeln!(f, "{id} {{")?;
            for instruction in &block.instructions {
                match self.release {
                    Release::Mesa22 => writeln!(f, "   {}", self.numbered(instruction))?,
                    Release::Mesa26 => self.write_with_sizes(instruction, f)?,
                }
            }
            block.write_footer(f)?;
        }
        Ok(())
    }
}

impl Program {
    /// Writes a line as Mesa 26 does. The results of a `SPLIT` share one size.
    fn write_with_sizes(&self, inst: &Instruction<Value>, f: &mut Formatter<'_>) -> fmt::Result {
        let sized = if inst.opcode == Opcode::SplitI32 { 1 } else { inst.results.len() };
        let size = |&result| match self.width(result) {
            1 => "32".to_owned(),
            words => format!("32x{words}"),
        };
        let sizes: Vec<_> = inst.results.iter().take(sized).map(size).collect();
        write!(f, "{:7} ", sizes.join(","))?;
        let named = inst.map_variables(|_, value| format!("%{}", self.number(value)));
        named.write(Release::Mesa26, f)?;
        writeln!(f)
    }
}

impl<V> Block<V> {
    /// Writes the line that closes a block, with its successors and predecessors.
    pub fn write_footer(&self, out: &mut impl fmt::Write) -> fmt::Result {
        out.write_str("}")?;
        for (keyword, blocks) in [("->", &self.successors), ("from", &self.predecessors)] {
            if !blocks.is_empty() {
                write!(out, " {keyword} ")?;
                write_separated(out, blocks, " ")?;
            }
        }
        out.write_str("\n")
    }
}

fn write_separated(
    out: &mut impl fmt::Write,
    items: impl IntoIterator<Item = impl Display>,
    separator: &str,
) -> fmt::Result {
    (items.into_iter().enumerate()).try_for_each(|(index, item)| {
        write!(out, "{}{item}", if index > 0 { separator } else { "" })
    })
}
