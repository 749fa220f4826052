//! The commands of a `[test]` section.

use std::path::Path;
use std::rc::Rc;

use rabench_mali_ir::ir::Stage;
use rabench_mali_ir::sim::device::texel_address;

use super::draw::{Colour, Rectangle, State, Texture, stored};
use super::stage::{Compiled, compile};
use super::{Miss, not_run};

/// A probe of a rectangle looks at so many pixels along each side, the corners among them.
const PROBES_PER_SIDE: u32 = 3;
/// Where the driver's buffer has the number of workgroups.
const WORKGROUP_COUNT: u64 = 0x20;
const IDENTITY: [f32; 16] = [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1.];

struct Runner {
    stages: Vec<Compiled>,
    window: [u32; 2],
    state: State,
    tolerance: Colour,
    clear_colour: Colour,
    background: Colour,
    /// Since the last `clear`.
    drawn: Vec<Rectangle>,
    /// The unit of the texture that probes read in place of the window.
    target: Option<u32>,
}

pub fn run(path: &Path, text: &str) -> Result<(), Miss> {
    let (shaders, test) = text.split_once("[test]").unwrap_or((text, ""));
    let lines = test
        .lines()
        .take_while(|line| !line.starts_with('['))
        .map(|line| line.split('#').next().unwrap());
    let words = |line| {
        Vec::from_iter(
            str::split(line, [' ', '\t', '(', ')', ',', ';']).filter(|it| !it.is_empty()),
        )
    };
    let commands: Vec<_> = lines.map(words).filter(|words| !words.is_empty()).collect();
    let size = shaders.lines().find_map(|line| line.strip_prefix("SIZE")).map(words);
    let mut runner = Runner {
        stages: compile(path, &with_fixed_functions(text))?,
        window: size.map_or([250; 2], |size| numbers(&size).map(|it| it as u32)),
        state: State::default(),
        tolerance: [3.0 / 256.0; 4],
        clear_colour: [0.0; 4],
        background: [0.0; 4],
        drawn: Vec::new(),
        target: None,
    };
    if !commands.iter().any(|words| words.contains(&"probe")) {
        return not_run("having no probe");
    }
    // A driver would upload these. rabench only compiles the code that reads them.
    let is_initialised = |it: &str| {
        it.rsplit_once("uniform ")
            .is_some_and(|(_, rest)| rest.lines().next().is_some_and(|it| it.contains('=')))
    };
    if shaders.split(';').any(is_initialised) {
        return not_run("initialisers of uniforms");
    }
    runner.set_built_in_uniforms()?;
    commands.iter().try_for_each(|words| runner.command(words))
}

/// `text` with a shader for each stage that it leaves to OpenGL's fixed functions.
fn with_fixed_functions(text: &str) -> String {
    let has = |section: &str| text.contains(section) || text.contains("[compute shader]");
    let vertex = match text.contains("[vertex shader passthrough]") {
        true => "attribute vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }",
        false => {
            "void main() { gl_Position = ftransform(); gl_FrontColor = gl_Color; gl_TexCoord[0] = gl_MultiTexCoord0; }"
        }
    };
    let shaders = [
        ("[vertex shader]", vertex),
        ("[fragment shader]", "void main() { gl_FragColor = gl_Color; }"),
    ];
    let missing = shaders.into_iter().filter(|(section, _)| !has(section));
    missing.fold(text.to_owned(), |text, (section, code)| {
        format!("{text}\n{section}\n#version 110\n{code}\n")
    })
}

/// The first `N` of `words`, and zeros for those that are missing.
fn numbers<const N: usize>(words: &[&str]) -> [f32; N] {
    let number = |word: &&str| {
        word.trim_end_matches('f').parse().unwrap_or_else(|_| panic!("{word} is no number"))
    };
    std::array::from_fn(|at| words.get(at).map_or(0.0, number))
}

/// The words of a uniform's `value`. In hexadecimal, a float gives its bits.
fn uniform_words(kind: &str, value: &str) -> Vec<u32> {
    let (sign, digits) = value.strip_prefix('-').map_or((1, value), |digits| (-1, digits));
    let digits = digits.trim_end_matches(['u', 'U', 'l', 'L']);
    let bits = match digits.strip_prefix("0x") {
        Some(digits) => sign * i128::from_str_radix(digits, 16).unwrap(),
        None if kind.starts_with(['i', 'u']) => {
            sign * digits.split('.').next().unwrap().parse::<i128>().unwrap()
        }
        None => numbers::<1>(&[value])[0].to_bits().into(),
    };
    [bits as u32, (bits >> 32) as u32][..1 + usize::from(kind.contains("64"))].to_vec()
}

impl Runner {
    fn stage(&self, stage: Stage) -> &Compiled {
        self.stages.iter().find(|it| it.stage == stage).expect("the test has that stage")
    }

    fn set(&mut self, name: &str, floats: &[f32]) {
        self.state.uniforms.insert(name.to_owned(), floats.iter().map(|it| it.to_bits()).collect());
    }

    fn set_built_in_uniforms(&mut self) -> Result<(), Miss> {
        for name in
            Vec::from_iter(self.stages.iter().flat_map(|it| it.reflection.uniforms.keys().cloned()))
        {
            match name.strip_prefix("rabench_gl_") {
                Some("NormalMatrix") => self.set(&name, &[1., 0., 0., 0., 1., 0., 0., 0., 1.]),
                Some(matrix) if matrix.contains("Matrix") => self.set(&name, &IDENTITY),
                Some("DepthRange.far" | "DepthRange.diff") => self.set(&name, &[1.0]),
                Some("DepthRange.near") | None => {}
                Some(_) => return not_run("fixed-function state"),
            }
        }
        Ok(())
    }

    fn command(&mut self, words: &[&str]) -> Result<(), Miss> {
        let [width, height] = self
            .target
            .map_or(self.window, |unit| self.state.textures[&unit].size)
            .map(|it| it as f32);
        match *words {
            ["link", "success"] => {}
            ["clear", "color", ref colour @ ..] => self.clear_colour = numbers(colour),
            ["clear"] => (self.background, self.drawn) = (self.clear_colour, Vec::new()),
            ["tolerance", ref channels @ ..] => self.tolerance = numbers(channels),
            ["uniform", kind, name, ref values @ ..] => {
                self.state.uniforms.insert(
                    name.to_owned(),
                    values.iter().flat_map(|it| uniform_words(kind, it)).collect(),
                );
            }
            ["ortho", ref sides @ ..] => {
                let [left, right, bottom, top] =
                    if sides.is_empty() { [0.0, width, 0.0, height] } else { numbers(sides) };
                let mut matrix = IDENTITY;
                (matrix[0], matrix[5], matrix[10]) =
                    (2.0 / (right - left), 2.0 / (top - bottom), -1.0);
                (matrix[12], matrix[13]) =
                    ((right + left) / (left - right), (top + bottom) / (bottom - top));
                self.set("rabench_gl_ProjectionMatrix", &matrix);
                self.set("rabench_gl_ModelViewProjectionMatrix", &matrix);
            }
            ["draw", "rect", "ortho", ref place @ ..] if place.len() == 4 => {
                let [x, y, w, h] = numbers(place);
                self.draw([
                    [
                        2.0 * x / width - 1.0,
                        2.0 * y / height - 1.0,
                        2.0 * w / width,
                        2.0 * h / height,
                    ],
                    [0.0; 4],
                ])?;
            }
            ["draw", "rect", "tex", ref both @ ..] => {
                self.draw([numbers(both), numbers(&both[4..])])?
            }
            ["draw", "rect", ref place @ ..] if place.len() == 4 => {
                self.draw([numbers(place), [0.0; 4]])?
            }
            ["texture", "rgbw", unit, w, h, ..] => {
                self.add_texture(
                    [unit, w, h],
                    [[1., 0., 0., 1.], [0., 1., 0., 1.], [0., 0., 1., 1.], [1.; 4]],
                );
            }
            ["texture", "checkerboard", unit, "0", w, h, ref both @ ..] => {
                let (black, white) = (numbers(both), numbers(&both[4..]));
                self.add_texture([unit, w, h], [black, white, white, black]);
            }
            // An image has the number of its texture's unit.
            ["image", "texture", _, "GL_RGBA8"] => {}
            ["fb", "tex", "2d", unit] => self.target = unit.parse().ok(),
            ["compute", ref groups @ ..] => self.dispatch(numbers(groups).map(|it| it as u32))?,
            ["probe", "all", channels, ref colour @ ..] => {
                self.probe([0.0, 0.0, width, height], channels, colour)?
            }
            ["probe", "rect", channels, ref rest @ ..] => {
                self.probe(numbers(rest), channels, &rest[4..])?
            }
            ["probe", channels @ ("rgb" | "rgba"), x, y, ref colour @ ..] => {
                self.probe(numbers(&[x, y, "1", "1"]), channels, colour)?
            }
            ["relative", "probe", "rect", channels, ref rest @ ..] => {
                let [x, y, w, h] = numbers(rest);
                self.probe([x * width, y * height, w * width, h * height], channels, &rest[4..])?;
            }
            ["relative", "probe", channels, ref rest @ ..] => {
                let [x, y] = numbers(rest);
                self.probe(
                    [(x * width).min(width - 1.0), (y * height).min(height - 1.0), 1.0, 1.0],
                    channels,
                    &rest[2..],
                )?;
            }
            _ => return not_run(&format!("the command `{}`", words[0])),
        }
        Ok(())
    }

    fn add_texture(&mut self, words: [&str; 3], colours: [Colour; 4]) {
        let [unit, width, height] = numbers(&words).map(|it| it as u32);
        self.state.textures.insert(unit, Rc::new(Texture::quartered([width, height], colours)));
    }

    fn draw(&mut self, rectangle: [[f32; 4]; 2]) -> Result<(), Miss> {
        self.drawn.push(Rectangle::new(
            self.stage(Stage::Vertex),
            &self.state,
            self.window,
            rectangle,
        )?);
        Ok(())
    }

    fn dispatch(&mut self, groups @ [columns, rows, _]: [u32; 3]) -> Result<(), Miss> {
        let counts: Vec<_> = (WORKGROUP_COUNT..).step_by(4).zip(groups).collect();
        for index in 0..groups.iter().product() {
            let shader = self.stages.iter().find(|it| it.stage == Stage::Compute).unwrap();
            let mut inputs = shader.inputs(&self.state.uniforms, &counts);
            inputs.set_workgroup(
                shader.workgroup_size.unwrap(),
                [index % columns, index / columns % rows, index / columns / rows],
            );
            inputs.set_warp_size(rabench_mali_ir::ir::Isa::Bifrost.warp_size());
            inputs
                .set_device(self.state.device(shader, |_, port| panic!("a kernel reads {port:?}")));
            let effects = shader.run(&inputs)?;
            for (name, &image) in &shader.reflection.images {
                let unit = self.state.unit(name, 0);
                let Some(texture) = self.state.textures.get_mut(&unit).map(Rc::make_mut) else {
                    continue;
                };
                for (at, texel) in (0..).zip(&mut texture.texels) {
                    let address =
                        texel_address(image, [at % texture.size[0], at / texture.size[0]]);
                    *texel =
                        stored(&effects, address).map_or(*texel, |words| words.map(f32::from_bits));
                }
            }
        }
        Ok(())
    }

    fn pixel(&self, pixel @ [x, y]: [u32; 2]) -> Result<Colour, Miss> {
        if let Some(texture) = self.target.map(|unit| &self.state.textures[&unit]) {
            return Ok(texture.texels[(y * texture.size[0] + x) as usize]);
        }
        let mut shaded =
            self.drawn.iter().rev().map(|it| it.shade(self.stage(Stage::Fragment), pixel));
        shaded.find_map(Result::transpose).unwrap_or(Ok(self.background))
    }

    fn probe(&self, area: [f32; 4], channels: &str, colour: &[&str]) -> Result<(), Miss> {
        let ([x, y, width, height], expected) = (area.map(|it| it as u32), numbers::<4>(colour));
        let along = |start: u32, length: u32| {
            let mut places = Vec::from_iter(
                (0..PROBES_PER_SIDE)
                    .map(|step| start + (length - 1) * step / (PROBES_PER_SIDE - 1)),
            );
            places.dedup();
            places
        };
        for pixel in along(x, width)
            .into_iter()
            .flat_map(|x| along(y, height).into_iter().map(move |y| [x, y]))
        {
            let found =
                self.pixel(pixel)?.map(|it| if it.is_nan() { 0.0 } else { it.clamp(0.0, 1.0) });
            if (0..channels.len()).any(|at| (found[at] - expected[at]).abs() > self.tolerance[at]) {
                return Err(Miss::Failed(format!(
                    "at {pixel:?}: expected {expected:?}, found {found:?}"
                )));
            }
        }
        Ok(())
    }
}
