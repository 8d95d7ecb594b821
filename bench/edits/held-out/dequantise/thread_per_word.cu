#include <cstdint>

// n is a multiple of 8.
__global__ void dequantize_q4(const uint8_t* packed, const float* scales, float* out, int n) {
  for (int w = blockIdx.x * blockDim.x + threadIdx.x; w < n / 8; w += gridDim.x * blockDim.x) {
    uint32_t word = reinterpret_cast<const uint32_t*>(packed)[w];
    float scale = scales[w / 4];
#pragma unroll
    for (int k = 0; k < 8; k++) out[8 * w + k] = (int(word >> 4 * k & 15) - 8) * scale;
  }
}
