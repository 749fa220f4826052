//! The programs of brw, Mesa's compiler for Intel GPUs, from just before register allocation on.

mod flow;
mod inst;
mod op;
mod operand;
mod parse;
mod print;
mod read;

use rabench_backend::cfg::{BlockId, Node};

pub use self::flow::{Misnested, joins};
pub use self::inst::{Condition, Inst, Predicate, Scratch};
pub use self::op::Op;
pub use self::operand::{Operand, Place, Region, Type};
pub use self::read::{Form, ReadError, read};
pub(crate) use crate::scoreboard::REGISTERS;

/// The bytes of a register.
pub const REGISTER_BYTES: usize = 32;

/// The first register from which the message that ends a thread can be sent.
pub const FIRST_EOT_REGISTER: usize = 112;

/// One stage of a shader at one dispatch width. Its control flow is well nested.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub stage: Stage,
    /// How many lanes a thread has: 8, 16 or 32.
    pub width: u8,
    pub blocks: Vec<Block>,
    /// How many registers each virtual register takes. Empty after allocation.
    pub sizes: Vec<u8>,
}

/// A basic block as Mesa draws it: `halt` does not end one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub successors: Vec<BlockId>,
    pub predecessors: Vec<BlockId>,
    /// The successors to which no lane goes, but the thread does with that lane off.
    pub physical: Vec<BlockId>,
}

impl Node for Block {
    fn successors(&self) -> &[BlockId] {
        &self.successors
    }

    fn predecessors(&self) -> &[BlockId] {
        &self.predecessors
    }
}

impl Program {
    /// Splits `insts` into blocks at their control flow.
    pub fn new(
        stage: Stage,
        width: u8,
        insts: Vec<Inst>,
        sizes: Vec<u8>,
    ) -> Result<Self, Misnested> {
        Ok(Self { stage, width, blocks: flow::blocks(insts)?, sizes })
    }

    pub fn insts(&self) -> impl DoubleEndedIterator<Item = &Inst> + Clone {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// Makes each instruction its own [origin](Inst::origin).
    pub fn numbered(mut self) -> Self {
        let insts = self.blocks.iter_mut().flat_map(|block| &mut block.insts);
        insts.zip(0..).for_each(|(inst, index)| inst.origin = Some(index));
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
}

macro_rules! stage_names {
    ($($stage:ident $short:literal $long:literal,)*) => {
        impl Stage {
            pub const ALL: [Self; 6] = [$(Self::$stage),*];

            /// As an archive's folders call it.
            pub fn abbreviation(self) -> &'static str {
                match self { $(Self::$stage => $short),* }
            }

            /// As a listing's first line calls it, after `MESA_SHADER_`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$stage => $long),* }
            }

            /// As Mesa's statistics call it at one width.
            pub fn at_width(self, width: u8) -> &'static str {
                match (self, width) {
                    $((Self::$stage, 8) => concat!($short, " SIMD8"),
                    (Self::$stage, 16) => concat!($short, " SIMD16"),
                    (Self::$stage, _) => concat!($short, " SIMD32"),)*
                }
            }
        }
    };
}

stage_names! {
    Vertex "VS" "VERTEX",
    TessControl "TCS" "TESS_CTRL",
    TessEvaluation "TES" "TESS_EVAL",
    Geometry "GS" "GEOMETRY",
    Fragment "FS" "FRAGMENT",
    Compute "CS" "COMPUTE",
}
