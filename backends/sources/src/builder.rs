//! Appends instructions to a program, a scalar at a time.

use rabench_mali_ir::ir::{
    BlockId, Instruction, Isa, Opcode, Operand, Program, Source, Stage, Value,
};
use smallvec::SmallVec;

/// One number or truth value of a shader: a one-word value, a constant, or [`Source::DONT_CARE`] if
/// it is undefined. It carries no modifiers. A narrower number is at the low end, beside any bits,
/// and one of 64 bits is two scalars. True is all ones.
pub(super) type Scalar = Source<Value>;

/// The scalars of a vector, matrix, array or struct, in the order of declaration.
pub(super) type Scalars = SmallVec<[Scalar; 4]>;

pub(super) struct Builder {
    pub program: Program,
    /// Where instructions go.
    pub block: BlockId,
}

impl Builder {
    /// Starts a program at its entry block.
    pub fn new(stage: Stage, isa: Isa) -> Self {
        Self { program: Program::with_entry(stage, isa), block: BlockId::ENTRY }
    }

    /// Appends an instruction whose results, if it has any, are filled in.
    pub fn push(&mut self, instruction: Instruction<Value>) {
        self.program[self.block].instructions.push(instruction);
    }

    /// Gives an [`instruction`] one more result, as wide as its opcode and modifiers say.
    pub fn add_result(&mut self, instruction: &mut Instruction<Value>) -> Value {
        let value = self.program.new_value(instruction.result_width(instruction.results.len()));
        instruction.results.push(value);
        value
    }

    /// Appends an [`instruction`] with one result, and returns that whole.
    pub fn emit(&mut self, mut instruction: Instruction<Value>) -> Scalar {
        let result = self.add_result(&mut instruction);
        self.push(instruction);
        result.into()
    }

    /// [`emit`](Self::emit) for an instruction without modifiers.
    pub fn op(&mut self, opcode: Opcode, sources: impl IntoIterator<Item = Scalar>) -> Scalar {
        self.emit(instruction(opcode, sources))
    }

    /// Appends an [`instruction`] with one result, and returns the words of that.
    pub fn emit_vector(&mut self, mut instruction: Instruction<Value>) -> Scalars {
        let result = self.add_result(&mut instruction);
        self.push(instruction);
        self.split(result)
    }

    /// The words of `vector`.
    pub fn split(&mut self, vector: Value) -> Scalars {
        let width = self.program.width(vector);
        if width == 1 {
            return [vector.into()].into_iter().collect();
        }
        let words: SmallVec<[Value; 4]> = (0..width).map(|_| self.program.new_value(1)).collect();
        self.push(Instruction::new(Opcode::SplitI32, words.iter().copied(), [vector.into()]));
        words.into_iter().map(Source::from).collect()
    }

    /// A staging source that holds `words`.
    pub fn collect(&mut self, words: &[Scalar]) -> Source<Value> {
        self.op(Opcode::CollectI32, words.iter().copied())
    }
}

/// An instruction that has no results yet.
pub(super) fn instruction(
    opcode: Opcode,
    sources: impl IntoIterator<Item = Source<Value>>,
) -> Instruction<Value> {
    Instruction::new(opcode, [], sources)
}

/// The bits of `scalar`, if it is a constant without modifiers.
pub(super) fn known(scalar: Scalar) -> Option<u32> {
    match scalar.operand {
        Operand::Constant(bits) if scalar == Scalar::constant(bits) => Some(bits),
        _ => None,
    }
}
