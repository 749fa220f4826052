//! A problem laid out for an allocator in C to read.

use std::ptr;

use rabench_allocators::{Inst, OperandId, Origin, Problem, Value, Word};

use crate::RABENCH_NONE;
use crate::error::guard;
use crate::operand::{rabench_operand, rabench_registers, rabench_tier};
use crate::problem::rabench_problem;

/// A block. Its last instruction is its jump or branch.
#[repr(C)]
pub struct rabench_block_info {
    pub loop_depth: u32,
    pub first_inst: u32,
    pub inst_count: u32,
    pub successors: *const u32,
    pub successor_count: usize,
    /// The values that are its phis.
    pub phis: *const u32,
    pub phi_count: usize,
    /// The values that it gives to its successor's phis.
    pub phi_sources: *const u32,
    pub phi_source_count: usize,
}

/// An instruction.
#[repr(C)]
pub struct rabench_inst_info {
    /// Its sources, and then its results.
    pub operands: *const rabench_operand,
    /// Where those are in an allocation's `registers`.
    pub first_operand: u32,
    pub source_count: u32,
    pub result_count: u32,
    pub clobbers: rabench_registers,
}

/// A value, seen through all identities.
#[repr(C)]
pub struct rabench_value_info {
    /// An undefined word is RABENCH_NONE.
    pub words: *const u32,
    pub width: u32,
}

/// Where a word comes from.
pub type rabench_origin = u32;
/// It is in register `index` at the entry.
pub const RABENCH_ORIGIN_PRELOAD: rabench_origin = 0;
/// It is the constant that is value `index`.
pub const RABENCH_ORIGIN_CONSTANT: rabench_origin = 1;
/// It is a phi of block `index`.
pub const RABENCH_ORIGIN_PHI: rabench_origin = 2;
/// Instruction `index` writes it.
pub const RABENCH_ORIGIN_RESULT: rabench_origin = 3;

/// One register's worth of data, defined once.
#[repr(C)]
pub struct rabench_word_info {
    pub origin: rabench_origin,
    pub index: u32,
}

pub(crate) struct View {
    tiers: Vec<rabench_tier>,
    blocks: Vec<rabench_block_info>,
    insts: Vec<rabench_inst_info>,
    values: Vec<rabench_value_info>,
    words: Vec<rabench_word_info>,
    /// What the pointers above lead to.
    _lists: Lists,
    _operands: Vec<rabench_operand>,
}

/// Keeps lists of numbers where they are, so that pointers to them last.
#[derive(Default)]
struct Lists(Vec<Vec<u32>>);

impl Lists {
    fn keep(&mut self, numbers: impl Iterator<Item = usize>) -> *const u32 {
        let list: Vec<_> = numbers.map(|number| number as u32).collect();
        let first = list.as_ptr();
        self.0.push(list);
        first
    }
}

/// By word: the value that defines it, which is the first to list it.
pub(crate) fn defining_values(problem: &Problem) -> Vec<u32> {
    let mut values = vec![RABENCH_NONE; problem.word_count()];
    for value in problem.values().rev() {
        for word in problem.words(value).iter().filter(|word| word.is_defined()) {
            values[word.index()] = value.index() as u32;
        }
    }
    values
}

impl View {
    pub fn of(problem: &Problem) -> Self {
        let mut lists = Lists::default();
        let operand = |id| rabench_operand::of(problem, problem.operand(OperandId::new(id)));
        let operands: Vec<_> = (0..problem.operand_count()).map(operand).collect();

        let tiers = problem.tiers().iter().enumerate().map(|(index, tier)| rabench_tier {
            allowed: tier.allowed.into(),
            threads: problem.threads(index).unwrap_or(0),
            may_spill: tier.may_spill,
        });
        let blocks = problem.blocks().map(|block| rabench_block_info {
            loop_depth: problem.loop_depth(block),
            first_inst: problem.first_inst(block).index() as u32,
            inst_count: problem.insts(block).len() as u32,
            successors: lists.keep(problem.successors(block).iter().map(|it| it.index())),
            successor_count: problem.successors(block).len(),
            phis: lists.keep(problem.phis(block).iter().map(|it| it.index())),
            phi_count: problem.phis(block).len(),
            phi_sources: lists.keep(problem.phi_sources(block).iter().map(|it| it.index())),
            phi_source_count: problem.phi_sources(block).len(),
        });
        let blocks = blocks.collect();
        let insts = (0..problem.inst_count()).map(Inst::new).scan(0, |next, inst| {
            let (sources, results) = (problem.sources(inst).len(), problem.results(inst).len());
            let first = std::mem::replace(next, *next + sources + results);
            Some(rabench_inst_info {
                operands: operands[first..].as_ptr(),
                first_operand: first as u32,
                source_count: sources as u32,
                result_count: results as u32,
                clobbers: problem.clobbers(inst).copied().unwrap_or_default().into(),
            })
        });
        let number = |it: &Word| if it.is_defined() { it.index() } else { RABENCH_NONE as usize };
        let values = problem.values().map(|value: Value| rabench_value_info {
            words: lists.keep(problem.words(value).iter().map(number)),
            width: problem.width(value) as u32,
        });
        let words = defining_values(problem).into_iter().enumerate().map(|(word, value)| {
            let (origin, index) = match problem.origin(Word::new(word)) {
                Origin::Preload(reg) => (RABENCH_ORIGIN_PRELOAD, reg.0.into()),
                Origin::Constant => (RABENCH_ORIGIN_CONSTANT, value),
                Origin::Phi(block) => (RABENCH_ORIGIN_PHI, block.index() as u32),
                Origin::Result(inst) => (RABENCH_ORIGIN_RESULT, inst.index() as u32),
            };
            rabench_word_info { origin, index }
        });
        Self {
            tiers: tiers.collect(),
            blocks,
            insts: insts.collect(),
            values: values.collect(),
            words: words.collect(),
            _lists: lists,
            _operands: operands,
        }
    }
}

unsafe fn item<T>(
    problem: *const rabench_problem,
    index: u32,
    list: fn(&View) -> &[T],
) -> *const T {
    let find =
        || Ok(unsafe { problem.as_ref() }.and_then(|it| list(it.view()).get(index as usize)));
    guard(find).ok().flatten().map_or(ptr::null(), ptr::from_ref)
}

/// Tier number `index`, or NULL past the last. It lasts as long as the problem.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_tier(
    problem: *const rabench_problem,
    index: u32,
) -> *const rabench_tier {
    unsafe { item(problem, index, |view| &view.tiers) }
}

/// Likewise a block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_block(
    problem: *const rabench_problem,
    index: u32,
) -> *const rabench_block_info {
    unsafe { item(problem, index, |view| &view.blocks) }
}

/// Likewise an instruction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_inst(
    problem: *const rabench_problem,
    index: u32,
) -> *const rabench_inst_info {
    unsafe { item(problem, index, |view| &view.insts) }
}

/// Likewise a value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_value(
    problem: *const rabench_problem,
    index: u32,
) -> *const rabench_value_info {
    unsafe { item(problem, index, |view| &view.values) }
}

/// Likewise a word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_problem_word(
    problem: *const rabench_problem,
    index: u32,
) -> *const rabench_word_info {
    unsafe { item(problem, index, |view| &view.words) }
}
