//! Built-in inputs: from preloaded registers, and from the driver's uniform buffer.

use rabench_allocators::Reg;
use rabench_mali_ir::ir::{Modifier, Opcode, Special, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, ExecutionMode};

use super::messages::{self, Address, Offset, SAMPLE, half, load_special_varying, preload};
use super::one;
use crate::builder::{Builder, Scalar, Scalars, known};
use crate::math::Bits;
use crate::spirv::composite::equals;
use crate::spirv::context::Context;
use crate::spirv::module::Declared;
use crate::spirv::subgroup;
use crate::{Error, Result, ensure};

/// Zero if the primitive faces the viewer.
const BACK_FACING: Reg = Reg(58);
/// A pixel's column and row, in a half each.
const PIXEL: Reg = Reg(59);
/// The local id has a half for each axis, and the other two a register.
const LOCAL_ID: Reg = Reg(55);
const GROUP_ID: Reg = Reg(57);
const GLOBAL_ID: Reg = Reg(60);

/// The most invocations that a workgroup may have.
const WORKGROUP_LIMIT: u64 = 1 << 16;

/// What the driver provides, and at which byte of its buffer.
#[derive(Clone, Copy)]
pub(super) enum SystemValue {
    ViewportScale = 0x00,
    ViewportOffset = 0x10,
    WorkgroupCount = 0x20,
    BaseVertex = 0x30,
    BaseInstance = 0x34,
    DrawIndex = 0x38,
    ViewIndex = 0x3c,
    DeviceIndex = 0x40,
}

impl SystemValue {
    pub fn load(self, b: &mut Builder) -> Scalars {
        let count = match self {
            Self::ViewportScale | Self::ViewportOffset | Self::WorkgroupCount => 3,
            _ => 1,
        };
        messages::load_words(b, Address::system((self as u32).into()), count)
    }
}

/// Whether `name` reaches a fragment as any other varying does.
pub(super) fn is_varying(name: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(name, ClipDistance | CullDistance | Layer | PrimitiveId | ViewportIndex)
}

pub(super) fn read(cx: &mut Context, name: BuiltIn) -> Result<Scalars> {
    let b = &mut cx.builder;
    let size = b.program.interface.as_ref().and_then(|interface| interface.workgroup_size);
    if let Some(scalars) = subgroup::built_in(b, name) {
        return Ok(scalars);
    }
    let centre = if cx.entry.mode(ExecutionMode::PixelCenterInteger).is_some() { 0.0 } else { 0.5 };
    let scalars = match (name, size) {
        (BuiltIn::ViewIndex, _) => Some(SystemValue::ViewIndex.load(b)),
        (BuiltIn::DeviceIndex, _) => Some(SystemValue::DeviceIndex.load(b)),
        (_, Some(size)) => of_invocation(b, name, size),
        _ if b.program.stage == Stage::Fragment => of_fragment(b, name, centre),
        _ => of_vertex(b, name),
    };
    scalars.ok_or_else(|| Error::skipped(format!("the built-in {name:?}")))
}

fn of_vertex(b: &mut Builder, name: BuiltIn) -> Option<Scalars> {
    let (index, base) = match name {
        BuiltIn::VertexIndex | BuiltIn::VertexId => (0, SystemValue::BaseVertex),
        BuiltIn::InstanceIndex => (1, SystemValue::BaseInstance),
        BuiltIn::InstanceId => return Some(one(messages::vertex_ids(b)[1])),
        BuiltIn::BaseVertex => return Some(SystemValue::BaseVertex.load(b)),
        BuiltIn::BaseInstance => return Some(SystemValue::BaseInstance.load(b)),
        BuiltIn::DrawIndex => return Some(SystemValue::DrawIndex.load(b)),
        _ => return None,
    };
    let (id, base) = (messages::vertex_ids(b)[index], base.load(b)[0]);
    Some(one(b.iadd(id, base)))
}

/// `centre` is how far a fragment's coordinates are from its corner.
fn of_fragment(b: &mut Builder, name: BuiltIn, centre: f32) -> Option<Scalars> {
    Some(match name {
        BuiltIn::FragCoord => {
            let pixel = preload(b, PIXEL);
            let mut coordinates = Scalars::new();
            for corner in halves_as_floats(b, pixel) {
                coordinates.push(b.floats(Bits::B32).add(corner, Scalar::float(centre)));
            }
            for name in [Modifier::FragZ, Modifier::FragW] {
                coordinates.extend(load_special_varying(b, name, 1));
            }
            coordinates
        }
        BuiltIn::PointCoord => load_special_varying(b, Modifier::Point, 2),
        BuiltIn::FrontFacing => {
            let back_facing = preload(b, BACK_FACING);
            one(equals(b, back_facing, 0))
        }
        BuiltIn::SampleId => one(sample_id(b)),
        BuiltIn::SampleMask => one(sample_mask(b)),
        BuiltIn::SamplePosition => sample_position(b),
        BuiltIn::HelperInvocation => one(is_helper_invocation(b)),
        _ => return None,
    })
}

/// The fragment's column and row.
pub fn pixel(b: &mut Builder) -> [Scalar; 2] {
    let pixel = preload(b, PIXEL);
    [b.zero_extend(pixel, Bits::B16), b.shr(pixel, Scalar::constant(16))]
}

fn halves_as_floats(b: &mut Builder, word: Scalar) -> [Scalar; 2] {
    [0, 1].map(|index| b.op(Opcode::U16ToF32, [half(word, index)]))
}

fn sample_id(b: &mut Builder) -> Scalar {
    let sample = preload(b, SAMPLE);
    let upper = b.shr(sample, Scalar::constant(16));
    b.and(upper, Scalar::constant(0x1f))
}

fn sample_mask(b: &mut Builder) -> Scalar {
    let sample = preload(b, SAMPLE);
    b.op(Opcode::U16ToU32, [half(sample, 0)])
}

/// The hardware's table has a word for each sample, in 256ths of a pixel.
fn sample_position(b: &mut Builder) -> Scalars {
    let [table, buffer] = [false, true]
        .map(|high| b.op(Opcode::MovI32, [Scalar::special(Special::SamplePosition, high)]));
    let id = sample_id(b);
    let offset = Offset::default().step(b, table, 1).step(b, id, 4);
    let entry = messages::load_words(b, Address { segment: None, buffer, offset }, 1)[0];
    let steps = halves_as_floats(b, entry);
    steps.into_iter().map(|steps| b.floats(Bits::B32).scale(steps, 1.0 / 256.0)).collect()
}

/// A helper covers no sample.
pub fn is_helper_invocation(b: &mut Builder) -> Scalar {
    let mask = sample_mask(b);
    equals(b, mask, 0)
}

fn of_invocation(b: &mut Builder, name: BuiltIn, size: [u32; 3]) -> Option<Scalars> {
    let mut axes = |first: Reg| (0..3).map(|axis| preload(b, first.plus(axis))).collect();
    Some(match name {
        BuiltIn::WorkgroupId => axes(GROUP_ID),
        BuiltIn::GlobalInvocationId => axes(GLOBAL_ID),
        BuiltIn::LocalInvocationId => local_id(b, size).into_iter().collect(),
        BuiltIn::LocalInvocationIndex => one(local_index(b, size)),
        BuiltIn::NumSubgroups => {
            one(Scalar::constant(size.iter().product::<u32>().div_ceil(b.program.isa.warp_size())))
        }
        BuiltIn::SubgroupId => {
            let index = local_index(b, size);
            one(b.shr(index, Scalar::constant(b.program.isa.warp_size().ilog2())))
        }
        BuiltIn::NumWorkgroups => SystemValue::WorkgroupCount.load(b),
        BuiltIn::WorkgroupSize => size.into_iter().map(Scalar::constant).collect(),
        _ => return None,
    })
}

fn local_id(b: &mut Builder, size: [u32; 3]) -> [Scalar; 3] {
    [0, 1, 2].map(|axis| {
        if size[axis] == 1 {
            return Scalar::ZERO;
        }
        let ids = preload(b, LOCAL_ID.plus(axis / 2));
        b.op(Opcode::U16ToU32, [half(ids, axis % 2)])
    })
}

pub(super) fn local_index(b: &mut Builder, size: [u32; 3]) -> Scalar {
    let [x, y, z] = local_id(b, size);
    Offset::default().step(b, x, 1).step(b, y, size[0]).step(b, z, size[0] * size[1]).scalar(b)
}

/// The size that a compute shader declares. A constant that is the built-in overrides any mode.
pub(super) fn workgroup_size(cx: &Context) -> Result<[u32; 3]> {
    let module = cx.module;
    let built_in = (0..module.bound() as u32).find_map(|id| match module.declared(id) {
        Declared::Constant(size) if module.built_in(id, None) == Some(BuiltIn::WorkgroupSize) => {
            Some(size.iter().filter_map(|&extent| known(extent)).collect())
        }
        _ => None,
    });
    let size: Vec<u32> = built_in.unwrap_or_else(|| {
        let modes = [ExecutionMode::LocalSizeId, ExecutionMode::LocalSize];
        let operands = modes.into_iter().find_map(|mode| cx.entry.mode(mode)).unwrap_or(&[]);
        let extent = |operand: &Operand| match *operand {
            Operand::LiteralBit32(extent) => Some(extent),
            _ => module.constant_word(operand.id_ref_any()?).ok(),
        };
        operands.iter().filter_map(extent).collect()
    });
    let size: [u32; 3] =
        size.try_into().map_err(|_| Error::failed("the workgroup has no declared size"))?;
    let count = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    ensure!(
        (1..=WORKGROUP_LIMIT).contains(&count),
        "a workgroup has 1 to {WORKGROUP_LIMIT} invocations, not {count}"
    );
    Ok(size)
}
