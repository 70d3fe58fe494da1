extern "C" __global__ void run(const float* values, float* result, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned lane = threadIdx.x;
    __shared__ float partial[256];
    partial[lane] = 0.0f;
    if (i < n) partial[lane] = values[i];
    __syncthreads();
    for (unsigned stride = 128; stride > 0; stride /= 2) {
        if (lane < stride) partial[lane] += partial[lane + stride];
        __syncthreads();
    }
    if (lane == 0) result[blockIdx.x] = partial[0];
}
