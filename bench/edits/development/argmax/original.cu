// The first of equal maxima wins.
__global__ void argmax_rows(const float* logits, int* index, int batch, int vocab) {
  int b = blockIdx.x * blockDim.x + threadIdx.x;
  if (b >= batch) return;
  float best = -INFINITY;
  int at = 0;
  for (int v = 0; v < vocab; v++) {
    float value = logits[b * vocab + v];
    if (value > best) {
      best = value;
      at = v;
    }
  }
  index[b] = at;
}
