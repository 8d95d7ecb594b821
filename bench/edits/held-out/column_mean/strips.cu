// Blocks are 32 x 8.
__global__ void column_mean(const float* a, int pitch, int height, int width, float* mean) {
  __shared__ float strips[8][32];
  int col = blockIdx.x * 32 + threadIdx.x;
  float sum = 0.0f;
  if (col < width) {
    for (int row = threadIdx.y; row < height; row += 8) sum += a[row * pitch + col];
  }
  strips[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y == 0 && col < width) {
    for (int s = 1; s < 8; s++) sum += strips[s][threadIdx.x];
    mean[col] = sum / height;
  }
}
