//! Restates old GLSL in version 450, the oldest that glslang makes SPIR-V from with all features.
//!
//! Before: preprocessed tokens. After: the same program on the same lines, in which removed
//! keywords, functions and variables have their modern form, and no name is a later keyword. Of a source
//! in version 450 or later, only the variables that Vulkan lacks are restated.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rabench_mali_ir::ir::Stage;

use super::compatibility::{STRUCTURES, UNIT_COUNTS, UNITS, Variable};
use super::dialect::Dialect;
use super::syntax::{expression_end, is_precision};
use super::token::{Token, text_at};
use crate::lexer::is_word;

/// Put before a name that version 450 does not let a shader declare.
pub(super) const PREFIX: &str = "rabench_";

/// Names in some older version, and keywords in 450.
const LATER_KEYWORDS: &str = "active atomic_uint buffer centroid coherent common filter flat \
    invariant layout noperspective partition patch precise precision readonly resource restrict \
    sample sampler samplerShadow shared smooth subpassInput subroutine superp writeonly lowp \
    mediump highp";

/// What follows `texture` or `shadow` in an old function's name. Longest first.
const SHAPES: [&str; 8] = ["1DArray", "2DArray", "2DRect", "Buffer", "Cube", "1D", "2D", "3D"];
/// What follows that, and follows `texture` alone in the modern name.
const FORMS: [&str; 12] = [
    "",
    "Proj",
    "Lod",
    "ProjLod",
    "Grad",
    "ProjGrad",
    "Offset",
    "ProjOffset",
    "LodOffset",
    "ProjLodOffset",
    "GradOffset",
    "ProjGradOffset",
];

pub(super) fn renamed(name: &str) -> String {
    format!("{PREFIX}{name}")
}

/// The declarations that the restated tokens rely on, and those tokens.
pub(super) fn restate(tokens: &[Token], dialect: Dialect, stage: Stage) -> (String, Vec<Token>) {
    let mut restater = Restater {
        tokens,
        stage,
        dialect,
        own_functions: own_functions(tokens, dialect),
        converted: Vec::new(),
        uses_instance: false,
        structures: BTreeSet::new(),
        open: Vec::new(),
        variables: BTreeMap::new(),
        redeclared: BTreeSet::new(),
        uses_ftransform: false,
    };
    let (mut output, mut at) = (Vec::with_capacity(tokens.len()), 0);
    while let Some(token) = tokens.get(at) {
        let precision = restater.needless(at);
        if precision == 0 {
            if restater.converted.pop_if(|end| *end == at).is_some() {
                output.push(Token::new(")", token.place));
            }
            let text = restater.replacement(at).map_or_else(|| token.text.clone(), Into::into);
            output.push(Token { text, ..*token });
        }
        at += precision.max(1);
    }
    (restater.declarations(), output)
}

/// How many tokens at the start are a precision statement or qualifier.
fn precision_length(tokens: &[Token]) -> usize {
    let is_qualifier = |at| is_precision(text_at(tokens, at));
    if tokens[0].is("precision") && is_qualifier(1) && text_at(tokens, 3) == ";" {
        return 4;
    }
    usize::from(is_qualifier(0) && is_word(text_at(tokens, 1)))
}

/// The functions that the shader defines under a name that version 450 has a use for.
fn own_functions(tokens: &[Token], dialect: Dialect) -> BTreeSet<&str> {
    if !dialect.needs_restating() {
        return BTreeSet::new();
    }
    let definitions = tokens.windows(3).filter(|window| {
        let is_type = !matches!(&*window[0].text, "return" | "else" | "do");
        window[2].is("(") && is_word(&window[0].text) && is_type
    });
    // Where `texture` is built in, defining it only adds an overload.
    let is_taken = |name: &&str| match *name {
        "layout" | "subroutine" => false,
        _ if is_generic_sampling(name) => !dialect.has_generic_sampling(),
        _ if dialect.converts_integer_arguments(name) || dialect.lacks_function(name) => true,
        _ => is_reserved(name) || modern_function(name).is_some() || *name == "ftransform",
    };
    definitions.map(|window| &*window[1].text).filter(is_taken).collect()
}

/// A bracket that is open.
#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    Plain,
    Layout,
    /// The arguments of an old shadow function, which gives a vector.
    Shadow,
}

struct Restater<'a> {
    tokens: &'a [Token],
    stage: Stage,
    dialect: Dialect,
    own_functions: BTreeSet<&'a str>,
    /// Where the arguments end that are being turned into floats, innermost last.
    converted: Vec<usize>,
    uses_instance: bool,
    /// The built-in structures that the shader names.
    structures: BTreeSet<&'a str>,
    open: Vec<Bracket>,
    /// The built-in variables in use, each with the length that it needs if it is an array.
    variables: BTreeMap<&'a str, (Variable, usize)>,
    /// Those that the shader declares itself.
    redeclared: BTreeSet<&'a str>,
    uses_ftransform: bool,
}

impl<'a> Restater<'a> {
    /// How many tokens from `at` on are left out.
    fn needless(&self, at: usize) -> usize {
        let is_input_invariant = self.stage == Stage::Fragment && self.tokens[at].is("invariant");
        match [at + 1, at + 2].map(|at| text_at(self.tokens, at)) {
            _ if !self.dialect.needs_restating() => 0,
            [name, ";"] if is_input_invariant && is_word(name) => 3,
            [word, _] if is_input_invariant && is_word(word) => 1,
            // Desktop OpenGL gives precision no meaning.
            _ if self.dialect.is_embedded() => 0,
            _ => precision_length(&self.tokens[at..]),
        }
    }

    fn replacement(&mut self, at: usize) -> Option<String> {
        let [previous, name, next] =
            [at.wrapping_sub(1), at, at + 1].map(|at| text_at(self.tokens, at));
        let is_variable = |open: &[Bracket]| {
            // A qualifier or a type is followed by another word, except in `layout(…) buffer;`.
            let is_default = previous == ")" && next == ";";
            !is_word(next) && next != "(" && !is_default && open.last() != Some(&Bracket::Layout)
        };
        Some(match name {
            "gl_InstanceID" | "gl_InstanceIDARB" | "gl_InstanceIDEXT" => {
                self.uses_instance = true;
                renamed("gl_InstanceID")
            }
            "gl_DepthRange" | "gl_DepthRangeParameters" | "gl_NumSamples" => {
                return self.built_in(at);
            }
            _ if !self.dialect.needs_restating() => return None,
            "(" => {
                self.open.push(match previous {
                    "layout" => Bracket::Layout,
                    _ if self.gives_shadow_vector(previous) => Bracket::Shadow,
                    _ => Bracket::Plain,
                });
                if !self.converts_integers(previous) {
                    return None;
                }
                // The other arguments follow the first.
                self.converted.push(expression_end(self.tokens, at + 1));
                "(1.0 * (".to_owned()
            }
            ")" => return (self.open.pop()? == Bracket::Shadow).then(|| ")), 1.0)".to_owned()),
            _ if !is_word(name) => return None,
            "attribute" => "in".to_owned(),
            "varying" if matches!(next, "in" | "out") => String::new(),
            "varying" => if self.stage == Stage::Vertex { "out" } else { "in" }.to_owned(),
            "unsigned" if next == "int" => String::new(),
            "int" if previous == "unsigned" => "uint".to_owned(),
            "samplerExternalOES" => "sampler2D".to_owned(),
            "gl_VertexID" => "gl_VertexIndex".to_owned(),

            "gl_FragDepthEXT" => "gl_FragDepth".to_owned(),
            _ if UNIT_COUNTS.contains(&name) => UNITS.to_string(),
            _ if name.starts_with("gl_") => return self.built_in(at),
            _ if next == "(" && self.own_functions.contains(name) => renamed(name),
            "ftransform" if next == "(" => {
                ["gl_ModelViewProjectionMatrix", "gl_Vertex"]
                    .iter()
                    .try_for_each(|name| self.need(name, 1))?;
                self.uses_ftransform = true;
                renamed(name)
            }
            _ if next == "(" && self.gives_shadow_vector(name) => {
                format!("vec4(vec3({}", modern_function(name)?)
            }
            _ if next == "(" => return modern_function(name),
            _ if is_variable(&self.open) && (is_reserved(name) || is_generic_sampling(name)) => {
                renamed(name)
            }
            _ => return None,
        })
    }

    fn converts_integers(&self, function: &str) -> bool {
        self.dialect.converts_integer_arguments(function) && !self.own_functions.contains(function)
    }

    fn gives_shadow_vector(&self, name: &str) -> bool {
        name.starts_with("shadow")
            && !name.ends_with("EXT")
            && modern_function(name).is_some()
            && !self.own_functions.contains(name)
    }

    fn built_in(&mut self, at: usize) -> Option<String> {
        let [previous, name, open, index, close] =
            [at.wrapping_sub(1), at, at + 1, at + 2, at + 3].map(|at| text_at(self.tokens, at));
        if STRUCTURES.iter().all(|&(structure, _)| structure != name) {
            let constant = index.parse::<usize>().ok().filter(|_| [open, close] == ["[", "]"]);
            self.need(name, constant.map_or(UNITS, |index| index.min(UNITS - 1) + 1))?;
            if previous == self.variables[name].0.kind {
                self.redeclared.insert(name);
            }
        } else {
            self.structures.insert(name);
        }
        Some(renamed(name))
    }

    /// Notes a use of a variable, if it is one that version 450 lacks.
    fn need(&mut self, name: &'a str, length: usize) -> Option<()> {
        let variable = Variable::named(name, self.stage)?;
        let (_, longest) = self.variables.entry(name).or_insert((variable, length));
        *longest = length.max(*longest);
        Some(())
    }

    fn declarations(&self) -> String {
        let mut text = String::new();
        if self.uses_instance {
            // SPIR-V's built-in `InstanceId`, which leaves out the first instance of the draw.
            text += "#extension GL_EXT_spirv_intrinsics : require\n";
            text += &format!("spirv_decorate(11, 6) in int {};", renamed("gl_InstanceID"));
        }
        if self.dialect.is_embedded() {
            text += "precision lowp sampler2D; precision lowp samplerCube; ";
        }
        for (name, members) in STRUCTURES {
            if self.structures.contains(name) || self.variables.values().any(|it| it.0.kind == name)
            {
                text += &format!("struct {} {{ {members} }}; ", renamed(name));
            }
        }
        for (name, (variable, length)) in &self.variables {
            if !self.redeclared.contains(name) {
                text += &variable.declaration(name, *length, self.dialect.is_embedded());
            }
        }
        if self.uses_ftransform {
            let [function, matrix, vertex] =
                ["ftransform", "gl_ModelViewProjectionMatrix", "gl_Vertex"].map(renamed);
            text += &format!("vec4 {function}() {{ return {matrix} * {vertex}; }}");
        }
        text
    }
}

/// Whether version 450, for Vulkan, keeps a word that an older shader can use as a name.
fn is_reserved(name: &str) -> bool {
    static KEYWORDS: LazyLock<BTreeSet<&str>> =
        LazyLock::new(|| LATER_KEYWORDS.split(' ').collect());
    let shape = name.strip_prefix("texture").or_else(|| name.strip_prefix("image"));
    shape.is_some_and(|shape| SHAPES.contains(&shape)) || KEYWORDS.contains(name)
}

/// Whether it is one of the functions that the old ones become. A variable would hide it.
fn is_generic_sampling(name: &str) -> bool {
    name.strip_prefix("texture").is_some_and(|form| FORMS.contains(&form))
}

/// The modern name of an old function, such as `textureProjLod` for `texture2DProjLodEXT`.
fn modern_function(name: &str) -> Option<String> {
    const FAMILIES: [(&str, &str); 4] = [
        ("textureSize", "textureSize"),
        ("texture", "texture"),
        ("shadow", "texture"),
        ("texelFetch", "texelFetch"),
    ];
    if name == "textureQueryLOD" {
        return Some("textureQueryLod".to_owned());
    }
    let (rest, modern) =
        FAMILIES.iter().find_map(|(old, new)| Some((name.strip_prefix(old)?, new)))?;
    let rest = SHAPES.iter().find_map(|shape| rest.strip_prefix(shape))?;
    let form = ["ARB", "EXT"].iter().find_map(|vendor| rest.strip_suffix(vendor)).unwrap_or(rest);
    FORMS.contains(&form).then(|| format!("{modern}{form}"))
}
