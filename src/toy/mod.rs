//! A made-up back end, which shares nothing with the real ones but the seam. That every command
//! works on it shows that the harness knows no opcode.
//!
//! A line of a `.toy` listing is `in`, `mix A B` or `out A`, where a number names an earlier line.

mod tests;

use std::collections::BTreeMap;
use std::fmt;

use rabench_allocators::{Allocation, Edit, Operand, Problem, ProblemBuilder, RegSet, Tier, Value};
use rabench_backend::pipeline::Pipeline;
use rabench_backend::reduce::{Reducible, Sites, Size, Step};
use rabench_backend::{Adversary, Backend, Error, Execution, File, Finished, Found, Labels};
use rabench_backend::{Metric, Pass, Settings, Share, Stages, Tally};

use crate::targets::{FileKinds, Target};

pub(crate) const TARGET: Target = Target {
    name: "toy",
    summary: "A made-up machine",
    budgets: 3..=8,
    files: FileKinds { listing: ".toy", archive: None, takes_sources: false },
    claims: |file| File::name(file.path).ends_with(".toy"),
    has_driver: false,
    computes_values: false,
    passes: || vec![&Pass::INPUT, &Pass::POSE, &Pass::ALLOCATE],
    build: |registers, settings| Pipeline::new(Toy { registers }, settings),
};

struct Toy {
    registers: usize,
}

/// The lines that each line reads: none for `in`, one for `out` and two for `mix`.
#[derive(Clone)]
struct Program(Vec<Vec<usize>>);

const NAMES: [&str; 3] = ["in", "out", "mix"];

fn is_output(sources: &[usize]) -> bool {
    sources.len() == 1
}

/// What line `line` gives. A wrong or swapped source changes it.
fn compute(line: usize, sources: impl Iterator<Item = u64>) -> u64 {
    sources.fold(line as u64 + 1, |hash, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

impl Program {
    fn parse(text: &str) -> Option<Self> {
        let line = |line: &str| {
            let (name, numbers) = line.split_once(' ').unwrap_or((line, ""));
            let sources = numbers.split_whitespace().map(|number| number.parse().ok());
            sources.collect::<Option<Vec<_>>>().filter(|all| NAMES.get(all.len()) == Some(&name))
        };
        let lines = text.lines().filter(|line| !line.starts_with("//"));
        Some(Self(lines.map(line).collect::<Option<_>>()?)).filter(Self::is_valid)
    }

    fn is_valid(&self) -> bool {
        let is_value = |source: usize, reader| source < reader && !is_output(&self.0[source]);
        self.0.iter().enumerate().all(|(line, all)| all.iter().all(|&it| is_value(it, line)))
    }

    /// Takes `inputs` words, mixes each with one that `seed` picks, and puts the mixtures out.
    fn mixing(inputs: usize, seed: u64) -> Self {
        let partner = |word| compute(word, [seed].into_iter()) as usize % inputs;
        let mixes = (0..inputs).map(|word| vec![word, partner(word)]);
        let outputs = (inputs..2 * inputs).map(|mixture| vec![mixture]);
        Self(vec![Vec::new(); inputs].into_iter().chain(mixes).chain(outputs).collect())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|sources| {
            let numbers: String = sources.iter().map(|source| format!(" {source}")).collect();
            writeln!(f, "{}{numbers}", NAMES[sources.len()])
        })
    }
}

/// Deletes lines. Whatever read one reads the line before it instead.
fn delete(Program(lines): &mut Program, sites: &mut Sites) {
    let (mut kept, mut renumbered) = (Vec::new(), Vec::new());
    for sources in &*lines {
        if !sites.take() {
            kept.push(sources.iter().map(|&source| renumbered[source]).collect());
        }
        renumbered.push(kept.len().saturating_sub(1));
    }
    *lines = kept;
}

impl Reducible for Program {
    const STEPS: &[Step<Self>] = &[delete];

    fn size(&self) -> Size {
        Size { parts: self.0.len(), traffic: 0, details: 0 }
    }

    fn instruction_count(&self) -> usize {
        self.0.len()
    }

    fn admit(self, _: &Self) -> Option<Self> {
        Some(self).filter(Self::is_valid)
    }
}

struct Posed {
    program: Program,
    problem: Problem,
    /// By line.
    values: Vec<Option<Value>>,
}

impl AsRef<Problem> for Posed {
    fn as_ref(&self) -> &Problem {
        &self.problem
    }
}

#[derive(Debug)]
enum Instruction {
    /// A line of the program, with the registers of its sources and then of its result.
    Line(usize, Vec<usize>),
    Edit(Edit),
}

struct Code(Vec<Instruction>);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|instruction| writeln!(f, "{instruction:?}"))
    }
}

impl Toy {
    fn tiers(&self) -> Vec<Tier> {
        vec![Tier { allowed: RegSet::range(0..self.registers), may_spill: true }]
    }
}

impl Backend for Toy {
    type Program = Program;
    type Posed = Posed;
    type Code = Code;

    fn read(&self, file: &File) -> Result<Vec<Found<Program>>, String> {
        let program = Program::parse(file.text());
        let program = program.ok_or_else(|| format!("{}: no toy", file.path.display()))?;
        Ok(vec![Found::new("TOY", Ok(program))])
    }

    fn pose(&self, program: Program, _: &Settings, _: &mut Stages) -> Result<Posed, Error> {
        let (mut builder, mut values) = (ProblemBuilder::new(&self.tiers()), Vec::new());
        builder.block(0);
        for sources in &program.0 {
            let result = (!is_output(sources)).then(|| builder.result(1));
            let sources = sources.iter().flat_map(|&line| values[line]).map(Operand::new);
            builder.inst(&Vec::from_iter(sources), result.map(Operand::new).as_slice());
            values.push(result);
        }
        builder.branch(&[], &[]);
        Ok(Posed { program, problem: builder.finish(), values })
    }

    fn label(&self, Posed { program, problem, values }: &Posed) -> Labels {
        let line = |value| values.iter().position(|&other| other == Some(value)).unwrap();
        let mut labels = Labels::new(problem, |value| format!("line{}", line(value)));
        program.to_string().lines().chain(["end"]).for_each(|text| labels.push_inst(text.into()));
        labels
    }

    fn finish(
        &self,
        Posed { program, problem, .. }: &Posed,
        allocation: &mut Allocation,
        stages: &mut Stages,
    ) -> Result<Finished<Code>, Error> {
        let mut code = Code(Vec::new());
        for inst in problem.blocks().flat_map(|block| problem.insts(block)).take(program.0.len()) {
            let edits = allocation.edits.iter().filter(|(before, _)| *before == inst);
            code.0.extend(edits.map(|&(_, edit)| Instruction::Edit(edit)));
            let operands = problem.sources(inst).chain(problem.results(inst));
            let registers = operands.map(|id| allocation.registers[id.index()].index());
            code.0.push(Instruction::Line(inst.index(), registers.collect()));
        }
        stages.passed(&Pass::ALLOCATE, &code);
        let metrics = vec![(Metric::Inst, code.0.len() as f64)];
        Ok(Finished { code, metrics, registers_per_word: 1, schedule: None })
    }

    fn run(&self, Posed { program, .. }: &Posed, code: &Code) -> Result<Execution, Error> {
        let (mut registers, mut slots) = (vec![0; self.registers], BTreeMap::new());
        let mut expected = Vec::new();
        for instruction in &code.0 {
            match *instruction {
                Instruction::Line(line, ref operands) => {
                    let (sources, result) = operands.split_at(program.0[line].len());
                    let found = compute(line, sources.iter().map(|&source| registers[source]));
                    expected.push(compute(line, program.0[line].iter().map(|&it| expected[it])));
                    if found != expected[line] {
                        return Err(Error::Execution(format!("line {line} reads another word")));
                    }
                    result.iter().for_each(|&result| registers[result] = found);
                }
                Instruction::Edit(Edit::Move { from, to }) => {
                    registers[to.index()] = registers[from.index()];
                }
                Instruction::Edit(Edit::Swap(a, b)) => registers.swap(a.index(), b.index()),
                Instruction::Edit(Edit::Spill { from, to, words }) => {
                    slots.extend(
                        (0..words.into()).map(|n| (to.plus(n), registers[from.index() + n])),
                    );
                }
                Instruction::Edit(Edit::Fill { from, to, words }) => {
                    (0..words.into())
                        .for_each(|n| registers[to.index() + n] = slots[&from.plus(n)]);
                }
                Instruction::Edit(Edit::Remat { .. }) => unreachable!("there are no constants"),
            }
        }
        let tally = Tally { instructions: code.0.len() as u64, ..Tally::default() };
        Ok(Execution { blocks: Share { part: 1, whole: 1 }, tally: Ok(tally) })
    }

    fn adversaries(&self) -> Vec<Adversary<Program>> {
        let generate = Box::new(|registers, seed| Program::mixing(registers + 2, seed));
        vec![Adversary { tiers: self.tiers(), generate }]
    }
}
