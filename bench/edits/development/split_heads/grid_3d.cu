// The grid is T x NH x B.
__global__ void split_heads(float* out, const float* inp, int B, int T, int NH, int HS) {
  int t = blockIdx.x, h = blockIdx.y, b = blockIdx.z;
  const float* from = inp + ((b * T + t) * NH + h) * HS;
  float* to = out + ((b * NH + h) * T + t) * HS;
  for (int d = threadIdx.x; d < HS; d += blockDim.x) to[d] = from[d];
}
