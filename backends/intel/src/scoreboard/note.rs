//! What annotations can encode.

use std::fmt;

use smallvec::SmallVec;

use super::step::{Step, Unit};

/// An SBID.
pub type Token = u8;

pub(super) const TOKENS: usize = 16;
/// The longest distance that an annotation can hold.
pub(super) const MAX_DISTANCE: u8 = 7;

/// What an annotation does with a token. Each mode includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Waits until its holder has read its sources.
    Sources,
    /// Waits until its holder is done.
    Results,
    /// The same, and then takes the token.
    Set,
}

/// The scoreboard field of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Annotation {
    /// RegDist: waits for the in-order instruction that is so many back, and those before it.
    pub distance: Option<u8>,
    pub token: Option<(Token, Mode)>,
}

impl Annotation {
    pub fn distance(distance: u8) -> Self {
        Self { distance: Some(distance), token: None }
    }

    pub fn token(token: Token, mode: Mode) -> Self {
        Self { distance: None, token: Some((token, mode)) }
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn mode(self) -> Option<Mode> {
        self.token.map(|(_, mode)| mode)
    }

    /// Whether the annotation of `step` has room for a wait in `mode` besides this.
    pub(super) fn has_room_for(self, mode: Mode, step: &Step) -> bool {
        let goes_with_a_distance = if step.is_out_of_order() { Mode::Set } else { Mode::Results };
        self.token.is_none() && (self.distance.is_none() || mode == goes_with_a_distance)
    }

    fn is_in_range(self) -> bool {
        self.distance.is_none_or(|distance| (1..=MAX_DISTANCE).contains(&distance))
            && self.token.is_none_or(|(token, _)| usize::from(token) < TOKENS)
    }
}

/// As Mesa spells it, without the braces.
impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(distance) = self.distance {
            write!(f, "@{distance}{}", if self.token.is_some() { " " } else { "" })?;
        }
        match self.token {
            None => Ok(()),
            Some((token, Mode::Sources)) => write!(f, "${token}.src"),
            Some((token, Mode::Results)) => write!(f, "${token}.dst"),
            Some((token, Mode::Set)) => write!(f, "${token}"),
        }
    }
}

/// How an instruction is synchronised.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Note {
    /// The annotation of each `sync.nop` before it. Those are always NoMask.
    pub syncs: SmallVec<[Annotation; 2]>,
    pub baked: Annotation,
}

impl Note {
    /// Each annotation of `step` in turn, and whether the instruction that has it is NoMask.
    pub(super) fn annotations(&self, step: &Step) -> impl Iterator<Item = (Annotation, bool)> {
        self.syncs.iter().map(|&sync| (sync, true)).chain([(self.baked, step.no_mask)])
    }

    /// Checks the rules that concern `step` alone.
    pub(super) fn check_encoding(&self, step: &Step) -> Result<(), &'static str> {
        let is_overfull = |sync: &Annotation| {
            sync.distance.is_some() && sync.token.is_some() || sync.mode() == Some(Mode::Set)
        };
        let mode_beside_a_distance = self.baked.distance.and(self.baked.mode());
        if !self.annotations(step).all(|(annotation, _)| annotation.is_in_range()) {
            Err("has a distance or token that cannot be encoded")
        } else if self.syncs.iter().any(is_overfull) {
            Err("follows a SYNC that does more than one wait")
        } else if step.sets_token() != (self.baked.mode() == Some(Mode::Set)) {
            Err("must set a token if, and only if, it is out of order")
        } else if mode_beside_a_distance == Some(Mode::Sources) {
            Err("has both a distance and a wait for sources")
        } else if mode_beside_a_distance.is_some() && step.unit == Unit::EndOfThread {
            Err("is a message with both a distance and a wait for a token")
        } else {
            Ok(())
        }
    }

    /// This note without one of its waits, for each in turn.
    #[cfg(test)]
    pub fn without_each_wait(&self) -> Vec<Self> {
        let mut all = vec![self.clone(); self.syncs.len()];
        all.iter_mut().enumerate().for_each(|(index, note)| _ = note.syncs.remove(index));
        let with = |baked| Self { baked, ..self.clone() };
        if self.baked.distance.is_some() {
            all.push(with(Annotation { distance: None, ..self.baked }));
        }
        if self.baked.mode().is_some_and(|mode| mode != Mode::Set) {
            all.push(with(Annotation { token: None, ..self.baked }));
        }
        all
    }
}
