__global__ void split_heads(float* out, const float* inp, int B, int T, int NH, int HS) {
  int b = blockIdx.x / T, t = blockIdx.x % T, C = NH * HS;
  for (int c = threadIdx.x; c < C; c += blockDim.x) {
    int h = c / HS, d = c % HS;
    out[((b * NH + h) * T + t) * HS + d] = __ldcs(inp + blockIdx.x * C + c);
  }
}
