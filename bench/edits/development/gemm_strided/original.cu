// Column-major, as in BLAS: C = alpha A B + beta C.
__global__ void sgemm(int m, int n, int k, float alpha, const float* A, int lda, const float* B,
                      int ldb, float beta, float* C, int ldc) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < m && j < n) {
    float dot = 0.0f;
    for (int p = 0; p < k; p++) dot += A[i + p * lda] * B[p + j * ldb];
    C[i + j * ldc] = alpha * dot + beta * C[i + j * ldc];
  }
}
