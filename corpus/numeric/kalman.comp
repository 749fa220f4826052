// One predict-and-update step of a Kalman filter for each tracked box. The state is a box and its
// velocity, so the 8x8 covariance is kept as three 4x4 blocks.
#version 450
layout(local_size_x = 64) in;

struct Track { vec4 box, velocity; mat4 boxBox, boxVelocity, velocityVelocity; };
layout(std430, binding = 0) buffer Tracks { Track tracks[]; };
layout(std430, binding = 1) readonly buffer Detections { vec4 detections[]; }; // centre, size
layout(push_constant) uniform Model { float dt, drift, jolt, sensorNoise; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    Track t = tracks[id];
    t.box += t.velocity * dt;
    t.boxBox += dt * (t.boxVelocity + transpose(t.boxVelocity) + dt * t.velocityVelocity) + mat4(drift);
    t.boxVelocity += dt * t.velocityVelocity;
    t.velocityVelocity += mat4(jolt);

    vec4 seen = detections[id];
    if (seen.w > 0.0) {
        mat4 trust = inverse(t.boxBox + mat4(sensorNoise * seen.w));
        mat4 boxGain = t.boxBox * trust, velocityGain = transpose(t.boxVelocity) * trust;
        vec4 surprise = seen - t.box;
        t.box += boxGain * surprise;
        t.velocity += velocityGain * surprise;
        t.velocityVelocity -= velocityGain * t.boxVelocity;
        t.boxVelocity -= boxGain * t.boxVelocity;
        t.boxBox -= boxGain * t.boxBox;
    }
    tracks[id] = t;
}
