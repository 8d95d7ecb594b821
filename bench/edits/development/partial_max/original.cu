#define BLOCK_SIZE 256

// Writes the maximum of each run of 256 elements.
extern "C" __global__ void partial_max(float* partial, const float* x, unsigned n) {
  __shared__ float cache[BLOCK_SIZE];
  unsigned i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  cache[threadIdx.x] = i < n ? x[i] : -INFINITY;
  for (unsigned stride = 1; stride < BLOCK_SIZE; stride *= 2) {
    __syncthreads();
    if (threadIdx.x % (2 * stride) == 0)
      cache[threadIdx.x] = fmaxf(cache[threadIdx.x], cache[threadIdx.x + stride]);
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = cache[0];
}
