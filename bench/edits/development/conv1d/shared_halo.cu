#define RADIUS 3
#define BLOCK 128

__global__ void conv1d(const float* signal, const float* filter, float* result, int n) {
  __shared__ float tile[BLOCK + 2 * RADIUS];
  int start = blockIdx.x * BLOCK;
  for (int t = threadIdx.x; t < BLOCK + 2 * RADIUS; t += BLOCK) {
    int j = start + t - RADIUS;
    tile[t] = j >= 0 && j < n ? signal[j] : 0.0f;
  }
  __syncthreads();
  if (start + threadIdx.x >= n) return;
  float sum = 0.0f;
  for (int k = 0; k <= 2 * RADIUS; k++) sum += tile[threadIdx.x + k] * filter[k];
  result[start + threadIdx.x] = sum;
}
