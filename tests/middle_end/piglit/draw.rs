//! The fixed-function pipeline: rectangles, interpolation and textures. A fragment is shaded only
//! when a probe asks for it.

use std::array;
use std::collections::BTreeMap;
use std::rc::Rc;

use half::f16;
use rabench_mali_ir::sim::device::{Device, Port, output_address};
use rabench_mali_ir::sim::{Effects, Origin, Place, Space};

use super::Miss;
use super::stage::{Compiled, Uniforms};

pub type Colour = [f32; 4];
type Words = [u32; 4];

/// Where the driver's buffer has the viewport's scale and offset.
const VIEWPORT: [u64; 2] = [0x00, 0x10];
/// The register that is preloaded with a vertex's number.
const VERTEX_ID: u64 = 61;
/// And the one that says whether a fragment faces away.
const BACK_FACING: u64 = 58;
/// Where the driver's buffer has the size of each texture, 64 bytes apart.
const TEXTURE_SIZES: u64 = 1 << 31;

/// Texels row by row, from the bottom.
#[derive(Clone)]
pub struct Texture {
    pub size: [u32; 2],
    pub texels: Vec<Colour>,
}

impl Texture {
    /// One whose quarters have these colours.
    pub fn quartered(size @ [width, height]: [u32; 2], colours: [Colour; 4]) -> Self {
        let colour = |at| {
            colours
                [usize::from(at % width >= width / 2) + 2 * usize::from(at / width >= height / 2)]
        };
        Self { size, texels: (0..width * height).map(colour).collect() }
    }

    fn nearest(&self, at: [f32; 2]) -> Colour {
        let [x, y] = [0, 1]
            .map(|axis| ((at[axis] * self.size[axis] as f32) as u32).min(self.size[axis] - 1));
        self.texels[(y * self.size[0] + x) as usize]
    }
}

/// What a draw or a dispatch sees.
#[derive(Clone, Default)]
pub struct State {
    pub uniforms: Uniforms,
    /// By unit.
    pub textures: BTreeMap<u32, Rc<Texture>>,
}

impl State {
    /// The unit of the sampler or image that is called `name`, or of an item of it.
    pub fn unit(&self, name: &str, item: u32) -> u32 {
        // A sampler that has left its structure is named after the way to it.
        let member =
            name.strip_prefix("rabench_").map(|path| path.replacen('_', &format!("[{item}]."), 1));
        let names = [format!("{name}[{item}]"), name.to_owned()].into_iter().chain(member);
        let words = names.into_iter().find_map(|name| self.uniforms.get(&name));
        words.map_or(0, |words| words[0])
    }

    /// The hardware around `shader`, with `inputs` for all but textures.
    pub fn device(
        &self,
        shader: &Compiled,
        inputs: impl Fn(usize, Port) -> Words + 'static,
    ) -> impl Device + 'static {
        let names = shader.reflection.images.iter().map(|(name, &first)| (first, name.clone()));
        Hardware { state: self.clone(), names: names.collect(), inputs }
    }
}

struct Hardware<F> {
    state: State,
    /// By first number.
    names: BTreeMap<u32, String>,
    inputs: F,
}

impl<F: Fn(usize, Port) -> Words> Device for Hardware<F> {
    fn read(&self, invocation: usize, port: Port) -> Words {
        let Port::Texture(number, at) = port else { return (self.inputs)(invocation, port) };
        let (first, name) = self.names.range(..=number).next_back().unwrap();
        let texture = self.state.textures.get(&self.state.unit(name, number - first));
        texture.map_or([0.0, 0.0, 0.0, 1.0], |it| it.nearest(at)).map(f32::to_bits)
    }
}

/// The last four words that were stored from `address` on, if any were.
pub fn stored(effects: &Effects, address: u64) -> Option<Words> {
    let word = |at: usize| {
        let is_there = |place| matches!(place, Place::Memory { address: it, .. } if it == address + 4 * at as u64);
        effects.writes().iter().rfind(|it| is_there(it.0)).map(|it| it.1.bits().unwrap_or(0))
    };
    word(0).map(|_| array::from_fn(|at| word(at).unwrap_or(0)))
}

/// A vertex's outputs, by the names that the fragment shader has for them.
type Vertex = BTreeMap<(String, u32), Words>;

/// A rectangle that has been through the vertex shader.
pub struct Rectangle {
    vertices: [Vertex; 4],
    state: State,
}

impl Rectangle {
    /// `place` and `coordinates` each have a corner and a size.
    pub fn new(
        shader: &Compiled,
        state: &State,
        window: [u32; 2],
        [place, coordinates]: [[f32; 4]; 2],
    ) -> Result<Self, Miss> {
        let half = [window[0] as f32 / 2.0, window[1] as f32 / 2.0, 0.5];
        let viewport = VIEWPORT.map(|start| (start..).step_by(4).zip(half.map(f32::to_bits)));
        let viewport: Vec<_> = viewport.into_iter().flatten().collect();
        let vertex = |number: u32| {
            let corner = |[x, y, width, height]: [f32; 4]| {
                [x + (number & 1) as f32 * width, y + (number >> 1) as f32 * height, 0.0, 1.0]
            };
            let attribute = |((name, _), &slot): (&(String, u32), &u32)| match name
                .trim_start_matches("rabench_")
            {
                "gl_MultiTexCoord0" | "piglit_texcoord" => (slot, corner(coordinates)),
                "gl_Color" => (slot, [1.0; 4]),
                "gl_Normal" => (slot, [0.0, 0.0, 1.0, 1.0]),
                // An only attribute is at location 0, as the position is.
                "gl_Vertex" | "piglit_vertex" => (slot, corner(place)),
                _ if shader.reflection.inputs.len() == 1 => (slot, corner(place)),
                _ => (slot, [0.0, 0.0, 0.0, 1.0]),
            };
            let attributes: BTreeMap<_, _> =
                shader.reflection.inputs.iter().map(attribute).collect();
            let mut inputs = shader.inputs(&state.uniforms, &viewport);
            inputs.set(Origin::Preload, VERTEX_ID, [number]);
            inputs.set_device(state.device(shader, move |_, port| match port {
                Port::Attribute(slot) => attributes[&slot].map(f32::to_bits),
                other => panic!("a vertex shader reads {other:?}"),
            }));
            let effects = shader.run(&inputs)?;
            let output = |((name, place), &slot): (&(String, u32), &u32)| {
                let words = stored(&effects, output_address(slot))?;
                Some(match name.strip_prefix("rabench_gl_Front") {
                    Some(colour) => (
                        (format!("rabench_gl_{colour}"), 0),
                        words.map(|it| f32::from_bits(it).clamp(0.0, 1.0).to_bits()),
                    ),
                    None => ((name.clone(), *place), words),
                })
            };
            Ok(shader.reflection.outputs.iter().filter_map(output).collect())
        };
        Ok(Self {
            vertices: [vertex(0)?, vertex(1)?, vertex(2)?, vertex(3)?],
            state: state.clone(),
        })
    }

    /// The colour that it gives a pixel, unless it misses or discards it.
    pub fn shade(&self, shader: &Compiled, pixel: [u32; 2]) -> Result<Option<Colour>, Miss> {
        let triangles = [[0, 1, 2], [2, 1, 3]]
            .map(|corners| Triangle(corners.map(|it| self.vertices[it].clone())));
        let Some(triangle) =
            triangles.into_iter().find(|it| it.weights(pixel).iter().all(|&it| it >= -1e-9))
        else {
            return Ok(None);
        };
        let names: BTreeMap<_, _> =
            shader.reflection.inputs.iter().map(|(name, &slot)| (slot, name.clone())).collect();
        let mut inputs = shader.inputs(&self.state.uniforms, &[]);
        inputs.set_quad(pixel);
        inputs.set(Origin::Preload, BACK_FACING, [triangle.is_clockwise().into()]);
        for (name, &number) in &shader.reflection.images {
            let size = self.state.textures.get(&self.state.unit(name, 0)).map(|it| it.size);
            inputs.set(
                Origin::Memory(Space::Uniform),
                TEXTURE_SIZES + 64 * u64::from(number),
                size.unwrap_or([1; 2]),
            );
        }
        inputs.set_device(self.state.device(shader, move |lane, port| {
            let weights =
                triangle.weights([0, 1].map(|axis| pixel[axis] & !1 | lane as u32 >> axis & 1));
            let linear = |axis: usize| {
                (0..3).map(|it| weights[it] * triangle.position(it)[axis]).sum::<f64>()
            };
            let values = |slot| triangle.0.each_ref().map(|it| it.get(names.get(&slot)?).copied());
            match port {
                Port::Depth => [(linear(2) as f32).to_bits(); 4],
                Port::Perspective => [(linear(3) as f32).to_bits(); 4],
                Port::Flat(slot) => values(slot)[2].unwrap_or_default(),
                Port::Varying(slot) => array::from_fn(|at| {
                    let value = |it: usize| {
                        f64::from(f32::from_bits(values(slot)[it].unwrap_or_default()[at]))
                    };
                    let sum: f64 =
                        (0..3).map(|it| weights[it] * triangle.position(it)[3] * value(it)).sum();
                    ((sum / linear(3)) as f32).to_bits()
                }),
                other => panic!("a fragment shader reads {other:?}"),
            }
        }));
        let (effects, lane) = (shader.run(&inputs)?, (pixel[0] & 1 | (pixel[1] & 1) << 1) as usize);
        let word = |word: usize| {
            let place = Place::Output { invocation: lane, unit: "BLEND", word: word as u8 };
            Some(effects.writes().iter().find(|it| it.0 == place)?.1.bits().unwrap_or(0))
        };
        let channel = |at: usize| match shader.blends_halves {
            true => word(at / 2).map(|it| f16::from_bits((it >> (at % 2 * 16)) as u16).to_f32()),
            false => word(at).map(f32::from_bits),
        };
        Ok(channel(0).map(|_| array::from_fn(|at| channel(at).unwrap())))
    }
}

struct Triangle([Vertex; 3]);

impl Triangle {
    /// In the window, with one over w last.
    fn position(&self, corner: usize) -> [f64; 4] {
        let words = self.0[corner].get(&("Position".to_owned(), 0)).copied().unwrap_or_default();
        words.map(|word| f32::from_bits(word).into())
    }

    fn is_clockwise(&self) -> bool {
        let [a, b, c] = [0, 1, 2].map(|corner| self.position(corner));
        (b[0] - a[0]) * (c[1] - a[1]) < (c[0] - a[0]) * (b[1] - a[1])
    }

    /// The barycentric coordinates of a pixel's centre.
    fn weights(&self, pixel: [u32; 2]) -> [f64; 3] {
        let [x, y] = pixel.map(|it| f64::from(it) + 0.5);
        let areas = [(1, 2), (2, 0), (0, 1)].map(|(from, to)| {
            let [from, to] = [from, to].map(|corner| self.position(corner));
            (from[0] - x) * (to[1] - y) - (to[0] - x) * (from[1] - y)
        });
        areas.map(|area| area / areas.iter().sum::<f64>())
    }
}
