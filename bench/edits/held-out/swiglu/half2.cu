#include <cuda_fp16.h>

// n is even.
__global__ void swiglu(const half* gate, const half* up, half* out, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n / 2) return;
  float2 g = __half22float2(((const half2*)gate)[i]);
  float2 u = __half22float2(((const half2*)up)[i]);
  ((half2*)out)[i] =
      __floats2half2_rn(g.x / (1.0f + expf(-g.x)) * u.x, g.y / (1.0f + expf(-g.y)) * u.y);
}
