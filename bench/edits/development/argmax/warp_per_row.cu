__global__ void argmax_rows(const float* logits, int* index, int batch, int vocab) {
  int b = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
  if (b >= batch) return;
  float best = -INFINITY;
  int at = 0;
  for (int v = lane; v < vocab; v += warpSize) {
    float value = logits[b * vocab + v];
    if (value > best) {
      best = value;
      at = v;
    }
  }
  for (int d = 16; d > 0; d /= 2) {
    float other = __shfl_down_sync(0xffffffff, best, d);
    int other_at = __shfl_down_sync(0xffffffff, at, d);
    if (other > best || (other == best && other_at < at)) {
      best = other;
      at = other_at;
    }
  }
  if (lane == 0) index[b] = at;
}
