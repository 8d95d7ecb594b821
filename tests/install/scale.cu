#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#ifndef LAST
#define LAST (n - 1)
#endif

__global__ void scale(__half* y, const float* x, float factor, std::int32_t n) {
  const int i = blockIdx.x * blockDim.x + cooperative_groups::this_thread_block().thread_rank();
  if (i <= LAST) y[i] = __float2half(factor * x[i]);
}

#ifndef __CUDACC_RTC__
int main() {
  float* x = nullptr;
  __half* y = nullptr;
  cudaMallocManaged(&x, sizeof *x);
  cudaMallocManaged(&y, sizeof *y);
  *x = 3;
  scale<<<1, 32>>>(y, x, 2, 1);
  cudaDeviceSynchronize();
  return __half2float(*y) == 6 ? 0 : 1;
}
#endif
