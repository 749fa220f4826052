//! Whole compilations on Bifrost, which test what all targets on the Mali IR share.

mod mesa_26;
mod mutation;
mod posing;
mod verifying;

use rabench_mali_ir::ir::{Program, parse};

use crate::{Bifrost, Version};

fn bifrost(budget: usize) -> Bifrost {
    Bifrost::new(Version::V7, budget)
}

fn program(stage: &str, blocks: &str) -> Program {
    parse(&format!("shader: MESA_SHADER_{stage}\n{blocks}")).unwrap().remove(0)
}
