//! Reads the line of one instruction.

use std::str::FromStr;

use super::{
    Condition, Inst, Op, Operand, Place, Predicate, REGISTER_BYTES, REGISTERS, Region, Type,
};
use crate::scoreboard::Mode;

pub(super) enum Fault {
    Malformed(String),
    /// An opcode that Gen12 does not have at allocation.
    Opcode(String),
}

type Parse<T> = Result<T, Fault>;

/// An instruction whose operands have no sizes yet.
pub(super) struct Line {
    pub inst: Inst,
    /// Whether its result is a virtual register without an offset.
    pub is_whole: bool,
    /// Whether it names its group, as all do that are not as wide as the thread.
    pub has_group: bool,
}

pub(super) fn line(text: &str) -> Parse<Line> {
    let mut cursor = Cursor(text);
    let mut inst = cursor.mnemonic()?;
    for (name, length) in
        [("(mlen:", &mut inst.message.mlen), ("(ex_mlen:", &mut inst.message.ex_mlen)]
    {
        if cursor.eat_word(name) {
            cursor.skip_spaces();
            *length = cursor.number("a length")?;
            cursor.expect(")")?;
        }
    }
    inst.message.eot = cursor.eat_word("(EOT)");
    let is_send = inst.op == Op::Send;
    let is_whole;
    (inst.dst, is_whole) = cursor.operand(!is_send)?;
    while inst.srcs.len() < 4 && cursor.eat(",") {
        let is_payload = is_send && inst.srcs.len() >= 2;
        inst.srcs.push(cursor.operand(!is_payload)?.0);
    }
    let has_group = cursor.notes(&mut inst)?;
    let (name, arity) = (inst.op.name(), inst.op.arity());
    if inst.srcs.len() < arity {
        return Err(Fault::Malformed(format!("`{name}` takes {arity} sources")));
    }
    Ok(Line { inst, is_whole, has_group })
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn expected<T>(&self, what: &str) -> Parse<T> {
        let found: String = self.0.trim_start().chars().take(24).collect();
        Err(Fault::Malformed(match found.as_str() {
            "" => format!("expected {what}, but the line ends"),
            _ => format!("expected {what}, found `{}`", found.escape_debug()),
        }))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn skip_spaces(&mut self) {
        self.0 = self.0.trim_start();
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.skip_spaces();
        self.eat(word)
    }

    fn expect(&mut self, text: &str) -> Parse<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn take(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !accepts(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// What `read` makes of the longest run of such characters.
    fn token<T>(
        &mut self,
        what: &str,
        accepts: impl Fn(char) -> bool,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Parse<T> {
        let start = Cursor(self.0);
        read(self.take(accepts)).map_or_else(|| start.expected(what), Ok)
    }

    fn number_if<T: FromStr>(&mut self, what: &str, is_valid: impl Fn(&T) -> bool) -> Parse<T> {
        self.token(what, |c| c.is_ascii_digit(), |digits| digits.parse().ok().filter(is_valid))
    }

    fn number<T: FromStr>(&mut self, what: &str) -> Parse<T> {
        self.number_if(what, |_| true)
    }

    /// What follows the `f` of `f1.0`.
    fn flag(&mut self) -> Parse<u8> {
        let register: u8 = self.number_if("flag register 0 or 1", |&it| it < 2)?;
        self.expect(".")?;
        Ok(2 * register + self.number_if::<u8>("flag half 0 or 1", |&it| it < 2)?)
    }

    fn mnemonic(&mut self) -> Parse<Inst> {
        let mut inst = Inst::new(Op::Nop, 0, Operand::ABSENT, &[]);
        for (sign, predicate) in [("(+f", Predicate::Set), ("(-f", Predicate::Clear)] {
            if self.eat_word(sign) {
                (inst.predicate, inst.flag) = (Some(predicate), self.flag()?);
                self.expect(")")?;
            }
        }
        self.skip_spaces();
        let start = Cursor(self.0);
        let name = self.take(|c| c.is_ascii_alphanumeric() || c == '_');
        if name.is_empty() || !self.0.starts_with(['.', '(']) {
            return start.expected("an instruction");
        }
        inst.saturate = self.eat(".sat");
        if self.eat(".") {
            let named = |name: &str| Condition::NAMES.iter().find(|it| it.1 == name).map(|it| it.0);
            inst.condition = Some(self.token("a condition", |c| c.is_ascii_lowercase(), named)?);
            if self.eat(".f") {
                inst.flag = self.flag()?;
            }
        }
        self.expect("(")?;
        let is_width = |lanes: &u8| lanes.is_power_of_two() && *lanes <= 32;
        inst.lanes = self.number_if("1, 2, 4, 8, 16 or 32 lanes", is_width)?;
        self.expect(")")?;
        inst.op = Op::named(name).ok_or_else(|| Fault::Opcode(name.chars().take(40).collect()))?;
        Ok(inst)
    }

    /// An operand, and whether it is a virtual register without an offset.
    fn operand(&mut self, is_typed: bool) -> Parse<(Operand, bool)> {
        self.skip_spaces();
        if let Some(immediate) = self.immediate() {
            return Ok((immediate, false));
        }
        let (negate, abs) = (self.eat("-"), self.eat("|"));
        let (place, register) = self.place()?;
        let mut operand = Operand { negate, abs, ..Operand::new(place, Type::UD) };
        let part: u8 = if self.eat(".") { self.number_if("an element", |&it| it < 32)? } else { 0 };
        let mut offset = register * REGISTER_BYTES;
        let has_offset = self.eat("+");
        if has_offset {
            offset += usize::from(self.number::<u8>("a register offset")?) * REGISTER_BYTES;
            self.expect(".")?;
            offset += self.number_if::<usize>("a byte offset", |&it| it < REGISTER_BYTES)?;
        }
        if abs {
            self.expect("|")?;
        }
        if self.eat("<") {
            operand.region = self.region()?;
        }
        if is_typed {
            self.expect(":")?;
            operand.ty = self.token("a type", |c| c.is_ascii_uppercase(), Type::named)?;
        }
        let unit = if place == Place::Grf { operand.ty.bytes() } else { 1 };
        operand.offset = (offset + usize::from(part) * unit) as u16;
        Ok((operand, !has_offset && matches!(place, Place::Virtual(_))))
    }

    /// A place, with the number of the register if it is in the file.
    fn place(&mut self) -> Parse<(Place, usize)> {
        if self.eat("(null)") {
            return Ok((Place::Absent, 0));
        }
        let start = Cursor(self.0);
        let place = match self.take(|c| c.is_ascii_lowercase() || c == '%') {
            "null" => Place::Null,
            "g" => return Ok((Place::Grf, self.number_if("g0 to g127", |&it| it < REGISTERS)?)),
            "v" | "%" => Place::Virtual(self.number_if("v0 to v999999", |&it| it < 1_000_000)?),
            "f" => Place::Flag(self.number_if("flag register 0 or 1", |&it| it < 2)?),
            "acc" => Place::Accumulator(self.number_if("an accumulator", |&it| it < 16)?),
            "a" | "va" => Place::Address(self.number("an address register")?),
            "arf" => Place::Arch(self.number_if("a register", |&it| it < 16)?),
            _ => return start.expected("an operand"),
        };
        Ok((place, 0))
    }

    fn region(&mut self) -> Parse<Region> {
        let is_stride = |stride: &u8| *stride <= 32;
        let mut region = Region::strided(self.number_if("a stride up to 32", is_stride)?);
        if self.eat(",") {
            region.width = self.number_if("a width of 1 to 32", |it| (1..=32).contains(it))?;
            self.expect(",")?;
            region.horizontal = self.number_if("a stride up to 32", is_stride)?;
        }
        self.expect(">")?;
        Ok(region)
    }

    fn immediate(&mut self) -> Option<Operand> {
        let mut ahead = Cursor(self.0);
        let (bits, ty) = if ahead.eat("[") {
            let floats = ahead.take(|c| c != ']').splitn(4, ',');
            let bits = floats.zip([0, 16, 32, 48]).try_fold(0, |bits, (text, shift)| {
                let float: f32 = text.trim().strip_suffix('F')?.parse().ok()?;
                Some(bits | ((u64::from(float.to_bits()) + 0x8000) >> 16) << shift)
            });
            (bits.filter(|_| ahead.eat("]"))?, Type::VF)
        } else {
            scalar(ahead.take(|c| c != ',' && !c.is_whitespace()))?
        };
        self.0 = ahead.0;
        Some(Operand::new(Place::Immediate(bits), ty))
    }

    /// Reads what follows the operands, and tells whether a group is named.
    fn notes(&mut self, inst: &mut Inst) -> Parse<bool> {
        let mut has_group = false;
        loop {
            self.skip_spaces();
            let start = Cursor(self.0);
            match self.take(|c| c.is_ascii_alphabetic() || c == '{') {
                "" if self.0.is_empty() => return Ok(has_group),
                "NoMask" => inst.no_mask = true,
                "NoSkip" => inst.no_skip = true,
                "NoMaskParams" => inst.message.no_mask_params = true,
                "group" => {
                    let fits =
                        |&group: &u8| group < 32 && (inst.no_mask || group + inst.lanes <= 32);
                    (inst.group, has_group) =
                        (self.number_if("a group within 32 lanes", fits)?, true);
                }
                "Desc" => inst.message.desc = self.descriptor()?,
                "ExDesc" => inst.message.ex_desc = self.descriptor()?,
                "{" => self.waits(inst)?,
                _ => return start.expected("the end of the instruction"),
            }
        }
    }

    fn descriptor(&mut self) -> Parse<u32> {
        self.skip_spaces();
        self.expect("0x")?;
        self.token("a descriptor", |c| c.is_ascii_hexdigit(), |it| u32::from_str_radix(it, 16).ok())
    }

    fn waits(&mut self, inst: &mut Inst) -> Parse<()> {
        if self.eat_word("@") {
            let distance = self.number_if("a distance up to 7", |&it| it < 8)?;
            inst.swsb.distance = (distance > 0).then_some(distance);
        }
        if self.eat_word("$") {
            let token = self.number_if("a token up to 15", |&it| it < 16)?;
            let waits = [(".dst", Mode::Results), (".src", Mode::Sources)];
            let wait = waits.into_iter().find(|(suffix, _)| self.eat(suffix));
            inst.swsb.token = Some((token, wait.map_or(Mode::Set, |(_, wait)| wait)));
        }
        self.skip_spaces();
        self.expect("}")
    }
}

/// The bits and type of an immediate such as `-1.5f` or `7uw`.
fn scalar(text: &str) -> Option<(u64, Type)> {
    use Type::*;
    [UV, V, HF, DF, F, UW, W, UQ, Q, UD, D].into_iter().find_map(|ty| {
        let digits = text.strip_suffix(ty.suffix())?;
        let bits = match ty {
            UV | V => u32::from_str_radix(digits, 16).ok()?.into(),
            HF | F => digits.parse::<f32>().ok()?.to_bits().into(),
            DF => digits.parse::<f64>().ok()?.to_bits(),
            UW => digits.parse::<u16>().ok()?.into(),
            W => (digits.parse::<i16>().ok()? as u16).into(),
            UD => digits.parse::<u32>().ok()?.into(),
            D => (digits.parse::<i32>().ok()? as u32).into(),
            Q => digits.parse::<i64>().ok()? as u64,
            _ => digits.parse().ok()?,
        };
        Some((bits, ty))
    })
}
