// A thread slides along a row.
__global__ void box_blur(const unsigned char* src, unsigned char* dst, int w, int h) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  if (y >= h) return;
  int up = max(y - 1, 0) * w, mid = y * w, down = min(y + 1, h - 1) * w;
  auto column = [&](int x) { return src[up + x] + src[mid + x] + src[down + x]; };
  int left = column(0), centre = left;
  for (int x = 0; x < w; x++) {
    int right = column(min(x + 1, w - 1));
    dst[mid + x] = (left + centre + right) / 9;
    left = centre;
    centre = right;
  }
}
