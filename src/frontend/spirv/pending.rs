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
