__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  int c = i / rows, r = i % rows;
  out[i] = in[r * cols + c];
}
