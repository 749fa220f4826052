//! Opcodes and what is known of each.

mod class;
mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use class::Class;
pub use table::Opcode;

impl Opcode {
    /// The loads of one to four words.
    pub const LOADS: [Self; 4] = [Self::LoadI32, Self::LoadI64, Self::LoadI96, Self::LoadI128];
    /// The stores of one to four words.
    pub const STORES: [Self; 4] = [Self::StoreI32, Self::StoreI64, Self::StoreI96, Self::StoreI128];

    /// Its row of the opcode table.
    #[inline]
    pub fn info(self) -> &'static OpcodeInfo {
        &table::INFO[self as usize]
    }

    /// Its name in a listing.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// The type in its name, which follows the dot.
    pub(super) fn suffix(self) -> Option<&'static str> {
        split_name(self.name()).1
    }

    /// The opcodes whose name, up to any dot, is `stem`.
    pub(super) fn with_stem(stem: &str) -> impl Iterator<Item = Opcode> + Clone {
        static BY_STEM: LazyLock<HashMap<&str, Vec<Opcode>>> = LazyLock::new(|| {
            let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
            for &opcode in Opcode::ALL {
                by_stem.entry(split_name(opcode.name()).0).or_default().push(opcode);
            }
            // Mesa 26's name for it.
            by_stem.insert("LD_PKA", by_stem["LD_BUFFER"].clone());
            by_stem
        });
        BY_STEM.get(stem).map_or(&[][..], Vec::as_slice).iter().copied()
    }

    /// Whether it transfers control, and so ends its block.
    #[inline]
    pub fn is_branch(self) -> bool {
        let info = self.info();
        info.clause_last && info.message.is_none()
    }

    /// Whether it is one of Valhall's loads from a uniform buffer.
    #[inline]
    pub fn is_buffer_load(self) -> bool {
        (Opcode::LdBufferI128..=Opcode::LdBufferI96).contains(&self)
    }

    /// Whether it is `SHADDX`, each of whose operands has 64 bits.
    #[inline]
    pub fn is_wide_add(self) -> bool {
        matches!(self, Opcode::ShaddxS64 | Opcode::ShaddxU64)
    }

    /// Whether it reads the first source of other lanes.
    #[inline]
    pub fn crosses_lanes(self) -> bool {
        matches!(self, Opcode::ClperI32 | Opcode::ClperOldI32 | Opcode::Wmask)
    }

    /// Whether it ends the threads for which a condition holds.
    #[inline]
    pub fn is_discard(self) -> bool {
        matches!(self, Opcode::DiscardB32 | Opcode::DiscardF32)
    }
}

fn split_name(name: &str) -> (&str, Option<&str>) {
    match name.bytes().position(|byte| byte == b'.') {
        Some(dot) => (&name[..dot], Some(&name[dot + 1..])),
        None => (name, None),
    }
}

impl std::fmt::Display for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// The static facts about an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpcodeInfo {
    /// Its name in a listing.
    pub name: &'static str,
    /// How many results it has, or `None` for any number.
    pub results: Option<u8>,
    /// How many sources it has, or `None` for any number.
    pub sources: Option<u8>,
    /// Whether a Bifrost tuple's FMA slot can hold it. Meaningless for Valhall and pseudo-opcodes.
    pub fma_slot: bool,
    /// Whether a Bifrost tuple's ADD slot can hold it. Meaningless for Valhall and pseudo-opcodes.
    pub add_slot: bool,
    /// The unit that it talks to, if it is asynchronous.
    pub message: Option<Message>,
    /// Whether source 0 is a staging vector.
    pub reads_staging: bool,
    /// Whether result 0 is a staging vector.
    pub writes_staging: bool,
    /// How many registers the staging vector covers.
    pub staging_count: StagingCount,
    /// Whether it must be in its clause's last tuple.
    pub clause_last: bool,
    /// Whether it is a table look-up, which cannot read its own tuple's FMA result.
    pub table: bool,
    /// Bit n is set if source n accepts `.abs`.
    pub abs_sources: u8,
    /// Bit n is set if source n accepts `.neg`.
    pub neg_sources: u8,
    /// Whether it accepts a clamp.
    pub clamp: bool,
    /// The unit that runs it on Valhall, or `None` if Valhall lacks it.
    pub valhall_unit: Option<ValhallUnit>,
    /// The source that forms one 64-bit operand with the next on Valhall.
    pub valhall_pair_source: Option<u8>,
}

/// The unit that an asynchronous instruction talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// The alpha test.
    Atest,
    /// Atomic memory accesses.
    Atomic,
    /// Attribute and image loads, and their addresses.
    Attribute,
    /// The workgroup barrier.
    Barrier,
    /// Blending.
    Blend,
    /// Depth and stencil output.
    DepthStencil,
    /// The job manager.
    Job,
    /// Loads from memory.
    Load,
    /// Stores to memory.
    Store,
    /// Texturing.
    Texture,
    /// The tile buffer.
    Tile,
    /// Varying interpolation.
    Varying,
    /// A varying load fused with a texture look-up.
    VaryingTexture,
}

/// Where the width of a staging vector is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StagingCount {
    /// It is always this.
    Fixed(u8),
    /// In the `sr_count` immediate.
    SrCount,
    /// In the vector size and register format modifiers.
    Format,
}

/// A Valhall execution unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValhallUnit {
    /// Floating-point multiply and add.
    Fma,
    /// Conversions and simple arithmetic.
    Cvt,
    /// Special functions.
    Sfu,
    /// Varying interpolation.
    Vary,
    /// Loads and stores.
    LoadStore,
    /// Texturing.
    Tex,
    /// One that the statistics do not count.
    Other,
}

/// In a table row: any number of operands.
const ANY: u8 = u8::MAX;

const fn either(results: u8, sources: u8) -> OpcodeInfo {
    OpcodeInfo {
        name: "",
        results: if results == ANY { None } else { Some(results) },
        sources: if sources == ANY { None } else { Some(sources) },
        fma_slot: true,
        add_slot: true,
        message: None,
        reads_staging: false,
        writes_staging: false,
        staging_count: StagingCount::Fixed(0),
        clause_last: false,
        table: false,
        abs_sources: 0,
        neg_sources: 0,
        clamp: false,
        valhall_unit: None,
        valhall_pair_source: None,
    }
}

const fn fma(results: u8, sources: u8) -> OpcodeInfo {
    OpcodeInfo { add_slot: false, ..either(results, sources) }
}

const fn add(results: u8, sources: u8) -> OpcodeInfo {
    OpcodeInfo { fma_slot: false, ..either(results, sources) }
}

impl OpcodeInfo {
    const fn message(self, message: Message) -> Self {
        Self { message: Some(message), ..self }
    }

    const fn reads(self, staging_count: StagingCount) -> Self {
        Self { reads_staging: true, staging_count, ..self }
    }

    const fn writes(self, staging_count: StagingCount) -> Self {
        Self { writes_staging: true, staging_count, ..self }
    }

    const fn updates(self, staging_count: StagingCount) -> Self {
        self.reads(staging_count).writes(staging_count)
    }

    const fn last(self) -> Self {
        Self { clause_last: true, ..self }
    }

    const fn table(self) -> Self {
        Self { table: true, ..self }
    }

    const fn abs(self, abs_sources: u8) -> Self {
        Self { abs_sources, ..self }
    }

    const fn neg(self, neg_sources: u8) -> Self {
        Self { neg_sources, ..self }
    }

    const fn clamp(self) -> Self {
        Self { clamp: true, ..self }
    }

    const fn valhall(self, unit: ValhallUnit) -> Self {
        Self { valhall_unit: Some(unit), ..self }
    }

    const fn pair(self, source: u8) -> Self {
        Self { valhall_pair_source: Some(source), ..self }
    }
}
