constexpr int kChunk = 8;

// Equal neighbours share one atomic.
__global__ void histogram(const unsigned char* data, unsigned* bins, int n) {
  int begin = (blockIdx.x * blockDim.x + threadIdx.x) * kChunk;
  if (begin >= n) return;
  int end = min(begin + kChunk, n);
  unsigned value = data[begin], count = 0;
  for (int i = begin; i < end; i++) {
    if (data[i] != value) {
      atomicAdd(&bins[value], count);
      value = data[i];
      count = 0;
    }
    count++;
  }
  atomicAdd(&bins[value], count);
}
