// out[index[e], :] += src[e, :]
__global__ void scatter_add(float* out, const float* src, const long long* index, int edges,
                            int features) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= edges * features) return;
  int e = i / features, f = i % features;
  atomicAdd(out + index[e] * features + f, src[i]);
}
