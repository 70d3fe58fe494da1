const unsigned WIDTH = 9;

extern "C" __global__ void run(const float* signal, float* result, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float window[WIDTH];
    for (unsigned k = 0; k < WIDTH; k++) {
        window[k] = signal[min(i + k, n - 1u)];
    }
    for (unsigned sweep = 0; sweep < WIDTH - 1; sweep++) {
        for (unsigned k = 0; k < WIDTH - 1 - sweep; k++) {
            if (window[k] > window[k + 1]) {
                float larger = window[k];
                window[k] = window[k + 1];
                window[k + 1] = larger;
            }
        }
    }
    result[i] = window[WIDTH / 2];
}
