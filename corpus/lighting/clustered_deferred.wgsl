// Deferred Blinn-Phong lighting from a packed G-buffer, walking a bit mask of the cluster's lights.
struct View { to_view: mat4x4f, screen: vec2f, slice_scale: f32, slice_bias: f32, ambient: vec3f }
struct Light { position: vec3f, range: f32, colour: vec3f }

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<storage> lights: array<Light>;
@group(0) @binding(2) var<storage> clusters: array<array<u32, 4>>;
@group(1) @binding(0) var surfaces: texture_2d<u32>;
@group(1) @binding(1) var depths: texture_depth_2d;

fn from_octahedron(e: vec2f) -> vec3f {
    let z = 1.0 - abs(e.x) - abs(e.y);
    return normalize(vec3f(e - sign(e) * max(-z, 0.0), z));
}

@fragment
fn main(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let bits = textureLoad(surfaces, vec2i(pixel.xy), 0);
    let albedo = unpack4x8unorm(bits.x);
    let n = from_octahedron(unpack2x16snorm(bits.y));
    let shininess = exp2(1.0 + 10.0 * albedo.a);

    let uv = pixel.xy / view.screen;
    let projected = view.to_view * vec4f(uv * 2.0 - 1.0, textureLoad(depths, vec2i(pixel.xy), 0), 1.0);
    let p = projected.xyz / projected.w;
    let v = normalize(-p);
    let cell = vec3u(vec3f(uv * vec2f(16.0, 8.0), clamp(log2(-p.z) * view.slice_scale + view.slice_bias, 0.0, 23.0)));
    let cluster = (cell.z * 8u + cell.y) * 16u + cell.x;

    var diffuse = view.ambient;
    var specular = vec3f();
    for (var word = 0u; word < 4u; word++) {
        for (var mask = clusters[cluster][word]; mask != 0u; mask &= mask - 1u) {
            let light = lights[word * 32u + firstTrailingBit(mask)];
            let reach = distance(light.position, p);
            let l = (light.position - p) / reach;
            let arriving = light.colour * saturate(dot(n, l)) * saturate(1.0 - reach / light.range) / (reach * reach);
            diffuse += arriving;
            specular += arriving * pow(saturate(dot(n, normalize(l + v))), shininess);
        }
    }
    return vec4f(albedo.rgb * diffuse + specular * (shininess + 8.0) * 0.005, 1.0);
}
