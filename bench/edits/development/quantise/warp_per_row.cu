#include <cstdint>

__global__ void quantize_rows(int8_t* q, float* scales, const float* x, int rows, int cols) {
  int r = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (r >= rows) return;
  float amax = 0.0f;
  for (int c = lane; c < cols; c += 32) amax = fmaxf(amax, fabsf(x[r * cols + c]));
  for (int d = 16; d > 0; d /= 2) amax = fmaxf(amax, __shfl_xor_sync(0xffffffff, amax, d));
  float inverse = amax > 0.0f ? 127.0f / amax : 0.0f;
  for (int c = lane; c < cols; c += 32) q[r * cols + c] = __float2int_rn(x[r * cols + c] * inverse);
  if (lane == 0) scales[r] = amax / 127.0f;
}
