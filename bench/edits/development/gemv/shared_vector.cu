constexpr int kBlock = 64;

__global__ void gemv(const double* A, const double* x, double* y, size_t m, size_t n) {
  __shared__ double xs[kBlock];
  size_t row = blockIdx.x * kBlock + threadIdx.x;
  double sum = 0.0;
  for (size_t base = 0; base < n; base += kBlock) {
    if (base + threadIdx.x < n) xs[threadIdx.x] = x[base + threadIdx.x];
    __syncthreads();
    if (row < m) {
      for (int j = 0; j < kBlock && base + j < n; j++) sum += A[row * n + base + j] * xs[j];
    }
    __syncthreads();
  }
  if (row < m) y[row] = sum;
}
