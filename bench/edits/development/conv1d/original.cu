#define RADIUS 3

// Zero padding; the filter has 2 * RADIUS + 1 taps.
__global__ void conv1d(const float* signal, const float* filter, float* result, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0.0f;
  for (int k = -RADIUS; k <= RADIUS; k++) {
    float v = i + k >= 0 && i + k < n ? signal[i + k] : 0.0f;
    sum += v * filter[k + RADIUS];
  }
  result[i] = sum;
}
