//! Checks that one clause can be encoded: units, ports, passthroughs, constants and its message.

use rabench_allocators::RegSet;
use rabench_mali_ir::ir::{Instruction, Operand, Registers, Stage};
use smallvec::SmallVec;

use super::{Footprint, Rule, disjoint, require};
use crate::bifrost::isa;
use crate::bifrost::schedule::{Clause, Constant, ScheduledBlock, Slot, Tuple};

type Inst = Instruction<Registers>;

/// What the tuples so far leave to the next.
#[derive(Default)]
struct Earlier {
    previous: Tuple,
    previous_results: RegSet,
    has_message: bool,
    staging: RegSet,
    flushes_to_zero: Option<bool>,
}

pub(super) fn check(block: &ScheduledBlock, clause: &Clause, stage: Stage) -> Result<(), Rule> {
    let tuples = clause.tuples.len();
    require((1..=isa::CLAUSE_TUPLES).contains(&tuples), Rule::TupleCount)?;
    require(tuples + clause.constants.len() <= isa::CLAUSE_SIZE, Rule::ClauseSize)?;
    let offset_first =
        clause.constants.first().is_some_and(|c| c.contains(&Constant::BranchOffset));
    require(!(offset_first && isa::first_constant_is_absolute(tuples)), Rule::OffsetPlace)?;

    let mut earlier = Earlier::default();
    for (index, tuple) in clause.tuples.iter().enumerate() {
        let (fma, add) = (block.instruction(tuple.fma), block.instruction(tuple.add));
        let slots = [fma.as_deref(), add.as_deref()];
        let prints = slots.map(|inst| inst.map(Footprint::of).unwrap_or_default());
        check_units(tuple, slots)?;
        for (inst, print) in slots.into_iter().zip(&prints) {
            let Some(inst) = inst else { continue };
            require(index + 1 == tuples || !inst.info().clause_last, Rule::ClauseLast)?;
            check_operands(inst, print)?;
            earlier.admit(inst, print)?;
        }
        check_passthroughs(slots, prints[0].results, earlier.previous_results)?;
        check_ports(tuple, slots, &prints, &earlier)?;
        check_uniforms(slots, &clause.constants)?;
        earlier.previous = *tuple;
        earlier.previous_results = prints[0].results | prints[1].results;
    }
    require(earlier.previous.write_back.len() <= 1, Rule::LastTupleWrites)?;
    block.message(clause).map_or(Ok(()), |message| check_header(clause, message, stage))
}

impl Earlier {
    fn admit(&mut self, inst: &Inst, print: &Footprint) -> Result<(), Rule> {
        if isa::is_message(inst.opcode) {
            require(!std::mem::replace(&mut self.has_message, true), Rule::OneMessage)?;
        }
        let touched = print.sources() | print.destinations();
        require(disjoint(touched, self.staging), Rule::StagingTouched)?;
        self.staging |= print.staging_reads | print.staging_results;
        let mode = isa::flushes_to_zero(inst);
        require(*self.flushes_to_zero.get_or_insert(mode) == mode, Rule::FlushMode)
    }
}

fn check_units(tuple: &Tuple, [fma, add]: [Option<&Inst>; 2]) -> Result<(), Rule> {
    require(fma.is_none_or(isa::fits_fma) && add.is_none_or(isa::fits_add), Rule::Unit)?;
    let halves_agree = (tuple.fma == Slot::FirstHalf) == add.is_some_and(isa::fills_tuple);
    require(halves_agree && tuple.add != Slot::FirstHalf, Rule::BothSlots)
}

fn check_operands(inst: &Inst, print: &Footprint) -> Result<(), Rule> {
    let highest = (print.sources() | print.destinations()).last();
    require(highest.is_none_or(|reg| reg.index() < isa::REGISTERS), Rule::RegisterRange)?;
    for (index, source) in inst.sources.iter().enumerate() {
        if !inst.is_staging_source(index) {
            continue;
        }
        // A clause's header names one staging register, for reading and writing alike.
        let result = inst.results.first().filter(|_| inst.info().writes_staging);
        let is_encodable = match source.operand {
            Operand::Variable(Registers { base, .. }) => {
                result.is_none_or(|result| result.base == base)
            }
            Operand::Null | Operand::DontCare => true,
            _ => false,
        };
        require(is_encodable, Rule::StagingSource)?;
    }
    Ok(())
}

fn check_passthroughs(
    [fma, add]: [Option<&Inst>; 2],
    fma_results: RegSet,
    previous_results: RegSet,
) -> Result<(), Rule> {
    for (inst, beside) in [(fma, RegSet::EMPTY), (add, fma_results)] {
        let Some(inst) = inst else { continue };
        for index in 0..inst.sources.len() {
            let registers = inst.source_registers(index);
            if !disjoint(registers, beside) {
                require(isa::takes_fma_result(inst, index), Rule::FmaPassthrough)?;
            } else if !disjoint(registers, previous_results) {
                require(isa::takes_previous_result(inst.opcode, index), Rule::PreviousPassthrough)?;
            }
        }
    }
    Ok(())
}

fn check_ports(
    tuple: &Tuple,
    [fma, add]: [Option<&Inst>; 2],
    [fma_print, add_print]: &[Footprint; 2],
    earlier: &Earlier,
) -> Result<(), Rule> {
    let reads = fma_print.reads | add_print.reads;
    let is_relayed = (fma.is_none() || add.is_none())
        && matches!(earlier.previous.add, Slot::Relay(reg) if reads.contains(reg));
    require(reads.len() <= isa::READ_PORTS + usize::from(is_relayed), Rule::ReadPorts)?;
    let ports = earlier.previous.write_back.len() + (reads - earlier.previous_results).len();
    require(ports <= isa::PORTS, Rule::SharedPorts)?;

    let always = add.filter(|inst| isa::always_writes(inst.opcode));
    let required = always.map_or(RegSet::EMPTY, |_| add_print.destinations());
    let allowed = required | fma_print.results | add_print.results;
    require(
        ((required - tuple.write_back) | (tuple.write_back - allowed)).is_empty(),
        Rule::WriteBack,
    )
}

fn check_uniforms([fma, add]: [Option<&Inst>; 2], pairs: &[[Constant; 2]]) -> Result<(), Rule> {
    let mut slots = SmallVec::<[Operand<Registers>; 4]>::new();
    let mut words = SmallVec::<[Constant; 4]>::new();
    for (inst, in_fma) in [(fma, true), (add, false)] {
        let Some(inst) = inst else { continue };
        let offset = inst.target.and(inst.sources.len().checked_sub(1));
        for (index, source) in inst.sources.iter().enumerate() {
            match source.operand {
                Operand::Uniform { slot, .. } => {
                    add_once(&mut slots, Operand::Uniform { slot, high: false });
                }
                Operand::Special { slot, .. } => {
                    add_once(&mut slots, Operand::Special { slot, high: false });
                }
                Operand::Constant(_) if offset == Some(index) => words.push(Constant::BranchOffset),
                Operand::Constant(0) if in_fma && isa::has_free_zero(inst.opcode) => {}
                Operand::Constant(bits) => add_once(&mut words, Constant::Bits(bits)),
                _ => {}
            }
        }
    }
    require(2 * slots.len() + words.len() <= 2, Rule::Uniforms)?;
    let is_served = words.iter().all(|&word| word == Constant::Bits(0))
        || pairs.iter().any(|pair| words.iter().all(|word| pair.contains(word)));
    require(is_served, Rule::ConstantMissing)
}

fn add_once<T: PartialEq>(set: &mut SmallVec<[T; 4]>, member: T) {
    if !set.contains(&member) {
        set.push(member);
    }
}

fn check_header(
    clause: &Clause,
    message: &Instruction<Registers>,
    stage: Stage,
) -> Result<(), Rule> {
    let is_general = clause.slot < isa::DEPTH_SLOT;
    require(
        isa::fixed_slot(message.opcode).map_or(is_general, |slot| slot == clause.slot),
        Rule::Slot,
    )?;
    require(isa::fixed_waits(message, stage) & !clause.waits == 0, Rule::FixedWait)
}
