//! The built-in variables of OpenGL's fixed-function pipeline, as ordinary declarations.

use rabench_mali_ir::ir::Stage;

use super::restate::renamed;

/// The length of the arrays that have an item for each light, plane, texture unit or target.
pub(super) const UNITS: usize = 8;

/// The constants that give that length.
pub(super) const UNIT_COUNTS: [&str; 5] = [
    "gl_MaxClipPlanes",
    "gl_MaxDrawBuffers",
    "gl_MaxLights",
    "gl_MaxTextureCoords",
    "gl_MaxTextureUnits",
];

/// Each structure with its members.
pub(super) const STRUCTURES: [(&str, &str); 8] = [
    ("gl_DepthRangeParameters", "float near, far, diff;"),
    ("gl_FogParameters", "vec4 color; float density, start, end, scale;"),
    ("gl_LightModelParameters", "vec4 ambient;"),
    ("gl_LightModelProducts", "vec4 sceneColor;"),
    ("gl_LightProducts", "vec4 ambient, diffuse, specular;"),
    (
        "gl_LightSourceParameters",
        "vec4 ambient, diffuse, specular, position, halfVector; vec3 spotDirection; \
         float spotExponent, spotCutoff, spotCosCutoff, constantAttenuation, linearAttenuation, \
         quadraticAttenuation;",
    ),
    ("gl_MaterialParameters", "vec4 emission, ambient, diffuse, specular; float shininess;"),
    (
        "gl_PointParameters",
        "float size, sizeMin, sizeMax, fadeThresholdSize, distanceConstantAttenuation, \
         distanceLinearAttenuation, distanceQuadraticAttenuation;",
    ),
];

/// How a built-in variable is declared.
pub(super) struct Variable {
    qualifier: &'static str,
    pub kind: &'static str,
    is_array: bool,
}

impl Variable {
    /// The variable that `name` stands for in a stage, if version 450 lacks it.
    pub fn named(name: &str, stage: Stage) -> Option<Self> {
        let name = name.strip_prefix("gl_")?;
        let (qualifier, kind, is_array) = match (stage, name) {
            (Stage::Vertex, "Vertex" | "Color" | "SecondaryColor") => ("in", "vec4", false),
            (Stage::Vertex, "Normal") => ("in", "vec3", false),
            (Stage::Vertex, "FogCoord") => ("in", "float", false),
            (Stage::Vertex, _) if name.starts_with("MultiTexCoord") => ("in", "vec4", false),
            (Stage::Vertex, "FrontColor" | "FrontSecondaryColor") => ("out", "vec4", false),
            (Stage::Vertex, "BackColor" | "BackSecondaryColor") => ("out", "vec4", false),
            (Stage::Vertex, "ClipVertex") => ("out", "vec4", false),
            (Stage::Vertex, "FogFragCoord") => ("out", "float", false),
            (Stage::Vertex, "TexCoord") => ("out", "vec4", true),
            (Stage::Fragment, "Color" | "SecondaryColor") => ("in", "vec4", false),
            (Stage::Fragment, "FogFragCoord") => ("in", "float", false),
            (Stage::Fragment, "TexCoord") => ("in", "vec4", true),
            (Stage::Fragment, "FragColor") => ("layout(location = 0) out", "vec4", false),
            (Stage::Fragment, "FragData") => ("layout(location = 0) out", "vec4", true),
            (Stage::Fragment, "SecondaryFragColorEXT") => {
                ("layout(location = 0, index = 1) out", "vec4", false)
            }
            _ => uniform(name).map(|(kind, is_array)| ("uniform", kind, is_array))?,
        };
        Some(Self { qualifier, kind, is_array })
    }

    /// An array of inputs or outputs is only as long as the shader needs, which is `used`.
    pub fn declaration(&self, name: &str, used: usize, is_embedded: bool) -> String {
        let precision = if is_embedded && self.qualifier.ends_with("out") { "mediump" } else { "" };
        let length = if self.qualifier == "uniform" { UNITS } else { used };
        let length = if self.is_array { format!("[{length}]") } else { String::new() };
        let kind = if self.kind.starts_with("gl_") { renamed(self.kind) } else { self.kind.into() };
        format!("{} {precision} {kind} {}{length};", self.qualifier, renamed(name))
    }
}

/// The type of a piece of state, and whether it is an array.
fn uniform(name: &str) -> Option<(&'static str, bool)> {
    let matrix = name.strip_suffix("Transpose").unwrap_or(name);
    Some(match matrix.strip_suffix("Inverse").unwrap_or(matrix) {
        "ModelViewMatrix" | "ProjectionMatrix" | "ModelViewProjectionMatrix" => ("mat4", false),
        "TextureMatrix" => ("mat4", true),
        _ => match name {
            "NormalMatrix" => ("mat3", false),
            "NormalScale" => ("float", false),
            "NumSamples" => ("int", false),
            "ClipPlane" | "TextureEnvColor" => ("vec4", true),
            "EyePlaneS" | "EyePlaneT" | "EyePlaneR" | "EyePlaneQ" => ("vec4", true),
            "ObjectPlaneS" | "ObjectPlaneT" | "ObjectPlaneR" | "ObjectPlaneQ" => ("vec4", true),
            "DepthRange" => ("gl_DepthRangeParameters", false),
            "Fog" => ("gl_FogParameters", false),
            "LightModel" => ("gl_LightModelParameters", false),
            "FrontLightModelProduct" | "BackLightModelProduct" => ("gl_LightModelProducts", false),
            "FrontLightProduct" | "BackLightProduct" => ("gl_LightProducts", true),
            "LightSource" => ("gl_LightSourceParameters", true),
            "FrontMaterial" | "BackMaterial" => ("gl_MaterialParameters", false),
            "Point" => ("gl_PointParameters", false),
            _ => return None,
        },
    })
}
