//! What a compiler tells the driver about a program, beside its code.

/// How to run a program that was compiled from a source. A listing does not record it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    /// The invocations along each axis of a compute program's workgroup.
    pub workgroup_size: Option<[u32; 3]>,
    /// The buffers that it uses.
    pub buffers: Vec<Buffer>,
    /// For each word of the uniform slots in turn, its address among the uniform buffers.
    pub pushed: Vec<u64>,
    /// The contents of the buffer of [tables](Buffer::TABLES).
    pub tables: Vec<u32>,
    /// The bytes of each array in thread-local memory. Until `lower-pseudo`, an access has the
    /// number of its array in `index`.
    pub arrays: Vec<u32>,
    /// Whether what a fragment computes after its discard matters to its neighbours.
    pub demotes: bool,
}

/// A uniform, push-constant or storage buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Its descriptor set and binding. Push constants have none.
    pub binding: Option<(u32, u32)>,
    /// Whether it is in global memory, and not among the uniform buffers.
    pub is_storage: bool,
    /// The upper word of its addresses. In an array of buffers, the next has the next number.
    pub number: u32,
}

impl Buffer {
    /// The uniform buffer in which the driver puts values of its own.
    pub const SYSTEM: u32 = 0;

    /// Where in the [system buffer](Self::SYSTEM) the sizes of buffers start: a word for each
    /// number, which counts bytes.
    pub const SIZES: u32 = 0x100;
    /// The uniform buffer that holds the shader's constant arrays, with a word for each scalar.
    pub const TABLES: u32 = 1 << 31;
}
