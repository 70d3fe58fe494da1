__device__ float uniform_random(unsigned* state) {
    *state = *state * 747796405u + 2891336453u;
    unsigned word = ((*state >> ((*state >> 28) + 4)) ^ *state) * 277803737u;
    return (float)((word >> 22) ^ word) / 4294967296.0f;
}

extern "C" __global__ void run(float* result, unsigned n, unsigned samples) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = i * 2654435761u + 1u;
    unsigned inside = 0;
    for (unsigned s = 0; s < samples; s++) {
        float x = uniform_random(&state);
        float y = uniform_random(&state);
        if (x * x + y * y < 1.0f) inside++;
    }
    result[i] = 4.0f * (float)inside / (float)samples;
}
