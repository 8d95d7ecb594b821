#include <cuda_fp16.h>

constexpr unsigned kThreads = 128, kChunk = 512;

__global__ void swiglu(const half* gate, const half* up, half* out, unsigned n) {
  unsigned end = min(n, (blockIdx.x + 1) * kChunk);
  for (unsigned i = blockIdx.x * kChunk + threadIdx.x; i < end; i += kThreads) {
    float g = __half2float(gate[i]);
    float sigmoid = 1.0f / (1.0f + __expf(-g));
    out[i] = __float2half(g * sigmoid * __half2float(up[i]));
  }
}
