// A user-interface panel: rounded corners, a border, a gradient and a drop shadow, all analytic.
struct Panel {
    @location(0) point: vec2f,
    @location(1) @interpolate(flat) half_size: vec2f,
    @location(2) @interpolate(flat) radii: vec4f,
    @location(3) @interpolate(flat) colours: vec4u, // top, bottom, border, shadow
    @location(4) @interpolate(flat) style: vec4f, // shadow offset, shadow blur, border width
}

fn outline(p: vec2f, half_size: vec2f, radii: vec4f) -> f32 {
    let pair = select(radii.xy, radii.zw, p.y > 0.0);
    let radius = select(pair.x, pair.y, p.x > 0.0);
    let q = abs(p) - half_size + radius;
    return length(max(q, vec2f())) + min(max(q.x, q.y), 0.0) - radius;
}

@fragment
fn main(panel: Panel) -> @location(0) vec4f {
    let edge = outline(panel.point, panel.half_size, panel.radii);
    let pixel = fwidth(edge);
    let down = saturate(0.5 + 0.5 * panel.point.y / panel.half_size.y);
    let fill = mix(unpack4x8unorm(panel.colours.x), unpack4x8unorm(panel.colours.y), down);
    let face = mix(fill, unpack4x8unorm(panel.colours.z), saturate(0.5 + (edge + panel.style.w) / pixel));
    let shade = outline(panel.point - panel.style.xy, panel.half_size, panel.radii);
    let shadow = unpack4x8unorm(panel.colours.w) * (0.5 - 0.5 * tanh(clamp(2.0 * shade / panel.style.z, -8.0, 8.0)));
    let colour = mix(shadow, face, saturate(0.5 - edge / pixel));
    if colour.a < 1.0 / 255.0 { discard; }
    return colour;
}
