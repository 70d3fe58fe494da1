__device__ float mix(float a, float b, float t) { return a + (b - a) * t; }

__device__ float hash(unsigned x, unsigned y) {
    unsigned h = x * 374761393u + y * 668265263u;
    h = (h ^ (h >> 13)) * 1274126177u;
    return (float)(h >> 8) / 16777216.0f;
}

__device__ float noise(float px, float py) {
    unsigned cx = (unsigned)floorf(px), cy = (unsigned)floorf(py);
    float fx = px - floorf(px), fy = py - floorf(py);
    float ux = fx * fx * (3.0f - 2.0f * fx), uy = fy * fy * (3.0f - 2.0f * fy);
    float low = mix(hash(cx, cy), hash(cx + 1, cy), ux);
    float high = mix(hash(cx, cy + 1), hash(cx + 1, cy + 1), ux);
    return mix(low, high, uy);
}

extern "C" __global__ void run(float* result, unsigned n) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float px = (float)x / (float)n * 8.0f, py = (float)y / (float)n * 8.0f;
    float amplitude = 0.5f;
    float sum = 0.0f;
    for (int octave = 0; octave < 6; octave++) {
        sum += amplitude * noise(px, py);
        px *= 2.0f, py *= 2.0f;
        amplitude *= 0.5f;
    }
    result[y * n + x] = sum;
}
