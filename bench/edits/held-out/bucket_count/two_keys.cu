__device__ unsigned mix(unsigned long long k) {
  k = (k ^ k >> 33) * 0xff51afd7ed558ccdull;
  return k ^ k >> 33;
}

__global__ void bucket_count(int* counts, const unsigned long long* keys, int n, unsigned buckets) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i + 2 <= n) {
    ulonglong2 two = *reinterpret_cast<const ulonglong2*>(keys + i);
    atomicAdd(counts + mix(two.x) % buckets, 1);
    atomicAdd(counts + mix(two.y) % buckets, 1);
  } else if (i < n) {
    atomicAdd(counts + mix(keys[i]) % buckets, 1);
  }
}
