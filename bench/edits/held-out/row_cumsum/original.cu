__global__ void exclusive_cumsum(unsigned* sums, const unsigned* counts, int rows, int length) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  unsigned running = 0;
  for (int i = 0; i < length; i++) {
    sums[r * length + i] = running;
    running += counts[r * length + i];
  }
}
