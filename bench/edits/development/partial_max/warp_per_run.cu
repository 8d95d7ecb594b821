extern "C" __global__ void partial_max(float* partial, const float* x, unsigned n) {
  unsigned run = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (run * 256 >= n) return;
  unsigned end = min(n, run * 256 + 256);
  float v = -INFINITY;
  for (unsigned i = run * 256 + lane; i < end; i += 32) v = fmaxf(v, x[i]);
  for (int offset = 16; offset > 0; offset >>= 1) v = fmaxf(v, __shfl_down_sync(~0u, v, offset));
  if (lane == 0) partial[run] = v;
}
