constexpr int kBlock = 128;

__global__ void reduce_sum(const float* in, float* total, int n) {
  __shared__ float sdata[kBlock];
  int tid = threadIdx.x;
  int i = blockIdx.x * (2 * kBlock) + tid;
  float sum = i < n ? in[i] : 0.0f;
  if (i + kBlock < n) sum += in[i + kBlock];
  sdata[tid] = sum;
  __syncthreads();
  for (int s = kBlock / 2; s >= 32; s >>= 1) {
    if (tid < s) sdata[tid] = sum = sum + sdata[tid + s];
    __syncthreads();
  }
  if (tid < 32) {
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (tid == 0) atomicAdd(total, sum);
  }
}
