__global__ void spmv_csr(int num_rows, const int* row_ptr, const int* col_idx, const float* values,
                         const float* x, float* y) {
  for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < num_rows;
       row += gridDim.x * blockDim.x) {
    int j = row_ptr[row], end = row_ptr[row + 1];
    float even = 0.0f, odd = 0.0f;
    for (; j + 1 < end; j += 2) {
      even += values[j] * x[col_idx[j]];
      odd += values[j + 1] * x[col_idx[j + 1]];
    }
    if (j < end) even += values[j] * x[col_idx[j]];
    y[row] = even + odd;
  }
}
