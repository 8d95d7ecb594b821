#include <cfloat>

__global__ void softmax(float* out, const float* in, int rows, int cols) {
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  const float* x = in + row * cols;
  // A finite start keeps masked logits from giving inf - inf.
  float m = -FLT_MAX, sum = 0.0f;
  for (int c = lane; c < cols; c += 32) {
    float next = fmaxf(m, x[c]);
    sum = sum * expf(m - next) + expf(x[c] - next);
    m = next;
  }
  float top = m;
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, d));
  sum *= expf(m - top);
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffff, sum, d);
  for (int c = lane; c < cols; c += 32) out[row * cols + c] = expf(x[c] - top) / sum;
}
