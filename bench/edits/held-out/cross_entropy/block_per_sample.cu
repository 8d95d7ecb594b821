// One float of dynamic shared memory for each thread.
__global__ void cross_entropy(float* loss, const float* logits, const int* labels, int samples,
                              int classes) {
  extern __shared__ float part[];
  const float* z = logits + blockIdx.x * classes;
  float top = -INFINITY;
  for (int c = threadIdx.x; c < classes; c += blockDim.x) top = fmaxf(top, z[c]);
  part[threadIdx.x] = top;
  __syncthreads();
  for (int t = 0; t < blockDim.x; t++) top = fmaxf(top, part[t]);
  __syncthreads();
  float total = 0.0f;
  for (int c = threadIdx.x; c < classes; c += blockDim.x) total += expf(z[c] - top);
  part[threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int t = 1; t < blockDim.x; t++) total += part[t];
  loss[blockIdx.x] = logf(total) + (top - z[labels[blockIdx.x]]);
}
