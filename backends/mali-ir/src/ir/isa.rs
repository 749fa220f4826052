//! Mali's two instruction sets, which share the opcode table, and how to tell their listings apart.

use super::{Instruction, Message, Modifier, Opcode, Operand, Program, Stage, Value};

/// Bifrost can run two messages ahead of a fragment shader, into the registers below this.
const PRELOADED_MESSAGES: usize = 8;

/// They differ in their messages, and in how they read constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Bifrost,
    Valhall,
}

impl Isa {
    /// How many invocations run together, on a Mali-G52 and on a Mali-G57.
    pub const fn warp_size(self) -> u32 {
        match self {
            Self::Bifrost => 8,
            Self::Valhall => 16,
        }
    }

    /// What lets `CLPER` and `WMASK` reach all of those.
    pub const fn whole_warp(self) -> Modifier {
        match self {
            Self::Bifrost => Modifier::Subgroup8,
            Self::Valhall => Modifier::Subgroup16,
        }
    }
}

/// Why a listing is not for the instruction set that was asked for. Each quotes its evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WrongIsa {
    #[error("this listing is for Bifrost (`{0}`); use --target bifrost")]
    Bifrost(String),
    #[error(
        "this listing is for Bifrost (`{0}`); use --target bifrost, \
         or put `isa: valhall` under its `shader:` line if it is not"
    )]
    LikeBifrost(String),
    #[error("this listing is for Valhall (`{0}`); use --target valhall")]
    Valhall(String),
    #[error("this listing mixes Bifrost (`{0}`) with Valhall (`{1}`)")]
    Mixed(String, String),
}

impl Program {
    /// Takes a listing to be for `isa`, unless something in it says otherwise.
    pub fn for_isa(mut self, isa: Isa) -> Result<Self, WrongIsa> {
        let quote = |is_evidence: &dyn Fn(&Instruction<Value>) -> bool| {
            let found = self.instructions().find(|inst| is_evidence(inst));
            found.map(|inst| self.numbered(inst).to_string())
        };
        let heading = || (self.isa == Isa::Valhall).then(|| "isa: valhall".to_owned());
        let wrong = match (quote(&is_bifrost_only), quote(&is_valhall_only).or_else(heading), isa) {
            (Some(bifrost), Some(valhall), _) => Some(WrongIsa::Mixed(bifrost, valhall)),
            (Some(bifrost), None, Isa::Valhall) => Some(WrongIsa::Bifrost(bifrost)),
            (None, Some(valhall), Isa::Bifrost) => Some(WrongIsa::Valhall(valhall)),
            (None, None, Isa::Valhall) => {
                quote(&|inst| suggests_bifrost(self.stage, inst)).map(WrongIsa::LikeBifrost)
            }
            _ => None,
        };
        self.isa = isa;
        wrong.map_or(Ok(self), Err)
    }
}

fn is_bifrost_only(inst: &Instruction<Value>) -> bool {
    use Opcode::*;
    matches!(
        inst.opcode,
        AtomCx
            | AtomPostI32
            | AtomPostI64
            | LdAttrTex
            | LeaAttrTex
            | Texc
            | TexcDual
            | Texs2dF16
            | Texs2dF32
            | TexsCubeF16
            | TexsCubeF32
            | VarTexF16
            | VarTexF32
    )
}

fn is_valhall_only(inst: &Instruction<Value>) -> bool {
    use Opcode::*;
    inst.sources.iter().any(|source| source.operand.is_in_table())
        || inst.opcode.is_buffer_load()
        || inst.opcode.is_wide_add()
        || inst.modifiers.result_half().is_some()
        || matches!(
            inst.opcode,
            Branchzi
                | Cubeface2V9
                | FaddImmF32
                | FaddImmV2f16
                | FlushF32
                | FlushV2f16
                | IaddImmI32
                | IaddImmV2i16
                | IaddImmV4i8
                | IdpaddV4s8
                | IdpaddV4u8
                | LdVarBufF16
                | LdVarBufF32
                | LdVarBufImmF16
                | LdVarBufImmF32
                | LeaBuf
                | LeaBufImm
                | LeaPka
                | TexFetch
                | TexGather
                | TexGradient
                | TexSingle
        )
}

/// Whether Mesa prints `inst` only for Bifrost, although Valhall's back end can take it.
fn suggests_bifrost(stage: Stage, inst: &Instruction<Value>) -> bool {
    let names_a_table = matches!(inst.info().message, Some(Message::Attribute | Message::Varying))
        && inst.opcode != Opcode::LdVarSpecial
        && inst.opcode != Opcode::LdGclkU64;
    let is_foreign = |operand| match operand {
        Operand::Constant(_) | Operand::DontCare => {
            !matches!(inst.opcode, Opcode::Phi | Opcode::MovI32)
        }
        Operand::Preload(reg) => stage == Stage::Fragment && reg.index() < PRELOADED_MESSAGES,
        _ => false,
    };
    (names_a_table && inst.modifiers.table().is_none())
        || inst.sources.iter().any(|source| is_foreign(source.operand))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse;

    const TEXS: &str = "0 = TEXS_2D.f32 u0, u0[1], sampler_index:0, texture_index:0";
    const IMMEDIATE: &str = "1 = IADD_IMM.i32 u0, index:7";
    const CONSTANT: &str = "2 = FADD.f32 u0, #0x1";

    fn listing(heading: &str, lines: &[&str]) -> Program {
        let lines = lines.join("\n");
        let text = format!("shader: MESA_SHADER_FRAGMENT\n{heading}\nblock0 {{\n{lines}\n}}");
        parse(&text).unwrap().remove(0)
    }

    /// What Bifrost and Valhall have against it.
    fn objections(heading: &str, lines: &[&str]) -> [Option<WrongIsa>; 2] {
        [Isa::Bifrost, Isa::Valhall].map(|isa| listing(heading, lines).for_isa(isa).err())
    }

    #[test]
    fn an_instruction_that_one_lacks_decides() {
        assert_eq!(objections("", &["0 = FADD.f32 u0, u0"]), [None, None]);
        assert_eq!(objections("", &[TEXS]), [None, Some(WrongIsa::Bifrost(TEXS.into()))]);
        for line in [IMMEDIATE, "0 = FADD.f32 u0, u256"] {
            assert_eq!(objections("", &[line]), [Some(WrongIsa::Valhall(line.into())), None]);
        }
        let mixed = Some(WrongIsa::Mixed(TEXS.into(), IMMEDIATE.into()));
        assert_eq!(objections("", &[TEXS, IMMEDIATE]), [mixed.clone(), mixed]);
    }

    #[test]
    fn the_habits_of_bifrost_count_only_where_nothing_else_does() {
        for line in [CONSTANT, "0 = MOV.i32 r0", "0 = LD_VAR_FLAT_IMM.u32 , index:0"] {
            assert!(matches!(objections("", &[line]), [None, Some(WrongIsa::LikeBifrost(_))]));
            assert_eq!(objections("", &[line, IMMEDIATE])[1], None);
            assert_eq!(objections("isa: valhall", &[line])[1], None);
        }
    }

    #[test]
    fn a_listing_that_valhall_has_taken_prints_as_its_own() {
        let program = listing("", &["0 = FADD.f32 u0, u0"]).for_isa(Isa::Valhall).unwrap();
        let read_back = parse(&program.to_string()).unwrap().remove(0);
        assert_eq!(read_back, program);
        assert_eq!(read_back.for_isa(Isa::Bifrost), Err(WrongIsa::Valhall("isa: valhall".into())));
    }
}
