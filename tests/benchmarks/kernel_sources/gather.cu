extern "C" __global__ void run(const float* values, const unsigned* places, float* result, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    result[i] = values[places[i]];
}
