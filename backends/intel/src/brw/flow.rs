//! Structured control flow: the blocks and edges that it implies, and where a branch can jump.

use rabench_backend::cfg::BlockId;

use super::{Block, Inst, Op};

/// How deeply branches and loops can nest.
const MAX_DEPTH: usize = 256;

/// Control flow that does not nest, from the instruction at this index on.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Misnested {
    pub index: usize,
    cause: String,
}

/// A construct whose end is still to come.
enum Open {
    /// `last` is the block of the `if`, or of the `else` once that has come.
    If {
        last: usize,
        has_else: bool,
    },
    Loop {
        head: usize,
        breaks: Vec<usize>,
        has_no_skip: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Logical,
    Physical,
}

struct Graph(Vec<Block>);

impl Graph {
    fn link(&mut self, from: usize, to: usize, edge: Edge) {
        let (source, target) = (BlockId::new(from), BlockId::new(to));
        let block = &mut self.0[from];
        if !block.successors.contains(&target) {
            block.successors.push(target);
            block.physical.extend((edge == Edge::Physical).then_some(target));
            self.0[to].predecessors.push(source);
        } else if edge == Edge::Logical {
            block.physical.retain(|&other| other != target);
        }
    }

    fn last(&self) -> usize {
        self.0.len() - 1
    }

    /// Starts a block, to which the last one falls through by `edge` if there is one.
    fn start(&mut self, edge: Option<Edge>) -> usize {
        self.0.push(Block::default());
        let block = self.last();
        edge.into_iter().for_each(|edge| self.link(block - 1, block, edge));
        block
    }
}

/// Splits instructions into blocks, with the edges that Mesa gives them.
///
/// Mesa leads from each `break` back to the `do`, and from there past the loop, to stand for a lane
/// that sits out the remaining iterations.
pub(super) fn blocks(insts: Vec<Inst>) -> Result<Vec<Block>, Misnested> {
    let mut graph = Graph(vec![Block::default()]);
    let mut open: Vec<(usize, Open)> = Vec::new();
    let mut halt = None;
    for (index, inst) in insts.into_iter().enumerate() {
        let (op, is_predicated) = (inst.op, inst.predicate.is_some());
        let misnested =
            |cause: &str| Misnested { index, cause: format!("`{}` {cause}", op.name()) };
        if matches!(op, Op::Endif | Op::Do) && !graph.0[graph.last()].insts.is_empty() {
            graph.start(Some(Edge::Logical));
        }
        if inst.no_skip {
            for (_, construct) in &mut open {
                if let Open::Loop { has_no_skip, .. } = construct {
                    *has_no_skip = true;
                }
            }
        }
        let here = graph.last();
        graph.0[here].insts.push(inst);
        match op {
            Op::If | Op::Do if open.len() == MAX_DEPTH => {
                return Err(misnested(&format!("is nested more than {MAX_DEPTH} deep")));
            }
            Op::If => {
                open.push((index, Open::If { last: here, has_else: false }));
                graph.start(Some(Edge::Logical));
            }
            Op::Else => {
                let Some((_, Open::If { last, has_else: has_else @ false })) = open.last_mut()
                else {
                    return Err(misnested("has no `if`"));
                };
                let arm = graph.start(None);
                graph.link(*last, arm, Edge::Logical);
                graph.link(here, arm, Edge::Physical);
                (*last, *has_else) = (here, true);
            }
            Op::Endif => match open.pop() {
                Some((_, Open::If { last, .. })) => graph.link(last, here, Edge::Logical),
                _ => return Err(misnested("has no `if`")),
            },
            Op::Do => {
                open.push((index, Open::Loop { head: here, breaks: vec![], has_no_skip: false }));
                graph.start(Some(Edge::Logical));
            }
            Op::Flow => drop(graph.start(Some(Edge::Logical))),
            Op::Break | Op::Cont => {
                let innermost = open.iter_mut().rev().find_map(|(_, construct)| match construct {
                    Open::Loop { head, breaks, .. } => Some((*head, breaks)),
                    Open::If { .. } => None,
                });
                let (head, breaks) = innermost.ok_or_else(|| misnested("is in no loop"))?;
                if op == Op::Break {
                    breaks.push(here);
                    graph.link(here, head, Edge::Physical);
                } else {
                    graph.link(here, head + 1, Edge::Logical);
                }
                graph.start(Some(if is_predicated { Edge::Logical } else { Edge::Physical }));
            }
            Op::While => {
                let Some((_, Open::Loop { head, breaks, has_no_skip })) = open.pop() else {
                    return Err(misnested("has no `do`"));
                };
                graph.link(here, if is_predicated { head } else { head + 1 }, Edge::Logical);
                // If a `break` cannot jump, the thread leaves the loop by its end.
                let exit = graph.start(has_no_skip.then_some(Edge::Physical));
                graph.link(head, exit, Edge::Physical);
                breaks.into_iter().for_each(|from| graph.link(from, exit, Edge::Logical));
            }
            Op::Halt => halt = halt.or(Some(index)),
            Op::HaltTarget if !open.is_empty() => return Err(misnested("is in a branch or loop")),
            Op::HaltTarget => halt = None,
            _ => {}
        }
    }
    let (index, cause) = match (open.pop(), halt) {
        (Some((index, Open::If { .. })), _) => (index, "`if` has no `endif`"),
        (Some((index, Open::Loop { .. })), _) => (index, "`do` has no `while`"),
        (None, Some(index)) => (index, "`halt` has no `halt_target`"),
        (None, None) => return Ok(graph.0),
    };
    Err(Misnested { index, cause: cause.to_owned() })
}

/// For each branch of a program: the next instruction at which a lane can come on again. The
/// thread may jump there if the branch leaves no lane on.
///
/// That is the `else`, `endif` or `while` that ends the innermost construct, or outside any the
/// `halt_target`. The instruction there is run.
pub fn joins(insts: &[&Inst]) -> Vec<Option<usize>> {
    let mut joins = vec![None; insts.len()];
    let mut ends = Vec::new();
    for (index, inst) in insts.iter().enumerate().rev() {
        if matches!(inst.op, Op::If | Op::Else | Op::Endif | Op::Break | Op::Cont | Op::Halt) {
            joins[index] = ends.last().copied();
        }
        if matches!(inst.op, Op::If | Op::Else | Op::Do) {
            ends.pop();
        }
        if matches!(inst.op, Op::Else | Op::Endif | Op::While | Op::HaltTarget) {
            ends.push(index);
        }
    }
    joins
}
