//! ir3's opcodes, by the names that Mesa prints.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The encoding that an instruction has. The first eight are `cat0` to `cat7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Flow,
    Move,
    Alu2,
    Alu3,
    Special,
    Texture,
    Memory,
    Barrier,
    /// It has no code of its own.
    Meta,
}

macro_rules! opcodes {
    ($($category:ident { $($variant:ident $name:literal,)* })*) => {
        /// What an instruction does. An atomic's operation is a part of its suffix.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($($variant,)*)*
        }

        const TABLE: &[(Opcode, &str, Category)] =
            &[$($((Opcode::$variant, $name, Category::$category),)*)*];
    };
}

opcodes! {
    Flow {
        Nop "nop", Br "br", Brac "brac", Braa "braa", Brao "brao", Ball "ball", Bany "bany",
        Jump "jump", Call "call", Ret "ret", Kill "kill", Demote "demote", End "end", Emit "emit",
        Cut "cut", Chmask "chmask", Chsh "chsh", FlowRev "flow_rev", Predt "predt", Predf "predf",
        Prede "prede", Bkt "bkt", Stks "stks", Stkr "stkr", Xset "xset", Xclr "xclr",
        Getlast "getlast", Getone "getone", Dbg "dbg", Shps "shps", Shpe "shpe",
    }
    Move {
        Mov "mov", Cov "cov", Movmsk "movmsk", Swz "swz", Sct "sct", Gat "gat", Movs "movs",
        BallotMacro "ballot.macro", AnyMacro "any.macro", AllMacro "all.macro",
        ElectMacro "elect.macro", ReadCondMacro "read_cond.macro",
        ReadFirstMacro "read_first.macro", ScanMacro "scan.macro",
        ScanClustersMacro "scan_clusters.macro", ShpsMacro "shps.macro",
        PushConstsLoadMacro "push_consts_load.macro",
    }
    Alu2 {
        AddF "add.f", MinF "min.f", MaxF "max.f", MulF "mul.f", SignF "sign.f", CmpsF "cmps.f",
        AbsnegF "absneg.f", CmpvF "cmpv.f", FloorF "floor.f", CeilF "ceil.f", RndneF "rndne.f",
        RndazF "rndaz.f", TruncF "trunc.f", AddU "add.u", AddS "add.s", SubU "sub.u", SubS "sub.s",
        CmpsU "cmps.u", CmpsS "cmps.s", MinU "min.u", MinS "min.s", MaxU "max.u", MaxS "max.s",
        AbsnegS "absneg.s", AndB "and.b", OrB "or.b", NotB "not.b", XorB "xor.b", CmpvU "cmpv.u",
        CmpvS "cmpv.s", MulU24 "mul.u24", MulS24 "mul.s24", MullU "mull.u", BfrevB "bfrev.b",
        ClzS "clz.s", ClzB "clz.b", ShlB "shl.b", ShrB "shr.b", AshrB "ashr.b", BaryF "bary.f",
        MgenB "mgen.b", GetbitB "getbit.b", Setrm "setrm", CbitsB "cbits.b", Shb "shb", Msad "msad",
        FlatB "flat.b",
    }
    Alu3 {
        MadU16 "mad.u16", MadshU16 "madsh.u16", MadS16 "mad.s16", MadshM16 "madsh.m16",
        MadU24 "mad.u24", MadS24 "mad.s24", MadF16 "mad.f16", MadF32 "mad.f32", SelB16 "sel.b16",
        SelB32 "sel.b32", SelS16 "sel.s16", SelS32 "sel.s32", SelF16 "sel.f16", SelF32 "sel.f32",
        SadS16 "sad.s16", SadS32 "sad.s32", Shrm "shrm", Shlm "shlm", Shrg "shrg", Shlg "shlg",
        Andg "andg", Dp2acc "dp2acc", Dp4acc "dp4acc", Wmm "wmm", WmmAccu "wmm.accu",
    }
    Special {
        Rcp "rcp", Rsq "rsq", Log2 "log2", Exp2 "exp2", Sin "sin", Cos "cos", Sqrt "sqrt",
        Hrsq "hrsq", Hlog2 "hlog2", Hexp2 "hexp2",
    }
    Texture {
        Isam "isam", Isaml "isaml", Isamm "isamm", Sam "sam", Samb "samb", Saml "saml",
        Samgq "samgq", Getlod "getlod", Conv "conv", Convm "convm", Getsize "getsize",
        Getbuf "getbuf", Getpos "getpos", Getinfo "getinfo", Dsx "dsx", Dsy "dsy",
        Gather4r "gather4r", Gather4g "gather4g", Gather4b "gather4b", Gather4a "gather4a",
        Samgp0 "samgp0", Samgp1 "samgp1", Samgp2 "samgp2", Samgp3 "samgp3", Dsxpp1 "dsxpp.1",
        Dsypp1 "dsypp.1", Rgetpos "rgetpos", Rgetinfo "rgetinfo", BrcstActive "brcst.active",
        QuadShuffleBrcst "quad_shuffle.brcst", QuadShuffleHoriz "quad_shuffle.horiz",
        QuadShuffleVert "quad_shuffle.vert", QuadShuffleDiag "quad_shuffle.diag", Tcinv "tcinv",
        ImgBindlessHof "img_bindless_hof", ImgBindlessPcmn "img_bindless_pcmn",
        ImgBindless "img_bindless", DsxppMacro "dsxpp.macro", DsyppMacro "dsypp.macro",
    }
    Memory {
        Ldg "ldg", LdgA "ldg.a", Ldl "ldl", Ldp "ldp", Stg "stg", StgA "stg.a", Stl "stl",
        Stp "stp", Ldib "ldib", G2l "g2l", L2g "l2g", Prefetch "prefetch", Ldlw "ldlw", Stlw "stlw",
        Resfmt "resfmt", Resinfo "resinfo", Resbase "resbase", Atomic "atomic", AtomicB "atomic.b",
        AtomicS "atomic.s", AtomicG "atomic.g", Ldgb "ldgb", Stgb "stgb", Stib "stib", Ldc "ldc",
        Ldlv "ldlv", Pipr "pipr", Pipc "pipc", Endls "endls", Getspid "getspid", Getwid "getwid",
        Getfiberid "getfiberid", Stc "stc", Stsc "stsc", LdcK "ldc.k", LdgK "ldg.k", Shfl "shfl",
        RayIntersection "ray_intersection", SpillMacro "spill.macro", ReloadMacro "reload.macro",
    }
    Barrier {
        Bar "bar", Fence "fence", Lock "lock", Unlock "unlock", Alias "alias",
    }
    Meta {
        Input "_meta:in", TexPrefetch "_meta:tex_prefetch", Split "_meta:split",
        Collect "_meta:collect", ParallelCopy "_meta:parallel_copy", Phi "_meta:phi",
    }
}

impl Opcode {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn category(self) -> Category {
        TABLE[self as usize].2
    }

    /// The opcode with the longest name that `mnemonic` starts with, and the suffix that is left.
    pub fn split(mnemonic: &str) -> Option<(Self, &str)> {
        static BY_NAME: LazyLock<HashMap<&str, Opcode>> =
            LazyLock::new(|| TABLE.iter().map(|&(opcode, name, _)| (name, opcode)).collect());
        // No name has more than one dot.
        let ends = mnemonic.match_indices('.').map(|(at, _)| at).chain([mnemonic.len()]).take(2);
        ends.filter_map(|end| Some((*BY_NAME.get(&mnemonic[..end])?, &mnemonic[end..]))).last()
    }

    /// How many of its `operands` are results. The text does not tell them from the sources.
    pub fn result_count(self, operands: usize) -> usize {
        use Opcode::*;
        match self {
            ParallelCopy => operands / 2,
            Swz => 2,
            Sct => 4,
            Stg | StgA | Stl | Stp | Stlw | Stgb | Stib | Stc | Stsc | LdcK | LdgK | G2l | L2g
            | Prefetch | Pipr | Pipc | Endls | Tcinv | SpillMacro | PushConstsLoadMacro | Bar
            | Fence | Lock | Unlock => 0,
            _ => usize::from(self.category() != Category::Flow),
        }
    }

    /// How many successors a block that it ends can have. `None` if it ends no block.
    pub fn successor_counts(self) -> Option<&'static [usize]> {
        use Opcode::*;
        match self {
            End | Chsh => Some(&[0]),
            Jump | Shpe => Some(&[1]),
            Br | Braa | Brao | Ball | Bany | Getone | Getlast | Shps => Some(&[2]),
            // One of each pair starts the first arm, and the other ends it.
            Predt | Predf => Some(&[1, 2]),
            _ => None,
        }
    }

    /// Whether its result is in registers when the program starts.
    pub fn is_input(self) -> bool {
        matches!(self, Self::Input | Self::TexPrefetch)
    }

    /// Whether it writes the constant file.
    pub fn writes_constants(self) -> bool {
        matches!(self, Self::Stc | Self::Stsc | Self::LdcK | Self::LdgK)
    }
}
