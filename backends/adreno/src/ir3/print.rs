//! Prints a program in Mesa's notation, less what nothing reads: positions, use counts and liveness.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use rabench_backend::cfg::BlockId;

use super::{Block, Category, Element, Instruction, Kind, Link, Modifiers, Name, Opcode, Operand};
use super::{Program, Register, Serial, Workgroup};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "shader: {}", self.stage.name())?;
        if let Some(Workgroup { threads, shared_bytes }) = self.workgroup {
            writeln!(f, "workgroup_size: {threads}\nshared_size: {shared_bytes}")?;
        }
        let referenced = self.instructions().flat_map(Instruction::references).collect();
        let mut blocks = self.blocks.iter().enumerate();
        blocks.try_for_each(|(index, block)| write_block(f, index, block, &referenced))
    }
}

fn write_block(
    f: &mut Formatter<'_>,
    index: usize,
    block: &Block,
    referenced: &HashSet<Serial>,
) -> fmt::Result {
    let edges = |f: &mut Formatter<'_>, start: &str, blocks: &[BlockId], end: &str| {
        let names: Vec<_> = blocks.iter().map(BlockId::to_string).collect();
        if names.is_empty() { Ok(()) } else { writeln!(f, "\t{start}: {}{end}", names.join(", ")) }
    };
    writeln!(f, "{}block{index} {{", if block.reconverges { "(jp)" } else { "" })?;
    edges(f, "pred", &block.predecessors, "")?;
    edges(f, "physical pred", &block.physical_predecessors, "")?;
    for inst in &block.instructions {
        let is_named = inst.results.iter().any(|result| result.name().is_some());
        match !is_named && referenced.contains(&inst.serial) {
            true => writeln!(f, "\t{}: {inst}", inst.serial.0)?,
            false => writeln!(f, "\t{inst}")?,
        }
    }
    let end = match (block.successors.len(), block.diverges) {
        (..2, _) => " */",
        (_, true) => " (div) */",
        (_, false) => " (con) */",
    };
    edges(f, "/* succs", &block.successors, end)?;
    edges(f, "/* physical succs", &block.physical_successors, " */")?;
    writeln!(f, "}}")
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.flags)?;
        for (name, count) in [("rpt", self.repeat), ("nop", self.nops)] {
            if count > 0 {
                write!(f, "({name}{count})")?;
            }
        }
        write!(f, "{}{}", self.opcode.name(), self.suffix)?;
        let mut separator = " ";
        if let (Category::Texture, [result]) = (self.opcode.category(), &self.results[..]) {
            let written = "xyzw".char_indices().filter(|(bit, _)| result.mask >> bit & 1 != 0);
            write!(f, "({})", written.map(|(_, letter)| letter).collect::<String>())?;
            separator = "";
        }
        for operand in self.results.iter().chain(&self.sources) {
            write!(f, "{}{operand}", std::mem::replace(&mut separator, ", "))?;
        }
        if !self.attributes.is_empty() {
            write!(f, "{separator}{}", self.attributes)?;
        }
        match self.opcode {
            Opcode::Split => write!(f, ", off={}", self.offset)?,
            Opcode::Stp | Opcode::SpillMacro if self.is_edit => {
                write!(f, " dst_offset={}", self.offset)?
            }
            _ => {}
        }
        if let Some(target) = self.target {
            write!(f, " target={target}")?;
        }
        for (index, serial) in self.after.iter().enumerate() {
            write!(f, ", {}ssa_{}", if index == 0 { "false-deps:" } else { "" }, serial.0)?;
        }
        match self.link {
            Some(Link::First) => f.write_str(", rpt: first"),
            Some(Link::After(serial)) => write!(f, ", rpt: {}", serial.0),
            None => Ok(()),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut modifiers = self.modifiers.without(Modifiers::INVERTED);
        if modifiers.has(Modifiers::ABS) && modifiers.has(Modifiers::NEG) {
            f.write_str("(absneg)")?;
            modifiers = modifiers.without(Modifiers::ABS | Modifiers::NEG);
        }
        write!(f, "{modifiers}")?;
        for (is_set, prefix) in [
            (self.modifiers.has(Modifiers::INVERTED), "!"),
            (self.is_shared(), "s"),
            (self.is_half, "h"),
        ] {
            f.write_str(if is_set { prefix } else { "" })?;
        }
        match self.kind {
            Kind::Value { name, pinned, element, .. } => {
                write!(f, "{name}")?;
                if let Some(register) = pinned {
                    write!(f, "({register})")?;
                }
                if let Some(Element { size, offset, .. }) = element {
                    write!(f, ":arr[offset={offset}, size={size}]")?;
                }
            }
            Kind::Undefined => f.write_str("undef")?,
            Kind::Register(register) => write!(f, "{register}")?,
            Kind::Indexed { base, offset, size } => {
                write!(f, "r<a0.x + {}> ({size})", i32::from(base.0) + i32::from(offset))?
            }
            Kind::Constant(word) => write!(f, "c{}.{}", word / 4, component(word))?,
            Kind::IndexedConstant(offset) => write!(f, "c<a0.x + {offset}>")?,
            Kind::Immediate(bits) => write!(f, "imm[{bits:#x}]")?,
        }
        if self.mask == 1 { Ok(()) } else { write!(f, " (wrmask={:#x})", self.mask) }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "ssa_{}", self.serial.0)?;
        if self.number == 0 { Ok(()) } else { write!(f, ":{}", self.number) }
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.is_predicate() {
            true => write!(f, "p0.{}", component(self.0)),
            false => write!(f, "r{}.{}", self.0 / 4, component(self.0)),
        }
    }
}

fn component(number: u16) -> char {
    ['x', 'y', 'z', 'w'][usize::from(number % 4)]
}
