extern "C" __global__ void run(
    const unsigned* starts, const unsigned* columns, const float* values, const float* x, float* result, unsigned n
) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0.0f;
    for (unsigned k = starts[i]; k < starts[i + 1]; k++) {
        sum += values[k] * x[columns[k]];
    }
    result[i] = sum;
}
