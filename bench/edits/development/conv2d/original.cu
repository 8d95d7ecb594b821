// A "valid" convolution of one image with a square filter of any size.
__global__ void conv2d(const float* image, const float* filter, float* out, int out_h, int out_w,
                       int ksize) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out_w || y >= out_h) return;
  int in_w = out_w + ksize - 1;
  float sum = 0.0f;
  for (int r = 0; r < ksize; r++) {
    for (int s = 0; s < ksize; s++) sum += image[(y + r) * in_w + x + s] * filter[r * ksize + s];
  }
  out[y * out_w + x] = sum;
}
