__device__ float warp_sum(float v) {
  for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffff, v, d);
  return v;
}

// Blocks are 32 x rows.
__global__ void layernorm_forward(float* out, float* mean, float* rstd, const float* inp,
                                  const float* weight, const float* bias, int N, int C) {
  int idx = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  if (idx >= N) return;
  const float* x = inp + idx * C;
  float m = 0.0f;
  for (int i = lane; i < C; i += 32) m += x[i];
  m = warp_sum(m) / C;
  float v = 0.0f;
  for (int i = lane; i < C; i += 32) v += (x[i] - m) * (x[i] - m);
  float s = rsqrtf(warp_sum(v) / C + 1e-5f);
  for (int i = lane; i < C; i += 32) out[idx * C + i] = (x[i] - m) * s * weight[i] + bias[i];
  if (lane == 0) {
    mean[idx] = m;
    rstd[idx] = s;
  }
}
