__global__ void dot(int n, const float* a, const float* b, float* result) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  float v = 0.0f;
  for (int i = id; i < n / 4; i += gridDim.x * blockDim.x) {
    float4 p = ((const float4*)a)[i], q = ((const float4*)b)[i];
    v += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }
  if (id < n % 4) v += a[n - 1 - id] * b[n - 1 - id];
  for (int d = 16; d > 0; d >>= 1) v += __shfl_xor_sync(0xffffffff, v, d);
  if (threadIdx.x % 32 == 0) atomicAdd(result, v);
}
