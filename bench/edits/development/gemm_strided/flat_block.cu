constexpr int SIDE = 16;

// A block of 256 threads covers 16 x 16 elements of C, and blockIdx.x runs over its columns.
__global__ void sgemm(int m, int n, int k, float alpha, const float* A, int lda, const float* B,
                      int ldb, float beta, float* C, int ldc) {
  int i = blockIdx.y * SIDE + threadIdx.x % SIDE;
  int j = blockIdx.x * SIDE + threadIdx.x / SIDE;
  if (i >= m || j >= n) return;
  A += i;
  B += j * ldb;
  C += i + j * ldc;
  float dot = 0.0f;
  for (int p = 0; p < k; p++) dot += A[p * lda] * B[p];
  *C = alpha * dot + beta * *C;
}
