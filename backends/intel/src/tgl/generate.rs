//! Seeded programs in brw's instructions.
//!
//! A pool of variables is live from the start of a program to its end. Statements overwrite them
//! in each of the ways that Mesa has, in branches and loops that lanes leave at different times.

use std::fmt::Write;

use rabench_allocators::analysis::Liveness;
use rabench_backend::{Recipe, RecipeStage, Settings};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::pose;
use crate::brw::{self, Form, Program, REGISTERS, Stage};

const MAX_INSTRUCTIONS: usize = 50_000;
const MAX_DEPTH: usize = 32;

/// The pressure must leave room for a message and its reply.
const PRESSURES: std::ops::RangeInclusive<usize> = 12..=1024;

/// A program whose pressure, with all optional passes and registers, is exactly the recipe's.
pub(super) fn lifelike(recipe: &Recipe) -> Result<Program, String> {
    let &Recipe { pressure, instructions, depth, .. } = recipe;
    if !PRESSURES.contains(&pressure) {
        let (least, most) = PRESSURES.into_inner();
        return Err(format!("tgl takes a pressure of {least} to {most}, not {pressure}"));
    }
    if instructions > MAX_INSTRUCTIONS || depth > MAX_DEPTH {
        return Err(format!(
            "tgl takes up to {MAX_INSTRUCTIONS} instructions and a depth of {MAX_DEPTH}"
        ));
    }
    let is_wide = recipe.stage != RecipeStage::Vertex && pressure >= 24 && recipe.seed % 2 == 1;
    let words = 1 + usize::from(is_wide);
    let mut shape = Shape { words, pool: pressure / words - 9, ballast: 0, is_hostile: false };
    // Each word of ballast adds at most one to the peak, and all do once the peak is among them.
    for _ in 0..64 {
        let program = write(recipe, shape);
        let posing = pose::pose(&program, REGISTERS, &Settings::default());
        let peak = Liveness::new(&posing.map_err(|it| it.to_string())?.problem).peak_pressure();
        match peak.cmp(&pressure) {
            std::cmp::Ordering::Equal => return Ok(program),
            std::cmp::Ordering::Less => shape.ballast += pressure - peak,
            std::cmp::Ordering::Greater if shape.pool > 1 => {
                (shape.pool, shape.ballast) = (shape.pool - 1, 0)
            }
            std::cmp::Ordering::Greater => break,
        }
    }
    Err(format!("seed {} gives no program with a pressure of {pressure}", recipe.seed))
}

/// A small program with about as many live words as `registers`, and many copies and branches.
pub(super) fn adversary(stage: RecipeStage, registers: usize, seed: u64) -> Program {
    let mut rng = ChaCha8Rng::seed_from_u64(!seed);
    let words = if stage == RecipeStage::Vertex { 1 } else { rng.random_range(1..=2) };
    let pool = rng.random_range(registers / 2..registers + 8) / words;
    let instructions = 2 * pool + rng.random_range(10..150);
    let recipe = Recipe { seed, stage, instructions, ..Recipe::default() };
    write(&recipe, Shape { words, pool, ballast: 0, is_hostile: true })
}

#[derive(Clone, Copy)]
struct Shape {
    /// The registers of a variable: one for every eight lanes.
    words: usize,
    pool: usize,
    /// How many more single registers are live throughout.
    ballast: usize,
    /// Whether plain arithmetic is rare.
    is_hostile: bool,
}

fn write(recipe: &Recipe, shape: Shape) -> Program {
    let stage = match recipe.stage {
        RecipeStage::Fragment => Stage::Fragment,
        RecipeStage::Vertex => Stage::Vertex,
        RecipeStage::Compute => Stage::Compute,
    };
    let mut writer = Writer {
        rng: ChaCha8Rng::seed_from_u64(recipe.seed),
        text: format!("shader: MESA_SHADER_{}\n", stage.name()),
        lines: 0,
        lanes: 8 * shape.words,
        shape,
        next: shape.pool + shape.ballast,
        loops: 0,
    };
    writer.program(recipe);
    brw::read(&writer.text, Form::Virtual).expect("the generator writes valid listings")
}

struct Writer {
    rng: ChaCha8Rng,
    text: String,
    lines: usize,
    lanes: usize,
    shape: Shape,
    /// The number of the next temporary.
    next: usize,
    /// How many loops are open.
    loops: usize,
}

macro_rules! emit {
    ($writer:ident, $($line:tt)+) => {{
        $writer.lines += 1;
        writeln!($writer.text, $($line)+).expect("a string takes any text");
    }};
}

impl Writer {
    fn program(&mut self, recipe: &Recipe) {
        let (Shape { words, pool, ballast, .. }, n) = (self.shape, self.lanes);
        let narrow = if n == 8 { "NoMask" } else { "NoMask group0" };
        for v in pool..pool + ballast {
            emit!(self, "add(8) v{v}:UD, g1<8,8,1>:UD, {v}u {narrow}");
        }
        for v in 0..pool {
            emit!(self, "mad({n}) v{v}:F, g1.{}<0,1,0>:F, g2<8,8,1>:F, {v}hf", v % 8);
        }
        // Ballast is left out of the count, so that it changes nothing else.
        self.lines = pool;
        let end = recipe.instructions.saturating_sub(pool).max(pool + 1);
        let discards =
            recipe.stage == RecipeStage::Fragment && recipe.depth > 0 && self.rng.random_bool(0.3);
        if discards {
            self.statements(end.midpoint(pool), recipe.depth);
            self.compare();
            emit!(self, "(+f0.0) halt({n}) (null):UD");
        }
        self.statements(end, recipe.depth);
        if discards {
            emit!(self, "halt_target({n}) (null):UD");
        }
        for v in 1..pool {
            emit!(self, "add({n}) v0:F, v0:F, v{v}:F");
        }
        for v in pool..pool + ballast {
            emit!(self, "add({n}) v0:F, v0:F, v{v}+0.0<0>:F");
        }
        emit!(self, "send({n}) (mlen: {words}) (EOT) (null), {}u, 0u, v0, (null)", words << 25);
    }

    fn variable(&mut self) -> usize {
        self.rng.random_range(..self.shape.pool)
    }

    fn temporary(&mut self) -> usize {
        self.next += 1;
        self.next - 1
    }

    fn compare(&mut self) {
        let (a, b) = (self.variable(), self.variable());
        emit!(self, "cmp.l.f0.0({}) null:F, v{a}:F, v{b}:F", self.lanes);
    }

    /// Writes until there are `end` lines.
    fn statements(&mut self, end: usize, depth: usize) {
        while self.lines < end {
            let inner = self.lines + self.rng.random_range(1..=(end - self.lines).min(40));
            match self.rng.random_range(..if self.shape.is_hostile { 14_u32 } else { 48 }) {
                0 | 1 if depth > 0 => self.branch(inner, depth - 1),
                2 if depth > 0 => self.repeat(inner, depth - 1),
                3 if self.loops > 0 => {
                    let exit = if self.rng.random() { "break" } else { "cont" };
                    self.compare();
                    emit!(self, "(+f0.0) {exit}({}) (null):UD", self.lanes);
                }
                4 => self.message(),
                kind => self.arithmetic(kind),
            }
        }
    }

    fn branch(&mut self, end: usize, depth: usize) {
        // Some branches define a variable in both arms, which nothing has written before.
        let (n, merged, [a, b, c]) =
            (self.lanes, self.temporary(), [(); 3].map(|()| self.variable()));
        self.compare();
        emit!(self, "(+f0.0) if({n}) (null):UD");
        let has_else = self.rng.random();
        self.statements(if has_else { end.midpoint(self.lines) } else { end }, depth);
        if has_else {
            emit!(self, "mov({n}) v{merged}:F, v{a}:F");
            emit!(self, "else({n}) (null):UD");
            self.statements(end, depth);
            emit!(self, "mov({n}) v{merged}:F, v{b}:F");
        }
        emit!(self, "endif({n}) (null):UD");
        if has_else {
            emit!(self, "mul({n}) v{c}:F, v{c}:F, v{merged}:F");
        }
    }

    /// A loop that counts up to a number of each lane's own.
    fn repeat(&mut self, end: usize, depth: usize) {
        let (n, count, start) = (self.lanes, self.temporary(), self.variable());
        emit!(self, "and({n}) v{count}:UD, v{start}:UD, 3u");
        emit!(self, "do({n}) (null):UD");
        emit!(self, "flow({n}) (null):UD");
        emit!(self, "add.l.f0.0({n}) v{count}:D, v{count}:D, -1d");
        emit!(self, "(+f0.0) break({n}) (null):UD");
        self.loops += 1;
        self.statements(end, depth);
        self.loops -= 1;
        emit!(self, "while({n}) (null):UD");
    }

    /// A load or a store, with a payload that is gathered and one that is read where it is.
    fn message(&mut self) {
        let (n, words, payload) = (self.lanes, self.shape.words, self.temporary());
        let (parts, replies) = (self.rng.random_range(1..=3), self.rng.random_range(0..=4));
        for part in 0..parts {
            let from = self.variable();
            emit!(self, "mov({n}) v{payload}+{}.0:F, v{from}:F", part * words);
        }
        let (second, reply) = (self.variable(), self.temporary());
        let dst = if replies == 0 { "(null)".to_owned() } else { format!("v{reply}") };
        let (mlen, ex_desc) = (parts * words, words << 6);
        let desc = mlen << 25 | (replies * words) << 20;
        emit!(
            self,
            "send({n}) (mlen: {mlen}) (ex_mlen: {words}) {dst}, {desc}u, {ex_desc}u, v{payload}, v{second}"
        );
        for part in 0..replies {
            let to = self.variable();
            emit!(self, "add({n}) v{to}:F, v{to}:F, v{reply}+{}.0:F", part * words);
        }
    }

    fn arithmetic(&mut self, kind: u32) {
        let (n, t, [a, b, c]) = (self.lanes, self.temporary(), [(); 3].map(|()| self.variable()));
        match kind {
            5 => emit!(self, "mov({n}) v{a}:F, v{b}:F"),
            6 => {
                emit!(self, "mov({n}) v{t}:F, v{a}:F");
                emit!(self, "mov({n}) v{a}:F, v{b}:F");
                emit!(self, "mov({n}) v{b}:F, v{t}:F");
            }
            7 => emit!(self, "mov({n}) v{a}:UD, {}u", b % 3),
            8 => {
                self.compare();
                emit!(self, "(+f0.0) add({n}) v{a}:F, v{b}:F, v{c}:F");
            }
            9 => {
                emit!(self, "undef({n}) v{t}:UD NoMask");
                emit!(self, "mov({n}) v{t}+0.0<2>:UW, v{b}+0.2<2>:UW");
                emit!(self, "mov({n}) v{t}+0.2<2>:UW, v{c}+0.0<2>:UW");
                emit!(self, "xor({n}) v{a}:UD, v{a}:UD, v{t}:UD");
            }
            10 => {
                emit!(self, "mov(1) v{t}+0.0<0>:F, {c}.5f NoMask group0");
                emit!(self, "mad({n}) v{a}:F, v{t}+0.0<0>:F, v{a}:F, v{b}:F");
            }
            11 => {
                emit!(self, "rsq({n}) v{t}:F, |v{b}|:F");
                emit!(self, "mul({n}) v{a}:F, v{a}:F, v{t}:F");
            }
            _ if kind.is_multiple_of(2) => emit!(self, "mad({n}) v{a}:F, v{a}:F, v{b}:F, v{c}:F"),
            _ => {
                emit!(self, "mul({n}) v{t}:F, v{b}:F, v{c}:F");
                emit!(self, "add({n}) v{a}:F, -v{a}:F, v{t}:F");
            }
        }
    }
}
