__device__ float warp_max(float v) {
  for (int mask = 16; mask > 0; mask >>= 1) v = fmaxf(v, __shfl_xor_sync(0xffffffff, v, mask));
  return v;
}

extern "C" __global__ void __launch_bounds__(256)
    partial_max(float* partial, const float* x, unsigned n) {
  __shared__ float per_warp[8];
  unsigned i = blockIdx.x * 256 + threadIdx.x;
  int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  float v = warp_max(i < n ? x[i] : -INFINITY);
  if (lane == 0) per_warp[warp] = v;
  __syncthreads();
  if (warp == 0) {
    v = warp_max(lane < 8 ? per_warp[lane] : -INFINITY);
    if (lane == 0) partial[blockIdx.x] = v;
  }
}
