//! What glslang never writes: phis in loops, recursion, and modules at the limits.

use rabench_mali_ir::ir::{Isa, Opcode};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Decoration, ExecutionMode, ExecutionModel, FunctionControl,
    LoopControl, MemoryModel, Op, StorageClass, Word,
};

use super::super::{limits, lower, lower_bytes};
use super::{INVOCATIONS, assert_computes, count, only_program};
use crate::Error;

/// A compute shader that applies one function from `uint` to `uint` to its word of a buffer.
struct Kernel {
    b: Builder,
    uint: Word,
}

impl Kernel {
    fn new() -> Self {
        let mut b = Builder::new();
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        Self { uint: b.type_int(32, 0), b }
    }

    fn number(&mut self, number: u32) -> Word {
        self.b.constant_bit32(self.uint, number)
    }

    /// `body` is given the function's id and its parameter, and gives what it returns.
    fn function(&mut self, body: impl FnOnce(&mut Self, Word, Word) -> Word) -> Word {
        let ty = self.b.type_function(self.uint, [self.uint]);
        let id = self.b.begin_function(self.uint, None, FunctionControl::NONE, ty).unwrap();
        let x = self.b.function_parameter(self.uint).unwrap();
        self.b.begin_block(None).unwrap();
        let result = body(self, id, x);
        self.b.ret_value(result).unwrap();
        self.b.end_function().unwrap();
        id
    }

    fn call(&mut self, function: Word, x: Word) -> Word {
        self.b.function_call(self.uint, None, function, [x]).unwrap()
    }

    /// `depth` functions, each of which calls the next `calls` times. The last adds one.
    fn tower(&mut self, depth: usize, calls: usize) -> Word {
        let one = self.number(1);
        let leaf = self.function(|k, _, x| k.b.i_add(k.uint, None, x, one).unwrap());
        (1..depth).fold(leaf, |callee, _| {
            self.function(|k, _, x| (0..calls).fold(x, |x, _| k.call(callee, x)))
        })
    }

    fn variable(&mut self, class: StorageClass, ty: Word) -> Word {
        let pointer = self.b.type_pointer(None, class, ty);
        self.b.variable(pointer, None, class, None)
    }

    fn finish(mut self, function: Word) -> Vec<u32> {
        let (uint, zero, class) = (self.uint, self.number(0), StorageClass::StorageBuffer);
        let array = self.b.type_runtime_array(uint);
        let block = self.b.type_struct([array]);
        let (buffer, index) =
            (self.variable(class, block), self.variable(StorageClass::Input, uint));
        let b = &mut self.b;
        b.decorate(array, Decoration::ArrayStride, [4_u32.into()]);
        b.member_decorate(block, 0, Decoration::Offset, [0_u32.into()]);
        b.decorate(buffer, Decoration::DescriptorSet, [0_u32.into()]);
        b.decorate(buffer, Decoration::Binding, [0_u32.into()]);
        b.decorate(index, Decoration::BuiltIn, [BuiltIn::LocalInvocationIndex.into()]);
        let (void, pointer) = (b.type_void(), b.type_pointer(None, class, uint));
        let ty = b.type_function(void, []);
        let main = b.begin_function(void, None, FunctionControl::NONE, ty).unwrap();
        b.begin_block(None).unwrap();
        let at = b.load(uint, None, index, None, []).unwrap();
        let word = b.access_chain(pointer, None, buffer, [zero, at]).unwrap();
        let x = b.load(uint, None, word, None, []).unwrap();
        let result = b.function_call(uint, None, function, [x]).unwrap();
        b.store(word, result, None, []).unwrap();
        b.ret().unwrap();
        b.end_function().unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", [index]);
        b.execution_mode(main, ExecutionMode::LocalSize, [INVOCATIONS, 1, 1]);
        self.b.module().assemble()
    }
}

/// A module whose function is the one that `build` gives.
fn module(build: impl FnOnce(&mut Kernel) -> Word) -> Vec<u32> {
    let mut kernel = Kernel::new();
    let function = build(&mut kernel);
    kernel.finish(function)
}

#[track_caller]
fn assert_fails(words: &[u32], cause: &str) {
    match only_program(words) {
        Err(Error::Failed(message)) => assert!(message.contains(cause), "{message}"),
        other => panic!("{:?}", other.map(|_| "it was lowered")),
    }
}

#[test]
fn phis_are_read_in_parallel_and_survive_the_loop() {
    let words = module(|k| {
        let (uint, truth, [zero, one, seven]) =
            (k.uint, k.b.type_bool(), [0, 1, 7].map(|n| k.number(n)));
        k.function(|Kernel { b, .. }, _, x| {
            let [before, header, after, first, second, next] = [(); 6].map(|()| b.id());
            b.branch(before).unwrap();
            b.begin_block(Some(before)).unwrap();
            b.branch(header).unwrap();
            b.begin_block(Some(header)).unwrap();
            b.phi(uint, Some(first), [(one, before), (second, header)]).unwrap();
            b.phi(uint, Some(second), [(seven, before), (first, header)]).unwrap();
            let turn = b.phi(uint, None, [(zero, before), (next, header)]).unwrap();
            b.i_add(uint, Some(next), turn, one).unwrap();
            let again = b.u_less_than(truth, None, turn, x).unwrap();
            b.loop_merge(after, header, LoopControl::NONE, []).unwrap();
            b.branch_conditional(again, header, after, []).unwrap();
            b.begin_block(Some(after)).unwrap();
            first
        })
    });
    let program = only_program(&words).unwrap();
    assert_computes(&program, |x| if x % 2 == 0 { 1 } else { 7 });
    assert_eq!(count(&program, Opcode::Phi), 3);
}

#[test]
fn specialisation_follows_the_signs_of_spir_v() {
    let cases = [
        (Op::SDiv, -7, 2, -3),
        (Op::SRem, -7, 2, -1),
        (Op::SMod, -7, 2, 1),
        (Op::SMod, 7, -2, -1),
        (Op::UMod, -7, 2, 1),
        (Op::SDiv, i32::MIN, -1, i32::MIN),
        (Op::UDiv, 1, 0, 0),
        (Op::IMul, -1, -1, 1),
        (Op::ShiftRightArithmetic, -8, 1, -4),
        (Op::ShiftRightLogical, -8, 28, 15),
    ];
    for (opcode, a, b, result) in cases {
        let words = module(|k| {
            let [a, b] = [a, b].map(|n: i32| k.b.spec_constant_bit32(k.uint, n as u32));
            let operands = vec![
                Operand::LiteralSpecConstantOpInteger(opcode),
                Operand::IdRef(a),
                Operand::IdRef(b),
            ];
            let id = k.b.id();
            let constant = Instruction::new(Op::SpecConstantOp, Some(k.uint), Some(id), operands);
            k.b.module_mut().types_global_values.push(constant);
            k.function(|_, _, _| id)
        });
        assert_computes(&only_program(&words).unwrap(), |_| result as u32);
    }
}

#[test]
fn recursion_is_refused() {
    assert_fails(&module(|k| k.function(|k, itself, x| k.call(itself, x))), "is recursive");
}

#[test]
fn calls_nest_to_the_limit() {
    let deepest = module(|k| k.tower(limits::CALL_DEPTH, 1));
    assert_computes(&only_program(&deepest).unwrap(), |x| x + 1);
    assert_fails(&module(|k| k.tower(limits::CALL_DEPTH + 1, 1)), "calls nest more than 256 deep");
}

#[test]
fn inlining_stops_at_the_limit() {
    assert_computes(&only_program(&module(|k| k.tower(6, 2))).unwrap(), |x| x + 32);
    assert_fails(&module(|k| k.tower(60, 2)), "with its calls inlined");
}

#[test]
fn types_and_values_stop_at_their_limits() {
    let nested = |depth: usize, length: u32| {
        module(|k| {
            let length = k.number(length);
            let ty = (0..depth).fold(k.uint, |element, _| k.b.type_array(element, length));
            k.b.constant_null(ty);
            k.tower(1, 1)
        })
    };
    assert!(only_program(&nested(limits::TYPE_DEPTH, 1)).is_ok());
    assert_fails(&nested(limits::TYPE_DEPTH + 1, 1), "types nest more than 64 deep");
    assert!(only_program(&nested(2, 256)).is_ok());
    assert_fails(&nested(2, 257), "more than 65536 scalars");
    assert_fails(&nested(8, u32::MAX), "more than 65536 scalars");
}

#[test]
fn the_header_is_checked() {
    let mut words = module(|k| k.tower(1, 1));
    words[3] = u32::MAX;
    assert_fails(&words, "the bound on ids");
    words[3] = 2;
    assert_fails(&words, "outside the module's bound");
    assert_fails(&words[1..], "not a SPIR-V module");
    assert_fails(&vec![0; limits::BYTES / 4 + 1], "larger than 64 MiB");
}

#[test]
fn either_byte_order_is_read_and_no_prefix_is() {
    let words = module(|k| k.tower(2, 2));
    for bytes_of in [u32::to_le_bytes, u32::to_be_bytes] {
        let bytes: Vec<u8> = words.iter().copied().flat_map(bytes_of).collect();
        assert_eq!(
            lower_bytes(&bytes, crate::Request::plain("a.spv", Isa::Bifrost)).unwrap()[0].program,
            only_program(&words)
        );
        for length in 0..bytes.len() {
            let program =
                lower_bytes(&bytes[..length], crate::Request::plain("a.spv", Isa::Bifrost))
                    .and_then(|mut all| all.remove(0).program);
            assert!(matches!(program, Err(Error::Failed(_))), "{length} bytes");
        }
    }
}

#[test]
fn what_is_not_modelled_is_skipped_by_name() {
    let doubles = module(|k| {
        k.b.type_float(64, None);
        k.tower(1, 1)
    });
    assert!(only_program(&doubles).is_ok(), "what is never used skips nothing");
    let two_stages = module(|k| {
        let function = k.tower(1, 1);
        k.b.entry_point(ExecutionModel::Geometry, function, "first", []);
        function
    });
    let entries = lower(&two_stages, crate::Request::plain("a.spv", Isa::Bifrost)).unwrap();
    assert_eq!(entries[0].program, Err(Error::skipped("geometry shaders")));
    assert_computes(entries[1].program.as_ref().unwrap(), |x| x + 1);
}
