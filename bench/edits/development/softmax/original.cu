__global__ void softmax(float* out, const float* in, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const float* x = in + row * cols;
  float* y = out + row * cols;
  float m = -INFINITY;
  for (int c = 0; c < cols; c++) m = fmaxf(m, x[c]);
  float sum = 0.0f;
  for (int c = 0; c < cols; c++) sum += expf(x[c] - m);
  for (int c = 0; c < cols; c++) y[c] = expf(x[c] - m) / sum;
}
