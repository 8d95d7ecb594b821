// One block of 32 threads for each token.
__global__ void rms_norm(float* y, const float* x, const float* gain, int hidden, float eps) {
  x += blockIdx.x * hidden;
  y += blockIdx.x * hidden;
  float sum = 0.0f;
  if (hidden % 4 == 0) {
    for (int i = threadIdx.x; i < hidden / 4; i += 32) {
      float4 v = reinterpret_cast<const float4*>(x)[i];
      sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    }
  } else {
    for (int i = threadIdx.x; i < hidden; i += 32) sum += x[i] * x[i];
  }
  for (int d = 16; d > 0; d >>= 1) sum += __shfl_xor_sync(0xffffffff, sum, d);
  float scale = rsqrtf(sum / hidden + eps);
  for (int i = threadIdx.x; i < hidden; i += 32) y[i] = x[i] * scale * gain[i];
}
