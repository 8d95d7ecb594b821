// y = x W^T + b, where W is (out_features, in_features).
__global__ void linear(float* y, const float* x, const float* w, const float* b, int batch,
                       int in_features, int out_features) {
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  int o = blockIdx.y * blockDim.y + threadIdx.y;
  if (n < batch && o < out_features) {
    float acc = b[o];
    for (int i = 0; i < in_features; i++) acc += x[n * in_features + i] * w[o * in_features + i];
    y[n * out_features + o] = acc;
  }
}
