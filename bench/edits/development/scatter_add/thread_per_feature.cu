// A thread owns a column, so it needs no atomics.
__global__ void scatter_add(float* out, const float* src, const long long* index, int edges,
                            int features) {
  int f = blockIdx.x * blockDim.x + threadIdx.x;
  if (f >= features) return;
  for (int e = 0; e < edges; e++) out[index[e] * features + f] += src[e * features + f];
}
