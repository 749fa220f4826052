//! Problems over the whole contract that are small enough to enumerate. Many have no solution.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    Block, Component, IdentityKind, Operand, Problem, ProblemBuilder, Reg, RegSet, Tier, Value,
};

/// No tier, preload or fixed operand has a register beyond these.
pub const REGISTERS: u8 = 4;

pub fn problem(seed: u64) -> Problem {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut drafts = (0..1000).map(|_| draft(&mut rng));
    drafts.find(|problem| problem.word_count() <= 8 && problem.validate().is_ok()).unwrap()
}

/// A straight line, a diamond or a loop. Every phi has a defined source, without which its home
/// could be beyond [`REGISTERS`].
fn draft(rng: &mut ChaCha8Rng) -> Problem {
    let all = RegSet::range(0..REGISTERS.into());
    let some = all.iter().filter(|_| rng.random_bool(0.7)).collect();
    let tiers = [some, all].map(|allowed| Tier { allowed, may_spill: false });
    let mut b = ProblemBuilder::new(&tiers);
    let constant = b.constant();
    let preload = b.preload(Reg(rng.random_range(0..REGISTERS - 1)), 2);
    let mut w = TinyWriter { rng, b, known: Vec::new() };
    w.learn(constant);
    w.learn(preload);
    w.block();
    match w.rng.random_range(0..3) {
        0 => (0..2).for_each(|_| w.inst()),
        1 => {
            w.b.branch(&[], &[Block(1), Block(2)]);
            let dominating = w.known.len();
            for undefined in [0.0, 0.2] {
                w.block();
                w.jump(Block(3), undefined);
                w.known.truncate(dominating);
            }
            w.join();
        }
        _ => {
            w.jump(Block(1), 0.0);
            w.join();
            w.b.branch(&[], &[Block(2), Block(3)]);
            let dominating = w.known.len();
            w.block();
            w.jump(Block(1), 0.2);
            w.known.truncate(dominating);
            w.b.block(0);
        }
    }
    let sources = w.sources();
    w.b.branch(&sources, &[]);
    w.b.finish()
}

struct TinyWriter<'a> {
    rng: &'a mut ChaCha8Rng,
    b: ProblemBuilder,
    /// What can be read here.
    known: Vec<Component>,
}

impl TinyWriter<'_> {
    fn learn(&mut self, value: Value) {
        let width = self.b.words(value).len() as u8;
        self.known.extend((0..width).map(|index| Component { value, index }));
    }

    /// Each component is `undefined` with that probability.
    fn gather(&mut self, width: usize, undefined: f64) -> Value {
        let pick =
            |_| self.known.choose(self.rng).copied().filter(|_| !self.rng.random_bool(undefined));
        let components: Vec<_> = (0..width).map(pick).collect();
        self.b.identity(IdentityKind::Collect, components)
    }

    fn constrain(&mut self, value: Value) -> Operand {
        let (operand, width) = (Operand::new(value), self.b.words(value).len() as u8);
        match self.rng.random_range(0..6) {
            0 => operand.fixed_at(Reg(self.rng.random_range(0..=REGISTERS - width))),
            1 => operand.aligned_to(2),
            _ => operand,
        }
    }

    fn width(&mut self) -> usize {
        *[1, 1, 1, 2, 2, 3].choose(self.rng).unwrap()
    }

    fn sources(&mut self) -> Vec<Operand> {
        let count = self.rng.random_range(1..3);
        let source = |_| {
            let width = self.width();
            let value = self.gather(width, 0.1);
            self.constrain(value)
        };
        (0..count).map(source).collect()
    }

    fn inst(&mut self) {
        let (sources, mut results) = (self.sources(), Vec::new());
        for _ in 0..*[0, 1, 1, 1, 2].choose(self.rng).unwrap() {
            let width = self.width();
            let value = self.b.result(width);
            let result = self.constrain(value);
            results.push(if self.rng.random_bool(0.25) { result.tied_to(0) } else { result });
            self.learn(value);
        }
        let inst = self.b.inst(&sources, &results);
        if self.rng.random_bool(0.2) {
            self.b.clobber(inst, RegSet::span(Reg(self.rng.random_range(0..REGISTERS)), 1));
        }
    }

    fn block(&mut self) {
        self.b.block(0);
        if self.rng.random_bool(0.7) {
            self.inst();
        }
    }

    fn jump(&mut self, join: Block, undefined: f64) {
        let sources = [self.gather(1, undefined), self.gather(1, undefined)];
        self.b.jump(join, sources);
    }

    fn join(&mut self) {
        self.b.block(0);
        for phi in [self.b.phi(), self.b.phi()] {
            self.learn(phi);
        }
    }
}
