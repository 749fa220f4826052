//! Gives the shared values their registers, in the same way whichever allocator is measured.
//!
//! A wave runs both arms of a divergent branch, so a shared value is live in code that no thread
//! which reads it runs. Its live range is therefore one interval of the listing, stretched over the
//! loops that it enters, and the intervals make a Problem of one block. An edit there would hold on
//! only some paths, so an answer counts only if it has none.
//!
//! Afterwards no operand is a shared value, and the only meta instructions that write shared
//! registers are inputs. The others have become moves, or nothing.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use rabench_allocators::{self as contract, ProblemBuilder, RegSet, Registry, Tier};

use crate::ir3::{Instruction, Kind, Name, Opcode, Operand, Program, Register, Serial};

const TOO_MANY: &str = "more shared values than fit their registers without moves";
/// Bounds the work of stretching intervals over loops.
const MOST_VARIABLES: usize = 1 << 13;

/// The error names what is not supported.
pub fn check(program: &Program) -> Result<(), String> {
    assign(program).map(drop)
}

pub fn assign(program: &Program) -> Result<Cow<'_, Program>, String> {
    if !program.instructions().flat_map(|inst| &inst.results).any(is_shared_value) {
        return Ok(Cow::Borrowed(program));
    }
    let mut program = program.clone();
    let mut lowering = Lowering {
        fresh: Box::new(program.fresh_serials()),
        places: HashMap::new(),
        variables: Vec::new(),
        copies: HashMap::new(),
    };
    lowering.lower(&mut program)?;
    let Lowering { places, mut variables, .. } = lowering;
    if variables.len() > MOST_VARIABLES {
        return Err(format!("more than {MOST_VARIABLES} shared values"));
    }
    measure(&program, &places, &mut variables);
    let bases = solve(&variables).ok_or(TOO_MANY)?;
    for operand in program.instructions_mut().flat_map(Instruction::operands_mut) {
        if let Some(&(variable, offset)) = operand.name().and_then(|name| places.get(&name)) {
            let first = bases[variable] << usize::from(operand.is_half);
            operand.kind = Kind::Register(Register(Register::SHARED.start).plus(first + offset));
        }
    }
    Ok(Cow::Owned(program))
}

fn is_shared_value(operand: &Operand) -> bool {
    matches!(operand.kind, Kind::Value { is_shared: true, .. })
}

/// Consecutive shared registers. A phi's are written in each predecessor.
struct Variable {
    width: usize,
    is_half: bool,
    /// The first and the last instruction that need it, counted through the listing.
    interval: Option<(usize, usize)>,
}

struct Lowering {
    fresh: Box<dyn FnMut() -> Serial>,
    /// Each value's variable, and where in it the value starts.
    places: HashMap<Name, (usize, usize)>,
    variables: Vec<Variable>,
    /// What the results of parallel copies stand for.
    copies: HashMap<Name, Operand>,
}

impl Lowering {
    fn lower(&mut self, program: &mut Program) -> Result<(), String> {
        // By block: the moves that its successor's phis need.
        let mut phi_moves = vec![Vec::new(); program.blocks.len()];
        for block in &mut program.blocks {
            for inst in std::mem::take(&mut block.instructions) {
                if inst.opcode == Opcode::Phi && is_shared_value(&inst.results[0]) {
                    if inst.results[0].width() > 1 {
                        return Err("a phi of shared vectors".to_owned());
                    }
                    self.define(&inst.results[0]);
                    for (from, source) in block.predecessors.iter().zip(&inst.sources) {
                        phi_moves[from.index()].push((inst.results[0], *source));
                    }
                } else {
                    self.instruction(inst, &mut block.instructions);
                }
            }
        }
        for (block, moves) in program.blocks.iter_mut().zip(phi_moves) {
            let terminator = block.instructions.pop();
            self.parallel(&moves, &mut block.instructions);
            block.instructions.extend(terminator);
        }
        Ok(())
    }

    fn instruction(&mut self, mut inst: Instruction, code: &mut Vec<Instruction>) {
        inst.sources.iter_mut().for_each(|source| *source = self.resolve(source));
        let result = inst.results.first().copied().filter(is_shared_value);
        match (inst.opcode, result) {
            (Opcode::ParallelCopy, _) => {
                let pairs = inst.results.iter().copied().zip(inst.sources.iter().copied());
                let (shared, own): (Vec<_>, Vec<_>) =
                    pairs.partition(|(result, _)| is_shared_value(result));
                self.copies.extend(
                    shared.iter().filter_map(|(result, source)| Some((result.name()?, *source))),
                );
                (inst.results, inst.sources) = own.into_iter().unzip();
                code.push(inst);
            }
            (Opcode::Split, Some(result)) => match self.place(&inst.sources[0]) {
                Some((variable, start)) => {
                    self.alias(&result, (variable, start + inst.offset as usize))
                }
                // The source was a copy of something else.
                None => {
                    let part = Operand::value((self.fresh)(), result.is_half, false);
                    inst.results[0] = part;
                    code.push(inst);
                    self.copies.extend(result.name().map(|name| (name, part)));
                }
            },
            (Opcode::Collect, Some(result)) => {
                let variable = self.define(&result);
                for (offset, source) in inst.sources.iter().enumerate() {
                    let part = Operand::value((self.fresh)(), result.is_half, true);
                    self.alias(&part, (variable, offset));
                    self.copy(part, *source, code);
                }
            }
            _ => {
                for result in inst.results.iter().filter(|result| is_shared_value(result)) {
                    self.define(result);
                }
                code.push(inst);
            }
        }
    }

    /// A source that another of the moves overwrites is saved first.
    fn parallel(&mut self, moves: &[(Operand, Operand)], code: &mut Vec<Instruction>) {
        let written: HashSet<_> = moves.iter().map(|(to, _)| self.place(to)).collect();
        let mut safe = Vec::new();
        for (to, from) in moves {
            let mut from = self.resolve(from);
            if self.place(&from) == self.place(to) {
                continue;
            } else if written.contains(&self.place(&from)) {
                let saved = Operand::value((self.fresh)(), to.is_half, true);
                self.define(&saved);
                self.copy(saved, std::mem::replace(&mut from, saved), code);
            }
            safe.push((*to, from));
        }
        safe.into_iter().for_each(|(to, from)| self.copy(to, from, code));
    }

    fn copy(&mut self, to: Operand, from: Operand, code: &mut Vec<Instruction>) {
        if from.kind != Kind::Undefined {
            let inst = Instruction::copy((self.fresh)(), to, Operand::new(from.kind, to.is_half));
            code.push(Instruction { is_edit: true, ..inst });
        }
    }

    fn resolve(&self, source: &Operand) -> Operand {
        let copied = source.name().and_then(|name| self.copies.get(&name));
        Operand { kind: copied.unwrap_or(source).kind, ..*source }
    }

    fn define(&mut self, result: &Operand) -> usize {
        self.alias(result, (self.variables.len(), 0));
        self.variables.push(Variable {
            width: result.width(),
            is_half: result.is_half,
            interval: None,
        });
        self.variables.len() - 1
    }

    fn alias(&mut self, result: &Operand, place: (usize, usize)) {
        self.places.extend(result.name().map(|name| (name, place)));
    }

    fn place(&self, operand: &Operand) -> Option<(usize, usize)> {
        self.places.get(&operand.name()?).copied()
    }
}

fn measure(program: &Program, places: &HashMap<Name, (usize, usize)>, variables: &mut [Variable]) {
    let (mut position, mut starts) = (0, Vec::new());
    for (index, block) in program.blocks.iter().enumerate() {
        starts.push(position + 1);
        for inst in &block.instructions {
            // The inputs all come at once.
            position += usize::from(!inst.opcode.is_input());
            for (variable, _) in inst.operands().filter_map(|it| places.get(&it.name()?)) {
                variables[*variable].interval.get_or_insert((position, position)).1 = position;
            }
        }
        let successors = block.successors.iter().chain(&block.physical_successors);
        for header in successors.filter(|to| to.index() <= index) {
            let start = starts[header.index()];
            let intervals = variables.iter_mut().filter_map(|variable| variable.interval.as_mut());
            intervals.filter(|it| it.0 < start && start <= it.1).for_each(|it| it.1 = position);
        }
    }
}

/// The first register of each variable, counted from the first shared one.
fn solve(variables: &[Variable]) -> Option<Vec<usize>> {
    let count = Register::SHARED.len();
    let mut builder =
        ProblemBuilder::new(&[Tier { allowed: RegSet::range(0..count), may_spill: false }]);
    // A half takes a whole register, of those whose halves have names.
    let low = builder.class(RegSet::range(0..count / 2));
    builder.block(0);
    // At each position, the intervals that end there come before those that start, and those that
    // do both come last.
    let mut events = Vec::new();
    for (index, variable) in variables.iter().enumerate() {
        if let Some((first, last)) = variable.interval {
            events.extend([(first, 1, index), (last, if first == last { 2 } else { 0 }, index)]);
        }
    }
    events.sort_unstable();
    let mut operands = vec![None; variables.len()];
    for &(_, _, index) in &events {
        let Variable { width, is_half, .. } = variables[index];
        if let Some(operand) = operands[index] {
            builder.inst(&[operand], &[]);
        } else {
            let operand =
                contract::Operand::new(builder.result(width.div_ceil(1 + usize::from(is_half))));
            let operand = if is_half { operand.within(low) } else { operand };
            builder.inst(&[], &[*operands[index].insert(operand)]);
        }
    }
    builder.branch(&[], &[]);
    let problem = builder.finish();
    let factory = Registry::builtin().resolve("linear-scan").expect("it is built in");
    let allocation = factory.instantiate().expect("it has no options").allocate(&problem).ok()?;
    debug_assert!(contract::check(&problem, &allocation).is_ok());
    let mut bases = vec![0; variables.len()];
    for (&(_, _, index), reg) in events.iter().zip(&allocation.registers) {
        bases[index] = reg.index();
    }
    allocation.edits.is_empty().then_some(bases)
}
