__device__ unsigned mix(unsigned long long k) {
  k = (k ^ k >> 33) * 0xff51afd7ed558ccdull;
  return k ^ k >> 33;
}

// One int of dynamic shared memory for each bucket.
__global__ void bucket_count(int* counts, const unsigned long long* keys, int n, unsigned buckets) {
  extern __shared__ int mine[];
  for (unsigned b = threadIdx.x; b < buckets; b += blockDim.x) mine[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(mine + mix(keys[i]) % buckets, 1);
  }
  __syncthreads();
  for (unsigned b = threadIdx.x; b < buckets; b += blockDim.x) {
    if (mine[b] != 0) atomicAdd(counts + b, mine[b]);
  }
}
