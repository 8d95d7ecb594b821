__global__ void gemv(const double* A, const double* x, double* y, size_t m, size_t n) {
  size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  double sum = 0.0;
  for (size_t j = 0; j < n; j++) sum += A[row * n + j] * x[j];
  y[row] = sum;
}
