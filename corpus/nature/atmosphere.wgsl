// The sky by single Rayleigh and Mie scattering, integrated along the view and towards the sun.
struct Sky { sun: vec3f, altitude: f32, rayleigh: vec3f, mie: f32, asymmetry: f32, intensity: f32, steps: i32 }
@group(0) @binding(0) var<uniform> sky: Sky;

const GROUND = 6371.0;
const CEILING = 6471.0;

fn to_space(origin: vec3f, direction: vec3f) -> f32 {
    let b = dot(origin, direction);
    return sqrt(b * b - dot(origin, origin) + CEILING * CEILING) - b;
}

// Of air and of haze.
fn density(p: vec3f) -> vec2f {
    return exp(min(GROUND - length(p), 0.0) / vec2f(8.0, 1.2));
}

fn depth_to_sun(p: vec3f) -> vec2f {
    let stride = to_space(p, sky.sun) / 6.0;
    var sum = vec2f();
    for (var i = 0; i < 6; i++) { sum += density(p + sky.sun * stride * (f32(i) + 0.5)); }
    return sum * stride;
}

@fragment
fn main(@location(0) ray: vec3f) -> @location(0) vec4f {
    let direction = normalize(ray);
    let origin = vec3f(0.0, GROUND + sky.altitude, 0.0);
    let stride = to_space(origin, direction) / f32(sky.steps);
    var behind = vec2f();
    var air = vec3f();
    var haze = vec3f();
    for (var i = 0; i < sky.steps; i++) {
        let p = origin + direction * stride * (f32(i) + 0.5);
        let here = density(p) * stride;
        behind += here;
        let depth = behind + depth_to_sun(p);
        let surviving = exp(-sky.rayleigh * depth.x - sky.mie * 1.1 * depth.y);
        air += surviving * here.x;
        haze += surviving * here.y;
    }
    let mu = dot(direction, sky.sun);
    let g = sky.asymmetry;
    let forward = (1.0 - g * g) / pow(1.0 + g * (g - 2.0 * mu), 1.5);
    return vec4f(sky.intensity * (air * sky.rayleigh * 0.75 * (1.0 + mu * mu) + haze * sky.mie * forward), 1.0);
}
