extern "C" __global__ void run(const float* a, const float* b, float* result, unsigned n) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (unsigned k = 0; k < n; k++) {
        sum += a[y * n + k] * b[k * n + x];
    }
    result[y * n + x] = sum;
}
