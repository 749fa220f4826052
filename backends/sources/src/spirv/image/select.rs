//! Emits look-ups and accesses to storage images, around the messages of either instruction set.

use rabench_mali_ir::ir::{Format, Isa, Opcode};

use super::lookup::{Lookup, Operation, Texel};
use super::{bifrost, valhall};
use crate::builder::{Builder, Scalar, Scalars, instruction};
use crate::math::Bits;
use crate::spirv::io::messages::{self, Address, Offset, Vector};

/// The four channels that `lookup` gives.
pub(super) fn look_up(b: &mut Builder, lookup: &Lookup) -> Scalars {
    let message = match b.program.isa {
        Isa::Bifrost => bifrost::look_up(b, lookup),
        Isa::Valhall => valhall::look_up(b, lookup),
    };
    let mut channels = b.emit_vector(message);
    if lookup.format == Format::F16 {
        channels = (0..4).map(|at| b.unpack(&channels, Bits::B16, at)).collect();
    }
    match lookup.operation {
        // The hardware goes row by row, and SPIR-V around the square.
        Operation::Gather { .. } => [2, 3, 1, 0].iter().map(|&texel| channels[texel]).collect(),
        _ => channels,
    }
}

pub(super) fn read(b: &mut Builder, texel: &Texel, vector: Vector) -> Scalars {
    let load = match b.program.isa {
        Isa::Bifrost => bifrost::read(b, texel),
        Isa::Valhall => valhall::read(b, texel),
    };
    vector.receive(b, load)
}

pub(super) fn write(b: &mut Builder, texel: &Texel, vector: Vector, channels: &[Scalar]) {
    let is_16_bit = vector.format.is_16_bit();
    let (place, data) = (
        locate(b, texel, vector.format),
        messages::stage(b, channels, messages::bits_of(vector.format)),
    );
    let format = if is_16_bit { vector.format } else { Format::Auto };
    let store = instruction(Opcode::StCvt, [data].into_iter().chain(place));
    b.push(Vector { format, ..vector }.qualify(store));
}

/// Where `texel` is in global memory.
pub(super) fn address(b: &mut Builder, texel: &Texel) -> Address {
    let place = locate(b, texel, Format::Auto);
    Address { segment: None, buffer: place[1], offset: Offset::default().step(b, place[0], 1) }
}

/// The two words of an address, and one that describes the format in memory.
fn locate(b: &mut Builder, texel: &Texel, format: Format) -> Scalars {
    let locate = match b.program.isa {
        Isa::Bifrost => bifrost::locate(b, texel, format),
        Isa::Valhall => valhall::locate(b, texel),
    };
    b.emit_vector(locate)
}
