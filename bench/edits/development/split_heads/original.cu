// (B, T, NH, HS) to (B, NH, T, HS)
__global__ void split_heads(float* out, const float* inp, int B, int T, int NH, int HS) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx >= B * NH * T * HS) return;
  int d = idx % HS;
  int t = idx / HS % T;
  int h = idx / (HS * T) % NH;
  int b = idx / (HS * T * NH);
  out[idx] = inp[((b * T + t) * NH + h) * HS + d];
}
