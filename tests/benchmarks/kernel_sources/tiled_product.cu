const unsigned TILE = 16;

extern "C" __global__ void run(const float* a, const float* b, float* result, unsigned n) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    float sum = 0.0f;
    for (unsigned t = 0; t < n / TILE; t++) {
        tile_a[threadIdx.y][threadIdx.x] = a[y * n + t * TILE + threadIdx.x];
        tile_b[threadIdx.y][threadIdx.x] = b[(t * TILE + threadIdx.y) * n + x];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++) {
            sum += tile_a[threadIdx.y][k] * tile_b[k][threadIdx.x];
        }
        __syncthreads();
    }
    result[y * n + x] = sum;
}
