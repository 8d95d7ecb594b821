__global__ void causal_conv(float* y, const float* x, const float* w, int B, int T, int C) {
  int c = blockIdx.x * blockDim.x + threadIdx.x, b = blockIdx.y;
  if (c >= C) return;
  float4 taps = reinterpret_cast<const float4*>(w)[c];
  float x1 = 0.0f, x2 = 0.0f, x3 = 0.0f;
  for (int t = 0; t < T; t++) {
    int i = (b * T + t) * C + c;
    float x0 = x[i];
    y[i] = taps.x * x0 + taps.y * x1 + taps.z * x2 + taps.w * x3;
    x3 = x2;
    x2 = x1;
    x1 = x0;
  }
}
