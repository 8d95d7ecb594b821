constexpr int WIDTH = 4;

// A depthwise convolution over time. x and y are (B, T, C), and w is (C, WIDTH).
__global__ void causal_conv(float* y, const float* x, const float* w, int B, int T, int C) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= B * T * C) return;
  int c = i % C, t = i / C % T;
  float acc = 0.0f;
  for (int k = 0; k < WIDTH; k++) acc += w[c * WIDTH + k] * (t - k >= 0 ? x[i - k * C] : 0.0f);
  y[i] = acc;
}
