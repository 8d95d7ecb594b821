// out is (B, T, C): the token's embedding plus its position's.
__global__ void encoder_forward(float* out, const int* tokens, const float* wte, const float* wpe,
                                int B, int T, int C) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx >= B * T * C) return;
  int bt = idx / C, c = idx % C;
  int t = bt % T;
  out[idx] = wte[tokens[bt] * C + c] + wpe[t * C + c];
}
