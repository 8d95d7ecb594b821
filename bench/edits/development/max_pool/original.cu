// 2 x 2 windows with stride 2. At an odd edge the window is cut short.
__global__ void max_pool(const float* in, float* out, int channels, int height, int width) {
  int oh = (height + 1) / 2, ow = (width + 1) / 2;
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= channels * oh * ow) return;
  int x = index % ow, y = index / ow % oh, c = index / ow / oh;
  float best = -INFINITY;
  for (int h = 2 * y; h < min(2 * y + 2, height); h++) {
    for (int w = 2 * x; w < min(2 * x + 2, width); w++)
      best = fmaxf(best, in[(c * height + h) * width + w]);
  }
  out[index] = best;
}
