// The rows of `a` are `pitch` floats apart.
__global__ void column_mean(const float* a, int pitch, int height, int width, float* mean) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= width) return;
  float sum = 0.0f;
  for (int row = 0; row < height; row++) sum += a[row * pitch + col];
  mean[col] = sum / height;
}
