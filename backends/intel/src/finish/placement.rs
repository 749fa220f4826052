//! Checks what the hardware asks of where one instruction's operands lie.
//!
//! A result that overlaps a source in a harmful way is left to the machine, since the program may
//! ask for an overlap, or not care what it reads.

use rabench_backend::dataflow::checking::require;

use crate::brw::{FIRST_EOT_REGISTER, Inst, Op, Place, Program, REGISTERS};

pub(super) fn check(program: &Program) -> Result<(), String> {
    program.insts().try_for_each(|inst| check_one(inst).map_err(|rule| format!("`{inst}` {rule}")))
}

fn check_one(inst: &Inst) -> Result<(), &'static str> {
    for operand in inst.operands() {
        require(!matches!(operand.place, Place::Virtual(_)), "has a virtual register")?;
        require(operand.registers().end <= REGISTERS, "reaches past the register file")?;
    }
    if inst.op != Op::Send {
        return Ok(());
    }
    let [first, second] = [2, 3].map(|payload| inst.srcs[payload].registers());
    let are_apart = first.end <= second.start || second.end <= first.start;
    require(are_apart, "has payloads that overlap")?;
    let is_at_the_top = first.chain(second).all(|register| register >= FIRST_EOT_REGISTER);
    require(is_at_the_top || !inst.message.eot, "ends the thread from below g112")
}
