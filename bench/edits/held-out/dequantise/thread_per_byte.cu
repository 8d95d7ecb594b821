#include <cstdint>

__global__ void dequantize_q4(const uint8_t* packed, const float* scales, float* out, int n) {
  int b = blockIdx.x * blockDim.x + threadIdx.x;
  if (2 * b >= n) return;
  uint8_t both = packed[b];
  float scale = scales[b / 16];
  out[2 * b] = ((both & 15) - 8) * scale;
  if (2 * b + 1 < n) out[2 * b + 1] = ((both >> 4) - 8) * scale;
}
