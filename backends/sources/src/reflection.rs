//! Where a shader's named variables have gone, as a driver would tell an application.

use std::collections::BTreeMap;

/// Only what the shader uses is listed.
#[derive(Clone, Debug, Default)]
pub struct Reflection {
    /// For each scalar, vector or matrix in a uniform buffer, such as `lights[1].colour`: the
    /// address of each word, column by column.
    pub uniforms: BTreeMap<String, Vec<u64>>,
    /// The slot of each input, by its name and its place among the slots of that name.
    pub inputs: BTreeMap<(String, u32), u32>,
    /// The same for a vertex's outputs. A built-in one has SPIR-V's name.
    pub outputs: BTreeMap<(String, u32), u32>,
    /// The number of each texture or storage image, or of the first in an array.
    pub images: BTreeMap<String, u32>,
}
