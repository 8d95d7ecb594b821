__global__ void sgemm(int m, int n, int k, float alpha, const float* A, int lda, const float* B,
                      int ldb, float beta, float* C, int ldc) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j0 = blockIdx.y * 4;
  if (i >= m) return;
  float dot[4] = {};
  for (int p = 0; p < k; p++) {
    float a = A[i + p * lda];
#pragma unroll
    for (int j = 0; j < 4; j++) {
      if (j0 + j < n) dot[j] += a * B[p + (j0 + j) * ldb];
    }
  }
#pragma unroll
  for (int j = 0; j < 4; j++) {
    float* c = C + i + (j0 + j) * ldc;
    if (j0 + j < n) *c = alpha * dot[j] + beta * *c;
  }
}
