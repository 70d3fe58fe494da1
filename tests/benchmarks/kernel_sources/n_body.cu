extern "C" __global__ void run(const float4* bodies, float4* result, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 here = bodies[i];
    float px = 0.0f, py = 0.0f, pz = 0.0f;
    for (unsigned j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - here.x, dy = other.y - here.y, dz = other.z - here.z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        float scale = other.w * inverse * inverse * inverse;
        px += dx * scale, py += dy * scale, pz += dz * scale;
    }
    result[i] = make_float4(px / (float)n, py / (float)n, pz / (float)n, 0.0f);
}
