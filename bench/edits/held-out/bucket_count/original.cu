__device__ unsigned mix(unsigned long long k) {
  k = (k ^ k >> 33) * 0xff51afd7ed558ccdull;
  return k ^ k >> 33;
}

// Counts the keys that hash to each bucket.
__global__ void bucket_count(int* counts, const unsigned long long* keys, int n, unsigned buckets) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(counts + mix(keys[i]) % buckets, 1);
}
