// Instanced blades of grass, each a quadratic Bezier strip bent by gusts and trodden down.
struct Field { view_projection: mat4x4f, wind: vec2f, time: f32, width: f32, walker: vec4f }
struct Blade {
    @builtin(position) clip: vec4f,
    @location(0) normal: vec3f,
    @location(1) shade: vec2f,
}

@group(0) @binding(0) var<uniform> field: Field;

fn random3(seed: u32) -> vec3f {
    var h = seed * vec3u(0x9e3779b1u, 0x85ebca77u, 0xc2b2ae3du);
    h = (h ^ (h.yzx >> vec3u(15u))) * 0x2c1b3c6du;
    return vec3f(h >> vec3u(8u)) / 16777216.0;
}

@vertex
fn main(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32, @location(0) root: vec4f) -> Blade {
    let chance = random3(instance);
    let height = root.w * mix(0.6, 1.2, chance.x);
    let across = vec3f(cos(chance.y * 6.2831853), 0.0, sin(chance.y * 6.2831853));
    let gust = 0.6 + 0.4 * sin(field.time * 2.0 - dot(root.xz, field.wind) + chance.z);
    let away = root.xz - field.walker.xz;
    let lean = field.wind * gust + normalize(away) * (1.0 - smoothstep(0.0, field.walker.w, length(away)));

    let middle = vec3f(0.0, height * 0.6, 0.0);
    let tip = normalize(vec3f(lean.x, 1.0, lean.y)) * height;
    let t = f32(corner / 2u) / 7.0;
    let side = f32(corner % 2u) - 0.5;
    let spine = mix(middle * t, mix(middle, tip, t), t);
    let p = root.xyz + spine + across * side * field.width * (1.0 - t * t);
    let normal = normalize(cross(across, mix(middle, tip - middle, t)) + across * side * 0.5);
    return Blade(field.view_projection * vec4f(p, 1.0), normal, vec2f(t, chance.z));
}
