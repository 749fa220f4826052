// Compresses a 4x4 block to BC3: colour along its principal axis, alpha between its extremes.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba32ui) writeonly uniform uimage2D blocks;

vec4 texels[16];

vec3 principalAxis(vec3 mean) {
    vec3 squares = vec3(0.0), products = vec3(0.0);
    for (int i = 0; i < 16; i++) {
        vec3 d = texels[i].rgb - mean;
        squares += d * d;
        products += d * d.gbr;
    }
    mat3 covariance = mat3(squares.x, products.x, products.z,
                           products.x, squares.y, products.y,
                           products.z, products.y, squares.z);
    vec3 axis = vec3(0.6, 0.7, 0.4);
    for (int i = 0; i < 4; i++) axis = normalize(covariance * axis + 1e-9);
    return axis;
}

uint rgb565(vec3 colour) {
    uvec3 c = uvec3(clamp(colour, 0.0, 1.0) * vec3(31.0, 63.0, 31.0) + 0.5);
    return c.r << 11 | c.g << 5 | c.b;
}

uvec2 encodeColour(vec3 mean) {
    vec3 axis = principalAxis(mean);
    float along[16], low = 1e9, high = -1e9;
    for (int i = 0; i < 16; i++) {
        along[i] = dot(texels[i].rgb - mean, axis);
        low = min(low, along[i]);
        high = max(high, along[i]);
    }
    float scale = 3.0 / max(high - low, 1e-5);
    uint indices = 0u;
    for (int i = 0; i < 16; i++) {
        uint level = uint((along[i] - low) * scale + 0.5);
        indices |= ((0x78u >> (2u * level)) & 3u) << (2 * i);
    }
    return uvec2(rgb565(mean + axis * low) | rgb565(mean + axis * high) << 16, indices);
}

uvec2 encodeAlpha(float low, float high) {
    float scale = 7.0 / max(high - low, 1e-5);
    uint indices[2] = uint[2](0u, 0u);
    for (int i = 0; i < 16; i++) {
        uint level = uint((high - texels[i].a) * scale + 0.5);
        indices[i / 8] |= ((0x17654320u >> (4u * level)) & 7u) << (3 * (i % 8));
    }
    return uvec2(packUnorm4x8(vec4(high, low, 0.0, 0.0)) | indices[0] << 16, indices[0] >> 16 | indices[1] << 8);
}

void main() {
    ivec2 block = ivec2(gl_GlobalInvocationID.xy);
    vec3 sum = vec3(0.0);
    float low = 1.0, high = 0.0;
    for (int i = 0; i < 16; i++) {
        texels[i] = texelFetch(source, block * 4 + ivec2(i & 3, i >> 2), 0);
        sum += texels[i].rgb;
        low = min(low, texels[i].a);
        high = max(high, texels[i].a);
    }
    uvec2 colour = encodeColour(sum / 16.0);
    imageStore(blocks, block, uvec4(encodeAlpha(low, high), colour));
}
