constexpr int N = 64;

__global__ void exclusive_cumsum(unsigned* sums, const unsigned* counts, int rows, int length) {
  __shared__ unsigned buffer[2][N];
  int t = threadIdx.x, row = blockIdx.x * length;
  unsigned carry = 0;
  for (int base = 0; base < length; base += N) {
    unsigned own = base + t < length ? counts[row + base + t] : 0;
    int side = 0;
    buffer[side][t] = own;
    __syncthreads();
    for (int d = 1; d < N; d *= 2, side ^= 1) {
      buffer[side ^ 1][t] = buffer[side][t] + (t >= d ? buffer[side][t - d] : 0);
      __syncthreads();
    }
    if (base + t < length) sums[row + base + t] = carry + buffer[side][t] - own;
    carry += buffer[side][N - 1];
    __syncthreads();
  }
}
