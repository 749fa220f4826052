//! Names nodes for the log, by the words that a listing of the Problem shows.

use std::fmt;

use super::{ConstraintGraph, Node};
use crate::shared::vreg::VReg;

/// Such as `n7[w3 w4' _]`: node 7 has the word `w3`, a copy of `w4` and a vreg that stays undefined.
/// A vreg that holds several words in turn shows the last.
pub(in crate::algorithms::lcra) struct NodeName<'a> {
    graph: &'a ConstraintGraph,
    node: usize,
}

impl ConstraintGraph {
    pub fn name(&self, node: usize) -> NodeName<'_> {
        NodeName { graph: self, node }
    }

    pub fn name_of(&self, node: &Node) -> NodeName<'_> {
        self.name(self.node_of(node.first))
    }
}

impl fmt::Display for NodeName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { graph, node } = *self;
        let word =
            |vreg: VReg| Some(graph.vregs.get(vreg.index())?.word).filter(|w| w.is_defined());
        write!(f, "n{node}")?;
        for (offset, vreg) in graph.nodes[node].vregs().enumerate() {
            f.write_str(if offset == 0 { "[" } else { " " })?;
            match (word(vreg), graph.segments(vreg).find_map(|segment| word(segment.same_word))) {
                (Some(word), _) => write!(f, "{word}")?,
                (None, Some(original)) => write!(f, "{original}'")?,
                (None, None) => f.write_str("_")?,
            }
        }
        f.write_str("]")
    }
}
