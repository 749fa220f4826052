//! Stand-ins that skip the shader. Delete each when its module arrives.

pub(super) mod image {
    pub(in super::super) fn instruction(
        _: &mut super::super::context::Context,
        _: &rspirv::dr::Instruction,
    ) -> Option<crate::frontend::Result<()>> {
        None
    }
}
