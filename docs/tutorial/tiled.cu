#ifndef PAD
#define PAD 0
#endif

__global__ void transpose(float* out, const float* in, int rows, int cols) {
  __shared__ float tile[32][32 + PAD];
  int x = threadIdx.x, row = blockIdx.y * 32, col = blockIdx.x * 32;
  for (int y = threadIdx.y; y < 32; y += blockDim.y)
    if (row + y < rows && col + x < cols)
      tile[y][x] = in[(row + y) * cols + col + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += blockDim.y)
    if (col + y < cols && row + x < rows)
      out[(col + y) * rows + row + x] = tile[x][y];
}
