// Projects a light probe's radiance samples onto five bands of spherical harmonics.
#version 450
layout(local_size_x = 32) in;

layout(binding = 0) uniform samplerCubeArray captures;
layout(std430, binding = 1) writeonly buffer Probes { vec4 coefficients[]; };
layout(push_constant) uniform Sampling { uint sampleCount; float lod; };

float[25] basis(vec3 d) {
    float x = d.x, y = d.y, z = d.z, zz = z * z;
    // The cosines and sines of multiples of the azimuth, scaled by powers of the radius.
    float c2 = x * x - y * y, s2 = 2.0 * x * y;
    float c3 = x * c2 - y * s2, s3 = x * s2 + y * c2;
    float c4 = x * c3 - y * s3, s4 = x * s3 + y * c3;
    float p31 = 0.457046 * (5.0 * zz - 1.0);
    float p41 = 0.669047 * z * (7.0 * zz - 3.0), p42 = 0.473087 * (7.0 * zz - 1.0);
    return float[25](
        0.282095,
        0.488603 * y, 0.488603 * z, 0.488603 * x,
        0.546274 * s2, 1.092548 * z * y, 0.315392 * (3.0 * zz - 1.0), 1.092548 * z * x, 0.546274 * c2,
        0.590044 * s3, 1.445306 * z * s2, p31 * y, 0.373176 * z * (5.0 * zz - 3.0),
        p31 * x, 1.445306 * z * c2, 0.590044 * c3,
        0.625836 * s4, 1.770131 * z * s3, p42 * s2, p41 * y, 0.105786 * ((35.0 * zz - 30.0) * zz + 3.0),
        p41 * x, p42 * c2, 1.770131 * z * c3, 0.625836 * c4);
}

void main() {
    uint probe = gl_GlobalInvocationID.x;
    float red[25], green[25], blue[25];
    for (int k = 0; k < 25; k++) red[k] = green[k] = blue[k] = 0.0;

    float share = 1.0 / float(sampleCount);
    for (uint i = 0u; i < sampleCount; i++) {
        float z = 1.0 - (2.0 * float(i) + 1.0) * share, azimuth = 2.399963 * float(i);
        vec3 direction = vec3(sqrt(1.0 - z * z) * vec2(cos(azimuth), sin(azimuth)), z);
        vec3 radiance = textureLod(captures, vec4(direction, probe), lod).rgb;
        float y[25] = basis(direction);
        for (int k = 0; k < 25; k++) {
            red[k] += radiance.r * y[k];
            green[k] += radiance.g * y[k];
            blue[k] += radiance.b * y[k];
        }
    }
    for (int k = 0; k < 25; k++)
        coefficients[probe * 25u + k] = vec4(red[k], green[k], blue[k], 0.0) * (12.566371 * share);
}
