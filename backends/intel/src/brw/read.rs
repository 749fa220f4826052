//! Reads a listing, and works out what Mesa does not print: the dispatch width, the bytes that each
//! operand covers, and the sizes of the virtual registers.

use std::collections::HashMap;

use super::parse::{self, Fault, Line};
use super::{Inst, Op, Operand, Place, Program, REGISTER_BYTES, REGISTERS, Region, Stage};

/// The most instructions of a program. The largest in shader-db has fewer than 10,000.
const MAX_INSTS: usize = 200_000;

/// Whether a listing was printed before register allocation or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Virtual,
    /// `v7` is then g7.
    Allocated,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("{line}: {cause}")]
    Malformed { line: usize, cause: String },
    /// It is a listing, but of what Gen12 does not have.
    #[error("{0}")]
    Unsupported(String),
}

fn malformed<T>(line: usize, cause: impl Into<String>) -> Result<T, ReadError> {
    Err(ReadError::Malformed { line, cause: cause.into() })
}

/// Reads one program. If no `shader:` line names its stage, it is a fragment shader.
///
/// Blocks follow from the control flow, so `START` and `END` lines are not needed.
pub fn read(text: &str, form: Form) -> Result<Program, ReadError> {
    let mut stage = Stage::Fragment;
    let mut lines: Vec<(usize, Line)> = Vec::new();
    for (text, number) in text.lines().map(str::trim).zip(1..) {
        if let Some(name) = text.strip_prefix("shader: MESA_SHADER_") {
            let known = Stage::ALL.into_iter().find(|stage| stage.name() == name);
            stage = known.ok_or_else(|| ReadError::Unsupported(format!("the stage {name:.40}")))?;
        } else if !is_remark(text) {
            if lines.len() == MAX_INSTS {
                return malformed(number, format!("there are more than {MAX_INSTS} instructions"));
            }
            match parse::line(without_pressure(text)) {
                Ok(line) => lines.push((number, line)),
                Err(Fault::Malformed(cause)) => return malformed(number, cause),
                Err(Fault::Opcode(name)) => {
                    return Err(ReadError::Unsupported(format!("the opcode `{name}`")));
                }
            }
        }
    }
    if !lines.iter().any(|(_, line)| line.inst.message.eot) {
        let last = text.lines().count().max(1);
        return malformed(last, "no message ends the thread: is the listing cut short?");
    }
    let width = width(&lines)?;
    measure(&mut lines, form)?;
    let sizes = if form == Form::Virtual { sizes(&mut lines) } else { Vec::new() };
    let (numbers, insts): (Vec<_>, _) = lines.into_iter().map(|(at, line)| (at, line.inst)).unzip();
    match Program::new(stage, width, insts, sizes) {
        Ok(program) if form == Form::Virtual => Ok(program.numbered()),
        Ok(program) => Ok(program),
        Err(error) => malformed(numbers[error.index], error.to_string()),
    }
}

fn is_remark(text: &str) -> bool {
    text.is_empty()
        || ["START B", "END B", "Maximum ", "#", "//"].iter().any(|it| text.starts_with(it))
}

fn without_pressure(text: &str) -> &str {
    let column = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    column.filter(|(count, _)| count.trim().parse::<u32>().is_ok()).map_or(text, |(_, rest)| rest)
}

/// The dispatch width: that of the instructions that name no group.
fn width(lines: &[(usize, Line)]) -> Result<u8, ReadError> {
    let mut full = lines.iter().filter(|(_, line)| !line.has_group);
    let Some((first, Line { inst: Inst { lanes: width, .. }, .. })) = full.next() else {
        // Every instruction is narrower than the thread, or has its mask off.
        let insts = || lines.iter().map(|(_, line)| &line.inst);
        let reach = insts().filter(|it| !it.no_mask).map(|it| it.group + it.lanes).max();
        let fits = |&width: &u8| Some(width) >= reach && insts().all(|it| it.lanes != width);
        return Ok([8, 16].into_iter().find(fits).unwrap_or(32));
    };
    if *width < 8 {
        return malformed(*first, "an instruction of fewer than 8 lanes must name its group");
    }
    if let Some((number, _)) = full.find(|(_, line)| line.inst.lanes != *width) {
        return malformed(
            *number,
            format!("no group is named, but line {first} makes this SIMD{width}"),
        );
    }
    let is_outside = |inst: &Inst| !inst.no_mask && inst.group + inst.lanes > *width;
    match lines.iter().find(|(_, line)| is_outside(&line.inst)) {
        Some((number, _)) => {
            malformed(*number, format!("it has lanes beyond the thread's {width}"))
        }
        None => Ok(*width),
    }
}

/// Gives each operand its size, and after allocation its place in the file.
fn measure(lines: &mut [(usize, Line)], form: Form) -> Result<(), ReadError> {
    // A descriptor that is computed gets its lengths from the immediate of an `or` or `mov`.
    let mut descriptors = HashMap::new();
    for (number, Line { inst, .. }) in lines {
        if let Err(cause) = check_shape(inst) {
            return malformed(*number, cause);
        }
        if let (Place::Address(_), Some(Place::Immediate(bits))) =
            (inst.dst.place, inst.srcs.last().map(|src| src.place))
        {
            descriptors.insert((inst.dst.place, inst.dst.offset), bits);
        }
        let written = match (inst.op, inst.srcs.first()) {
            _ if matches!(inst.dst.place, Place::Absent | Place::Null) => 0,
            (Op::Send, Some(desc)) => {
                let bits = match (desc.place, descriptors.get(&(desc.place, desc.offset))) {
                    (Place::Immediate(bits), _) | (_, Some(&bits)) => bits,
                    _ => return malformed(*number, "nothing sets the length of the result"),
                };
                (bits >> 20 & 0x1f) as usize * REGISTER_BYTES
            }
            // Its lanes say nothing of its size, so only its first register is certain.
            (Op::Undef, _) => REGISTER_BYTES - usize::from(inst.dst.offset) % REGISTER_BYTES,
            _ => inst.dst.span(inst.lanes),
        };
        let read: Vec<_> = (0..inst.srcs.len()).map(|index| inst.bytes_read(index)).collect();
        for (operand, size) in inst.operands_mut().zip([written].into_iter().chain(read)) {
            if matches!(operand.place, Place::Absent | Place::Null | Place::Immediate(_)) {
                continue;
            }
            let mut offset = usize::from(operand.offset);
            if let (Form::Allocated, Place::Virtual(register)) = (form, operand.place) {
                offset += register as usize * REGISTER_BYTES;
                operand.place = Place::Grf;
            }
            if offset.saturating_add(size) > REGISTERS * REGISTER_BYTES {
                return malformed(*number, format!("an operand runs past {REGISTERS} registers"));
            }
            (operand.offset, operand.size) = (offset as u16, size as u16);
        }
    }
    Ok(())
}

/// Checks what later passes take for granted of an instruction.
fn check_shape(inst: &Inst) -> Result<(), &'static str> {
    let Inst { op, dst, srcs, message, .. } = inst;
    let has_rows = |it: &Operand| it.region != Region::strided(it.region.vertical);
    Err(match op {
        _ if matches!(dst.place, Place::Immediate(_)) || dst.negate || dst.abs => {
            "the result must be a plain register"
        }
        _ if has_rows(dst)
            || srcs.iter().any(|it| matches!(it.place, Place::Virtual(_)) && has_rows(it)) =>
        {
            "only a physical source has a region with rows"
        }
        _ if op.is_control_flow() && inst.operands().any(Operand::is_register) => {
            "control flow takes no register"
        }
        Op::Send if message.mlen == 0 || !srcs[2].is_register() => {
            "a message needs a first payload, with its `mlen`"
        }
        Op::Send if message.ex_mlen > 0 && !srcs[3].is_register() => {
            "`ex_mlen` is given, but no second payload"
        }
        Op::Broadcast | Op::MovIndirect if !matches!(srcs[2].place, Place::Immediate(1..)) => {
            "the last source must be a length in bytes"
        }
        _ if *op != Op::Send && message.eot => "only a `send` can end the thread",
        _ => return Ok(()),
    })
}

/// The size of each virtual register: as far as any operand reaches. Also widens each `undef` that
/// has no offset to all of its register.
fn sizes(lines: &mut [(usize, Line)]) -> Vec<u8> {
    let mut sizes: Vec<u8> = Vec::new();
    for operand in lines.iter().flat_map(|(_, line)| line.inst.operands()) {
        if let Place::Virtual(number) = operand.place {
            let number = number as usize;
            sizes.resize(sizes.len().max(number + 1), 1);
            sizes[number] = sizes[number].max(operand.registers().end as u8);
        }
    }
    for (_, Line { inst, is_whole, .. }) in lines {
        if let (Op::Undef, Place::Virtual(number), true) = (inst.op, inst.dst.place, *is_whole) {
            inst.dst.size = u16::from(sizes[number as usize]) * REGISTER_BYTES as u16;
        }
    }
    sizes
}
