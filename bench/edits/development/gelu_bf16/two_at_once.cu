#include <cuda_bf16.h>

__device__ float gelu(float x) {
  float cube = 0.044715f * x * x * x;
  return 0.5f * x * (1.0f + tanhf(0.7978845608f * (x + cube)));
}

__global__ void gelu_forward(__nv_bfloat16* out, const __nv_bfloat16* inp, int N) {
  int tid = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = tid; i < N / 2; i += gridDim.x * blockDim.x) {
    float2 x = __bfloat1622float2(reinterpret_cast<const __nv_bfloat162*>(inp)[i]);
    reinterpret_cast<__nv_bfloat162*>(out)[i] = __floats2bfloat162_rn(gelu(x.x), gelu(x.y));
  }
  if (tid == 0 && N % 2 == 1) out[N - 1] = __float2bfloat16(gelu(__bfloat162float(inp[N - 1])));
}
