constexpr int S = 8;

__global__ void linear(float* y, const float* x, const float* w, const float* b, int batch,
                       int in_features, int out_features) {
  __shared__ float xs[S][S], ws[S][S + 1];
  int tx = threadIdx.x, ty = threadIdx.y;
  int o0 = blockIdx.x * S, n = blockIdx.y * S + ty;
  float acc = 0.0f;
  for (int i0 = 0; i0 < in_features; i0 += S) {
    bool inside = i0 + tx < in_features;
    xs[ty][tx] = inside && n < batch ? x[n * in_features + i0 + tx] : 0.0f;
    ws[ty][tx] = inside && o0 + ty < out_features ? w[(o0 + ty) * in_features + i0 + tx] : 0.0f;
    __syncthreads();
    for (int i = 0; i < S; i++) acc += xs[ty][i] * ws[tx][i];
    __syncthreads();
  }
  if (n < batch && o0 + tx < out_features) y[n * out_features + o0 + tx] = acc + b[o0 + tx];
}
