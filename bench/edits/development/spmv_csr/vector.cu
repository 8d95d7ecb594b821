__global__ void spmv_csr(int num_rows, const int* row_ptr, const int* col_idx, const float* values,
                         const float* x, float* y) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int row = thread / 32, lane = thread % 32;
  if (row >= num_rows) return;
  int begin = row_ptr[row], end = row_ptr[row + 1];
  float dot = 0.0f;
  for (int j = begin + lane; j < end; j += 32) dot += values[j] * __ldg(x + col_idx[j]);
  for (int d = 16; d > 0; d /= 2) dot += __shfl_down_sync(0xffffffff, dot, d);
  if (lane == 0) y[row] = dot;
}
