//! The opcodes that are left when Mesa allocates registers for Gen12.

macro_rules! opcodes {
    ($($op:ident $name:literal $sources:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($op),*
        }

        impl Op {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$op),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$op => $name),* }
            }

            /// How many sources it has at least. Mesa leaves unused ones on some instructions.
            pub fn arity(self) -> usize {
                match self { $(Self::$op => $sources),* }
            }
        }
    };
}

opcodes! {
    Mov "mov" 1,
    Sel "sel" 2,
    Csel "csel" 3,
    Not "not" 1,
    And "and" 2,
    Or "or" 2,
    Xor "xor" 2,
    Shr "shr" 2,
    Shl "shl" 2,
    Asr "asr" 2,
    Ror "ror" 2,
    Rol "rol" 2,
    Cmp "cmp" 2,
    Cmpn "cmpn" 2,
    Bfrev "bfrev" 1,
    Bfe "bfe" 3,
    Bfi1 "bfi1" 2,
    Bfi2 "bfi2" 3,
    Add "add" 2,
    Mul "mul" 2,
    Avg "avg" 2,
    Mad "mad" 3,
    Mac "mac" 2,
    Mach "mach" 2,
    Addc "addc" 2,
    Subb "subb" 2,
    Dp4a "dp4a" 3,
    Frc "frc" 1,
    Rndu "rndu" 1,
    Rndd "rndd" 1,
    Rnde "rnde" 1,
    Rndz "rndz" 1,
    Lzd "lzd" 1,
    Fbh "fbh" 1,
    Fbl "fbl" 1,
    Cbit "cbit" 1,
    Rcp "rcp" 1,
    Rsq "rsq" 1,
    Sqrt "sqrt" 1,
    Exp2 "exp2" 1,
    Log2 "log2" 1,
    Pow "pow" 2,
    Sin "sin" 1,
    Cos "cos" 1,
    IntQuot "int_quot" 2,
    IntRem "int_rem" 2,
    If "if" 0,
    Else "else" 0,
    Endif "endif" 0,
    Do "do" 0,
    Flow "flow" 0,
    While "while" 0,
    Break "break" 0,
    Cont "cont" 0,
    Halt "halt" 0,
    HaltTarget "halt_target" 0,
    Send "send" 4,
    Barrier "barrier" 1,
    SchedulingFence "scheduling_fence" 0,
    Sync "sync" 1,
    Nop "nop" 0,
    Undef "undef" 0,
    PixelX "pixel_x" 2,
    PixelY "pixel_y" 2,
    DdxCoarse "ddx_coarse" 1,
    DdxFine "ddx_fine" 1,
    DdyCoarse "ddy_coarse" 1,
    DdyFine "ddy_fine" 1,
    Broadcast "broadcast" 3,
    Shuffle "shuffle" 2,
    SelExec "sel_exec" 2,
    QuadSwizzle "quad_swizzle" 2,
    ClusterBroadcast "cluster_broadcast" 3,
    MovIndirect "mov_indirect" 3,
    MovRelocImm "mov_reloc_imm" 2,
    FsLoadLiveChannels "fs_load_live_channels" 0,
    ReadArchReg "read_arch_reg" 1,
    ScratchHeader "scratch_header" 1,
    RndMode "rnd_mode" 1,
    FloatControlMode "float_control_mode" 2,
}

impl Op {
    /// Whether it runs on the shared unit for special functions, and so out of order.
    pub fn is_math(self) -> bool {
        use Op::*;
        matches!(self, Rcp | Rsq | Sqrt | Exp2 | Log2 | Pow | Sin | Cos | IntQuot | IntRem)
    }

    /// Whether it changes which lanes are on, or marks a place where that happens.
    pub fn is_control_flow(self) -> bool {
        use Op::*;
        matches!(self, If | Else | Endif | Do | Flow | While | Break | Cont | Halt | HaltTarget)
    }
}
