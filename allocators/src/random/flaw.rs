//! Short pieces of code that no allocator can place.

use rand_chacha::ChaCha8Rng;

use super::code::define;
use super::{Style, pick};
use crate::{Component, IdentityKind, Operand, Problem, ProblemBuilder, Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flaw {
    /// One instruction reads more words than there are registers.
    TooManySources,
    /// A result is wider than any run of registers.
    WideResult,
    /// Two different sources are fixed to one register.
    RivalSources,
    /// Two results are fixed to one register.
    RivalResults,
    /// More words are live than there are registers, and none may be spilled.
    Pressure,
    /// A word is live while every register is clobbered, and may not be spilled.
    Clobber,
}

impl Flaw {
    pub fn draw(rng: &mut ChaCha8Rng, style: &Style) -> Flaw {
        use Flaw::*;
        let mut flaws = vec![TooManySources, RivalSources, RivalResults, Pressure, Clobber];
        flaws.extend(style.file.bases(Problem::MAX_WIDTH, 1).is_empty().then_some(WideResult));
        pick(rng, &flaws)
    }

    pub fn defeats_spilling(self) -> bool {
        !matches!(self, Flaw::Pressure | Flaw::Clobber)
    }

    pub fn write(self, builder: &mut ProblemBuilder, style: &Style) {
        let too_many = (style.file | style.outside).len() + 1;
        let contested = |value| Operand::new(value).fixed_at(style.file.first().unwrap_or(Reg(0)));
        let mut scalars = |count| (0..count).map(|_| define(builder, 1)).collect::<Vec<_>>();
        match self {
            Flaw::TooManySources => {
                let words = scalars(too_many);
                let vectors = words.chunks(2).map(|pair| {
                    let components = pair.iter().map(|&value| Some(Component { value, index: 0 }));
                    Operand::new(builder.identity(IdentityKind::Collect, components))
                });
                let sources: Vec<_> = vectors.collect();
                builder.inst(&sources, &[]);
            }
            Flaw::WideResult => {
                define(builder, Problem::MAX_WIDTH);
            }
            Flaw::RivalSources => {
                let sources: Vec<_> = scalars(2).into_iter().map(contested).collect();
                builder.inst(&sources, &[]);
            }
            Flaw::RivalResults => {
                let results = [(); 2].map(|()| contested(builder.result(1)));
                builder.inst(&[], &results);
            }
            Flaw::Pressure => {
                for value in scalars(too_many) {
                    builder.inst(&[Operand::new(value)], &[]);
                }
            }
            Flaw::Clobber => {
                let (value, call) = (define(builder, 1), builder.inst(&[], &[]));
                builder.clobber(call, !RegSet::EMPTY);
                builder.inst(&[Operand::new(value)], &[]);
            }
        }
    }
}
