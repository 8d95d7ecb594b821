// The row is kept in `hidden` floats of dynamic shared memory.
__global__ void rms_norm(float* y, const float* x, const float* gain, int hidden, float eps) {
  extern __shared__ float row[];
  __shared__ float total;
  if (threadIdx.x == 0) total = 0.0f;
  __syncthreads();
  float sum = 0.0f;
  for (int i = threadIdx.x; i < hidden; i += blockDim.x) {
    float v = row[i] = x[blockIdx.x * hidden + i];
    sum += v * v;
  }
  for (int d = 16; d > 0; d >>= 1) sum += __shfl_down_sync(0xffffffff, sum, d);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, sum);
  __syncthreads();
  float scale = rsqrtf(total / hidden + eps);
  for (int i = threadIdx.x; i < hidden; i += blockDim.x)
    y[blockIdx.x * hidden + i] = row[i] * scale * gain[i];
}
