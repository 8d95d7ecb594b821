constexpr int kWarps = 8;

__global__ void gemv(const double* A, const double* x, double* y, size_t m, size_t n) {
  size_t row = blockIdx.x * kWarps + threadIdx.x / 32;
  int lane = threadIdx.x % 32;
  if (row >= m) return;
  double sum = 0.0;
  for (size_t j = lane; j < n; j += 32) sum += A[row * n + j] * x[j];
  for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
  if (lane == 0) y[row] = sum;
}
