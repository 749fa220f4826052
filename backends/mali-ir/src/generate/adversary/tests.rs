use super::{BIFROST, generate};
use crate::ir::{self, BlockId, Dominators, Message, Opcode, Program, Segment, Source, Stage};
use crate::sim::{self, Inputs};

fn drawn(seed: u64) -> Program {
    let stage = BIFROST.stages[seed as usize % BIFROST.stages.len()];
    generate(&BIFROST, stage, [20, 21, 22, 24, 25, 32, 64][seed as usize % 7], seed)
}

#[test]
fn programs_read_back_and_end_with_defined_outputs() {
    for seed in 0..300 {
        let program = drawn(seed);
        let listing = program.to_string();
        assert_eq!(program.validate(), Ok(()), "{listing}");
        assert_eq!(ir::parse(&listing).unwrap()[0].to_string(), listing);
        let effects = effects(&program, seed).unwrap();
        assert!(!effects.writes().is_empty(), "{listing}");
        assert!(
            effects.writes().iter().all(|(_, word)| word.bits().is_some()),
            "seed {seed}: {effects}"
        );
    }
}

fn effects(program: &Program, seed: u64) -> Result<sim::Effects, sim::Stop> {
    let mut inputs = Inputs::new(seed);
    if program.stage == Stage::Compute {
        inputs.set_workgroup([2, 1, 1], [0; 3]);
    }
    sim::interpret(program, &inputs, 20_000).effects
}

/// Stands in for a miscompilation: one source of one instruction reads other bits.
#[test]
fn a_wrong_word_usually_reaches_an_output() {
    let (mut tried, mut shown) = (0, 0);
    for seed in 0..400 {
        let program = drawn(seed);
        let mut wrong = program.clone();
        // Only a value can be split.
        let mut sources: Vec<_> = (wrong.instructions_mut())
            .filter(|inst| inst.opcode != Opcode::SplitI32)
            .flat_map(|inst| &mut inst.sources)
            .filter(|source| source.variable().is_some_and(|value| program.width(value) == 1))
            .collect();
        let chosen = (seed as usize * 7919) % sources.len();
        *sources[chosen] = Source::constant(0x4567_0001);
        tried += 1;
        shown +=
            usize::from((0..4).any(|inputs| effects(&wrong, inputs) != effects(&program, inputs)));
    }
    assert!(shown * 100 >= tried * 75, "{shown} of {tried}");
}

fn shapes(program: &Program) -> Vec<(&'static str, bool)> {
    let has = |opcode| program.instructions().any(|inst| inst.opcode == opcode);
    let uses = |segment| program.instructions().any(|inst| inst.modifiers.contains(segment));
    let dominators = Dominators::new(&program.blocks);
    let edges = || {
        program
            .block_ids()
            .flat_map(|from| program[from].successors.iter().map(move |&to| (from, to)))
    };
    let is_critical = |(from, to): (BlockId, BlockId)| {
        program[from].successors.len() > 1 && program[to].predecessors.len() > 1
    };
    vec![
        ("critical edge forwards", edges().any(|edge| edge.0 < edge.1 && is_critical(edge))),
        ("critical edge backwards", edges().any(|edge| edge.0 >= edge.1 && is_critical(edge))),
        (
            "loop with two entries",
            edges().any(|(from, to)| to <= from && !dominators.dominates(to, from)),
        ),
        ("two ends", program.blocks.iter().filter(|block| block.successors.is_empty()).count() > 1),
        ("vertex stage", program.stage == Stage::Vertex),
        ("blend stage", program.stage == Stage::Blend),
        ("discard", has(Opcode::DiscardF32)),
        ("shared memory and a barrier", has(Opcode::Barrier) && uses(Segment::Workgroup)),
        ("thread-local data", uses(Segment::ThreadLocal)),
        ("atomic", program.instructions().any(|inst| inst.info().message == Some(Message::Atomic))),
    ]
}

#[test]
fn every_shape_of_program_occurs_several_times() {
    let all: Vec<_> = (0..1500).map(|seed| shapes(&drawn(seed))).collect();
    for (index, (name, _)) in all[0].iter().enumerate() {
        assert!(all.iter().filter(|shapes| shapes[index].1).count() >= 3, "{name}");
    }
}
