__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int col = blockIdx.x * 32 + threadIdx.x;
  int first = blockIdx.y * 32;
  for (int row = first + threadIdx.y; row < first + 32; row += blockDim.y)
    if (row < rows && col < cols)
      out[col * rows + row] = in[row * cols + col];
}
