__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i + 4 <= n) {
    float4 u = *reinterpret_cast<const float4*>(x + i);
    float4 v = *reinterpret_cast<float4*>(y + i);
    v.x += a * u.x;
    v.y += a * u.y;
    v.z += a * u.z;
    v.w += a * u.w;
    *reinterpret_cast<float4*>(y + i) = v;
  } else {
    for (; i < n; i++) y[i] += a * x[i];
  }
}
