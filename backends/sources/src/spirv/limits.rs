//! How large a module may be. `docs/front-end.md` lists the same figures.

/// The bytes of a module.
pub(super) const BYTES: usize = 64 << 20;
/// The bound on its ids, which is also the specification's.
pub(super) const ID_BOUND: usize = 4_194_303;
/// Its entry points.
pub(super) const ENTRY_POINTS: usize = 256;
/// How deeply arrays, structs, matrices and vectors nest.
pub(super) const TYPE_DEPTH: usize = 64;
/// The scalars of a value, or of a variable that belongs to one thread.
pub(super) const VALUE_SCALARS: usize = 1 << 16;
/// The scalars of all its constants.
pub(super) const CONSTANT_SCALARS: usize = 1 << 22;
/// How deeply calls nest.
pub(super) const CALL_DEPTH: usize = 256;
/// The operands of an entry point with every call inlined. A result counts once for each scalar.
pub(super) const INLINED_LENGTH: usize = 1 << 22;
/// The bytes of a thread's arrays in memory. Spill slots lie above them.
pub(super) const THREAD_LOCAL_BYTES: usize = 1 << 24;
