const int RADIUS = 3;

extern "C" __global__ void run(const float* image, const float* weights, float* result, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        for (int dx = -RADIUS; dx <= RADIUS; dx++) {
            int sx = min(max(x + dx, 0), n - 1);
            int sy = min(max(y + dy, 0), n - 1);
            sum += image[sy * n + sx] * weights[(dy + RADIUS) * (2 * RADIUS + 1) + dx + RADIUS];
        }
    }
    result[y * n + x] = sum;
}
