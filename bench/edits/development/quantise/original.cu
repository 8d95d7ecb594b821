#include <cstdint>

// Symmetric int8, with one scale for each row.
__global__ void quantize_rows(int8_t* q, float* scales, const float* x, int rows, int cols) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  float amax = 0.0f;
  for (int c = 0; c < cols; c++) amax = fmaxf(amax, fabsf(x[r * cols + c]));
  float inverse = amax > 0.0f ? 127.0f / amax : 0.0f;
  for (int c = 0; c < cols; c++) q[r * cols + c] = __float2int_rn(x[r * cols + c] * inverse);
  scales[r] = amax / 127.0f;
}
