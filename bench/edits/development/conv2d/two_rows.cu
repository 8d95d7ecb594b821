__global__ void conv2d(const float* image, const float* filter, float* out, int out_h, int out_w,
                       int ksize) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = 2 * (blockIdx.y * blockDim.y + threadIdx.y);
  if (x >= out_w || y >= out_h) return;
  int in_w = out_w + ksize - 1;
  bool both = y + 1 < out_h;
  float upper = 0.0f, lower = 0.0f;
  for (int r = 0; r < ksize; r++) {
    for (int s = 0; s < ksize; s++) {
      float w = filter[r * ksize + s];
      upper += image[(y + r) * in_w + x + s] * w;
      if (both) lower += image[(y + r + 1) * in_w + x + s] * w;
    }
  }
  out[y * out_w + x] = upper;
  if (both) out[(y + 1) * out_w + x] = lower;
}
