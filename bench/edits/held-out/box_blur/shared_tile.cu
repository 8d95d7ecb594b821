#define BX 32
#define BY 4

__global__ void box_blur(const unsigned char* src, unsigned char* dst, int w, int h) {
  __shared__ unsigned char tile[BY + 2][BX + 2];
  int x0 = blockIdx.x * BX, y0 = blockIdx.y * BY;
  for (int i = threadIdx.y * BX + threadIdx.x; i < (BX + 2) * (BY + 2); i += BX * BY) {
    int tx = i % (BX + 2), ty = i / (BX + 2);
    tile[ty][tx] = src[min(max(y0 + ty - 1, 0), h - 1) * w + min(max(x0 + tx - 1, 0), w - 1)];
  }
  __syncthreads();
  int x = x0 + threadIdx.x, y = y0 + threadIdx.y, sum = 0;
  for (int dy = 0; dy < 3; dy++) {
    for (int dx = 0; dx < 3; dx++) sum += tile[threadIdx.y + dy][threadIdx.x + dx];
  }
  if (x < w && y < h) dst[y * w + x] = sum / 9;
}
