__global__ void rope(float* x, const float* cos_table, const float* sin_table, int tokens,
                     int heads, int half) {
  int token = blockIdx.x;
  for (int j = threadIdx.x; j < heads * half; j += blockDim.x) {
    int head = j / half, i = j % half;
    float c = cos_table[token * half + i], s = sin_table[token * half + i];
    float* v = x + (token * heads + head) * 2 * half;
    float a = v[i], b = v[i + half];
    v[i] = a * c - b * s;
    v[i + half] = b * c + a * s;
  }
}
