//! Reads the line of one instruction.

use crate::ir3::instruction::text;
use crate::ir3::{Category, Element, Flags, Instruction, Kind, Link, Modifiers, Name, Opcode};
use crate::ir3::{Operand, Register, Serial};

/// Stands for the number of an instruction that the text does not give.
pub(super) const UNNUMBERED: Serial = Serial(0);
/// Leaves room above for the instructions that are added.
const SERIAL_LIMIT: i64 = 1 << 30;

/// Why a line cannot be taken.
pub(super) enum Fault {
    Malformed(String),
    /// It uses this feature of a later GPU.
    Unsupported(&'static str),
}

type Parsed<T> = Result<T, Fault>;

/// The instruction of `line`, and Mesa's number of the block that it branches to.
pub(super) fn instruction(line: &str) -> Parsed<(Instruction, Option<u64>)> {
    let mut cursor = Cursor(line);
    let mut inst = Instruction::new(Opcode::Nop, "", UNNUMBERED, [], []);
    let is_unread = cursor.numbers(&mut inst)?;
    cursor.mnemonic(&mut inst)?;
    let target = cursor.fields(&mut inst)?;
    let results = inst.opcode.result_count(inst.sources.len());
    if results > inst.sources.len() {
        return Err(Fault::Malformed(format!("`{}` lacks a result", inst.opcode.name())));
    }
    inst.results = inst.sources.drain(..results).collect();
    if let Some(name) = inst.results.first().and_then(Operand::name) {
        inst.serial = name.serial;
    }
    place_fixed(&mut inst);
    mark_indexed(&mut inst);
    // Mesa counts no uses for what its allocator adds.
    let is_placed = inst.operands().all(|operand| operand.name().is_none());
    inst.is_edit |= inst.opcode == Opcode::Swz
        || is_unread && is_placed && matches!(inst.opcode, Opcode::Mov | Opcode::Ldp);
    Ok((inst, target))
}

/// Predicates and address registers have been allocated, so only their registers matter.
fn place_fixed(inst: &mut Instruction) {
    for operand in inst.operands_mut() {
        if let Kind::Value { pinned: Some(register), .. } = operand.kind
            && (register.is_address() || register.is_predicate())
        {
            operand.kind = Kind::Register(register);
        }
    }
}

/// Mesa does not print which operand a0 indexes. It is the array, unless it is a constant.
fn mark_indexed(inst: &mut Instruction) {
    let has = |test: fn(Kind) -> bool| inst.sources.iter().any(|source| test(source.kind));
    if has(|kind| kind == Kind::Register(Register::A0))
        && !has(|kind| matches!(kind, Kind::IndexedConstant(_)))
    {
        for operand in inst.operands_mut() {
            if let Kind::Value { element: Some(element), .. } = &mut operand.kind {
                element.is_indexed = true;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    /// Reads `position:uses:`, before which a debug build prints the serial, or just `serial:`.
    /// Tells whether there are no uses.
    fn numbers(&mut self, inst: &mut Instruction) -> Parsed<bool> {
        let mut numbers = Vec::new();
        while self.0.starts_with(|c: char| c.is_ascii_digit()) || self.0.starts_with("XXX:") {
            numbers.push(if self.eat("XXX") { 0 } else { self.number(0, SERIAL_LIMIT)? });
            self.expect(":")?;
        }
        if let [serial] | [serial, _, _] = numbers[..] {
            inst.serial = Serial(serial);
        }
        self.0 = self.0.trim_start();
        Ok(matches!(numbers[..], [.., _, 0]))
    }

    fn mnemonic(&mut self, inst: &mut Instruction) -> Parsed<()> {
        while let Some(mark) = self.bracketed() {
            let count = |name| mark.strip_prefix(name)?.parse().ok().filter(|&count| count < 8);
            match (Flags::named(mark), count("rpt"), count("nop")) {
                (Some(flag), ..) => inst.flags |= flag,
                (_, Some(count), _) => inst.repeat = count,
                (.., Some(count)) => inst.nops = count,
                _ => return Err(Fault::Malformed(format!("unknown flag `({})`", excerpt(mark)))),
            }
        }
        let mnemonic = self.take_while(|c| c != ' ' && c != ',');
        let (opcode, suffix) = Opcode::split(mnemonic)
            .ok_or_else(|| Fault::Malformed(format!("unknown opcode `{}`", excerpt(mnemonic))))?;
        let mut suffix = suffix.to_owned();
        self.eat(" ");
        let is_texture = opcode.category() == Category::Texture;
        let mut ahead = *self;
        if let Some(mark) = ahead.bracketed()
            && (is_texture || ["even", "pos_infinity", "neg_infinity"].contains(&mark))
        {
            suffix += &format!(" ({mark})");
            *self = ahead;
            // The components, which the result's mask repeats.
            if is_texture && self.bracketed().is_none() {
                return Err(self.fault("the components, as in `(xyzw)`"));
            }
        }
        self.eat("(sat)");
        (inst.opcode, inst.suffix) = (opcode, text(&suffix));
        Ok(())
    }

    /// Reads all that follows the opcode. Every operand is taken for a source.
    fn fields(&mut self, inst: &mut Instruction) -> Parsed<Option<u64>> {
        const ATTRIBUTES: [&str; 7] =
            ["s#", "t#", "tex=", "samp=", "input_offset=", "src_offset = ", "src_size = "];
        let (mut attributes, mut target, mut is_in_dependencies) = (Vec::new(), None, false);
        loop {
            self.take_while(|c| c == ',' || c == ' ');
            if self.0.is_empty() {
                inst.attributes = text(&attributes.join(", "));
                return Ok(target);
            } else if self.eat("false-deps:") {
                is_in_dependencies = true;
            } else if self.eat("rpt: ") {
                inst.link =
                    Some(if self.eat("first") { Link::First } else { Link::After(self.serial()?) });
            } else if is_in_dependencies {
                self.expect("ssa_")?;
                inst.after.push(self.serial()?);
            } else if self.eat("off=") {
                inst.offset = self.number(0, 63)?;
            } else if self.eat("dst_offset=") {
                (inst.offset, inst.is_edit) = (self.number(0, 1 << 24)?, true);
            } else if self.eat("target=block") {
                target = Some(self.number(0, i64::MAX)?);
            } else if ATTRIBUTES.iter().any(|start| self.0.starts_with(start))
                || inst.opcode.category() == Category::Move
                    && self.0.starts_with(|c: char| c.is_ascii_digit())
            {
                attributes.push(self.take_while(|c| c != ','));
            } else {
                inst.sources.push(self.operand()?);
                // An output's place in the driver's table.
                if matches!(inst.opcode, Opcode::End | Opcode::Chmask) && self.eat(" (") {
                    self.number::<u32>(0, SERIAL_LIMIT)?;
                    self.expect(")")?;
                }
            }
            if !(self.0.is_empty() || is_in_dependencies || self.0.starts_with([',', ' '])) {
                return Err(self.fault("a comma"));
            }
        }
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if self.0.starts_with('@') {
            return Err(Fault::Unsupported("alias registers"));
        }
        let mut modifiers = Modifiers::NONE;
        while let Some(mark) = self.bracketed() {
            modifiers |= match mark {
                "kill" | "last" | "unused" => Modifiers::NONE,
                "absneg" => Modifiers::ABS | Modifiers::NEG,
                "dummy" => return Err(Fault::Unsupported("descriptor prefetches")),
                _ => Modifiers::named(mark).ok_or_else(|| {
                    Fault::Malformed(format!("unknown modifier `({})`", excerpt(mark)))
                })?,
            };
        }
        if self.eat("!") {
            modifiers |= Modifiers::INVERTED;
        }
        // Each prefix is also the first letter of some name.
        if self.eat_prefix("u", "undef") {
            return Err(Fault::Unsupported("uniform predicates"));
        }
        let is_shared = self.eat_prefix("s", "ssa_");
        let is_half = self.eat("h");
        self.eat_prefix("p", "p0");
        let kind = self.kind(is_shared)?;
        let mut mask = 1;
        if self.eat(" (wrmask=0x") {
            let (start, bits) = (*self, u16::try_from(self.hexadecimal()?));
            let bits = bits.ok().filter(|&bits| bits != 0);
            mask = bits.ok_or_else(|| start.fault("a mask of 1 to 16 components"))?;
            self.expect(")")?;
        }
        Ok(Operand { kind, is_half, mask, modifiers })
    }

    fn kind(&mut self, is_shared: bool) -> Parsed<Kind> {
        Ok(if self.eat("ssa_") {
            let serial = self.serial()?;
            let has_number = !self.0.starts_with(":arr") && self.eat(":");
            let number = if has_number { self.number(0, SERIAL_LIMIT)? } else { 0 };
            let pinned = self.placement()?;
            let element = if self.eat(":arr[") { Some(self.element()?.0) } else { None };
            Kind::Value { name: Name { serial, number }, is_shared, pinned, element }
        } else if self.eat("undef") {
            self.placement()?;
            if self.eat(":arr[") {
                self.element()?;
            }
            Kind::Undefined
        } else if self.eat("arr[") {
            // Only a phi, a parallel copy or a spill names an array that has its registers.
            let (Element { size, .. }, base) = self.element()?;
            base.map_or(Kind::Undefined, |base| Kind::Indexed { base, offset: 0, size })
        } else if self.eat("imm[") {
            // Mesa gives the bits as a float and in decimal first.
            let start = self.0.split(']').next().and_then(|inside| inside.rfind("0x"));
            self.0 = &self.0[start.ok_or_else(|| self.fault("bits in hexadecimal"))? + 2..];
            let bits = self.hexadecimal()?;
            self.expect("]")?;
            Kind::Immediate(bits)
        } else if self.eat("c<a0.x + ") {
            let offset = self.number(-4096, 4096)?;
            self.expect(">")?;
            Kind::IndexedConstant(offset)
        } else if self.eat("r<a0.x + ") {
            let first: i16 = self.number(-512, 512)?;
            self.expect("> (")?;
            let size = self.number(1, 384)?;
            self.expect(")")?;
            Kind::Indexed { base: Register(first.max(0) as u16), offset: first.min(0), size }
        } else if self.0.starts_with("rt") {
            return Err(Fault::Unsupported("alias registers"));
        } else if self.eat("c") {
            Kind::Constant(self.component(4095)?)
        } else if self.0.starts_with(['r', 'p']) {
            self.register()?.map_or(Kind::Undefined, Kind::Register)
        } else {
            return Err(self.fault("an operand"));
        })
    }

    /// Reads what follows `arr[`. In SSA form, the base that Mesa may print means nothing.
    fn element(&mut self) -> Parsed<(Element, Option<Register>)> {
        if self.eat("id=") {
            self.number::<u32>(0, SERIAL_LIMIT)?;
            self.expect(", ")?;
        }
        self.expect("offset=")?;
        let offset = self.number(-512, 512)?;
        self.expect(", size=")?;
        let size = self.number(1, 384)?;
        self.expect("]")?;
        Ok((Element { size, offset, is_indexed: false }, self.placement()?))
    }

    fn placement(&mut self) -> Parsed<Option<Register>> {
        if !self.eat("(") {
            return Ok(None);
        }
        let register = self.register()?;
        self.expect(")")?;
        Ok(register)
    }

    /// `None` is `r63.x`, which Mesa gives to what is undefined.
    fn register(&mut self) -> Parsed<Option<Register>> {
        if self.eat("p") {
            return Ok(Some(Register(Register::PREDICATES.start + self.component(0)?)));
        }
        let start = *self;
        self.expect("r")?;
        match Register(self.component(63)?) {
            Register::NOWHERE => Ok(None),
            it if it.is_general() || it.is_shared() || it.is_address() || it.is_predicate() => {
                Ok(Some(it))
            }
            _ => Err(start.fault("a register that exists")),
        }
    }

    /// Reads `2.y` as 9.
    fn component(&mut self, last: i64) -> Parsed<u16> {
        let four: u16 = self.number(0, last)?;
        let letter = [".x", ".y", ".z", ".w"].iter().position(|letter| self.eat(letter));
        Ok(4 * four + letter.ok_or_else(|| self.fault("`.x`, `.y`, `.z` or `.w`"))? as u16)
    }

    fn serial(&mut self) -> Parsed<Serial> {
        self.number(1, SERIAL_LIMIT).map(Serial)
    }

    fn number<T: TryFrom<i64>>(&mut self, least: i64, most: i64) -> Parsed<T> {
        let start = *self;
        let number = self.take_while(|c| c.is_ascii_digit() || c == '-').parse().ok();
        let number = number.filter(|it| (least..=most).contains(it));
        number
            .and_then(|it| T::try_from(it).ok())
            .ok_or_else(|| start.fault(&format!("a number from {least} to {most}")))
    }

    fn hexadecimal(&mut self) -> Parsed<u32> {
        let start = *self;
        u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16)
            .map_err(|_| start.fault("up to 8 hexadecimal digits"))
    }

    fn bracketed(&mut self) -> Option<&'a str> {
        let (inside, rest) = self.0.strip_prefix('(')?.split_once(')')?;
        self.0 = rest;
        Some(inside)
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !test(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn eat(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).map(|rest| self.0 = rest).is_some()
    }

    fn eat_prefix(&mut self, prefix: &str, unless: &str) -> bool {
        !self.0.starts_with(unless) && self.eat(prefix)
    }

    fn expect(&mut self, start: &str) -> Parsed<()> {
        if self.eat(start) { Ok(()) } else { Err(self.fault(&format!("`{start}`"))) }
    }

    fn fault(&self, expected: &str) -> Fault {
        Fault::Malformed(match self.0 {
            "" => format!("expected {expected}, but the line ends"),
            rest => format!("expected {expected} at `{}`", excerpt(rest)),
        })
    }
}

/// As much of `text` as a message can quote.
pub(super) fn excerpt(text: &str) -> String {
    text.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
