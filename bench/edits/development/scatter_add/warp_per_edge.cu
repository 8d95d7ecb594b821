__global__ void scatter_add(float* out, const float* src, const long long* index, int edges,
                            int features) {
  int e = (blockIdx.x * blockDim.x + threadIdx.x) >> 5;
  if (e >= edges) return;
  float* row = out + index[e] * features;
  for (int f = threadIdx.x & 31; f < features; f += 32) atomicAdd(row + f, src[e * features + f]);
}
