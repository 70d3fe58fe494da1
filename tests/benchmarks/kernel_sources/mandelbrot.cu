extern "C" __global__ void run(unsigned* result, unsigned n, unsigned most) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float cx = (float)x / (float)n * 3.0f - 2.0f, cy = (float)y / (float)n * 3.0f - 1.5f;
    float2 z = make_float2(0.0f, 0.0f);
    unsigned count = 0;
    while (count < most && z.x * z.x + z.y * z.y < 4.0f) {
        z = make_float2(z.x * z.x - z.y * z.y + cx, 2.0f * z.x * z.y + cy);
        count++;
    }
    result[y * n + x] = count;
}
