__global__ void column_mean(const float* a, int pitch, int height, int width, float* mean) {
  for (int col = blockIdx.x * blockDim.x + threadIdx.x; col < width;
       col += gridDim.x * blockDim.x) {
    const float* p = a + col;
    float sum = 0.0f;
    int row = 0;
    for (; row + 4 <= height; row += 4, p += 4 * pitch)
      sum += (p[0] + p[pitch]) + (p[2 * pitch] + p[3 * pitch]);
    for (; row < height; row++, p += pitch) sum += *p;
    mean[col] = sum / height;
  }
}
