//! The words that follow an opcode, and the immediate fields that follow its sources.

use std::fmt;

use super::spelled::spelled;

/// Declares each group of modifiers that exclude one another, its variant of [`Modifier`] and any
/// accessor on [`Modifiers`]; then the modifiers that stand alone.
macro_rules! modifiers {
    (
        $($(#[$doc:meta])* $group:ident $(as $accessor:ident)? { $($members:tt)* })*
        ; $($flag:ident = $word:literal),* $(,)?
    ) => {
        $(spelled! { $(#[$doc])* $group { $($members)* } })*

        /// A word that follows an opcode. One that has several meanings is filed under one of them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Modifier {
            $($(#[$doc])* $group($group),)*
            /// `tableN`: the resource table that a descriptor is in.
            Table(u8),
            /// `flowN`: Valhall's flow control field.
            Flow(u8),
            $(#[doc = concat!("`", $word, "`")] $flag,)*
        }

        $(impl From<$group> for Modifier {
            fn from(member: $group) -> Self {
                Modifier::$group(member)
            }
        })*

        impl Modifier {
            /// The one that `word` spells.
            pub fn from_name(word: &str) -> Option<Self> {
                let numbered = |prefix| word.strip_prefix(prefix)?.parse().ok();
                match word {
                    $($word => Some(Self::$flag),)*
                    _ => None$(.or_else(|| $group::from_name(word).map(Self::$group)))*
                        .or_else(|| numbered("table").map(Self::Table))
                        .or_else(|| numbered("flow").map(Self::Flow)),
                }
            }
        }

        impl fmt::Display for Modifier {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$group(member) => member.fmt(f),)*
                    Self::Table(number) => write!(f, "table{number}"),
                    Self::Flow(number) => write!(f, "flow{number}"),
                    $(Self::$flag => f.write_str($word),)*
                }
            }
        }

        impl Modifiers {
            $($(
                #[doc = concat!("The first [`", stringify!($group), "`] among them.")]
                #[inline]
                pub fn $accessor(&self) -> Option<$group> {
                    self.iter().find_map(|modifier| match modifier {
                        Modifier::$group(member) => Some(member),
                        _ => None,
                    })
                }
            )?)*
        }
    };
}

modifiers! {
    /// The type of a staging vector's elements. A second one is the type in memory.
    Format as format {
        F16 = "f16", F32 = "f32", F64 = "f64", S16 = "s16", S32 = "s32", U16 = "u16", U32 = "u32",
        I64 = "i64", Auto = "auto",
    }
    /// How many elements a staging vector has, if more than one.
    VectorSize as vector_size { V2 = "v2", V3 = "v3", V4 = "v4" }
    /// The range to which a result is limited.
    Clamp as clamp { ZeroToOne = "clamp_0_1", MinusOneToOne = "clamp_m1_1", Positive = "clamp_0_inf" }
    /// The condition of a comparison, select, branch or discard.
    Comparison {
        Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", OrderedNe = "gtlt",
        Total = "total",
    }
    /// What a comparison gives for true.
    Truth { AllOnes = "m1", Integer = "i1", Float = "f1" }
    /// The rounding mode, if not to the nearest even.
    Round {
        Up = "rtp", Down = "rtn", ToZero = "rtz", NearestAway = "rtna", ToOdd = "rto",
    }
    /// How `MUX` tests its third source.
    MuxTest { IntZero = "int_zero", FloatZero = "fp_zero", Negative = "neg", Bit = "bit" }
    /// The address space of a memory access, if not the global one.
    Segment {
        Uniform = "ubo", Workgroup = "wls", ThreadLocal = "tl", Position = "pos", Varying = "vary",
        Stream = "stream",
    }
    /// What `FMIN` and `FMAX` make of a NaN.
    NanRule {
        Suppress = "nan_suppress", Propagate = "nan_propagate", C = "c", InverseC = "inverse_c",
    }
    /// What a varying load does with the hidden interpolation state.
    Update {
        Store = "store", Retrieve = "retrieve", Conditional = "conditional", Clobber = "clobber",
    }
    /// The channels that a Valhall texture instruction writes.
    Channels as channels {
        R = "r", G = "g", Rg = "rg", B = "b", Rb = "rb", Gb = "gb", Rgb = "rgb", A = "a", Ra = "ra",
        Ga = "ga", Rga = "rga", Ba = "ba", Rba = "rba", Gba = "gba", Rgba = "rgba",
    }
    /// The operation of an atomic access.
    Atomic {
        Add = "aadd", AddSigned = "aadds", AddUnsigned = "aaddu", MinSigned = "asmin",
        MaxSigned = "asmax", MinUnsigned = "aumin", MaxUnsigned = "aumax", And = "aand", Or = "aor",
        Xor = "axor", Increment = "ainc", Decrement = "adec", MaxUnsignedOne = "aumax1",
        MaxSignedOne = "asmax1", OrOne = "aor1", Exchange = "axchg", CompareExchange = "acmpxchg",
    }
    ;
    // Arithmetic.
    Arithmetic = "arithmetic", Saturate = "sat", SaturateFlag = "saturate", NotResult = "not_result",
    SignExtend = "sext", ZeroExtend = "zext", FlushToZero = "ftz", DivideByZero = "divzero",
    Log = "log", Sqrt = "sqrt", Scale = "scale", Offset = "offset", Mask = "mask", Small = "small",
    Low = "low", High = "high", Reduce = "red", Base2 = "base2", Natural = "natural", N = "n",
    Left = "left", Scale16 = "scale16", Pow = "pow", Powr = "powr", Pown = "pown", Rootn = "rootn",
    H = "h", L = "l", ResultWord = "result_word", Combine = "combine", And = "and", Or = "or",
    // Varyings and attributes.
    Center = "center", Centroid = "centroid", Sample = "sample", Explicit = "explicit",
    Flat = "flat", Flat16 = "flat16", Flat32 = "flat32", Point = "point", FragW = "frag_w",
    FragZ = "frag_z", Attribute1 = "attribute_1", Attribute2 = "attribute_2",
    FormatFlag = "format", PreserveNull = "preserve_null",
    // Textures.
    Skip = "skip", LodMode = "lod_mode", ZeroLod = "zero_lod", ComputedLod = "computed_lod",
    ComputedBias = "computed_bias", GradientDescriptor = "grdesc", Shadow = "shadow",
    TexelOffset = "texel_offset", ArrayEnable = "array_enable",
    IntegerCoordinates = "integer_coordinates", Dim1 = "1d", Dim2 = "2d", Dim3 = "3d", Cube = "cube",
    GatherR = "gather4_r", GatherG = "gather4_g", GatherB = "gather4_b", GatherA = "gather4_a",
    // Other lanes, and what an inactive one gives.
    Xor = "xor", Accumulate = "accumulate", Shift = "shift", Threads = "threads",
    Subgroup2 = "subgroup2", Subgroup4 = "subgroup4", Subgroup8 = "subgroup8",
    Subgroup16 = "subgroup16", Zero = "zero", Umax = "umax", Smin = "smin", Smax = "smax",
    Inf = "inf", Inf0 = "inf0", Infn = "infn", V2I1 = "v2i1", V2F1 = "v2f1", V2Smin = "v2smin",
    V2Smax = "v2smax", V4Smin = "v4smin", V4Smax = "v4smax", V2Inf = "v2inf", V2Infn = "v2infn",
    // Outputs, clocks and calls.
    Depth = "z", Stencil = "stencil", SystemTimestamp = "system_timestamp",
    CycleCounter = "cycle_counter", Call = "call", Return = "return", Replace = "replace",
    TestMode = "test_mode",
    // Those that Mesa 22.3 lacks. A new one goes last, as a new opcode does.
    WideIndices = "wide_indices", DepthStencil = "z_stencil",
    // These are printed on an operand: the first two on the result, the third on source 2.
    LowHalf = "h00", HighHalf = "h11", Bytes = "bytes",
    // rabench's own, until `lower-pseudo`: no pass may change how the instruction rounds.
    Precise = "precise",
}

impl Modifier {
    /// Whether a listing has it on an operand, and not after the opcode.
    pub fn is_on_operand(self) -> bool {
        matches!(self, Modifier::LowHalf | Modifier::HighHalf | Modifier::Bytes)
    }
}

impl Format {
    /// Whether two elements fit in a register.
    pub fn is_16_bit(self) -> bool {
        matches!(self, Format::F16 | Format::S16 | Format::U16)
    }
}

impl VectorSize {
    /// The modifier for `elements` elements. There is none for one.
    pub fn of(elements: usize) -> Option<Self> {
        [Self::V2, Self::V3, Self::V4].into_iter().find(|size| size.elements() == elements)
    }

    /// How many elements it stands for.
    pub fn elements(self) -> usize {
        self as usize + 2
    }
}

/// An instruction's modifiers, in printed order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Modifiers([Option<Modifier>; Modifiers::LIMIT]);

impl Modifiers {
    /// How many an instruction can have.
    pub const LIMIT: usize = 12;

    /// Each in turn.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Modifier> + '_ {
        self.0.iter().map_while(|&modifier| modifier)
    }

    /// Whether `modifier` is among them.
    #[inline]
    pub fn contains(&self, modifier: impl Into<Modifier>) -> bool {
        let wanted = modifier.into();
        self.iter().any(|modifier| modifier == wanted)
    }

    /// Appends `modifier`, and says whether there was room.
    #[must_use]
    pub fn try_push(&mut self, modifier: Modifier) -> bool {
        self.0.iter_mut().find(|slot| slot.is_none()).map(|slot| *slot = Some(modifier)).is_some()
    }

    /// The number in a `tableN` modifier.
    #[inline]
    pub fn table(&self) -> Option<u8> {
        self.iter().find_map(|modifier| match modifier {
            Modifier::Table(number) => Some(number),
            _ => None,
        })
    }

    /// The half of its result that the instruction writes, if it writes only one.
    #[inline]
    pub fn result_half(&self) -> Option<Modifier> {
        self.iter().find(|modifier| matches!(modifier, Modifier::LowHalf | Modifier::HighHalf))
    }

    /// How many elements the staging vector has.
    pub fn elements(&self) -> usize {
        self.vector_size().map_or(1, VectorSize::elements)
    }

    /// How many registers `elements` elements of the register format take.
    pub fn registers_for(&self, elements: usize) -> usize {
        if self.format().is_some_and(Format::is_16_bit) { elements.div_ceil(2) } else { elements }
    }
}

impl fmt::Debug for Modifiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

spelled! {
    /// The name of an immediate field.
    Field {
        AttributeIndex = "attribute_index", ByteOffset = "byte_offset", Fill = "fill",
        Index = "index", SamplerIndex = "sampler_index", Shift = "shift", SrCount = "sr_count",
        SrCount2 = "sr_count_2", TextureIndex = "texture_index", VaryingIndex = "varying_index",
    }
}

/// An instruction's immediate fields, in printed order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Immediates {
    fields: [Option<Field>; Immediates::LIMIT],
    values: [u32; Immediates::LIMIT],
}

impl Immediates {
    /// How many an instruction can have.
    pub const LIMIT: usize = 2;

    /// Each in turn.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Field, u32)> + '_ {
        self.fields.iter().map_while(|&field| field).zip(self.values)
    }

    /// The value of `field`.
    #[inline]
    pub fn get(&self, field: Field) -> Option<u32> {
        self.iter().find_map(|(name, value)| (name == field).then_some(value))
    }

    /// Sets or appends `field`, and says whether there was room.
    #[must_use]
    pub fn try_set(&mut self, field: Field, value: u32) -> bool {
        let slot = self.fields.iter().position(|name| name.is_none_or(|name| name == field));
        slot.map(|slot| (self.fields[slot], self.values[slot]) = (Some(field), value)).is_some()
    }
}
