extern "C" __global__ void run(const float* heat, float* result, unsigned n) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x >= n - 1 || y >= n - 1) return;
    unsigned i = y * n + x;
    result[i] = heat[i] + 0.2f * (heat[i - 1] + heat[i + 1] + heat[i - n] + heat[i + n] - 4.0f * heat[i]);
}
