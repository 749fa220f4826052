//! Pairs 16-bit operations, so that one instruction does two and one register holds both results.
//!
//! Before: the program is valid. After: it is valid and computes the same, bit for bit. Two like
//! operations have become one `v2f16` or `v2i16` instruction, and two phis one. Each source of a pair
//! goes through a `MKVEC`, and each old result through a `SWZ`. Where the halves are together
//! already, `mod-prop` and `fold` remove both.
//!
//! This is Larsen and Amarasinghe's "Exploiting Superword Level Parallelism with Multimedia
//! Instruction Sets" (2000), for packs of two. It starts from packing instructions and not from
//! adjacent addresses, and pairs phis.

mod choose;
mod scalars;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use self::choose::{Partner, choose};
use self::scalars::{Role, Scalar};
use super::dependencies::predecessors;
use super::operands::{halves, swizzle_of};
use super::rewrite::{Inst, Src, drop_unreachable};
use crate::ir::{BlockId, Opcode, Program, Source, Swizzle, Value};

pub fn pair_halves(program: &mut Program) {
    let has_halves = |inst: &Inst| {
        matches!(inst.opcode, Opcode::MkvecV2i16 | Opcode::V2f32ToV2f16)
            || super::operands::is_on_halves(inst.opcode)
    };
    if !program.instructions().any(has_halves) {
        return;
    }
    drop_unreachable(program);
    let scalars = scalars::find(program);
    let partners = choose(program, &scalars);
    let mut writers = vec![None; program.value_count()];
    let mut pairer = Pairer { program, scalars, partners, on_edges: Vec::new() };
    for block in pairer.program.block_ids() {
        pairer.block(block, &mut writers);
    }
    for (from, pack) in pairer.on_edges {
        let from = &mut program[from];
        let end = from.len_before_branch();
        from.instructions.insert(end, pack);
    }
}

struct Pairer<'a> {
    program: &'a mut Program,
    scalars: Vec<Option<Scalar>>,
    partners: Vec<Option<Partner>>,
    /// What packs the sources of phis, and the blocks at whose ends it goes.
    on_edges: Vec<(BlockId, Inst)>,
}

impl Pairer<'_> {
    fn partner(&self, inst: &Inst) -> Option<Partner> {
        self.partners[inst.results.first()?.index()]
    }

    fn block(&mut self, block: BlockId, writers: &mut [Option<u32>]) {
        if !self.program[block].instructions.iter().any(|inst| self.partner(inst).is_some()) {
            return;
        }
        let phis = self.program[block].phis().len();
        let old = std::mem::take(&mut self.program[block].instructions);
        let results =
            old.iter().enumerate().filter_map(|(at, it)| Some((*it.results.first()?, at)));
        let places: std::collections::BTreeMap<Value, usize> = results.collect();
        let mates: Vec<_> =
            old.iter().map(|it| self.partner(it).map(|it| places[&it.other])).collect();

        let (mut code, mut unpacking) = (Vec::new(), Vec::new());
        for (phi, mate) in old[..phis].iter().zip(&mates) {
            match (self.partner(phi), mate) {
                (Some(Partner { is_low: true, .. }), &Some(mate)) => {
                    let mut packs = Vec::new();
                    let merged = self.merge([phi, &old[mate]], &mut packs);
                    self.on_edges
                        .extend(self.program[block].predecessors.iter().copied().zip(packs));
                    unpacking.extend(self.unpack([phi, &old[mate]], merged.results[0]));
                    code.push(merged);
                }
                (Some(_), _) => {}
                (None, _) => code.push(phi.clone()),
            }
        }
        code.append(&mut unpacking);
        let body = &old[phis..];
        let mates = mates[phis..].iter().map(|mate| mate.map(|at| at - phis)).collect();
        for (first, mate) in order(body, mates, writers) {
            let Some(mate) = mate else {
                code.push(body[first].clone());
                continue;
            };
            let is_low = self.partner(&body[first]).is_some_and(|partner| partner.is_low);
            let pair = if is_low { [first, mate] } else { [mate, first] }.map(|at| &body[at]);
            let merged = self.merge(pair, &mut code);
            let word = merged.results[0];
            code.push(merged);
            code.extend(self.unpack(pair, word));
        }
        self.program[block].instructions = code;
    }

    /// The instruction that does both. What packs its sources is added to `packs`.
    fn merge(&mut self, [low, high]: [&Inst; 2], packs: &mut Vec<Inst>) -> Inst {
        let scalar =
            self.scalars[low.results[0].index()].as_ref().expect("only scalars are paired");
        let mut merged = Inst { opcode: scalar.opcode, ..low.clone() };
        merged.results[0] = self.program.new_value(1);
        let half = |source: Src| {
            let [half, _] = halves(source.swizzle).expect("a packed source has halves");
            Source::new(source.operand).swizzled(swizzle_of([half; 2]))
        };
        for (index, (source, role)) in merged.sources.iter_mut().zip(&scalar.roles).enumerate() {
            match role {
                Role::Shared => {}
                Role::Own => *source = [low, high][index].sources[0],
                Role::Packed => {
                    let word = self.program.new_value(1);
                    let halves = [low, high].map(|inst| half(inst.sources[index]));
                    packs.push(Inst::new(Opcode::MkvecV2i16, [word], halves));
                    *source = Src { abs: source.abs, neg: source.neg, ..word.into() };
                }
            }
        }
        merged
    }

    /// Defines the old results from the halves of `word`.
    fn unpack(&self, pair: [&Inst; 2], word: Value) -> [Inst; 2] {
        let [low, high] = pair.map(|inst| inst.results[0]);
        let spread =
            |to, half| Inst::unary(Opcode::SwzV2i16, to, Source::from(word).swizzled(half));
        let is_low_only = self.scalars[low.index()].as_ref().is_some_and(|it| it.is_low_only);
        let low = if is_low_only { Inst::mov(low, word.into()) } else { spread(low, Swizzle::H00) };
        [low, spread(high, Swizzle::H11)]
    }
}

/// An order of `body` in which each pair comes at once: as near to the old one as can be. Pairs that
/// wait for each other are parted.
fn order(
    body: &[Inst],
    mut mates: Vec<Option<usize>>,
    writers: &mut [Option<u32>],
) -> Vec<(usize, Option<usize>)> {
    let before = predecessors(body, writers);
    let mut awaited: Vec<_> = before.iter().map(|earlier| earlier.len()).collect();
    let mut followers = vec![Vec::new(); body.len()];
    for (index, earlier) in before.iter().enumerate() {
        earlier.iter().for_each(|&it| followers[it as usize].push(index));
    }
    let end = body.len() - usize::from(body.last().is_some_and(|last| last.opcode.is_branch()));
    let mut ready: BinaryHeap<_> = (0..end).filter(|&it| awaited[it] == 0).map(Reverse).collect();
    let (mut order, mut is_placed, mut first_left) = (Vec::new(), vec![false; body.len()], 0);
    while first_left < end {
        let next = ready.pop().map(|Reverse(next)| next).unwrap_or_else(|| {
            let mate = mates[first_left].take().expect("only its mate can hold up the first");
            mates[mate] = None;
            first_left
        });
        if is_placed[next] || mates[next].is_some_and(|mate| awaited[mate] > 0) {
            continue;
        }
        order.push((next, mates[next]));
        for placed in [next].into_iter().chain(mates[next]) {
            is_placed[placed] = true;
            for &follower in &followers[placed] {
                awaited[follower] -= 1;
                ready.extend(
                    (awaited[follower] == 0 && follower < end).then_some(Reverse(follower)),
                );
            }
        }
        first_left += is_placed[first_left..end].iter().take_while(|&&it| it).count();
    }
    order.extend((end..body.len()).map(|branch| (branch, None)));
    order
}
