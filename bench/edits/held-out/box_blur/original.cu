// The mean of 3 x 3 pixels, with the edges repeated.
__global__ void box_blur(const unsigned char* src, unsigned char* dst, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  int sum = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++)
      sum += src[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)];
  }
  dst[y * w + x] = sum / 9;
}
