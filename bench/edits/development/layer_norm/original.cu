__global__ void layernorm_forward(float* out, float* mean, float* rstd, const float* inp,
                                  const float* weight, const float* bias, int N, int C) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx >= N) return;
  const float* x = inp + idx * C;
  float m = 0.0f;
  for (int i = 0; i < C; i++) m += x[i];
  m /= C;
  float v = 0.0f;
  for (int i = 0; i < C; i++) v += (x[i] - m) * (x[i] - m);
  float s = 1.0f / sqrtf(v / C + 1e-5f);
  for (int i = 0; i < C; i++) out[idx * C + i] = (x[i] - m) * s * weight[i] + bias[i];
  mean[idx] = m;
  rstd[idx] = s;
}
