// All sizes are multiples of 4. A thread computes 4 x 4 outputs.
__global__ void linear(float* y, const float* x, const float* w, const float* b, int batch,
                       int in_features, int out_features) {
  int o = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  int n = 4 * (blockIdx.y * blockDim.y + threadIdx.y);
  if (n >= batch || o >= out_features) return;
  float acc[4][4];
  for (int r = 0; r < 4; r++) {
    for (int c = 0; c < 4; c++) acc[r][c] = b[o + c];
  }
  for (int i = 0; i < in_features; i += 4) {
    for (int r = 0; r < 4; r++) {
      float4 p = *(const float4*)(x + (n + r) * in_features + i);
      for (int c = 0; c < 4; c++) {
        float4 q = *(const float4*)(w + (o + c) * in_features + i);
        acc[r][c] += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
      }
    }
  }
  for (int r = 0; r < 4; r++) {
    *(float4*)(y + (n + r) * out_features + o) =
        make_float4(acc[r][0], acc[r][1], acc[r][2], acc[r][3]);
  }
}
