// The block is a power of two, with one float of dynamic shared memory a thread.
__global__ void reduce_sum(const float* in, float* total, int n) {
  extern __shared__ float sdata[];
  unsigned tid = threadIdx.x;
  int i = blockIdx.x * blockDim.x + tid;
  sdata[tid] = i < n ? in[i] : 0.0f;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (tid < s) sdata[tid] += sdata[tid + s];
    __syncthreads();
  }
  if (tid == 0) atomicAdd(total, sdata[0]);
}
