// Forward shading as on a phone: positions in 32 bits, and all that has to do with colour in 16.
#version 310 es
precision mediump float;

const int LIGHTS = 4;
uniform sampler2D albedo_map, normal_map, surface_map;
uniform samplerCube environment;
uniform highp vec3 eye;
uniform highp vec4 light_positions[LIGHTS];
uniform vec3 light_colours[LIGHTS];
uniform vec4 fog;

in highp vec3 position;
in highp vec2 uv;
in vec3 normal;
in vec4 tangent;
out vec4 colour;

void main() {
    vec4 albedo = texture(albedo_map, uv);
    vec3 bump = texture(normal_map, uv).xyz * 2.0 - 1.0, surface = texture(surface_map, uv).xyz;
    vec3 n = normalize(mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal) * bump);
    highp vec3 to_eye = eye - position;
    vec3 v = normalize(to_eye);
    float roughness = max(surface.y, 0.09), alpha = roughness * roughness;
    vec3 diffuse = albedo.rgb * (1.0 - surface.z), specular = mix(vec3(0.04), albedo.rgb, surface.z);

    vec3 sum = textureLod(environment, reflect(-v, n), roughness * 6.0).rgb * specular * surface.x;
    for (int i = 0; i < LIGHTS; i++) {
        highp vec3 to_light = light_positions[i].xyz - position;
        float falloff = clamp(1.0 - dot(to_light, to_light) * light_positions[i].w, 0.0, 1.0);
        vec3 l = normalize(to_light), h = normalize(l + v);
        // The cross product gives the sine without the cancellation that 16 bits could not bear.
        vec3 sine = cross(n, h);
        float cosine = dot(n, h) * alpha, peak = alpha / (dot(sine, sine) + cosine * cosine);
        sum += (diffuse + specular * min(peak * peak * 0.25, 100.0)) * light_colours[i] * (max(dot(n, l), 0.0) * falloff);
    }
    float haze = clamp(length(to_eye) * fog.a, 0.0, 1.0);
    colour = vec4(mix(sum / (sum + 1.0), fog.rgb, haze), albedo.a);
}
