#define RADIUS 3
#define PER_THREAD 4

__global__ void conv1d(const float* signal, const float* filter, float* result, int n) {
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * PER_THREAD;
  float window[PER_THREAD + 2 * RADIUS];
#pragma unroll
  for (int t = 0; t < PER_THREAD + 2 * RADIUS; t++) {
    int j = first + t - RADIUS;
    window[t] = j >= 0 && j < n ? signal[j] : 0.0f;
  }
#pragma unroll
  for (int e = 0; e < PER_THREAD; e++) {
    float sum = 0.0f;
#pragma unroll
    for (int k = 0; k <= 2 * RADIUS; k++) sum += window[e + k] * filter[k];
    if (first + e < n) result[first + e] = sum;
  }
}
