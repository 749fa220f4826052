//! Versions of GLSL, and their extensions.

/// The version in which older sources are restated.
const MODERN: u32 = 450;
const DESKTOP: [u32; 13] = [110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460];
const EMBEDDED: [u32; 4] = [100, 300, 310, 320];

/// The extensions of desktop GLSL that version 450, or restating, makes needless.
const ABSORBED_DESKTOP: &str = "ARB_arrays_of_arrays ARB_compatibility ARB_compute_shader \
    ARB_conservative_depth ARB_cull_distance ARB_derivative_control ARB_draw_buffers \
    ARB_draw_instanced ARB_enhanced_layouts ARB_explicit_attrib_location \
    ARB_explicit_uniform_location ARB_fragment_coord_conventions ARB_gpu_shader5 \
    ARB_shader_atomic_counter_ops ARB_sample_shading ARB_separate_shader_objects ARB_shader_atomic_counters \
    ARB_shader_bit_encoding ARB_shader_image_load_store ARB_shader_image_size \
    ARB_shader_storage_buffer_object ARB_shader_texture_image_samples ARB_shader_texture_lod \
    ARB_shading_language_420pack ARB_shading_language_packing ARB_texture_cube_map_array \
    ARB_texture_gather ARB_texture_multisample ARB_texture_query_levels ARB_texture_query_lod \
    ARB_texture_rectangle ARB_uniform_buffer_object EXT_draw_instanced EXT_texture_array";

/// The same for GLSL ES.
const ABSORBED_EMBEDDED: &str = "ARM_shader_framebuffer_fetch \
    ARM_shader_framebuffer_fetch_depth_stencil EXT_shader_framebuffer_fetch \
    EXT_blend_func_extended EXT_clip_cull_distance \
    EXT_conservative_depth EXT_draw_buffers EXT_frag_depth EXT_gpu_shader5 \
    EXT_separate_shader_objects EXT_shader_implicit_conversions EXT_shader_io_blocks \
    EXT_shader_texture_lod EXT_shadow_samplers EXT_texture_buffer EXT_texture_cube_map_array \
    NV_image_formats NV_shader_noperspective_interpolation OES_EGL_image_external \
    OES_EGL_image_external_essl3 OES_gpu_shader5 OES_sample_variables OES_shader_image_atomic \
    OES_shader_io_blocks OES_shader_multisample_interpolation OES_standard_derivatives \
    OES_texture_3D OES_texture_buffer OES_texture_cube_map_array \
    OES_texture_storage_multisample_2d_array";

/// Accepted but not announced: only the commonly used part of the first is restated, and the
/// others concern the preprocessor.
const TOLERATED: &str = "EXT_gpu_shader4 ARB_shading_language_include GOOGLE_include_directive \
    GOOGLE_cpp_style_line_directive";

/// The extensions of glslang's own that a shader for Vulkan can test for.
const VULKAN: &str = "EXT_control_flow_attributes EXT_demote_to_helper_invocation \
    EXT_nonuniform_qualifier EXT_samplerless_texture_functions EXT_scalar_block_layout \
    EXT_shader_16bit_storage EXT_shader_explicit_arithmetic_types \
    EXT_shader_explicit_arithmetic_types_float16 EXT_shader_explicit_arithmetic_types_int16 \
    EXT_shader_explicit_arithmetic_types_int8 EXT_shader_explicit_arithmetic_types_int64 \
    EXT_shader_8bit_storage EXT_buffer_reference EXT_integer_dot_product KHR_shader_subgroup_basic \
    KHR_shader_subgroup_vote KHR_shader_subgroup_ballot KHR_shader_subgroup_arithmetic \
    KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_clustered \
    KHR_shader_subgroup_quad";

/// Built-in functions that an older source may define itself, by the desktop and the ES version that
/// brought them.
const LATER_FUNCTIONS: [([u32; 2], &str); 7] = [
    ([120, 300], "transpose outerProduct"),
    ([130, 300], "round roundEven trunc modf isnan isinf sinh cosh tanh asinh acosh atanh"),
    ([140, 300], "inverse"),
    ([150, 300], "determinant"),
    ([330, 300], "floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat"),
    (
        [420, 300],
        "packHalf2x16 unpackHalf2x16 packSnorm2x16 unpackSnorm2x16 packUnorm2x16 unpackUnorm2x16",
    ),
    (
        [400, 310],
        "fma frexp ldexp bitCount findLSB findMSB bitfieldExtract bitfieldInsert bitfieldReverse \
         packUnorm4x8 unpackUnorm4x8 packSnorm4x8 unpackSnorm4x8",
    ),
];

/// The language that a source is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Dialect {
    version: u32,
    is_compatibility: bool,
}

impl Dialect {
    /// Takes the words after `#version`.
    pub fn new(version: &str, profile: &str) -> Result<Self, String> {
        let is_known = |number: &u32| match profile {
            "" => DESKTOP.contains(number) || EMBEDDED.contains(number),
            "es" => EMBEDDED.contains(number),
            "core" | "compatibility" => DESKTOP.contains(number),
            _ => false,
        };
        match version.parse().ok().filter(is_known) {
            Some(version) => Ok(Self { version, is_compatibility: profile == "compatibility" }),
            None => {
                Err(format!("there is no GLSL version `{}`", [version, profile].join(" ").trim()))
            }
        }
    }

    pub fn is_embedded(self) -> bool {
        EMBEDDED.contains(&self.version)
    }

    pub fn needs_restating(self) -> bool {
        self.version < MODERN || self.is_compatibility
    }

    fn is_at_least(self, [desktop, embedded]: [u32; 2]) -> bool {
        self.version >= if self.is_embedded() { embedded } else { desktop }
    }

    /// Whether `name` is a function that only a later version has built in.
    pub fn lacks_function(self, name: &str) -> bool {
        LATER_FUNCTIONS.iter().any(|&(since, names)| {
            !self.is_at_least(since) && names.split(' ').any(|it| it == name)
        })
    }

    /// Whether `function` turns integers into floats, for want of a form for integers.
    pub fn converts_integer_arguments(self, function: &str) -> bool {
        self.version == 120 && matches!(function, "abs" | "sign" | "min" | "max" | "clamp")
    }

    /// Whether a backslash joins lines even inside a token or a comment.
    pub fn continues_lines(self) -> bool {
        self.is_at_least([420, 300])
    }

    /// The number of the line after `#line 0`.
    pub fn line_after_directive(self) -> usize {
        usize::from(!self.is_at_least([330, 100]))
    }

    /// Whether `texture` and its relatives are built in.
    pub fn has_generic_sampling(self) -> bool {
        self.version >= 130
    }

    /// The version that glslang is told.
    pub fn compiled_version(self) -> u32 {
        self.version.max(MODERN)
    }

    /// The macros that a source starts with.
    pub fn macros(self, is_for_opengl: bool) -> Vec<(String, u32)> {
        let is_vulkan = !is_for_opengl && !self.needs_restating();
        let flags = [
            ("GL_ES", self.is_embedded()),
            ("GL_es_profile", self.is_embedded() && self.version >= 300),
            ("GL_core_profile", !self.is_embedded() && self.version >= 150),
            ("GL_compatibility_profile", self.is_compatibility),
            ("GL_FRAGMENT_PRECISION_HIGH", self.is_embedded() || self.version >= 130),
        ];
        let flags = flags.into_iter().filter(|flag| flag.1).map(|(name, _)| (name.to_owned(), 1));
        let own = if self.is_embedded() { ABSORBED_EMBEDDED } else { ABSORBED_DESKTOP };
        let extensions = own.split(' ').chain(VULKAN.split(' ').filter(|_| is_vulkan));
        let mut macros: Vec<_> = extensions.map(|name| (format!("GL_{name}"), 1)).collect();
        macros.extend(flags);
        macros.extend([("__VERSION__".to_owned(), self.version), ("__FILE__".to_owned(), 0)]);
        macros.extend(is_vulkan.then(|| ("VULKAN".to_owned(), 100)));
        macros
    }
}

/// Whether glslang can do without the `#extension` line for `name`.
pub(super) fn is_needless(name: &str) -> bool {
    let lists = [ABSORBED_DESKTOP, ABSORBED_EMBEDDED, TOLERATED];
    let mut known = lists.into_iter().flat_map(|list| list.split(' '));
    name.strip_prefix("GL_").is_some_and(|name| known.any(|known| known == name))
}
