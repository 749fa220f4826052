//! Prints programs as Mesa spells them.

use std::fmt::{self, Display, Formatter};

use super::{Block, Instruction, Isa, Operand, Program, Registers, Source, Swizzle};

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
        let when = |set: bool, text| if set { text } else { "" };
        let (last_use, abs, neg) =
            (when(self.last_use, "^"), when(self.abs, ".abs"), when(self.neg, ".neg"));
        write!(f, "{last_use}{}{abs}{neg}", self.operand)?;
        match self.swizzle {
            Swizzle::IDENTITY => Ok(()),
            swizzle => write!(f, ".{swizzle}"),
        }
    }
}

impl<V: Display> Display for Instruction<V> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.results.is_empty() {
            write_separated(f, &self.results, ", ")?;
            f.write_str(" = ")?;
        }
        self.opcode.fmt(f)?;
        self.modifiers.iter().try_for_each(|modifier| write!(f, ".{modifier}"))?;
        if !self.sources.is_empty() || self.immediates.iter().next().is_some() {
            f.write_str(" ")?;
        }
        write_separated(f, &self.sources, ", ")?;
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
                writeln!(f, "   {}", self.numbered(instruction))?;
            }
            block.write_footer(f)?;
        }
        Ok(())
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
