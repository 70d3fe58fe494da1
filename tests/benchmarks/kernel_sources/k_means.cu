const unsigned DIMENSIONS = 8;

extern "C" __global__ void run(const float* points, const float* centres, unsigned* result, unsigned n, unsigned k) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned best = 0;
    float least = 1e30f;
    for (unsigned c = 0; c < k; c++) {
        float squared = 0.0f;
        for (unsigned d = 0; d < DIMENSIONS; d++) {
            float gap = points[i * DIMENSIONS + d] - centres[c * DIMENSIONS + d];
            squared += gap * gap;
        }
        if (squared < least) {
            least = squared;
            best = c;
        }
    }
    result[i] = best;
}
