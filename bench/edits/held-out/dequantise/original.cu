#include <cstdint>

// Two 4-bit weights in a byte, and one scale for each 32 weights.
__global__ void dequantize_q4(const uint8_t* packed, const float* scales, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int nibble = packed[i / 2] >> (i % 2 * 4) & 15;
  out[i] = (nibble - 8) * scales[i / 32];
}
