// Rotates x, which is (tokens, heads, 2 * half), in place. The tables are (tokens, half).
__global__ void rope(float* x, const float* cos_table, const float* sin_table, int tokens,
                     int heads, int half) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx >= tokens * heads * half) return;
  int i = idx % half, row = idx / half, token = row / heads;
  float c = cos_table[token * half + i], s = sin_table[token * half + i];
  float* v = x + row * 2 * half;
  float a = v[i], b = v[i + half];
  v[i] = a * c - b * s;
  v[i + half] = b * c + a * s;
}
