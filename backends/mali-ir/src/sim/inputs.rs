//! Everything that a program can read without having written it.

use std::collections::BTreeMap;

use half::f16;
use rabench_allocators::Reg;
use rabench_backend::hash;

use super::Space;
use super::device::Device;

/// Where an input comes from, and what its [`Site::key`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A pushed uniform. The key is twice its slot, plus one for the upper word.
    Uniform,
    /// A slot that the hardware fills, keyed like a uniform.
    Special,
    /// A preloaded register. The key is its number.
    Preload,
    /// A word of memory that nothing has written. The key is its byte address.
    Memory(Space),
    /// A varying. The key is a digest of the instruction, its operands and the word wanted.
    Varying,
    /// A vertex attribute, keyed like a varying.
    Attribute,
    /// A texel or a pixel of the tile buffer, keyed like a varying.
    Texel,
}

/// What the instruction that reads an input takes it for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One 32-bit float.
    Float,
    /// Two 16-bit floats.
    Halves,
    /// One integer, or two of 16 bits.
    Integer,
    /// It does not say.
    Unknown,
}

/// One word of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Where it comes from.
    pub origin: Origin,
    /// Which of that origin's words it is.
    pub key: u64,
    /// What it is read as.
    pub kind: Kind,
}

/// A way of choosing inputs.
pub trait Draw {
    /// The bits at `site`. `noise` is a well-mixed function of the seed and the site.
    ///
    /// The answer must depend on nothing else, because two runs ask in different orders.
    fn draw(&self, site: Site, noise: u64) -> u32;
}

impl<F: Fn(Site, u64) -> u32> Draw for F {
    fn draw(&self, site: Site, noise: u64) -> u32 {
        self(site, noise)
    }
}

impl Kind {
    /// A tame value: a float between -2 and 2, or an integer below 8.
    pub fn tame(self, noise: u64) -> u32 {
        let float = |noise: u64| f32::from(noise as i16) / 16384.0;
        let half = |noise| u32::from(f16::from_f32(float(noise)).to_bits());
        match self {
            Kind::Halves => half(noise) | half(noise >> 16) << 16,
            Kind::Integer => noise as u32 % 8,
            Kind::Unknown if noise >> 62 == 0 => noise as u32 % 8,
            Kind::Float | Kind::Unknown => float(noise).to_bits(),
        }
    }
}

/// The inputs of one workgroup: those that were set, and a seeded draw for all others.
pub struct Inputs {
    seed: u64,
    draw: Box<dyn Draw>,
    set: BTreeMap<(Origin, u64), u32>,
    /// For each invocation, the preloads in which it differs from the others.
    own_preloads: Vec<Vec<(Reg, u32)>>,
    /// How many invocations run together, if any do.
    warp_size: Option<usize>,
    /// Whether the varyings of a quad's lanes are unrelated, and not close to each other.
    is_scattered: bool,
    device: Option<Box<dyn Device>>,
}

impl Inputs {
    /// One invocation, with [tame](Kind::tame) values everywhere.
    pub fn new(seed: u64) -> Self {
        Self::drawn(seed, |site: Site, noise| site.kind.tame(noise))
    }

    /// One invocation, with values that `draw` chooses.
    pub fn drawn(seed: u64, draw: impl Draw + 'static) -> Self {
        Self {
            seed,
            draw: Box::new(draw),
            set: BTreeMap::new(),
            own_preloads: vec![Vec::new()],
            warp_size: None,
            is_scattered: false,
            device: None,
        }
    }

    /// Sets the words from `key` on: consecutive uniforms or preloads, or a buffer's contents.
    pub fn set(&mut self, origin: Origin, key: u64, words: impl IntoIterator<Item = u32>) {
        let stride = if matches!(origin, Origin::Memory(_)) { 4 } else { 1 };
        for (index, bits) in (0..).zip(words) {
            self.set.insert((origin, key.wrapping_add(index * stride)), bits);
        }
    }

    /// Makes this the workgroup `group` of a compute dispatch, with `size` invocations along each
    /// axis, and preloads each one's local, group and global ids.
    pub fn set_workgroup(&mut self, size: [u32; 3], group: [u32; 3]) {
        self.set_invocations(size, group, 0..size.iter().product());
    }

    /// The same, with only the invocations that have these local indices.
    pub(super) fn set_invocations(
        &mut self,
        size: [u32; 3],
        group: [u32; 3],
        indices: impl Iterator<Item = u32>,
    ) {
        let preloads = |index: u32| {
            let local = [index % size[0], index / size[0] % size[1], index / size[0] / size[1]];
            let global = [0, 1, 2]
                .map(|axis| group[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]));
            let ids = [local[0] | local[1] << 16, local[2]].into_iter().chain(group).chain(global);
            (FIRST_COMPUTE_ID..).map(Reg).zip(ids).collect()
        };
        self.own_preloads = indices.map(preloads).collect();
    }

    /// Has the invocations run together, so many at a time.
    pub fn set_warp_size(&mut self, size: u32) {
        self.warp_size = Some(size as usize);
    }

    /// Makes this the four fragments of the quad that holds a pixel, row by row.
    pub fn set_quad(&mut self, [x, y]: [u32; 2]) {
        let preloads = |lane: u32| vec![(PIXEL, (x & !1 | lane & 1) | (y & !1 | lane >> 1) << 16)];
        self.own_preloads = (0..4).map(preloads).collect();
        self.set_warp_size(4);
    }

    pub(super) fn scatter_varyings(&mut self) {
        self.is_scattered = true;
    }

    pub fn set_device(&mut self, device: impl Device + 'static) {
        self.device = Some(Box::new(device));
    }

    pub(super) fn device(&self) -> Option<&dyn Device> {
        self.device.as_deref()
    }

    pub(super) fn warp_size(&self) -> Option<usize> {
        self.warp_size
    }

    /// The bits at `site`, as one lane of a warp sees them.
    #[inline]
    pub(super) fn in_lane(&self, site: Site, lane: usize) -> u32 {
        match site.kind {
            _ if lane == 0 || site.origin != Origin::Varying => self.get(site),
            _ if self.is_scattered => self.get(Site { key: mix(site.key, lane as u64), ..site }),
            Kind::Float | Kind::Halves => self.get(site).wrapping_add(lane as u32 * LANE_STEP),
            Kind::Integer | Kind::Unknown => self.get(site),
        }
    }

    /// How many invocations the workgroup has.
    pub fn invocations(&self) -> usize {
        self.own_preloads.len()
    }

    /// The bits at `site`.
    #[inline]
    pub fn get(&self, site: Site) -> u32 {
        self.set.get(&(site.origin, site.key)).copied().unwrap_or_else(|| {
            let origin = match site.origin {
                Origin::Uniform => 0,
                Origin::Special => 1,
                Origin::Preload => 2,
                Origin::Varying => 3,
                Origin::Attribute => 4,
                Origin::Texel => 5,
                Origin::Memory(space) => 6 + space as u64,
            };
            self.draw.draw(site, mix(mix(self.seed, origin), site.key))
        })
    }

    pub(super) fn preload(&self, invocation: usize, reg: Reg) -> u32 {
        let site = Site { origin: Origin::Preload, key: reg.index() as u64, kind: Kind::Unknown };
        let own = self.own_preloads[invocation].iter().find(|(own, _)| *own == reg);
        own.map_or_else(|| self.get(site), |&(_, bits)| bits)
    }
}

/// What each lane of a quad holds more than the one before it, where they are close. It is a small
/// step for a float and for both of a pair of halves.
pub(super) const LANE_STEP: u32 = 0x0002_0002;

/// The register that holds a fragment's column and row.
const PIXEL: Reg = Reg(59);

/// The register that holds the local id; the other ids follow it.
const FIRST_COMPUTE_ID: u8 = 55;

/// Folds `word` into the digest `state`.
#[inline]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    hash::mix(state.rotate_left(23), word)
}
