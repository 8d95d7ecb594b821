#include <cstdint>

// cols is a multiple of 4. Floats without a sign compare as their bits do.
__global__ void quantize_rows(int8_t* q, float* scales, const float* x, int rows, int cols) {
  __shared__ int top;
  const float4* in = reinterpret_cast<const float4*>(x + blockIdx.x * cols);
  char4* out = reinterpret_cast<char4*>(q + blockIdx.x * cols);
  if (threadIdx.x == 0) top = 0;
  __syncthreads();
  float mine = 0.0f;
  for (int c = threadIdx.x; c < cols / 4; c += blockDim.x) {
    float4 v = in[c];
    mine = fmaxf(mine, fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w))));
  }
  atomicMax(&top, __float_as_int(mine));
  __syncthreads();
  float amax = __int_as_float(top), inverse = amax > 0.0f ? 127.0f / amax : 0.0f;
  for (int c = threadIdx.x; c < cols / 4; c += blockDim.x) {
    float4 v = in[c];
    out[c] = make_char4(__float2int_rn(v.x * inverse), __float2int_rn(v.y * inverse),
                        __float2int_rn(v.z * inverse), __float2int_rn(v.w * inverse));
  }
  if (threadIdx.x == 0) scales[blockIdx.x] = amax / 127.0f;
}
