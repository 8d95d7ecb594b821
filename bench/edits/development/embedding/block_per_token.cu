// The grid is T x B.
__global__ void encoder_forward(float* out, const int* tokens, const float* wte, const float* wpe,
                                int B, int T, int C) {
  int t = blockIdx.x, bt = blockIdx.y * T + t;
  const float* word = wte + (size_t)tokens[bt] * C;
  for (int c = threadIdx.x; c < C; c += blockDim.x) out[bt * C + c] = word[c] + wpe[t * C + c];
}
