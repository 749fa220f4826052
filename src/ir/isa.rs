//! Mali's two instruction sets, which share the opcode table.

/// They differ in their messages, and in how they read constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Bifrost,
    Valhall,
}
