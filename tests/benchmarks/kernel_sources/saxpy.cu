extern "C" __global__ void run(const float* x, const float* y, float* result, unsigned n, float a) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    result[i] = a * x[i] + y[i];
}
