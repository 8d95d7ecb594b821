constexpr int WARPS = 4;

__global__ void cross_entropy(float* loss, const float* logits, const int* labels, int samples,
                              int classes) {
  int s = blockIdx.x * WARPS + (threadIdx.x >> 5), lane = threadIdx.x & 31;
  if (s >= samples) return;
  const float* z = logits + s * classes;
  float top = -INFINITY;
  for (int c = lane; c < classes; c += 32) top = fmaxf(top, z[c]);
  for (int m = 1; m < 32; m *= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, m));
  float total = 0.0f;
  for (int c = lane; c < classes; c += 32) total += expf(z[c] - top);
  for (int m = 1; m < 32; m *= 2) total += __shfl_xor_sync(~0u, total, m);
  if (lane == 0) loss[s] = logf(total) + (top - z[labels[s]]);
}
