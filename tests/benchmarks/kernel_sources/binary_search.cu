extern "C" __global__ void run(
    const float* sorted, const float* queries, unsigned* result, unsigned n, unsigned count
) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float query = queries[i];
    unsigned low = 0;
    unsigned high = count;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (sorted[middle] < query) low = middle + 1; else high = middle;
    }
    result[i] = low;
}
