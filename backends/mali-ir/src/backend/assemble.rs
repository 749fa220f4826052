//! Reads the tests' programs on registers, which are not in SSA form and so are not listings.

use rabench_allocators::Reg;

use crate::ir::{
    Block, BlockId, Field, Instruction, Modifier, Opcode, Operand, Registers, Source, Special,
    Swizzle,
};

/// The blocks in `text`. A `;` or newline ends an instruction and a `|` ends a block, which leads
/// to its branch's target and, unless that is a `JUMP`, to the next.
pub fn assemble(text: &str) -> Vec<Block<Registers>> {
    let mut blocks: Vec<Block<Registers>> = (text.split('|'))
        .map(|block| {
            let lines = block.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty());
            Block { instructions: lines.map(instruction).collect(), ..Block::default() }
        })
        .collect();
    for from in 0..blocks.len() {
        let branch = blocks[from].branch();
        let falls = from + 1 < blocks.len() && branch.is_none_or(|b| b.opcode != Opcode::Jump);
        let taken = branch.and_then(|branch| branch.target);
        for to in taken.into_iter().chain(falls.then_some(BlockId::new(from + 1))) {
            blocks[from].successors.push(to);
            blocks[to.index()].predecessors.push(BlockId::new(from));
        }
    }
    blocks
}

/// One instruction, with each vector named by its first register.
pub fn instruction(line: &str) -> Instruction<Registers> {
    let (line, target) = line.split_once(" -> block").map_or((line, None), |(l, t)| (l, Some(t)));
    let (results, line) = line.split_once(" = ").unwrap_or(("", line));
    let (word, operands) = line.split_once(' ').unwrap_or((line, ""));
    let starting = Opcode::ALL.iter().filter(|opcode| word.starts_with(opcode.name()));
    let opcode = *starting.max_by_key(|opcode| opcode.name().len()).expect(word);

    let mut inst = Instruction::new(opcode, list(results).map(register), []);
    inst.target = target.map(|number| BlockId::new(number.parse().unwrap()));
    for name in word[opcode.name().len()..].split('.').skip(1) {
        inst = inst.with(Modifier::from_name(name).expect(name));
    }
    for operand in list(operands) {
        if let Some((name, value)) = operand.split_once(':') {
            inst = inst.with_immediate(Field::from_name(name).expect(name), value.parse().unwrap());
        } else {
            inst.sources.push(source(operand));
        }
    }
    inst
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn register(name: &str) -> Registers {
    Registers::one(Reg(name[1..].parse().expect(name)))
}

fn source(text: &str) -> Source<Registers> {
    if text == "fau.y" {
        return Source::DONT_CARE;
    }
    let mut parts = text.split('.');
    let name = parts.next().unwrap();
    let (name, high) = name.strip_suffix("[1]").map_or((name, false), |name| (name, true));
    let operand = match name.split_at(1) {
        ("_", _) => return Source::NULL,
        ("r", _) => Operand::Variable(register(name)),
        ("#", bits) => Operand::Constant(u32::from_str_radix(&bits[2..], 16).expect(name)),
        ("u", slot) => Operand::Uniform { slot: slot.parse().expect(name), high },
        _ => Operand::Special { slot: Special::from_name(name).expect(name), high },
    };
    parts.fold(Source::new(operand), |source, part| match part {
        "abs" => source.absolute(),
        "neg" => source.negated(),
        _ => source.swizzled(Swizzle::from_name(part).expect(part)),
    })
}
