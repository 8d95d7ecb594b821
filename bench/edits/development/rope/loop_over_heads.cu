__global__ void rope(float* x, const float* cos_table, const float* sin_table, int tokens,
                     int heads, int half) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int token = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= half || token >= tokens) return;
  float c = cos_table[token * half + i], s = sin_table[token * half + i];
  float* v = x + token * heads * 2 * half + i;
  for (int head = 0; head < heads; head++, v += 2 * half) {
    float a = v[0], b = v[half];
    v[0] = a * c - b * s;
    v[half] = b * c + a * s;
  }
}
