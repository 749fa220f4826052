//! The execution mask, as structured control flow changes it.

use super::Lanes;
use crate::brw::Op;

enum Frame {
    /// The lanes that wait for the other arm, or for the `endif`.
    If {
        parked: Lanes,
    },
    Loop(Loop),
}

struct Loop {
    start: usize,
    left: Lanes,
    continued: Lanes,
    iterations: u32,
}

pub(super) struct Control {
    /// The lanes that are on.
    pub active: Lanes,
    /// The lanes that have been discarded. They come on again at the `halt_target`.
    pub halted: Lanes,
    frames: Vec<Frame>,
}

impl Control {
    pub fn new(dispatched: Lanes) -> Self {
        Self { active: dispatched, halted: 0, frames: Vec::new() }
    }

    /// How many times the innermost loop has gone round.
    pub fn iterations(&mut self) -> u32 {
        self.innermost_loop().map_or(0, |it| it.iterations)
    }

    fn innermost_loop(&mut self) -> Option<&mut Loop> {
        self.frames.iter_mut().rev().find_map(|frame| match frame {
            Frame::Loop(it) => Some(it),
            Frame::If { .. } => None,
        })
    }

    /// Runs the `op` at `index`, whose condition holds in `taken`. Returns the next index.
    pub fn run(&mut self, op: Op, index: usize, taken: Lanes) -> usize {
        let (taken, others) = (self.active & taken, self.active & !taken);
        match (op, self.frames.last_mut()) {
            (Op::If, _) => {
                self.frames.push(Frame::If { parked: others });
                self.active = taken;
            }
            (Op::Else, Some(Frame::If { parked })) => std::mem::swap(parked, &mut self.active),
            (Op::Endif, Some(Frame::If { parked })) => {
                self.active |= *parked;
                self.frames.pop();
            }
            (Op::Do, _) => {
                let entered = Loop { start: index + 1, left: 0, continued: 0, iterations: 0 };
                self.frames.push(Frame::Loop(entered));
            }
            (Op::Break | Op::Cont, _) => {
                let it = self.innermost_loop().expect("control flow is well nested");
                *if op == Op::Break { &mut it.left } else { &mut it.continued } |= taken;
                self.active = others;
            }
            (Op::While, Some(Frame::Loop(it))) => {
                it.left |= others;
                it.iterations += 1;
                if taken != 0 {
                    self.active = taken;
                    return it.start;
                }
                self.active = it.left;
                self.frames.pop();
            }
            (Op::Halt, _) => (self.active, self.halted) = (others, self.halted | taken),
            (Op::HaltTarget, _) => self.active |= self.halted,
            _ => debug_assert_eq!(op, Op::Flow, "control flow is well nested"),
        }
        index + 1
    }

    /// Turns on the lanes that come back before `op` tests its condition.
    pub fn arrive(&mut self, op: Op) {
        if let (Op::While, Some(Frame::Loop(it))) = (op, self.frames.last_mut()) {
            self.active |= std::mem::take(&mut it.continued);
        }
    }
}
