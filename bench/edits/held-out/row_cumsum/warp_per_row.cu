// Blocks are 32 x rows.
__global__ void exclusive_cumsum(unsigned* sums, const unsigned* counts, int rows, int length) {
  int r = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  if (r >= rows) return;
  unsigned carry = 0;
  for (int base = 0; base < length; base += 32) {
    int i = base + lane;
    unsigned own = i < length ? counts[r * length + i] : 0, sum = own;
    for (int d = 1; d < 32; d <<= 1) {
      unsigned below = __shfl_up_sync(0xffffffff, sum, d);
      if (lane >= d) sum += below;
    }
    if (i < length) sums[r * length + i] = carry + sum - own;
    carry += __shfl_sync(0xffffffff, sum, 31);
  }
}
