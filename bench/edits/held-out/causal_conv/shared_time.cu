constexpr int WIDTH = 4, HALO = WIDTH - 1, STEPS = 64;

// The grid is (T / STEPS, C, B).
__global__ void causal_conv(float* y, const float* x, const float* w, int B, int T, int C) {
  __shared__ float window[HALO + STEPS];
  int t = blockIdx.x * STEPS + threadIdx.x, c = blockIdx.y;
  int i = (blockIdx.z * T + t) * C + c;
  if (t < T) window[HALO + threadIdx.x] = x[i];
  if (threadIdx.x < HALO) window[threadIdx.x] = t >= HALO ? x[i - HALO * C] : 0.0f;
  __syncthreads();
  if (t >= T) return;
  float acc = 0.0f;
  for (int k = 0; k < WIDTH; k++) acc += w[c * WIDTH + k] * window[HALO + threadIdx.x - k];
  y[i] = acc;
}
