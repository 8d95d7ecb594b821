#define THREADS 64

__global__ void argmax_rows(const float* logits, int* index, int batch, int vocab) {
  __shared__ float values[THREADS];
  __shared__ int places[THREADS];
  int t = threadIdx.x;
  const float* row = logits + (size_t)blockIdx.x * vocab;
  float best = -INFINITY;
  int at = 0;
  for (int v = t; v < vocab; v += THREADS) {
    if (row[v] > best) {
      best = row[v];
      at = v;
    }
  }
  values[t] = best;
  places[t] = at;
  for (int s = THREADS / 2; s > 0; s /= 2) {
    __syncthreads();
    if (t >= s) continue;
    if (values[t + s] > values[t] || (values[t + s] == values[t] && places[t + s] < places[t])) {
      values[t] = values[t + s];
      places[t] = places[t + s];
    }
  }
  if (t == 0) index[blockIdx.x] = places[0];
}
