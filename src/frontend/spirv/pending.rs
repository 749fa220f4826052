//! Stand-ins that skip the shader. Delete each when its module arrives.

pub(super) mod io {
    use super::super::{context::*, module::Variable};
    use crate::frontend::{Error, Result, builder::*};
    pub(in super::super) struct Io;
    impl Io {
        pub fn new(_: &mut Context) -> Result<Self> {
            Ok(Self)
        }
        pub fn load(&mut self, _: &mut Context, _: &Pointer) -> Result<Scalars> {
            Err(Error::skipped("loads"))
        }
        pub fn store(&mut self, _: &mut Context, _: &Pointer, _: &[Scalar]) -> Result<()> {
            Err(Error::skipped("stores"))
        }
        pub fn instruction(
            &mut self,
            _: &mut Context,
            _: &rspirv::dr::Instruction,
        ) -> Option<Result<()>> {
            None
        }
        pub fn finish(self, _: &mut Context, _: &[(Variable, Scalars)]) -> Result<()> {
            Err(Error::skipped("outputs"))
        }
    }
}

pub(super) mod image {
    pub(in super::super) fn instruction(
        _: &mut super::super::context::Context,
        _: &rspirv::dr::Instruction,
    ) -> Option<crate::frontend::Result<()>> {
        None
    }
}

pub(super) mod math {
    use crate::frontend::{Result, builder::*};
    use rspirv::spirv::{GlslStd450Op, Op};
    pub enum Kind {
        Bool,
        Signed,
        Unsigned,
        Float,
    }
    pub enum Bits {
        B16,
        B32,
    }
    pub struct Shape {
        pub kind: Kind,
        pub bits: Bits,
        pub rows: usize,
        pub columns: usize,
    }
    pub struct Operand {
        pub shape: Shape,
        pub scalars: Scalars,
    }
    pub fn is_arithmetic(_: Op) -> bool {
        false
    }
    pub(in super::super) fn core(
        _: &mut Builder,
        _: Op,
        _: Shape,
        _: &[Operand],
    ) -> Option<Result<Scalars>> {
        None
    }
    pub(in super::super) fn glsl(
        _: &mut Builder,
        _: GlslStd450Op,
        _: Shape,
        _: &[Operand],
    ) -> Option<Result<Scalars>> {
        None
    }
    impl Builder {
        pub fn and(&mut self, _: Scalar, _: Scalar) -> Scalar {
            unimplemented!()
        }
        pub fn iadd(&mut self, _: Scalar, _: Scalar) -> Scalar {
            unimplemented!()
        }
        pub fn imul(&mut self, _: Scalar, _: Scalar) -> Scalar {
            unimplemented!()
        }
        pub fn select(&mut self, _: Scalar, _: Scalar, _: Scalar) -> Scalar {
            unimplemented!()
        }
    }
}
