#include <cuda_bf16.h>
#include <cuda_fp8.h>

__global__ void narrow(__nv_bfloat16* y, __nv_fp8_e5m2* z, const __nv_fp8_e4m3* x,
                       __nv_bfloat16 a) {
  y[threadIdx.x] = float(a) * float(x[threadIdx.x]);
  z[threadIdx.x] = __nv_fp8_e5m2(float(x[threadIdx.x]));
}
