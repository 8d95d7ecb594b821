#include <cuda_bf16.h>

struct alignas(16) Pack {
  __nv_bfloat16 v[8];
};

// N is a multiple of 8.
__global__ void gelu_forward(__nv_bfloat16* out, const __nv_bfloat16* inp, int N) {
  int i = (blockIdx.x * blockDim.x + threadIdx.x) * 8;
  if (i >= N) return;
  Pack p = *reinterpret_cast<const Pack*>(inp + i);
#pragma unroll
  for (int k = 0; k < 8; k++) {
    float x = __bfloat162float(p.v[k]);
    float cube = 0.044715f * x * x * x;
    p.v[k] = __float2bfloat16(0.5f * x * (1.0f + tanhf(0.7978845608f * (x + cube))));
  }
  *reinterpret_cast<Pack*>(out + i) = p;
}
