__global__ void rgb_to_gray(unsigned char* gray, const unsigned char* rgb, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) {
    const unsigned char* p = rgb + 3 * (y * width + x);
    gray[y * width + x] = (77 * p[0] + 150 * p[1] + 29 * p[2] + 128) >> 8;
  }
}
