//! The analyses and the layout, against their definitions, on random graphs.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

/// Block n stores the constant n, after a phi that gives the number of the block before it.
fn program_with_edges(successors: &[Vec<usize>]) -> Program {
    let mut program = Program::new(Stage::Compute);
    program.blocks.resize_with(successors.len(), Block::default);
    for (from, targets) in program.block_ids().zip(successors) {
        targets.iter().for_each(|&to| program.add_edge(from, BlockId::new(to)));
    }
    let label = |block: &BlockId| Source::constant(block.index() as u32);
    for id in program.block_ids() {
        let value = program.new_value(1);
        let Block { instructions, successors, predecessors, .. } = &mut program[id];
        if !predecessors.is_empty() {
            instructions.push(Instruction::new(
                Opcode::Phi,
                [value],
                predecessors.iter().map(label),
            ));
        }
        instructions.push(Instruction::new(Opcode::StoreI32, [], [label(&id); 3]));
        match successors[..] {
            [taken, _] => instructions
                .push(Instruction::new(Opcode::BranchzI16, [], [label(&id); 2]).with_target(taken)),
            [next] if next.index() != id.index() + 1 => instructions.push(Instruction::jump(next)),
            _ => {}
        }
    }
    program
}

/// Graphs with unreachable blocks, critical edges and cycles of several entries.
fn random_programs() -> impl Iterator<Item = Program> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    (0..2000).map(move |_| {
        let count = rng.random_range(2..16);
        let edges =
            (0..count).map(|block| match (rng.random_range(0..8), rng.random_range(1..count)) {
                (0, _) => vec![],
                (3.., to) if block + 1 < count && to != block + 1 => vec![to, block + 1],
                (_, to) => vec![to],
            });
        program_with_edges(&edges.collect::<Vec<_>>())
    })
}

/// Whether a path leads from `from` to `to` without touching `avoided`.
fn reaches(program: &Program, from: BlockId, to: BlockId, avoided: Option<BlockId>) -> bool {
    let (mut seen, mut stack) = (Vec::from_iter(avoided), vec![from]);
    while let Some(block) = stack.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            stack.extend(&program[block].successors);
        }
    }
    avoided != Some(to) && seen.contains(&to)
}

#[test]
fn a_dominator_is_on_every_path_from_the_entry() {
    for program in random_programs() {
        let dominators = Dominators::new(&program.blocks);
        for block in program.block_ids() {
            let reachable = reaches(&program, BlockId::ENTRY, block, None);
            assert_eq!(dominators.is_reachable(block), reachable);
            for other in program.block_ids() {
                let expected = reachable && !reaches(&program, BlockId::ENTRY, block, Some(other));
                assert_eq!(dominators.dominates(other, block), expected, "{program}");
            }
        }
    }
}

#[test]
fn a_loop_holds_its_header_and_the_blocks_that_reach_a_back_edge() {
    for program in random_programs() {
        let (dominators, loops) = (Dominators::new(&program.blocks), Loops::new(&program.blocks));
        let holds = |header: BlockId, block| {
            program[header].predecessors.iter().any(|&latch| {
                dominators.dominates(header, latch)
                    && dominators.is_reachable(block)
                    && (block == header || reaches(&program, block, latch, Some(header)))
            })
        };
        assert_eq!(loops.count(), program.block_ids().filter(|&block| holds(block, block)).count());
        for block in program.block_ids() {
            let depth = program.block_ids().filter(|&header| holds(header, block)).count();
            assert_eq!(loops.depth(block) as usize, depth, "{block} of {program}");
        }
    }
}

/// The first constants that the phis and stores give, when the bits of `choices` decide branches.
fn trace(program: &Program, mut choices: u64) -> Vec<Source<Value>> {
    let (mut block, mut edge, mut seen) = (BlockId::ENTRY, 0, Vec::new());
    while seen.len() < 64 {
        let Block { instructions, successors, .. } = &program[block];
        let work = instructions.iter().filter(|inst| !inst.opcode.is_branch());
        seen.extend(
            work.map(|inst| inst.sources[if inst.opcode == Opcode::Phi { edge } else { 0 }]),
        );
        let next = match successors[..] {
            [] => break,
            [next] => next,
            _ => {
                choices = choices.rotate_right(1);
                successors[(choices & 1) as usize]
            }
        };
        edge = program[next].predecessors.iter().position(|&from| from == block).unwrap();
        block = next;
    }
    seen
}

#[test]
fn a_normalized_program_is_valid_and_takes_the_same_paths() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for original in random_programs() {
        assert_eq!(original.validate(), Ok(()));
        let mut program = original.clone();
        program.normalize_layout(Instruction::jump);
        assert_eq!(program.validate(), Ok(()), "{original}{program}");
        for id in program.block_ids().skip(1) {
            let predecessors = &program[id].predecessors;
            assert!(predecessors.iter().any(|&from| from < id), "{original}{program}");
            let forks = predecessors.iter().any(|&from| program[from].successors.len() > 1);
            assert!(!forks || predecessors.len() == 1, "{original}{program}");
        }
        for choices in rng.random::<[u64; 8]>() {
            assert_eq!(trace(&program, choices), trace(&original, choices), "{original}{program}");
        }
    }
}

#[test]
fn a_simplified_program_is_valid_and_takes_the_same_paths() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for mut original in random_programs() {
        // Every cycle has a backward edge, so each keeps something for the trace to see.
        for id in original.block_ids() {
            if matches!(original[id].successors[..], [next] if next > id) && rng.random() {
                original[id].instructions.retain(|inst| inst.opcode.is_branch());
            }
        }
        let mut program = original.clone();
        crate::passes::simplify_control_flow(&mut program, Instruction::jump);
        assert_eq!(program.validate(), Ok(()), "{original}{program}");
        for id in program.block_ids().skip(1) {
            let before = BlockId::new(id.index() - 1);
            let is_seam = program[id].predecessors[..] == [before];
            assert!(!is_seam || program[before].successors.len() > 1, "{original}{program}");
        }
        for choices in rng.random::<[u64; 8]>() {
            let [new, old] = [&program, &original].map(|program| trace(program, choices));
            assert!(new.iter().take(64).eq(old.iter().take(64)), "{original}{program}");
        }
    }
}

#[test]
fn a_block_on_a_falling_edge_needs_no_jump() {
    let mut program = program_with_edges(&[vec![2, 1], vec![3], vec![4, 3], vec![], vec![3]]);
    let instructions = program.instructions().count();
    program.normalize_layout(Instruction::jump);
    assert_eq!((program.blocks.len(), program.instructions().count()), (6, instructions));
}

#[test]
fn deep_nesting_needs_no_stack() {
    const DEPTH: usize = 50_000;
    let headers = (0..=DEPTH).map(|block| vec![block + 1]);
    let latches = (1..=DEPTH).map(|n| vec![DEPTH + 1 - n, DEPTH + n + 1]);
    let mut program =
        program_with_edges(&headers.chain(latches).chain([vec![]]).collect::<Vec<_>>());
    program.normalize_layout(Instruction::jump);
    assert_eq!(program.validate(), Ok(()));
    let loops = Loops::new(&program.blocks);
    assert_eq!((loops.count(), loops.depth(BlockId::new(DEPTH)) as usize), (DEPTH, DEPTH));
}
