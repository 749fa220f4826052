//! Takes a program as Mesa's allocator left it, in place of one of our allocators' answers.
//!
//! Mesa adds copies, spills and fills, drops the loads of constants that its spiller repeats, and
//! keeps all else in order. Its listing on registers has no serials, so the instructions first pair
//! off with the program's. That restores their dependencies, and gives an Allocation for the checker.

use std::collections::HashMap;

use rabench_allocators::{Allocation, Edit, Problem, Reg, RegSet, Size, Slot, Word};
use rabench_backend::cfg::BlockId;
use rabench_backend::{DriverListing, Usage};

use super::{Posed, groups};
use crate::ir3::{
    Block, Category, Instruction, Kind, Opcode, Operand, Program, Register, Serial, read,
};

/// How many moves in a row the driver is taken to drop at most. It bounds the search.
const MOST_DROPPED: usize = 1024;

/// The driver's program, and what it amounts to.
pub struct Adoption {
    pub program: Program,
    pub usage: Usage,
    pub allocation: Option<Allocation>,
}

/// `own` is the program that was posed, before its shared values got registers.
pub fn adopt(own: &Program, posed: &Posed, listing: &DriverListing) -> Result<Adoption, String> {
    // Posing has used up serials too, and none of the driver's additions may pass for one of its.
    let (mut ours, mut posings) = (own.fresh_serials(), posed.skeleton.fresh_serials());
    let program = identify(own, listing, || ours().max(posings()))
        .map_err(|error| format!("in the driver's listing, at line {error}"))?;
    let words = posed.constants.iter().map(|(&word, &source)| (source, word)).collect();
    let adopter = Adopter { posed, words };

    let (mut edits, mut registers) = (Vec::new(), RegSet::EMPTY);
    for (block, id) in program.blocks.iter().zip(posed.problem.blocks()) {
        for inst in &block.instructions {
            for operand in inst.operands() {
                registers |= general(operand)
                    .map_or(RegSet::EMPTY, |base| operand.size().span(base, operand.width()));
            }
            edits.extend(
                adopter
                    .as_edit(inst)
                    .map(|(edit, size)| (posed.problem.loop_depth(id), edit, size)),
            );
        }
    }
    let tiers = posed.problem.tiers();
    let holds = |tier: usize| (registers - tiers[tier].allowed).is_empty();
    let tier = (0..tiers.len()).find(|&tier| holds(tier)).ok_or_else(|| {
        let last = registers.last().map_or(0, |reg| reg.0.into());
        format!("the driver uses {}, which is outside the budget", Register(last))
    })?;
    // Mesa can put the address of its spills in any register, and ours are always in the last.
    let spills =
        edits.iter().any(|(_, edit, _)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. }));
    let checked_tier =
        Some(if spills { tiers.len() - 1 } else { tier }).filter(|&tier| holds(tier));
    let allocation = checked_tier.and_then(|tier| adopter.recover(&program, tier, spills));
    Ok(Adoption { program, usage: Usage { tier, registers, edits, recomputes: 0 }, allocation })
}

/// Reads the driver's listing, and gives each of `own`'s instructions in it what `own` knows of it.
fn identify(
    own: &Program,
    listing: &DriverListing,
    mut fresh: impl FnMut() -> Serial,
) -> Result<Program, read::Error> {
    let read::Listed { mut program, lines, .. } =
        read::section(own.stage, &listing.text, listing.first_line)?;
    fn edges(block: &Block) -> [&[BlockId]; 4] {
        [
            &block.successors,
            &block.predecessors,
            &block.physical_successors,
            &block.physical_predecessors,
        ]
    }
    if !own.blocks.iter().map(edges).eq(program.blocks.iter().map(edges)) {
        return Err(read::Error {
            line: listing.first_line,
            cause: "its blocks are not the program's".to_owned(),
        });
    }

    for ((own, theirs), lines) in own.blocks.iter().zip(&mut program.blocks).zip(lines) {
        pair(own, theirs, &mut fresh)
            .map_err(|(index, cause)| read::Error { line: lines[index], cause })?;
    }
    Ok(Program { workgroup: own.workgroup, ..program })
}

/// The error has the line of the block that is at fault, counted from its label.
fn pair(
    own: &Block,
    theirs: &mut Block,
    fresh: &mut impl FnMut() -> Serial,
) -> Result<(), (usize, String)> {
    let has_code =
        |inst: &&Instruction| inst.opcode.is_input() || inst.opcode.category() != Category::Meta;
    let own: Vec<_> = own.instructions.iter().filter(has_code).collect();
    let mut rest = &own[..];
    for (line, inst) in (1..).zip(&mut theirs.instructions) {
        let is_added = inst.is_edit
            && inst.link.is_none()
            && inst.results.iter().all(|it| general(it).is_some() || it.is_shared());
        let reach = rest.iter().take(MOST_DROPPED).take_while(|own| own.is_copy()).count() + 1;
        let found = rest.iter().take(reach).position(|own| is_same(own, inst));
        match found.filter(|_| !is_added) {
            Some(position) => {
                restore(rest[position], inst);
                rest = &rest[position + 1..];
            }
            None if can_be_added(inst) => {
                (inst.serial, inst.link, inst.is_edit) = (fresh(), None, true);
                inst.after.clear();
            }
            None => return Err((line, format!("`{inst}` is not the program's next instruction"))),
        }
        let is_placed = |it: &Operand| {
            it.name().is_none()
                && it.register().is_none_or(|base| {
                    let last = base.plus(it.width() - 1);
                    it.width() <= Problem::MAX_WIDE_WIDTH
                        && (base.is_general(), base.is_shared())
                            == (last.is_general(), last.is_shared())
                })
        };
        if !inst.operands().all(is_placed) || inst.nops > 0 || inst.target.is_some() {
            return Err((line, format!("`{inst}` is not as `ir3_lower_copies` leaves it")));
        }
    }
    if let Some(missing) = rest.first() {
        return Err((0, format!("this block lacks `{missing}`")));
    }
    match theirs.instructions.last().is_some_and(Instruction::is_terminator) {
        true => Ok(()),
        false => Err((0, "this block goes on after its end".to_owned())),
    }
}

/// Whether `theirs` can be `own` on registers.
fn is_same(own: &Instruction, theirs: &Instruction) -> bool {
    let is_alike = |(own, theirs): (&Operand, &Operand)| {
        let is_placed = match (own.kind, theirs.kind) {
            (Kind::Value { element: Some(element), .. }, Kind::Indexed { size, .. }) => {
                element.is_indexed && element.size == size
            }
            (Kind::Value { .. } | Kind::Undefined, Kind::Register(it)) => {
                it.is_general() || it.is_shared()
            }
            (own, theirs) => own == theirs,
        };
        is_placed
            && (own.is_half, own.mask, own.modifiers)
                == (theirs.is_half, theirs.mask, theirs.modifiers)
    };
    let shape =
        |it: &Instruction| (it.opcode, it.flags, it.repeat, it.results.len(), it.sources.len());
    shape(own) == shape(theirs)
        && (&own.suffix, &own.attributes) == (&theirs.suffix, &theirs.attributes)
        && own.operands().zip(theirs.operands()).all(is_alike)
}

fn restore(own: &Instruction, theirs: &mut Instruction) {
    (theirs.serial, theirs.link, theirs.is_edit) = (own.serial, own.link, false);
    theirs.after.clone_from(&own.after);
    for (own, theirs) in own.operands().zip(theirs.operands_mut()) {
        match (own.element(), &mut theirs.kind) {
            // Mesa prints only the sum of the two.
            (Some(element), Kind::Indexed { base, offset, .. }) => {
                *base = Register((base.0 as i16 + *offset - element.offset).max(0) as u16);
                *offset = element.offset;
            }
            _ if own.kind == Kind::Undefined => theirs.kind = Kind::Undefined,
            _ => {}
        }
    }
}

/// Besides the four edits, Mesa reads halves that have no name with `cov` and `shr.b`, and swaps
/// shared registers with `xor.b`.
fn can_be_added(inst: &Instruction) -> bool {
    let sources = match inst.opcode {
        Opcode::Mov | Opcode::Cov => 1,
        Opcode::Swz | Opcode::ShrB | Opcode::XorB => 2,
        Opcode::Stp | Opcode::Ldp if inst.is_edit => 3,
        _ => return false,
    };
    inst.sources.len() == sources
        && inst.repeat == u8::from(inst.opcode == Opcode::Swz)
        && inst.results.iter().all(|result| result.register().is_some())
}

fn general(operand: &Operand) -> Option<Reg> {
    operand
        .register()
        .filter(|register| register.is_general())
        .map(|register| Reg(register.0 as u8))
}

struct Adopter<'a> {
    posed: &'a Posed,
    words: HashMap<Operand, Word>,
}

impl Adopter<'_> {
    /// The edit that `inst` carries out. The word of a constant that the Problem lacks is undefined.
    fn as_edit(&self, inst: &Instruction) -> Option<(Edit, Size)> {
        let direct = |it: &Operand| general(it).filter(|_| matches!(it.kind, Kind::Register(_)));
        let data = inst.results.first().or(inst.sources.get(1))?;
        let (reg, words) = (direct(data)?, data.width() as u8);
        let slot = |bytes: u32| Slot(bytes / data.component_bytes());
        let edit = match (inst.opcode, &inst.sources[..]) {
            (Opcode::Swz, [other, _]) => Edit::Swap(reg, direct(other)?),
            (Opcode::Stp, _) if inst.is_edit => {
                Edit::Spill { from: reg, to: slot(inst.offset), words }
            }
            (Opcode::Ldp, [_, Operand { kind: Kind::Immediate(bytes), .. }, _]) if inst.is_edit => {
                Edit::Fill { from: slot(*bytes), to: reg, words }
            }
            (_, [source, ..]) if inst.is_copy() => match source.kind {
                Kind::Constant(_) | Kind::Immediate(_) => {
                    let word = self.words.get(&Operand::new(source.kind, data.is_half));
                    Edit::Remat { word: word.copied().unwrap_or(Word::UNDEFINED), to: reg }
                }
                _ => Edit::Move { from: direct(source)?, to: reg },
            },
            _ => return None,
        };
        Some((edit, data.size()))
    }

    /// The Allocation that gives `program`, if the contract has one. It need not be right.
    fn recover(&self, program: &Program, tier: usize, spills: bool) -> Option<Allocation> {
        let Posed { problem, skeleton, .. } = self.posed;
        let mut allocation = Allocation::new(tier, Vec::new(), Vec::new());
        for ((own, theirs), id) in skeleton.blocks.iter().zip(&program.blocks).zip(problem.blocks())
        {
            let places = groups(own).zip(problem.insts(id));
            let mut own = places
                .flat_map(|(group, place)| group.iter().map(move |it| (it, place)))
                .filter(|(inst, _)| !is_among_shared(inst))
                .peekable();
            for inst in theirs.instructions.iter().filter(|inst| !is_among_shared(inst)) {
                if let Some((own, _)) = own.next_if(|(own, _)| own.serial == inst.serial) {
                    allocation.registers.extend(operands(own, inst)?);
                    continue;
                }
                match self.as_edit(inst)? {
                    // The address of the spills, which the Problem does not know of.
                    (Edit::Remat { word: Word::UNDEFINED, .. }, _)
                        if spills && inst.sources[0].kind == Kind::Immediate(0) => {}
                    (Edit::Remat { word: Word::UNDEFINED, .. }, _) => return None,
                    (edit, size) => allocation.push_edit(own.peek()?.1, edit, size),
                }
            }
        }
        // Past that, a spill's slot is in its base register.
        let is_far = |inst: &Instruction| {
            inst.is_edit
                && inst.opcode == Opcode::Stp
                && inst.offset + 64 >= crate::ir3::PRIVATE_REACH
        };
        let is_whole = allocation.registers.len() == problem.operand_count();
        (is_whole && !program.instructions().any(is_far)).then_some(allocation)
    }
}

/// Whether `inst` is a copy that only the allocation of shared registers is concerned with.
fn is_among_shared(inst: &Instruction) -> bool {
    inst.is_edit
        && inst.results.iter().any(Operand::is_shared)
        && inst.operands().all(|it| it.name().is_none() && general(it).is_none())
}

/// The register of each operand that `own` is posed with.
fn operands(own: &Instruction, theirs: &Instruction) -> Option<Vec<Reg>> {
    // Mesa lets a half live inside the register that it is cut from. The contract cannot say that.
    if let ([half], [whole, ..]) = (&theirs.results[..], &theirs.sources[..])
        && (&*theirs.suffix == ".u32u16" || matches!(theirs.opcode, Opcode::ShrB | Opcode::AshrB))
        && half.is_half
        && !whole.is_half
        && general(half).is_some_and(|reg| Some(Size::Half.register(reg)) == general(whole))
    {
        return None;
    }
    let has_ties = own.sources.len() == theirs.sources.len();
    let sources = theirs.sources.iter().filter(|source| has_ties || !source.is_tied());
    let pairs = own.operands().zip(sources.chain(&theirs.results));
    let unposed = if own.opcode.is_input() { own.sources.len() } else { 0 };
    pairs.skip(unposed).filter(|(own, _)| own.name().is_some()).map(|(_, it)| general(it)).collect()
}
