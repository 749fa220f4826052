//! A whole shader.

use rabench_backend::cfg::{BlockId, Node};

use super::{Instruction, Link, Serial};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    /// The variant of a vertex shader that gives only the position.
    Binning,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl Stage {
    const NAMES: [(Self, &str); 7] = [
        (Self::Vertex, "VERT"),
        (Self::Binning, "BVERT"),
        (Self::TessellationControl, "TCS"),
        (Self::TessellationEvaluation, "TES"),
        (Self::Geometry, "GEOM"),
        (Self::Fragment, "FRAG"),
        (Self::Compute, "CL"),
    ];

    /// As Mesa's statistics call it.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|known| known.1 == name).map(|known| known.0)
    }

    pub fn can_double_waves(self) -> bool {
        matches!(self, Self::Fragment | Self::Compute)
    }
}

/// What limits a compute shader's waves besides its registers. Only a dump's NIR tells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workgroup {
    pub threads: u32,
    pub shared_bytes: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    /// In the order of its phis' sources.
    pub predecessors: Vec<BlockId>,
    /// The first is taken if the condition holds.
    pub successors: Vec<BlockId>,
    /// The edges that a wave takes, which runs both arms of a divergent branch.
    pub physical_predecessors: Vec<BlockId>,
    pub physical_successors: Vec<BlockId>,
    /// `(div)`: whether a wave's threads can take different successors.
    pub diverges: bool,
    /// `(jp)`: whether threads that have diverged can rejoin here.
    pub reconverges: bool,
}

impl Block {
    /// The same place in the graph, with other instructions.
    pub fn with(&self, instructions: Vec<Instruction>) -> Self {
        Self {
            instructions,
            predecessors: self.predecessors.clone(),
            successors: self.successors.clone(),
            physical_predecessors: self.physical_predecessors.clone(),
            physical_successors: self.physical_successors.clone(),
            ..*self
        }
    }
}

impl Node for Block {
    fn successors(&self) -> &[BlockId] {
        &self.successors
    }

    fn predecessors(&self) -> &[BlockId] {
        &self.predecessors
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub stage: Stage,
    pub workgroup: Option<Workgroup>,
    /// In the listing's order, and numbered by it.
    pub blocks: Vec<Block>,
}

impl Program {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> + Clone {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    /// Gives numbers for new instructions, above all that it has or refers to.
    pub fn fresh_serials(&self) -> impl FnMut() -> Serial + use<> {
        let known = self.instructions().flat_map(|inst| inst.references().chain([inst.serial]));
        let mut last = known.max().map_or(0, |serial| serial.0);
        move || {
            last += 1;
            Serial(last)
        }
    }
}

impl Instruction {
    /// The instructions that its false dependencies and its repeat group name.
    pub fn references(&self) -> impl Iterator<Item = Serial> {
        let previous = match self.link {
            Some(Link::After(serial)) => Some(serial),
            _ => None,
        };
        self.after.iter().copied().chain(previous)
    }
}
