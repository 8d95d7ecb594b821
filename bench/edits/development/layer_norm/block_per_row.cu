__device__ float block_sum(float v) {
  __shared__ float per_warp[32];
  for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffff, v, d);
  __syncthreads();
  if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = v;
  __syncthreads();
  float total = 0.0f;
  for (int w = 0; w < blockDim.x / 32; w++) total += per_warp[w];
  return total;
}

__global__ void layernorm_forward(float* out, float* mean, float* rstd, const float* inp,
                                  const float* weight, const float* bias, int N, int C) {
  int idx = blockIdx.x;
  const float* x = inp + idx * C;
  float m = 0.0f;
  for (int i = threadIdx.x; i < C; i += blockDim.x) m += x[i];
  m = block_sum(m) / C;
  float v = 0.0f;
  for (int i = threadIdx.x; i < C; i += blockDim.x) v += (x[i] - m) * (x[i] - m);
  float s = rsqrtf(block_sum(v) / C + 1e-5f);
  for (int i = threadIdx.x; i < C; i += blockDim.x)
    out[idx * C + i] = (x[i] - m) * s * weight[i] + bias[i];
  if (threadIdx.x == 0) {
    mean[idx] = m;
    rstd[idx] = s;
  }
}
