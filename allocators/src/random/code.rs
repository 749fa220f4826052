//! Fills a control-flow graph with random instructions.
//!
//! The writer carries a row of components along, like the variables of a source program. Sources
//! are drawn from the row and results replace some of it. A block starts with the row of its
//! immediate dominator, with phis in some positions, and an exit reads nearly all of it.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::flaw::Flaw;
use super::layout::Layout;
use super::{Style, below, flow, pick};
use crate::analysis::Dominators;
use crate::{
    Block, Component, IdentityKind, Operand, Problem, ProblemBuilder, RegSet, Tier, Value,
};

pub(super) struct ProblemWriter<'a> {
    rng: ChaCha8Rng,
    style: &'a Style,
    builder: ProblemBuilder,
    constants: [Value; 3],
    row: Vec<Component>,
}

impl<'a> ProblemWriter<'a> {
    pub fn new(rng: ChaCha8Rng, style: &'a Style, tiers: &[Tier]) -> Self {
        let mut builder = ProblemBuilder::new(tiers);
        let constants = [(); 3].map(|()| builder.constant());
        Self { rng, style, builder, constants, row: Vec::new() }
    }

    /// The whole problem, with `flaw` in one of its blocks.
    pub fn write(mut self, flaw: Option<Flaw>) -> Problem {
        let graph = flow::skeleton(&mut self.rng, self.style.constructs);
        let dominators = Dominators::of(&graph);
        let phis: Vec<_> = graph.blocks().map(|block| self.phi_positions(&graph, block)).collect();
        let flawed = below(&mut self.rng, phis.len());
        let mut rows: Vec<Vec<Component>> = Vec::new();
        for block in graph.blocks() {
            self.builder.block(graph.loop_depth(block));
            match dominators.immediate(block.index()) {
                None => self.first_row(),
                Some(dominator) => self.row.clone_from(&rows[dominator]),
            }
            for &position in &phis[block.index()] {
                self.row[position] = Component { value: self.builder.phi(), index: 0 };
            }
            for _ in 0..self.rng.random_range(0..=self.style.block_length) {
                self.inst();
            }
            if let Some(flaw) = flaw.filter(|_| block.index() == flawed) {
                flaw.write(&mut self.builder, self.style);
            }
            match *graph.successors(block) {
                [target] => self.jump(target, &phis[target.index()]),
                ref targets => self.branch(targets),
            }
            rows.push(self.row.clone());
        }
        self.builder.finish()
    }

    fn phi_positions(&mut self, graph: &Problem, block: Block) -> Vec<usize> {
        let is_join = graph.predecessors(block).len() > 1;
        let share = if is_join { pick(&mut self.rng, &[0.1, 0.3, 0.6, 1.0]) } else { 0.0 };
        (0..self.style.carried).filter(|_| self.rng.random_bool(share)).collect()
    }

    fn first_row(&mut self) {
        let mut layout = Layout::new(self.style);
        for _ in 0..pick(&mut self.rng, &[0, 0, 1, 2, 6]) {
            let width = self.width();
            if let Some(reserved) = layout.reserve(&mut self.rng, self.style, width) {
                let value = self.builder.preload(reserved.base, width);
                self.row.extend((0..width as u8).map(|index| Component { value, index }));
            }
        }
        self.row.truncate(self.style.carried);
        while self.row.len() < self.style.carried {
            self.row.push(Component { value: define(&mut self.builder, 1), index: 0 });
        }
    }

    fn width(&mut self) -> usize {
        let limit = pick(&mut self.rng, &[1, 1, self.style.max_width.min(4), self.style.max_width]);
        self.rng.random_range(1..=limit) as usize
    }

    fn component(&mut self) -> Option<Component> {
        if self.rng.random_bool(self.style.undefined) {
            None
        } else if self.rng.random_bool(self.style.constant) {
            Some(Component { value: pick(&mut self.rng, &self.constants), index: 0 })
        } else {
            Some(pick(&mut self.rng, &self.row))
        }
    }

    /// A value of `width` words that starts with `first`: as it is, moved, split or collected.
    fn value_from(&mut self, first: Option<Component>, width: usize) -> Value {
        let Some(Component { value, index }) = first else {
            return if width == 1 { self.builder.undefined(1) } else { self.collect(None, width) };
        };
        let run = (index..index + width as u8).map(|index| Some(Component { value, index }));
        let whole = self.builder.words(value).len();
        if usize::from(index) + width > whole {
            self.collect(first, width)
        } else if width < whole {
            self.builder.identity(IdentityKind::Split, run)
        } else if self.rng.random_bool(0.2) {
            self.builder.identity(IdentityKind::Move, run)
        } else {
            value
        }
    }

    fn collect(&mut self, first: Option<Component>, width: usize) -> Value {
        let mut sources = vec![first];
        while sources.len() < width {
            let is_repeat = self.rng.random_bool(0.15);
            sources.push(if is_repeat { pick(&mut self.rng, &sources) } else { self.component() });
        }
        let value = self.builder.identity(IdentityKind::Collect, sources);
        if self.rng.random_bool(0.2) {
            self.keep(value);
        }
        value
    }

    /// What a source starts with, and its width: often those of a whole vector.
    fn draw_source(&mut self) -> (Option<Component>, usize) {
        match self.component() {
            Some(Component { value, .. }) if self.rng.random_bool(0.4) => {
                (Some(Component { value, index: 0 }), self.builder.words(value).len())
            }
            first => (first, self.width()),
        }
    }

    fn sources(&mut self, layout: &mut Layout, at_most: u32) -> Vec<Operand> {
        (0..self.rng.random_range(0..=at_most))
            .filter_map(|_| {
                let (first, width) = self.draw_source();
                let reserved = layout.reserve(&mut self.rng, self.style, width)?;
                let value = self.value_from(first, width);
                Some(reserved.operand(&mut self.rng, self.style, value))
            })
            .collect()
    }

    /// Puts most components of a value in the row.
    fn keep(&mut self, value: Value) {
        for index in 0..self.builder.words(value).len() as u8 {
            if self.rng.random_bool(0.75) {
                let position = below(&mut self.rng, self.row.len());
                self.row[position] = Component { value, index };
            }
        }
    }

    fn inst(&mut self) {
        let style = self.style;
        let mut layout = Layout::new(style);
        let ((first, read), written) = (self.draw_source(), self.width());
        let written = pick(&mut self.rng, &[read, written]);
        let is_tied = self.rng.random_bool(style.tied);
        let tie =
            is_tied.then(|| layout.reserve(&mut self.rng, style, read.max(written))).flatten();

        let mut sources = self.sources(&mut layout.clone(), 4);
        let mut results = Vec::new();
        if let Some(reserved) = tie {
            let (value, position) =
                (self.value_from(first, read), below(&mut self.rng, sources.len() + 1));
            sources.insert(position, reserved.operand(&mut self.rng, style, value));
            let result = reserved.operand(&mut self.rng, style, self.builder.result(written));
            results.push(result.tied_to(position as u8));
        }
        for _ in results.len()..pick(&mut self.rng, &[0, 1, 1, 1, 1, 1, 2, 3]) {
            let width = self.width();
            if let Some(reserved) = layout.reserve(&mut self.rng, style, width) {
                let result = reserved.operand(&mut self.rng, style, self.builder.result(width));
                results.insert(below(&mut self.rng, results.len() + 1), result);
            }
        }
        let inst = self.builder.inst(&sources, &results);
        results.iter().for_each(|result| self.keep(result.value));
        if self.rng.random_bool(style.clobbering) {
            let share = pick(&mut self.rng, &[0.2, 0.5, 1.0]);
            let all = (style.file | style.outside).iter();
            let clobbers: RegSet = all.filter(|_| self.rng.random_bool(share)).collect();
            self.builder.clobber(inst, clobbers);
        }
    }

    /// Gives each phi the word in its position, or in another phi's: a swap or rotation.
    fn jump(&mut self, target: Block, positions: &[usize]) {
        let rotation = pick(&mut self.rng, &[0, 0, 1, positions.len() / 2]);
        let sources: Vec<_> = (0..positions.len())
            .map(|phi| {
                let own = Some(self.row[positions[(phi + rotation) % positions.len()]]);
                let source = if self.rng.random_bool(0.8) { own } else { self.component() };
                self.value_from(source, 1)
            })
            .collect();
        self.builder.jump(target, sources);
    }

    fn branch(&mut self, targets: &[Block]) {
        if targets.is_empty() {
            for position in 0..self.row.len() {
                if self.rng.random_bool(0.9) {
                    let value = self.value_from(Some(self.row[position]), 1);
                    self.builder.inst(&[Operand::new(value)], &[]);
                }
            }
        }
        let sources = self.sources(&mut Layout::new(self.style), 2);
        self.builder.branch(&sources, targets);
    }
}

/// Adds an instruction that only writes a value.
pub(super) fn define(builder: &mut ProblemBuilder, width: usize) -> Value {
    let value = builder.result(width);
    builder.inst(&[], &[Operand::new(value)]);
    value
}
