constexpr int BM = 32, BN = 32, BK = 8, TM = 4, TN = 4;
constexpr int THREADS = BM * BN / (TM * TN);

__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float As[BK][BM], Bs[BK][BN];
  int m0 = blockIdx.y * BM, n0 = blockIdx.x * BN;
  int tm = threadIdx.x / (BN / TN) * TM, tn = threadIdx.x % (BN / TN) * TN;
  float acc[TM][TN] = {};
  for (int k0 = 0; k0 < K; k0 += BK) {
    for (int i = threadIdx.x; i < BM * BK; i += THREADS) {
      int m = i / BK, k = i % BK;
      As[k][m] = m0 + m < M && k0 + k < K ? A[(m0 + m) * K + k0 + k] : 0.0f;
    }
    for (int i = threadIdx.x; i < BK * BN; i += THREADS) {
      int k = i / BN, n = i % BN;
      Bs[k][n] = n0 + n < N && k0 + k < K ? B[(k0 + k) * N + n0 + n] : 0.0f;
    }
    __syncthreads();
    for (int k = 0; k < BK; k++) {
      for (int i = 0; i < TM; i++) {
        for (int j = 0; j < TN; j++) acc[i][j] += As[k][tm + i] * Bs[k][tn + j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < TM; i++) {
    for (int j = 0; j < TN; j++) {
      if (m0 + tm + i < M && n0 + tn + j < N) C[(m0 + tm + i) * N + n0 + tn + j] = acc[i][j];
    }
  }
}
