// Advances particles through a wind field, bounces them off spheres and lists the survivors.
struct Particle { position: vec3f, age: f32, velocity: vec3f, lifetime: f32 }
struct World { gravity: vec3f, dt: f32, drag: f32, bounce: f32, wind_scale: f32, sphere_count: u32, spheres: array<vec4f, 8> }
struct List { count: atomic<u32>, items: array<u32> }

@group(0) @binding(0) var<uniform> world: World;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(2) var<storage, read_write> alive: List;
@group(1) @binding(0) var wind: texture_3d<f32>;
@group(1) @binding(1) var repeating: sampler;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    var p = particles[id.x];
    if p.age >= p.lifetime { return; }

    let air = textureSampleLevel(wind, repeating, p.position * world.wind_scale, 0.0).xyz;
    p.velocity = mix(air, p.velocity + world.gravity * world.dt, exp(-world.drag * world.dt));
    p.position += p.velocity * world.dt;
    p.age += world.dt;

    for (var i = 0u; i < world.sphere_count; i++) {
        let sphere = world.spheres[i];
        let outward = p.position - sphere.xyz;
        if dot(outward, outward) >= sphere.w * sphere.w { continue; }
        let normal = normalize(outward);
        p.position = sphere.xyz + normal * sphere.w;
        if dot(p.velocity, normal) < 0.0 { p.velocity = reflect(p.velocity, normal) * world.bounce; }
    }
    particles[id.x] = p;
    if p.age < p.lifetime { alive.items[atomicAdd(&alive.count, 1u)] = id.x; }
}
